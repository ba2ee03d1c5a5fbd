"""`plasticity plan`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli import short_form
from plasticity.cli.options import BaseUrl, Budget, Json, Price, agent_settings
from plasticity.wording import counted

if TYPE_CHECKING:
    from plasticity.analysis.planning.plan import Outline, Plan, Purchase
    from plasticity.metrics import Precision
    from plasticity.study import Study


def plan(
    study: short_form.StudyFile = None,
    model: short_form.Model = None,
    task: short_form.Task = None,
    budget: Budget = None,
    rounds: short_form.Rounds = None,
    precision: short_form.Precision = None,
    harness: short_form.Harness = None,
    learner: short_form.Learner = None,
    base_url: BaseUrl = None,
    price: Price = None,
    options: short_form.TaskOptions = None,
    json: Json = False,
    pilot: Annotated[
        list[Path] | None, typer.Option(help="A run folder to take token counts from.")
    ] = None,
) -> None:
    """Show a study's games, cost and precision, with no model call."""
    from plasticity.analysis.planning import plan as analysis
    from plasticity.cli.output import print_json

    agent = agent_settings(price, model=model, harness=harness, learner=learner, base_url=base_url)
    top = {"budget_usd": budget, "rounds": rounds, "precision": precision}
    chosen, _ = short_form.chosen_study(study, agent, task, options, None, **top)
    (print_json if json else _print_plan)(analysis.plan(chosen, pilot))


def show(study: "Study") -> None:
    """Before a run, which shows its own previews."""
    from plasticity.analysis.planning import plan as analysis

    _print_plan(analysis.plan(study, suggest=False).model_copy(update={"previews": {}}))


def _print_plan(found: "Plan") -> None:
    from plasticity.cli.terminal import print_table, say
    from plasticity.wording import dollars

    for task, preview in found.previews.items():
        if preview:
            say(f"{task}: {preview}\n")
    if found.schedule != "adaptive":
        size = f"rounds = {found.rounds}, lineages = {found.lineages}"
        _print_outline(f'The design: schedule = "{found.schedule}", {size}', found)
        _print_costs(found)
    elif found.rounds:
        _print_outline(f"At the likely cost, up to {counted(found.rounds, 'round')}", found)
        if len(found.agents) > len(found.tasks):
            say("  The held-out games above are those of the agent that gets the fewest.")
        _print_costs(found)
    print_table(
        "The most that the budget buys, if calls cost",
        ["", "less than assumed", "as assumed", "more"],
        (
            [f"{one.agent} / {one.task}", *map(_purchase, one.buys)]
            for one in found.agents
            if one.buys
        ),
    )
    bases = [f"A game of {one.task}: {one.game_basis}." for one in found.agents]
    bases += [f"A reflection: {one.reflection_basis}." for one in found.agents]
    say("\n".join(dict.fromkeys(bases)))
    if found.budget_usd is not None:
        say(f"The run never spends more than its cap of {dollars(found.budget_usd)}.")
    for warning in found.warnings:
        say(f"warning: {warning}", "yellow")
    if better := found.suggestion:
        rounds = counted(better.rounds, "round")
        _print_outline(f'\nWith schedule = "adaptive", the budget would buy up to {rounds}', better)


def _print_outline(title: str, outline: "Outline") -> None:
    from plasticity.cli.terminal import say
    from plasticity.wording import dollars

    say(title, "bold")
    for task in outline.tasks:
        if outline.schedule == "adaptive":
            size, played = counted(task.games["train"], "training game"), task.lineage_games
            held_out = f"{played['id']:,} ID and {played['ood']:,} OOD games"
            say(f"  {task.name}: {size} a round; {held_out}")
        else:
            games = ", ".join(f"{split} = {count}" for split, count in task.games.items())
            say(f"  {task.name}: games = {{ {games} }}")
            if len(set(task.id_games)) > 1:
                say(f"    ID games by checkpoint: {' '.join(map(str, task.id_games))}")
        if task.precision:
            say(_precision(task.precision))
    games, bill = counted(outline.games, "game"), dollars(outline.billed_usd.typical)
    say(f"  {games} in all, with a bill of about {bill}")


def _print_costs(found: "Plan") -> None:
    from plasticity.cli.terminal import print_table, say
    from plasticity.wording import dollars

    print_table(
        "Likely cost",
        ["", "bill", "range", "learning cost of a lineage"],
        (
            [
                f"{one.agent} / {one.task}" + " (nominal)" * one.nominal,
                dollars(one.billed_usd.typical),
                f"{dollars(one.billed_usd.low)} to {dollars(one.billed_usd.high)}",
                dollars(one.learning_cost_usd),
            ]
            for one in found.agents
        ),
    )
    if any(one.learning_cost_usd > one.billed_usd.typical for one in found.agents):
        say("Learning cost counts cached tokens at their full price, so it can exceed the bill.")
    if any(one.nominal for one in found.agents):
        say("Nobody pays the nominal dollars of a reference agent.")


def _purchase(purchase: "Purchase") -> str:
    bought = f"{counted(purchase.rounds, 'round')}, {counted(purchase.games, 'game')}"
    times = "" if purchase.times == 1 else f" (x{purchase.times:.2g})"
    return (bought if purchase.rounds else "no curve") + times


def _precision(precision: "Precision") -> str:
    shows = (
        f"    A gain of 20 to 45 points would show in about {precision.detected:.0%} of such runs."
    )
    if math.isinf(precision.factor):
        return f"{shows}\n    That is too few games for a P_sat."
    return f"{shows}\n    P_sat would typically be off by a factor of {precision.factor:.1f}."
