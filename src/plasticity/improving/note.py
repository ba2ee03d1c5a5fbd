"""A verdict in plain words: the same sentences go in the terminal, the note and the report."""

import re

from plasticity.analysis.numbers import dollars
from plasticity.improving.records import Improvement, Standing

MOST_LISTED = 8


def headline(found: Improvement) -> str:
    if not found.games:
        return "Keep what you have: nothing that was learnt did better than it in the race."
    low, high = found.gain.interval
    scores = (
        f"{found.score_before:.0f} to {found.score_after:.0f} on {found.games:,} games that played "
        f"no part in any choice ({found.gain.value:+.1f} points, 90% interval {low:+.1f} to "
        f"{high:+.1f})"
    )
    if found.verdict == "better":
        return f"Better: the score went from {scores}."
    opening = "Worse" if found.verdict == "worse" else "Cannot tell"
    return f"{opening}, so keep what you have: the best candidate took the score from {scores}."


def facts(found: Improvement) -> list[str]:
    kind = " These are a reference program's nominal dollars." * found.nominal
    lines = [
        f"It cost {dollars(found.spent_usd)}, with {dollars(found.race_usd)} for the race.{kind}"
    ]
    if found.games:
        lines.insert(0, f"The candidate is checkpoint {found.checkpoint} of {found.agent}.")
    before, after = found.episode_usd_before, found.episode_usd_after
    if before and after:
        lines.append(
            f"A game costs {dollars(after)} with it and {dollars(before)} without "
            f"({after / before:.1f} times as much)."
        )
    if found.held_usd:
        lines.append(f"Calls that were cut off may add up to {dollars(found.held_usd)}.")
    if not found.games:
        rounds = max(entry.rounds for entry in found.race)
        lines.append(f"The race looked as far as round {rounds}; more money or rounds would go on.")
    if found.pruned:
        lines.append(f"Taken out, since no game needed them: {'; '.join(found.pruned)}.")
    if found.model_graded:
        lines.append("The scores are model-graded.")
    if found.reused_games:
        lines.append(
            f"{found.reused_games:,} of these games were used by an earlier verdict, since too few "
            "others are left. If it shaped this try, the gain is overstated: add new cases."
        )
    if found.number > 1:
        lines.append(f"This is verdict {found.number} of this run, and each try may be lucky.")
    if found.verdict == "cannot_tell" and found.games:
        lines.append("A larger budget, or more cases, would narrow the interval.")
    return lines


def race_row(entry: Standing) -> list[str]:
    low, high = (min(100, max(0, end)) for end in entry.score.interval)
    score = f"{min(100, max(0, entry.score.value)):.0f} ({low:.0f} to {high:.0f})"
    figures = str(entry.rounds), str(entry.best_checkpoint), score, dollars(entry.spent_usd)
    return [entry.agent, *figures, entry.fate]


RACE_HEADINGS = [
    "Way of learning",
    "Rounds",
    "Best checkpoint",
    "Score in the race",
    "Cost",
    "Fate",
]


def markdown(found: Improvement, use: str) -> str:
    """`use` says what to do with the files that were handed over."""
    lines = [f"# {_text(found.task)}", "", headline(found), ""]
    lines += [f"- {_text(fact)}" for fact in facts(found)]
    if use:
        lines += ["", "## How to use it", "", use]
    if found.games:
        changes = [
            f"- {_text(c.path)}: {c.added} lines added, {c.removed} removed" for c in found.changes
        ]
        worse = [
            f"- {case.before:g} to {case.after:g}: {_text(case.input)} (`{case.folder}`)"
            for case in found.regressions
        ]
        lines += ["", "## What changed", "", *_listed(changes, "No file: another agent plays.")]
        lines += ["", "## Cases that got worse", "", *_listed(worse, "None.")]
    rows = [RACE_HEADINGS, ["---"] * len(RACE_HEADINGS)]
    rows += [list(map(_text, race_row(entry))) for entry in found.race]
    lines += ["", "## The race", "", *(f"| {' | '.join(row)} |" for row in rows)]
    return "\n".join([*lines, "", "Scores in the race chose the winner, so they flatter it.", ""])


def _listed(lines: list[str], otherwise: str) -> list[str]:
    more = [f"- and {len(lines) - MOST_LISTED:,} more"] * (len(lines) > MOST_LISTED)
    return [*lines[:MOST_LISTED], *more] or [otherwise]


def _text(words: str) -> str:
    """On one line, with nothing that Markdown would act on."""
    printable = "".join(c if c.isprintable() else " " for c in words)
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(printable.split()))
