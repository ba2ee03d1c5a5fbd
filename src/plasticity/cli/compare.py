"""`plasticity compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.options import By, Json, Readable

if TYPE_CHECKING:
    from plasticity.analysis.results.compare import Difference, Pair


def compare(
    runs: Readable,
    agent: Annotated[
        list[str] | None, typer.Option(help="Compare only these; give it once for each.")
    ] = None,
    json: Json = False,
    by: By = "list",
) -> None:
    """Is one agent more plastic than another, and does it end higher?"""
    from plasticity.analysis.results import compare as analysis
    from plasticity.cli.output import print_json
    from plasticity.cli.summary import UNITS
    from plasticity.cli.terminal import say

    found = analysis.compare(runs, agent or (), by=by)
    if json:
        print_json(found)
        return
    say(f"Differences with 90% intervals. P_sat is in {UNITS[by]}.")
    for pair in found.pairs:
        _show(pair, by)


def _show(pair: "Pair", by: By) -> None:
    from plasticity.analysis.numbers import as_precise_as, span
    from plasticity.cli.summary import cost_writer
    from plasticity.cli.terminal import say

    def answer(difference: "Difference") -> str:
        verdict = {"a": pair.a, "b": pair.b, "cannot_tell": "cannot tell"}[difference.verdict]
        if difference.value is None:
            return verdict
        write = as_precise_as(difference.interval)
        return f"{verdict}; {write(difference.value)} ({span(difference.interval, write)})"

    say(f"\n{pair.a} less {pair.b}, on {pair.task or 'all their tasks'}", "bold")
    say(f"  More plastic: {answer(pair.p_sat)}")
    higher = f"Higher after {cost_writer(by)(pair.spend)}:" if pair.spend else "Ends higher: "
    say(f"  {higher} {answer(pair.end)}")
    say(f"  Paired on {pair.shared_games:,} shared games." if pair.shared_games else "  Unpaired.")
    for note in pair.notes:
        say(f"  Note: {note}.", "yellow")
