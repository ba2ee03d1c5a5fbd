"""Games, cost and precision, before paying."""

import math
from dataclasses import replace
from functools import cache

from plasticity import metrics
from plasticity.analysis.planning.pilot import Pilot, measured, read_pilots
from plasticity.analysis.planning.rates import REFLECTION, Range, typical_game
from plasticity.analysis.planning.sizing import HEADROOM, Rates, Size, Stock, afford, billed, work
from plasticity.analysis.sources import Runs, open_sources
from plasticity.errors import InputError
from plasticity.metrics.fitting import FEWEST_CHECKPOINTS
from plasticity.models.prices import tariff
from plasticity.running.description import Description, describe
from plasticity.store import design
from plasticity.store.records import Manifest, Record
from plasticity.study import SPLITS, AgentSpec, Split, Study, TaskSpec
from plasticity.tasks.pool import Pooled

MORE_ID = 4


class TaskPlan(Record):
    name: str
    id_games: list[int]
    """At each checkpoint."""
    games: dict[Split, int]
    """A checkpoint, as the study file sets them."""
    lineage_games: dict[Split, int]
    """In a whole lineage."""
    precision: metrics.Precision | None
    """None where no curve can be fitted, or games are not scored from 0 to 100."""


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


class Outline(Record):
    rounds: int
    lineages: int
    schedule: str
    games: int
    """Of all agents, tasks and lineages, with those of gates."""
    billed_usd: Range
    tasks: list[TaskPlan]


class Plan(Outline):
    budget_usd: float | None
    agents: list[AgentPlan]
    warnings: list[str]
    suggestion: Outline | None = None
    """A better use of the budget, if there is one."""


def plan(study: Study, pilot: Runs | None = None, *, suggest: bool = True) -> Plan:
    """Makes no model call. A pilot's tokens stand in for the assumed ones where it has them."""
    described = describe(study)
    manifest, rates = described.manifest, _rates(described.manifest, pilot)
    outline = _outline(manifest, rates)
    return Plan(
        **dict(outline),
        budget_usd=study.budget_usd,
        agents=[_agent_plan(manifest, rate) for rate in rates],
        warnings=described.warnings + _warnings(study, outline),
        suggestion=_suggestion(manifest, rates, _stock(described)) if suggest else None,
    )


def size_to_budget(agents: list[AgentSpec], tasks: list[TaskSpec], budget_usd: float) -> Study:
    """The paper's design, cut down or repeated to suit a budget."""
    # With no rounds, no task refuses for lack of cases that a smaller design would not need.
    idle = describe(Study(agent=agents, task=tasks, budget_usd=budget_usd, rounds=0))
    stock, rounds = _stock(idle), Study.model_fields["rounds"].default
    full = replace(Size.of(idle.manifest), rounds=rounds).lasting(stock).applied(idle.manifest)
    return afford(full, _rates(full, None), budget_usd, 1, stock).study


def _stock(described: Description) -> Stock:
    seed = described.manifest.study.seed
    return {
        title: {split: len(cases) for split, cases in task.pool.splits(seed).items()}
        for title, task in described.tasks.items()
        if isinstance(task, Pooled)
    }


def _rates(manifest: Manifest, pilot: Runs | None) -> list[Rates]:
    runs = [source.run for source in open_sources(pilot)] if pilot else []
    rates, piloted = [], False
    for agent in manifest.study.agents:
        listed = tariff(agent)
        pilots = read_pilots(runs, agent, listed.price)
        for task, info in manifest.tasks.items():
            own = pilots.get(task, Pilot())
            piloted |= bool(own.games)
            playing = typical_game(info.picture).within(info.limits.max_calls, agent)
            reflecting = REFLECTION.within(info.limits.reflection_calls, agent)
            game = measured(own.games, "games") or playing.rate(listed.price)
            reflection = measured(own.reflections, "reflections") or reflecting.rate(listed.price)
            rates.append(Rates(agent, task, game, reflection, listed.nominal))
    if runs and not piloted:
        raise InputError(
            "pilot: it has no finished game of any of this study's models on its tasks"
        )
    return rates


def _outline(manifest: Manifest, rates: list[Rates]) -> Outline:
    study = manifest.study
    works = [work(manifest, rate) for rate in rates]
    return Outline(
        rounds=study.rounds,
        lineages=study.lineages,
        schedule=study.schedule,
        games=study.lineages * sum(sum(one.games.values()) + one.gate_games for one in works),
        billed_usd=billed(manifest, [rate for rate in rates if not rate.nominal]),
        tasks=[_task_plan(manifest, task) for task in manifest.tasks],
    )


def _task_plan(manifest: Manifest, task: str) -> TaskPlan:
    study, info = manifest.study, manifest.tasks[task]
    counts = [design.planned_games(manifest, task, t) for t in range(study.rounds + 1)]
    scored = tuple(count[info.scored_split] for count in counts)
    train = min(count["train"] for count in counts) if info.scored_split == "id" else 0
    fitted = info.scale == "percent" and sum(map(bool, scored)) >= FEWEST_CHECKPOINTS
    return TaskPlan(
        name=task,
        id_games=[count["id"] for count in counts],
        games=Size.of(manifest).games[task],
        lineage_games={split: sum(count[split] for count in counts) for split in SPLITS},
        precision=_precision(metrics.Design(scored, train, study.lineages)) if fitted else None,
    )


@cache
def _precision(shape: metrics.Design) -> metrics.Precision:
    return metrics.expected_precision(shape)


def _agent_plan(manifest: Manifest, rates: Rates) -> AgentPlan:
    return AgentPlan(
        agent=rates.agent.name,
        task=rates.task,
        nominal=rates.nominal,
        billed_usd=billed(manifest, [rates]),
        learning_cost_usd=work(manifest, rates).learning_usd(rates),
        game_basis=rates.game.basis,
        reflection_basis=rates.reflection.basis,
    )


def _warnings(study: Study, outline: Outline) -> list[str]:
    warnings, likely = [], outline.billed_usd.typical
    if study.budget_usd is None and likely:
        warnings.append("budget_usd is not set, and a run that costs money needs it")
    elif study.budget_usd is not None and likely > study.budget_usd:
        warnings.append(
            f"the budget is likely to run out: allow ${likely / HEADROOM:,.2f}, with a margin; "
            "a run that meets its cap goes on when the cap is raised"
        )
    if study.rounds + 1 < FEWEST_CHECKPOINTS:
        warnings.append(f"P_sat needs at least {FEWEST_CHECKPOINTS - 1} rounds")
    if study.held_out == "fixed":
        warnings.append("fixed held-out games may be replays, so expect less precision than shown")
    return warnings


def _suggestion(manifest: Manifest, rates: list[Rates], stock: Stock) -> Outline | None:
    study = manifest.study
    if study.budget_usd is None or all(rate.nominal for rate in rates):
        better = Size.of(manifest).applied(manifest)
    else:
        better = afford(manifest, rates, study.budget_usd, MORE_ID, stock)
    same = Size.of(better) == Size.of(manifest) and study.schedule == better.study.schedule
    outline = None if same else _outline(better, rates)
    affordable = outline and outline.billed_usd.typical <= (study.budget_usd or math.inf)
    return outline if affordable else None
