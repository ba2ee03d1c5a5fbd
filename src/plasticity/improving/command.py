"""`improve`: race, confirm and hand over, as one run with one ledger and one cap."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from plasticity.errors import InputError
from plasticity.improving import final_games, handover, note, records
from plasticity.improving.confirmation import Confirmation
from plasticity.improving.entrants import as_race, usual_race
from plasticity.improving.records import Improvement
from plasticity.improving.schedule import RaceSchedule
from plasticity.running import start as running
from plasticity.running.driver import follow
from plasticity.running.runner import Observer, Runner
from plasticity.store import files
from plasticity.store.run import Run
from plasticity.study import Study, load_study, parse


def improve(
    study: Study | str | Path | None = None,
    out: str | Path = Path("runs", "improve"),
    *,
    model: str | None = None,
    task: str | Mapping[str, Any] | None = None,
    budget_usd: float | None = None,
    start: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    ray: str | None = None,
    observer: Observer | None = None,
) -> Improvement:
    """Find a better inventory than `start`, and test it afresh. Call again to resume.

    Give a study, whose agents race, or else `model` and `task` (a name or a `[[task]]` table).
    `settings` then holds more keys of the agents' tables, such as `base_url` or `harness`.
    """
    first = Path(start).expanduser() if start else None
    if study is not None and not (model or task or settings):
        design = study if isinstance(study, Study) else load_study(study)
    elif study is None and model and task:
        table = {"name": task} if isinstance(task, str) else dict(task)
        design = usual_race({"model": model, **(settings or {})}, table, first)
    else:
        raise InputError("give either a study file, or --model, --task and --budget")
    if budget_usd is not None:
        design = parse(Study, dict(design) | {"budget_usd": budget_usd}, "--budget")
    with tempfile.TemporaryDirectory() as scratch:
        race = as_race(design, first, Path(scratch).resolve())
        running.run(race, out, ray=ray, observer=observer, work=_improve)
    found = records.latest(Run(out))
    assert found
    return found


async def _improve(runner: Runner) -> None:
    run, meter = runner.run, runner.meter
    last, limits = records.latest(run), _limits(run.study)
    if last and last.limits == limits:
        return
    confirmation = Confirmation(runner, last.number + 1 if last else 1)
    if not (test := confirmation.planned()):
        schedule = RaceSchedule(runner, last.spent_usd if last else 0)
        await follow(schedule, runner.chains, runner.observer.decided)
        meter.cap_usd, meter.shares.caps = run.study.cap_usd, {}
        entrant, t = schedule.race().winner()
        same = last and (last.agent, last.checkpoint) == (run.study.agents[entrant].name, t)
        if last and same and not _more_games_could_tell(last):
            records.save(run, last.model_copy(update={"limits": limits}))
            return
        test = await confirmation.plan(schedule, last.spent_usd - last.race_usd if last else 0)
    pairs = await confirmation.play(test)
    found, player = confirmation.conclude(test, pairs, limits), confirmation.player(test.agent)
    if found.handover:
        found.how_to_use = handover.hand_over(
            player, confirmation.candidate.inventory(), found.handover
        )
    files.write_file(found.note, note.markdown(found).encode())
    final_games.remember(run, player, [episode.key for episode, _ in pairs])
    records.save(run, found)


def _more_games_could_tell(last: Improvement) -> bool:
    """If not, a second test of the same winner would only pay for the same answer."""
    return last.verdict == "cannot_tell" and last.games > 0 and last.limited_by != "cases"


def _limits(study: Study) -> str:
    agents = [(agent.name, study.rounds_of(agent), agent.budget_usd) for agent in study.agents]
    return files.digest({"": to_json([study.budget_usd, agents])})
