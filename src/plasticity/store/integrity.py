"""Refuses a run folder that has lost part of what its results rest on, as a bad copy has."""

from collections import Counter
from collections.abc import Iterator

from plasticity.errors import InputError
from plasticity.store import design, files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.run import Lineage, Run

ADVICE = "Copy the whole run folder again"


def require_whole(run: Run) -> None:
    """Safe beside a live run: whatever proves that a part must exist is read before that part."""
    calls: dict[str, tuple[int, Checkpoint]] = {}
    for lineage in run.lineages():
        folders = sorted(lineage.path.glob("[0-9][0-9][0-9]*"), reverse=True)
        begun = (int(f.name) for f in folders if f.name.isdecimal() and Checkpoint(f).exists())
        last = next(begun, -1)
        for t in range(last + 1):
            for problem in _missing(run, lineage, t, last):
                raise InputError(f"{problem}. {ADVICE}")
        # A ledger loses its end, so the latest work shows it.
        for t in range(max(last - 1, run.design.first_own(lineage.agent)), last + 1):
            checkpoint = lineage.checkpoint(t)
            calls |= {account: (count, checkpoint) for account, count in _calls(checkpoint)}
    settled = _settled(run, {account.encode() for account in calls})
    for account, (count, checkpoint) in calls.items():
        if settled[account.encode()] < count:
            raise InputError(
                f"{run.ledger.path} is missing or cut short: it lacks model calls of finished work "
                f"in {checkpoint.path}. {ADVICE}"
            )


def _missing(run: Run, lineage: Lineage, t: int, last: int) -> Iterator[str]:
    checkpoint = lineage.checkpoint(t)
    folder = checkpoint.path / "inventory"
    if t < last and not checkpoint.path.is_dir() and _planned(run, lineage, t):
        yield f"{checkpoint.path} is missing, though later checkpoints are there"
    if t == last or not folder.is_dir():
        for name in _expected_files(run, lineage, t):
            if not (folder / name).exists():
                yield f"{folder / name if folder.is_dir() else folder} is missing"


def require_training_games(run: Run, lineage: Lineage, t: int, indexes: set[int]) -> None:
    """For a checkpoint that has a successor, whose learning cost would otherwise be too low."""
    if design.trains(run.study, lineage.task, t) and len(indexes) < _planned(run, lineage, t):
        raise InputError(
            f"{lineage.checkpoint(t).path / 'episodes.jsonl'} lacks training games that the next "
            f"checkpoint learnt from. {ADVICE}, or resume the run to play them again"
        )


def _planned(run: Run, lineage: Lineage, t: int) -> int:
    return run.design.games(lineage.agent, lineage.task, t)["train"]


def _expected_files(run: Run, lineage: Lineage, t: int) -> list[str]:
    """What the records before a checkpoint say is in its inventory. An empty one may be absent."""
    if t == 0:
        start = run.manifest.agents.get(lineage.agent, {}).get("inventory")
        return [] if start in (None, files.digest({})) else ["."]
    tasks = run.manifest.tasks if run.study.carry_rounds else [lineage.task]
    trainee = next(task for task in tasks if design.trains(run.study, task, t - 1))
    parent = run.lineage(lineage.agent, trainee, lineage.number).checkpoint(t - 1)
    accepted = [attempt for attempt in parent.attempts() if attempt.accepted]
    folder = (parent.proposal(accepted[0]) if accepted else parent).path / "inventory"
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return [path.as_posix() for path in paths if not set(path.parts) & set(files.LITTER)]


def _calls(checkpoint: Checkpoint) -> Iterator[tuple[str, int]]:
    """Accounts, each with the fewest calls that it made. A refused request may have left none."""
    for episode in checkpoint.episodes():
        yield episode.account, episode.calls - (episode.forfeit == "refusal")
    for attempt in checkpoint.attempts():
        if attempt.call_accounts:
            yield from ((account, 1) for account in attempt.call_accounts)
        else:
            turns = checkpoint.attempt_transcript(attempt).turns
            yield attempt.account, sum(turn.stop != "refusal" for turn in turns)


def _settled(run: Run, accounts: set[bytes]) -> Counter[bytes]:
    """The settled calls of some accounts. Splitting lines is many times quicker than parsing."""
    counts: Counter[bytes] = Counter()
    reserved: dict[bytes, bytes] = {}
    for line in files.read_lines(run.ledger.path) if accounts else ():
        match line.split(b'"', 6):
            case [_, b"reserve", _, call, _, account, _] if account in accounts:
                reserved[call] = account
            case [_, b"settle", _, call, *_] if call in reserved:
                counts[reserved.pop(call)] += 1
    return counts
