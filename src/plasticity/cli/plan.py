"""`plasticity plan`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.options import Json

if TYPE_CHECKING:
    from plasticity.analysis.planning.plan import Outline, Plan, Purchase
    from plasticity.metrics import Precision
    from plasticity.study import Study


def plan(
    study: Annotated[Path, typer.Argument(help="A study file.")],
    json: Json = False,
    pilot: Annotated[
        list[Path] | None, typer.Option(help="A run folder to take token counts from.")
    ] = None,
) -> None:
    """Show a study's games, cost and precision, with no model call."""
    from plasticity.analysis.planning import plan as analysis
    from plasticity.cli.output import print_json
    from plasticity.study import load_study

    (print_json if json else _print_plan)(analysis.plan(load_study(study), pilot))


def show(study: "Study") -> None:
    """Before a run, which shows its own previews."""
    from plasticity.analysis.planning import plan as analysis

    _print_plan(analysis.plan(study, suggest=False).model_copy(update={"previews": {}}))


def _print_plan(found: "Plan") -> None:
    from plasticity.analysis.numbers import dollars
    from plasticity.cli.terminal import print_table, say

    for task, preview in found.previews.items():
        if preview:
            say(f"{task}: {preview}\n")
    _print_outline("Design", found)
    print_table(
        "Likely cost",
        ["", "in all", "range", "a lineage's learning cost"],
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
    if found.suggestion:
        say("")
        _print_outline("What the budget would buy", found.suggestion)


def _print_outline(title: str, outline: "Outline") -> None:
    from plasticity.analysis.numbers import dollars
    from plasticity.cli.terminal import say

    adaptive = outline.schedule == "adaptive"
    size = f"rounds = {outline.rounds}, lineages = {outline.lineages}"
    if adaptive:
        size = f"up to {outline.rounds} rounds at the likely cost"
    say(f'{title}: schedule = "{outline.schedule}", {size}', "bold")
    for task in outline.tasks:
        games = ", ".join(f"{split} = {count}" for split, count in task.games.items())
        if adaptive:
            games, played = f"{task.games['train']} training games a round", task.lineage_games
            say(f"  {task.name}: {games}; {played['id']:,} ID and {played['ood']:,} OOD games")
        else:
            say(f"  {task.name}: games = {{ {games} }}")
        if len(set(task.id_games)) > 1 and not adaptive:
            say(f"    ID games by checkpoint: {' '.join(map(str, task.id_games))}")
        if task.precision:
            say(f"    {_precision(task.precision)}")
    say(f"  {outline.games:,} games in all, billed about {dollars(outline.billed_usd.typical)}")


def _purchase(purchase: "Purchase") -> str:
    bought = (
        f"{purchase.rounds} rounds, {purchase.games:,} games" if purchase.rounds else "no curve"
    )
    return bought if purchase.times == 1 else f"{bought} (x{purchase.times:.2g})"


def _precision(precision: "Precision") -> str:
    found = f"finds about {precision.detected:.0%} of simulated rises"
    if math.isinf(precision.factor):
        return f"{found}: too few games for a P_sat"
    return f"{found}; half of P_sats within a factor of {precision.factor:.1f}"
