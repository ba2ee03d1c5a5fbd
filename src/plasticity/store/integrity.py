"""Refuses a run folder that has lost part of what its results rest on, as a bad copy has."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from plasticity.errors import InputError
from plasticity.store import design, files
from plasticity.store.checkpoint import Checkpoint, read_record
from plasticity.store.forfeits import FOLDER, withdrawn
from plasticity.store.records import Transcript
from plasticity.store.run import Lineage, Run
from plasticity.study import SPLITS
from plasticity.wording import counted

ADVICE = "Copy the whole run folder again"


class _Work(NamedTuple):
    """A finished game, reflection or call of a learner."""

    parent: Path
    name: str
    """The name of its folder. Joining paths for every game would take longer than the check."""
    calls: int


def require_whole(run: Run) -> None:
    """Safe beside a live run: whatever proves that a part must exist is read before that part."""
    work: dict[bytes, _Work] = {}
    for lineage in run.lineages():
        folders = sorted(lineage.path.glob("[0-9][0-9][0-9]*"), reverse=True)
        begun = (int(f.name) for f in folders if f.name.isdecimal() and Checkpoint(f).exists())
        last = next(begun, -1)
        for t in range(last + 1):
            for problem in _missing(run, lineage, t, last):
                raise InputError(f"{problem}. {ADVICE}")
        first_own = run.design.first_own(lineage.agent)
        work |= _work_of(lineage, range(first_own, last + 1))
        if first_own and run.begun(lineage):  # before that, its parent may be half copied
            _require_calls(run.ancestors(lineage.agent), _work_of(lineage, range(first_own)))
    _require_calls([run], work)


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
    """Refuse a checkpoint that has a successor and lacks games: its cost would be too low."""
    if design.trains(run.study, lineage.task, t) and len(indexes) < _planned(run, lineage, t):
        raise InputError(
            f"{lineage.checkpoint(t).path / 'episodes.jsonl'} lacks training games that the next "
            f"checkpoint learnt from. {ADVICE}, or resume the run to play them again"
        )


def require_journals(checkpoint: Checkpoint, lacks_games: bool) -> None:
    """Refuse a journal that has lost the line of a game, which the game's review proves it had."""
    for holder in [checkpoint] * lacks_games + _trials(checkpoint):
        # The gate's and the practice games have negative indexes.
        found = (holder.path.glob(f"{split}/*[0-9]/review.json") for split in SPLITS)
        if not (reviews := sorted(chain.from_iterable(found))):
            continue
        episodes = [*holder.episodes(), *(game.episode for game in withdrawn(holder))]
        known = set(map(holder.folder, episodes))
        for review in reviews:
            if review.parent not in known:
                raise InputError(
                    f"{holder.path / 'episodes.jsonl'} lacks the line of {review.parent}, which "
                    f"is finished. {ADVICE}" + ", or resume the run" * (holder is checkpoint)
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


def _trials(checkpoint: Checkpoint) -> list[Checkpoint]:
    """Where the gate's and the practice games may be."""
    if not (checkpoint.path / "reflection").is_dir():
        return []
    proposals = map(checkpoint.proposal, checkpoint.attempts())
    practice = map(Checkpoint, checkpoint.path.glob("reflection/practice/*"))
    return [checkpoint.baseline(), *proposals, *practice]


def _work_of(lineage: Lineage, checkpoints: range) -> dict[bytes, _Work]:
    found = (item for t in checkpoints for item in _work(lineage.checkpoint(t)))
    return {account.encode(): work for account, work in found}


def _work(checkpoint: Checkpoint) -> Iterator[tuple[str, _Work]]:
    """All that is finished at a checkpoint, by account."""
    for holder in checkpoint, *_trials(checkpoint):
        for episode in holder.episodes():
            name = f"{episode.split}/{episode.index:03}"
            yield episode.account, _Work(holder.path, name, episode.calls)
    for game in withdrawn(checkpoint):
        if game.read:  # it is still learning cost
            account = game.episode.account
            yield account, _Work(checkpoint.path, f"{FOLDER}/{account}", game.episode.calls)
    for attempt in checkpoint.attempts():
        if not attempt.call_accounts:
            calls = len(checkpoint.attempt_transcript(attempt).turns)
            yield attempt.account, _Work(checkpoint.path, f"reflection/{attempt.number}", calls)
    for call in checkpoint.learner_calls():
        yield call.account, _Work(checkpoint.path, "reflection", bool(call.reply.usage.input))


def _require_calls(payers: list[Run], work: dict[bytes, _Work]) -> None:
    used = sum((_used_replies(run, work) for run in payers), Counter[bytes]())
    for account, (parent, name, calls) in work.items():
        if used[account] >= calls:
            continue
        if (transcript := parent / name / "transcript.json").exists():
            # A request that the provider turned down is a turn too, and has no tokens.
            calls = sum(bool(t.usage.input) for t in read_record(Transcript, transcript).turns)
        if used[account] < calls:
            ledgers = " or ".join(str(run.ledger.path) for run in payers)
            raise InputError(
                f"{ledgers} is missing or cut short: it lacks {calls - used[account]} of "
                f"the {counted(calls, 'model call')} of {parent / name}, which is finished. "
                + ADVICE
            )


def _used_replies(run: Run, accounts: Collection[bytes]) -> Counter[bytes]:
    """Count the replies that reached each account. Splitting is much quicker than parsing."""
    counts: Counter[bytes] = Counter()
    reserved: dict[bytes, bytes] = {}
    for line in files.read_lines(run.ledger.path) if accounts else ():
        match line.split(b'"', 6):
            case [_, b"reserve", _, call, _, account, _] if account in accounts:
                reserved[call] = account
            case [_, b"settle", _, call, *_] if call in reserved:
                after_usage = line.partition(b"}")[2].lstrip(b", ")
                counts[reserved.pop(call)] += after_usage.startswith(b"true")
    return counts
