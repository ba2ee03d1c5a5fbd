"""Games, cost and precision, before paying."""

from functools import cache

from plasticity import metrics
from plasticity.analysis.planning import forecast
from plasticity.analysis.planning.forecast import Work
from plasticity.analysis.planning.pilot import Pilot, measured, read_pilots
from plasticity.analysis.planning.rates import Range, Rates, assumed
from plasticity.analysis.sources import Runs, open_sources
from plasticity.errors import InputError
from plasticity.metrics.fitting import FEWEST_CHECKPOINTS
from plasticity.metrics.policy import FEWEST_ROUNDS
from plasticity.models.prices import tariff
from plasticity.running.description import Description, describe
from plasticity.running.schedules.budgets import enough_usd
from plasticity.running.schedules.supply import Supply
from plasticity.store.design import Design
from plasticity.store.records import Manifest, Record
from plasticity.store.run import plays_itself
from plasticity.study import SPLITS, Split, Study
from plasticity.wording import dollars

HEADROOM = 0.85
"""The share of a budget that a fixed design should be likely to cost."""
SIMULATED, FEWEST_SIMULATED = 120, 20
"""Learners that are simulated for all the designs of a plan together, and for each."""


class TaskPlan(Record):
    """Where agents differ, for the one that plays the fewest games."""

    name: str
    id_games: list[int]
    """At each checkpoint. An adaptive run will place them by its results."""
    games: dict[Split, int]
    """A checkpoint, as the study file sets them."""
    lineage_games: dict[Split, int]
    """In a whole lineage."""
    precision: metrics.Precision | None
    """None where no curve can be fitted, or games are not scored from 0 to 100."""


class Purchase(Record):
    """The most that an adaptive run would play, if calls cost so many times the typical."""

    times: float
    rounds: int
    """0 if the money cannot buy a curve."""
    games: int


class AgentPlan(Record):
    agent: str
    task: str
    nominal: bool
    billed_usd: Range
    """For all lineages. For a reference agent, what the bill would be."""
    learning_cost_usd: float
    """Of one lineage, at list prices."""
    game_basis: str
    reflection_basis: str
    buys: list[Purchase] = []
    """What its part of the budget buys, at the low, typical and high cost."""


class Outline(Record):
    rounds: int
    lineages: int
    schedule: str
    games: int
    """Of all agents, tasks and lineages, with trial games."""
    billed_usd: Range
    tasks: list[TaskPlan]


class Plan(Outline):
    budget_usd: float | None
    agents: list[AgentPlan]
    warnings: list[str]
    previews: dict[str, str] = {}
    """By task: what was understood of its data."""
    suggestion: Outline | None = None
    """For a fixed schedule: what the adaptive one would buy with the same budget."""


def plan(study: Study, pilot: Runs | None = None, *, suggest: bool = True) -> Plan:
    """Makes no model call. A pilot's tokens stand in for the assumed ones where it has them."""
    described = describe(study, quick=True)
    manifest, rates = described.manifest, _rates(described, pilot)
    design, shares = Design(manifest), forecast.shares(study, rates)
    supply = Supply(design, described.tasks, checked=False)
    adaptive = design.adaptive or (suggest and _could_adapt(manifest) and any(shares))
    bought = [forecast.bought(supply, *one) for one in zip(rates, shares, strict=True) if adaptive]
    works = bought if design.adaptive else [forecast.settled(design, one) for one in rates]
    suggested = not design.adaptive and bought and all(work.rounds for work in bought)
    learners = max(FEWEST_SIMULATED, SIMULATED // len(study.tasks) // (1 + bool(suggested)))
    outline = _outline(manifest, study.schedule, works, learners)
    return Plan(
        **dict(outline),
        budget_usd=study.cap_usd,
        agents=[
            _agent_plan(work, supply, share if design.adaptive else None)
            for work, share in zip(works, shares, strict=True)
        ],
        warnings=described.warnings + _warnings(study, outline, works),
        previews=described.previews,
        suggestion=_outline(manifest, "adaptive", bought, learners) if suggested else None,
    )


def _could_adapt(manifest: Manifest) -> bool:
    counts = [(info.limits.games, info.scored_split) for info in manifest.tasks.values()]
    scored = all(games.get("train") and games.get(split) for games, split in counts)
    return scored and not manifest.study.carry_rounds


def _rates(described: Description, pilot: Runs | None) -> list[Rates]:
    runs = [source.run for source in open_sources(pilot)] if pilot else []
    rates, piloted = [], False
    for agent in described.manifest.study.agents:
        pilots = read_pilots(runs, agent, tariff(agent).price)
        for task in described.tasks:
            own, guess = pilots.get(task, Pilot()), assumed(described, agent, task)
            piloted |= bool(own.games)
            guess.game = measured(own.games, "games") or guess.game
            guess.reflection = measured(own.reflections, "reflections") or guess.reflection
            rates.append(guess)
    if runs and not piloted:
        raise InputError(
            "pilot: it has no finished game of any of this study's models on its tasks"
        )
    return rates


def _outline(manifest: Manifest, schedule: str, works: list[Work], learners: int) -> Outline:
    billed = Range()
    for work in works:
        billed = billed.plus(work.billed, not work.rates.nominal)
    if schedule == "adaptive":  # dearer calls buy fewer games, not a larger bill
        billed.high = max(billed.typical, manifest.study.cap_usd or 0) * bool(billed.typical)
    fewest = [
        min((work for work in works if work.rates.task == task), key=lambda work: work.all_games)
        for task in manifest.tasks
    ]
    return Outline(
        rounds=max(work.rounds for work in works),
        lineages=manifest.study.lineages,
        schedule=schedule,
        games=sum(work.all_games for work in works),
        billed_usd=billed,
        tasks=[_task_plan(manifest, work, learners) for work in fewest],
    )


def _task_plan(manifest: Manifest, work: Work, learners: int) -> TaskPlan:
    info = manifest.tasks[work.rates.task]
    scored = tuple(work.games[info.scored_split])
    counted = info.scored_split == "id" and not plays_itself(info)
    train = min(work.games["train"][:-1], default=0) if counted else 0
    fitted = info.scale == "percent" and sum(map(bool, scored)) >= FEWEST_CHECKPOINTS
    shape = metrics.Design(scored, train, work.lineages)
    return TaskPlan(
        name=work.rates.task,
        id_games=work.games["id"],
        games={split: info.limits.games.get(split, 0) for split in SPLITS},
        lineage_games={split: sum(counts) for split, counts in work.games.items()},
        precision=_precision(shape, learners) if fitted else None,
    )


@cache
def _precision(shape: metrics.Design, learners: int) -> metrics.Precision:
    return metrics.expected_precision(shape, learners)


def _agent_plan(work: Work, supply: Supply, share: float | None) -> AgentPlan:
    rates, billed, buys = work.rates, work.billed, []
    if share is not None:
        for times in (billed.low / billed.typical, 1, billed.high / billed.typical):
            bought = forecast.bought(supply, rates, share, max(times, 1e-3))
            buys.append(Purchase(times=times, rounds=bought.rounds, games=bought.all_games))
        billed.high = max(billed.typical, share)
    return AgentPlan(
        agent=rates.agent.name,
        task=rates.task,
        nominal=rates.nominal,
        billed_usd=billed,
        learning_cost_usd=work.learning_usd,
        game_basis=rates.game.basis,
        reflection_basis=rates.reflection.basis,
        buys=buys,
    )


def _warnings(study: Study, outline: Outline, works: list[Work]) -> list[str]:
    warnings, likely = [], outline.billed_usd.typical
    if study.cap_usd is None and likely:
        warnings.append("budget_usd is not set, and a run that costs money needs it")
    elif study.schedule == "adaptive":
        warnings += [
            f"at the likely cost, the budget cannot buy a curve of {work.rates.agent.name} on "
            f"{work.rates.task}, which needs about {dollars(_shortest(work, outline))}. The run "
            "would tell from its first games, and stop with most of the money unspent"
            for work in works
            if not work.rounds and study.rounds_of(work.rates.agent)
        ]
    elif study.cap_usd is not None and likely > study.cap_usd:
        warnings.append(
            f"the budget is likely to run out: allow {dollars(likely / HEADROOM)}, with a margin, "
            'or set schedule = "adaptive"; a run that meets its cap goes on when the cap is raised'
        )
    if min(map(study.rounds_of, study.agents)) + 1 < FEWEST_CHECKPOINTS:
        warnings.append(f"P_sat needs at least {FEWEST_CHECKPOINTS - 1} rounds")
    if study.held_out == "fixed":
        warnings.append(
            'with held_out = "fixed", a game may repeat an earlier one move for move, so expect '
            "less precision than shown"
        )
    return warnings


def _shortest(work: Work, outline: Outline) -> float:
    """The dollars that would do for one agent on one task, as a run would advise."""
    train = next(task.games["train"] for task in outline.tasks if task.name == work.rates.task)
    shortest = FEWEST_ROUNDS * work.lineages * work.rates.round_usd(train)
    return enough_usd(shortest, work.rates.worst_call_usd)
