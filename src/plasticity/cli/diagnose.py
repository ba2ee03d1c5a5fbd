"""`plasticity diagnose`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.options import (
    BaseUrl,
    Budget,
    Effort,
    Folders,
    Json,
    KeyName,
    Price,
    agent_settings,
)
from plasticity.errors import InputError

if TYPE_CHECKING:
    from plasticity.diagnosis.records import (
        AgentDiagnosis,
        ArtifactTimeline,
        Diagnosis,
        Failures,
        Tally,
    )

CAUSES = {"no_artifact": "No artifact", "not_used": "Not used", "used": "Used"}
DIFF_LINES = 20


def diagnose(
    runs: Folders,
    json: Json = False,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Decides relevance and coverage.")
    ] = None,
    budget: Budget = None,
    sample: Annotated[int | None, typer.Option(help="Judge only so many games.")] = None,
    base_url: BaseUrl = None,
    api_key_env: KeyName = None,
    price: Price = None,
    effort: Effort = None,
) -> None:
    """Where does the loop break: in making artifacts, in using them, or in their quality?"""
    from plasticity import diagnosis
    from plasticity.cli.output import print_json

    settings = agent_settings(price, base_url=base_url, api_key_env=api_key_env, effort=effort)
    if judge:
        from plasticity.diagnosis.judging import label
        from plasticity.study import AgentSpec, parse

        spec = parse(AgentSpec, settings | {"model": judge}, "--judge")
        label(runs, spec, budget_usd=budget, sample=sample)
    elif settings or budget is not None or sample is not None:
        raise InputError("those options are for a judge; give --judge MODEL too")
    (print_json if json else _show)(diagnosis.diagnose(runs, judge=judge))


def _show(found: "Diagnosis") -> None:
    from plasticity.analysis.numbers import points
    from plasticity.cli.terminal import print_table, say

    for agent in found.agents:
        _show_agent(agent)
    rows = [[f"{a.agent} on {a.task}", _percent(a.reuse), points(a.gain)] for a in found.agents]
    print_table("Reuse against gain", ["", "Reuse", "Gain (90% interval)"], rows)
    if found.reuse_gain_correlation is not None:
        say(f"Correlation: {found.reuse_gain_correlation:.2f}, which does not show a cause.")
    for agent in found.agents:
        say(f"\n{agent.agent} on {agent.task}", "bold")
        say(agent.verdict.sentence)


def _show_agent(found: "AgentDiagnosis") -> None:
    from plasticity.cli.terminal import print_table, say

    say(f"\n{found.agent} on {found.task}: {found.games:,} games after checkpoint 0", "bold")
    if judged := found.judge:
        say(
            f"Model-labelled by {judged.model}, out of {judged.eligible:,} games that could be. "
            f"Left out because no reply could be read: {judged.unusable:,}. "
            f"Claims overruled by the record: {judged.overruled:,}."
        )
    if found.ungraded:
        say(f"{found.ungraded:,} more games are not graded yet; resume the run.", "yellow")
    if not found.games:
        return
    tallies = [(str(tally.checkpoint), tally) for tally in found.checkpoints] + [("all", found)]
    decisions = ["Reused", "Reused, failed", "Missed", "Failures a decision"]
    rows = [[name, *_decisions(tally)] for name, tally in tallies]
    print_table("Relevant decisions", ["Checkpoint", *decisions], rows)
    rows = [[name, *_failures(tally.failures)] for name, tally in tallies]
    print_table("Failures", ["Checkpoint", *CAUSES.values()], rows)
    rows = [[kind.kind, *_failures(kind.failures)] for kind in found.kinds if kind.failures.total]
    print_table("Failures by kind", ["Kind", *CAUSES.values()], rows)
    if found.not_shown:
        say(f"Of those with no artifact, {found.not_shown:,} needed what training had not shown.")
    if unsure := found.unsure.total:
        say(f"The rules only presume the class of {unsure:,} failures; --judge MODEL reads them.")
    several = len({(life.run, life.lineage) for life in found.artifacts}) > 1
    names = [life.id + f" #{life.lineage}" * several for life in found.artifacts]
    lives = list(zip(names, found.artifacts, strict=True))
    rows = [[name, *_use(life)] for name, life in lives]
    print_table("Artifacts", ["", "Opened in games", *decisions], rows)
    for name, life in lives:
        _show_life(name, life)
    _show_examples(found)
    for drop in found.drops:
        paths = ", ".join(drop.paths)
        say(
            f"\nThe score fell from {drop.before:.0f} to {drop.after:.0f} at checkpoint "
            f"{drop.checkpoint} of lineage {drop.lineage}, after an edit of {paths}",
            "yellow",
        )
        say("\n".join([drop.explanation, *drop.diff.splitlines()[:DIFF_LINES]]))


def _show_life(name: str, life: "ArtifactTimeline") -> None:
    from plasticity.cli.terminal import say

    changes = [
        f"{change} at {', '.join(str(event.checkpoint) for event in events)}"
        for change, events in groupby(life.events, lambda event: event.change)
    ]
    covers = ", ".join(life.covers)
    covers = f"It covers {covers}" if covers else "The rules cannot tell which kinds it covers"
    say(f"{name} ({life.kind}): {life.description}")
    say(f"  {'; '.join(changes).capitalize()}. {covers}.")
    for mode in life.events[-1].failure_modes:
        say(f"  For {mode}")


def _show_examples(found: "AgentDiagnosis") -> None:
    from plasticity.cli.terminal import say

    if found.examples:
        say("\nExample moves", "bold")
    for _, (example, *_) in groupby(found.examples, lambda e: (e.cause, e.kind)):
        say(
            f"{CAUSES[example.cause]}, {example.kind}: lineage {example.lineage}, checkpoint "
            f"{example.checkpoint}, {found.split}/{example.game:03}, move {example.move + 1}: "
            f"{example.action:.200}" + f" ({example.note:.200})" * bool(example.note)
        )


def _use(timeline: "ArtifactTimeline") -> list[str]:
    if timeline.never_opened:
        return ["Never opened", *"----"]
    return [f"{timeline.opened:,} of {timeline.tally.games:,}", *_decisions(timeline.tally)]


def _decisions(tally: "Tally") -> list[str]:
    counts, rate = tally.decisions, tally.failures_per_decision
    return [
        *(f"{n:,}" for n in counts.model_dump().values()),
        "-" if rate is None else f"{rate:.2f}",
    ]


def _failures(failures: "Failures") -> list[str]:
    return [f"{getattr(failures, cause):,}" for cause in CAUSES]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
