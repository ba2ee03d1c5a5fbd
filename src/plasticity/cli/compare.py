"""`plasticity compare`."""

from collections import Counter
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
    """Say which agent learns more for the money, and which ends higher."""
    from plasticity.analysis.results import compare as analysis
    from plasticity.cli.output import print_json
    from plasticity.cli.summary import UNITS, print_verdicts
    from plasticity.cli.terminal import say

    found = analysis.compare(runs, agent or (), by=by)
    if json:
        print_json(found)
        return
    say(f'"More plastic" means a higher P_sat, in {UNITS[by]}. Intervals are 90%.', "dim")
    # With many agents, most notes hold for many pairs.
    uses = Counter(note for pair in found.pairs for note in pair.notes)
    shared = {note: n for n, note in enumerate((note for note in uses if uses[note] > 1), 1)}
    for pair in found.pairs:
        _show(pair, by, shared)
    if shared:
        say("\nNotes", "bold")
    for note, n in shared.items():
        say(f"{n}. {note}.", "yellow")
    print_verdicts(runs)


def _show(pair: "Pair", by: By, shared: dict[str, int]) -> None:
    from plasticity.cli.summary import cost_writer
    from plasticity.cli.terminal import say
    from plasticity.wording import counted

    say(f"\n{pair.a} and {pair.b}, on {pair.task or 'all their tasks'}", "bold")
    say(f"  More plastic: {_answer(pair, pair.p_sat, '')}")
    higher = f"Higher after {cost_writer(by)(pair.spend)}:" if pair.spend else "Ends higher: "
    say(f"  {higher} {_answer(pair, pair.end, ' points')}")
    if pair.shared_games:
        say(f"  Paired on {counted(pair.shared_games, 'game')} that both played.")
    for note in pair.notes:
        if note not in shared:
            say(f"  Note: {note}.", "yellow")
    if numbers := sorted(shared[note] for note in pair.notes if note in shared):
        say(f"  See the notes below: {', '.join(map(str, numbers))}.", "yellow")


def _answer(pair: "Pair", difference: "Difference", unit: str) -> str:
    """Told from the side of the agent that is ahead."""
    from plasticity.analysis.numbers import as_precise_as, span
    from plasticity.metrics import Interval

    if difference.value is None or difference.interval is None:
        return "cannot tell"
    leader, interval = pair.a, difference.interval
    if difference.value < 0:
        leader, interval = pair.b, Interval(0 - interval.high, 0 - interval.low)
    write = as_precise_as(interval)
    lead = f"{write(abs(difference.value))}{unit} ({span(interval, write)})"
    if difference.verdict != "cannot_tell":
        return f"{leader}, by {lead}"
    return f"cannot tell; {f'{leader} leads' if difference.value else 'they differ'} by {lead}"
