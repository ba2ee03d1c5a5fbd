"""A verdict in plain words: the same sentences go in the terminal, the note and the report."""

import re

from plasticity.analysis.numbers import score
from plasticity.improving.records import Improvement, Standing
from plasticity.wording import counted, dollars

MOST_LISTED = 8
LITTLE_ROOM = 95
RACE_HEADINGS = [
    *("Entrant", "Learner", "Rounds", "Best round", "Score", "Games"),
    *("Cost a game", "Spent", "Outcome"),
]
RACE_CAVEAT = (
    "Each score is that of the entrant's best round, on few games, so it is partly luck. "
    "The pick also weighs the rounds beside it, and the cost of a game."
)
TO_NARROW = {
    "cases": "The test used all the cases that it could, so only more cases would narrow the "
    "interval, and a larger budget would not.",
    "money": "A larger budget would buy more games for the test, and narrow the interval.",
    "nothing": "The test had as many games as it can have, so any gain is small.",
}


def headline(found: Improvement) -> str:
    if not found.games:
        return "Keep what you have: nothing that was learnt did better than it in the race."
    low, high = found.gain.interval
    scores = (
        f"{found.score_before:.0f} to {found.score_after:.0f} on {counted(found.games, 'game')} "
        f"that played no part in any choice ({found.gain.value:+.1f} points, 90% interval "
        f"{low:+.1f} to {high:+.1f})"
    )
    if found.verdict == "better":
        return f"Better: the score went from {scores}."
    opening = "Worse" if found.verdict == "worse" else "Cannot tell"
    return f"{opening}, so keep what you have: the best candidate took the score from {scores}."


def facts(found: Improvement) -> list[str]:
    if not found.games:
        return [*_costs(found), _why_no_test(found)]
    lines = [f"The candidate is checkpoint {found.checkpoint} of {found.agent}.", *_costs(found)]
    if found.pruned:
        lines.append(f"Taken out, since no game needed them: {'; '.join(found.pruned)}.")
    if found.forfeits_before or found.forfeits_after:
        lines.append(
            f"The baseline forfeited {counted(found.forfeits_before, 'game')} by not finishing, "
            f"and the candidate {found.forfeits_after:,}."
        )
    if found.model_graded:
        lines.append("The scores are model-graded.")
    if found.reused_games:
        lines.append(
            f"{counted(found.reused_games, 'of these games was', 'of these games were')} used by "
            "an earlier verdict, since too few others are left. If you changed anything because "
            "of that verdict, the gain may be overstated: add new cases."
        )
    if found.number > 1:
        lines.append(
            f"This is verdict {found.number} of this run, and each further try is one more chance "
            "of a lucky result. The earlier ones are still in verdicts/, with their files."
        )
    if found.verdict == "cannot_tell":
        lines.append(TO_NARROW[found.limited_by])
    return lines


def _costs(found: Improvement) -> list[str]:
    race = f", of which the race took {dollars(found.race_usd)}" * bool(found.games)
    nominal = " These are a reference program's nominal dollars." * found.nominal
    lines = [f"It cost {dollars(found.spent_usd)} in all{race}.{nominal}"]
    if found.held_usd:
        lines.append(f"Calls that were cut off may add up to {dollars(found.held_usd)}.")
    before, after = found.episode_usd_before, found.episode_usd_after
    if before and after:
        times = f"{after / before:.1f}"
        ratio = "about the same" if times == "1.0" else f"{times} times as much"
        lines.append(
            f"A game costs {dollars(after)} with the candidate and {dollars(before)} without: "
            f"{ratio}."
        )
    return lines


def _why_no_test(found: Improvement) -> str:
    first = found.race[0]
    if first.best_checkpoint == 0 and (first.score or 0) >= LITTLE_ROOM:
        return f"What you have scores {score(first.score)} already; try harder cases."
    rounds = counted(max(entry.rounds for entry in found.race), "round")
    return f"The race ran for {rounds}. With more money or more rounds, the same folder goes on."


def race_row(entry: Standing) -> list[str]:
    return [
        *(entry.agent, "-" if entry.learner == entry.agent else entry.learner),
        *(str(entry.rounds), str(entry.best_checkpoint), score(entry.score), f"{entry.games:,}"),
        *(dollars(entry.game_usd), dollars(entry.spent_usd), entry.fate),
    ]


def markdown(found: Improvement) -> str:
    lines = [f"# {_text(found.task)}", "", headline(found), ""]
    lines += [f"- {_text(fact)}" for fact in facts(found)]
    if found.how_to_use:
        lines += ["", "## How to use it", "", found.how_to_use]
    if found.games:
        changes = [
            f"- {_text(c.path)}: {counted(c.added, 'line')} added, {c.removed:,} removed"
            for c in found.changes
        ]
        worse = [
            f"- {case.before:g} to {case.after:g}: {_text(case.input)} (`{case.folder}`)"
            for case in found.regressions
        ]
        lines += ["", "## What changed", "", *_listed(changes, "No file: another agent plays.")]
        lines += ["", "## Cases that got worse", "", *_listed(worse, "None.")]
    rows = [RACE_HEADINGS, ["---"] * len(RACE_HEADINGS)]
    rows += [list(map(_text, race_row(entry))) for entry in found.race]
    lines += ["", "## The race", "", *(f"| {' | '.join(row)} |" for row in rows), "", RACE_CAVEAT]
    command = "plasticity export RUN --format inventory --agent ENTRANT --checkpoint N"
    another = f"To take what another entrant had after round N, untested: `{command}`."
    return "\n".join([*lines, "", another, ""])


def _listed(lines: list[str], otherwise: str) -> list[str]:
    more = [f"- and {len(lines) - MOST_LISTED:,} more"] * (len(lines) > MOST_LISTED)
    return [*lines[:MOST_LISTED], *more] or [otherwise]


def _text(words: str) -> str:
    """On one line, with nothing that Markdown would act on."""
    printable = "".join(c if c.isprintable() else " " for c in words)
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(printable.split()))
