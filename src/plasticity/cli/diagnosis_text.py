"""A diagnosis in a terminal: the verdict first, and then what it rests on."""

from itertools import groupby

from plasticity.analysis.numbers import points
from plasticity.cli.terminal import print_table, say
from plasticity.diagnosis.records import (
    AgentDiagnosis,
    ArtifactTimeline,
    Diagnosis,
    Failures,
    Tally,
)
from plasticity.wording import counted

CAUSES = {"no_artifact": "No artifact", "not_used": "Not used", "used": "Used"}
DECISIONS = ["Reused", "Reused, failed", "Missed", "Failures per decision"]
DIFF_LINES = 20


def show(found: Diagnosis, details: bool) -> None:
    for agent in found.agents:
        _show_verdict(agent)
        _show_failures(agent)
        _show_artifacts(agent, details)
        _show_drops(agent)
        if details and agent.games:
            _show_tables(agent)
            _show_examples(agent)
    if details:
        _show_reuse(found)
    elif any(agent.games for agent in found.agents):
        say("\n--details adds tables by checkpoint and by kind of failure, and example moves.")


def _show_verdict(found: AgentDiagnosis) -> None:
    games = counted(found.games, "game")
    say(f"\n{found.agent} on {found.task}: {games} after checkpoint 0", "bold")
    say(found.verdict.sentence)
    if judged := found.judge:
        say(
            f"Model-labelled by {judged.model}, out of {counted(judged.eligible, 'game')} that "
            f"could be. Left out because no reply could be read: {judged.unusable:,}. "
            f"Claims overruled by the record: {judged.overruled:,}."
        )
    if found.ungraded:
        games = counted(found.ungraded, "more game is", "more games are")
        say(f"{games} not graded yet; resume the run.", "yellow")


def _show_failures(found: AgentDiagnosis) -> None:
    failures = found.failures
    counts = {
        "Training had not yet shown what was needed": found.not_shown,
        "No artifact covered it": failures.no_artifact - found.not_shown,
        "An artifact covered it, and was not opened": failures.not_used,
        "An artifact covered it, and was opened": failures.used,
    }
    rows = [[cause, f"{n:,}", f"{n / failures.total:.0%}"] for cause, n in counts.items() if n]
    print_table("Why it failed", ["", "Failures", "Share"], rows)
    if unsure := found.unsure.total:
        say(f"The rules only presume the cause of {unsure:,} of these; --judge MODEL reads them.")


def _names(found: AgentDiagnosis) -> list[tuple[str, ArtifactTimeline]]:
    several = len({(artifact.run, artifact.lineage) for artifact in found.artifacts}) > 1
    return [(a.id + f" of lineage {a.lineage}" * several, a) for a in found.artifacts]


def _show_artifacts(found: AgentDiagnosis, details: bool) -> None:
    if found.artifacts:
        say("\nArtifacts: the notes and tools in its inventory", "bold")
    for name, artifact in _names(found):
        changes = [
            f"{change} at checkpoint {', '.join(str(event.checkpoint) for event in events)}"
            for change, events in groupby(artifact.events, lambda event: event.change)
        ]
        covers = ", ".join(artifact.covers)
        say(f"{name} ({artifact.kind}): {artifact.description}")
        say(f"  {'; '.join(changes).capitalize()}. {_use(artifact)}")
        say(f"  It covers {covers}." if covers else "  The rules cannot tell what it covers.")
        for mode in artifact.events[-1].failure_modes if details else ():
            say(f"  Written for {mode}")


def _use(artifact: ArtifactTimeline) -> str:
    if artifact.never_opened:
        return "Never opened."
    games = artifact.tally.games
    return f"Opened in {counted(artifact.opened, 'game')} of {games:,}." if games else ""


def _show_drops(found: AgentDiagnosis) -> None:
    for drop in found.drops:
        say(
            f"\nThe score fell from {drop.before:.0f} to {drop.after:.0f} at checkpoint "
            f"{drop.checkpoint} of lineage {drop.lineage}, after an edit of "
            f"{', '.join(drop.paths)}",
            "yellow",
        )
        say("\n".join([drop.explanation, *drop.diff.splitlines()[:DIFF_LINES]]))


def _show_tables(found: AgentDiagnosis) -> None:
    tallies = [(str(tally.checkpoint), tally) for tally in found.checkpoints] + [("all", found)]
    if found.failures.total:
        rows = [[name, *_failures(tally.failures)] for name, tally in tallies]
        print_table("Failures by checkpoint", ["Checkpoint", *CAUSES.values()], rows)
        rows = [[k.kind, *_failures(k.failures)] for k in found.kinds if k.failures.total]
        print_table("Failures by kind", ["Kind", *CAUSES.values()], rows)
    if found.decisions.total:
        rows = [[name, *_decisions(tally)] for name, tally in tallies]
        print_table("Decisions to which an artifact applied", ["Checkpoint", *DECISIONS], rows)
        rows = [[name, *_decisions(a.tally)] for name, a in _names(found) if a.opened]
        print_table("The same, for each artifact that was opened", ["", *DECISIONS], rows)
        say("Reused: one had been opened before the decision. Missed: none had.")


def _decisions(tally: Tally) -> list[str]:
    rate = tally.failures_per_decision
    counts = (f"{n:,}" for n in tally.decisions.model_dump().values())
    return [*counts, "-" if rate is None else f"{rate:.2f}"]


def _failures(failures: Failures) -> list[str]:
    return [f"{getattr(failures, cause):,}" for cause in CAUSES]


def _show_examples(found: AgentDiagnosis) -> None:
    if found.examples:
        say("\nExample moves", "bold")
    for _, (example, *_) in groupby(found.examples, lambda e: (e.cause, e.kind)):
        say(
            f"{CAUSES[example.cause]}, {example.kind}: lineage {example.lineage}, checkpoint "
            f"{example.checkpoint}, {found.split}/{example.game:03}, move {example.move + 1}: "
            f"{example.action:.200}" + f" ({example.note:.200})" * bool(example.note)
        )


def _show_reuse(found: Diagnosis) -> None:
    rows = [
        [f"{a.agent} on {a.task}", "-" if a.reuse is None else f"{a.reuse:.0%}", points(a.gain)]
        for a in found.agents
    ]
    print_table("Reuse against gain", ["", "Reuse", "Gain (90% interval)"], rows)
    if found.reuse_gain_correlation is not None:
        say(f"Correlation: {found.reuse_gain_correlation:.2f}, which does not show a cause.")
