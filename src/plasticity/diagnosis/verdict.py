"""One plain sentence: the likeliest bottleneck, and the experiment that would test it."""

from statistics import fmean

from plasticity.analysis.history import LineageHistory
from plasticity.diagnosis.records import AgentDiagnosis, Bottleneck, KindTally, Verdict
from plasticity.store.records import Forfeit
from plasticity.study import AgentSpec
from plasticity.wording import counted

MANY_FORFEITS = 0.25
FEW_FAILURES = 0.1  # per game
HIGH_SCORE = 80
FORFEIT_ADVICE: dict[Forfeit, str] = {
    "calls": "running out of calls; test it by running again with a higher max_calls",
    "timeout": "tools that timed out; test it by running again with a higher tool_seconds",
    "time": "running out of time; test it by running again with a higher episode_seconds",
    "refusal": "refusing, or calling no tool; their transcripts show why",
    "quit": "a program that left before the end; their transcripts show why",
}


def verdict(
    found: AgentDiagnosis, agent: AgentSpec, no_room: str, histories: list[LineageHistory]
) -> Verdict:
    """`no_room` is what the results say of a score that starts at the ceiling, if they do."""
    rejections = [text for history in histories for text in history.troubles.rejections()]
    # An edit is valid only if its tools load, so a starting tool stays broken until the first one.
    unedited = [h for h in histories if len({summary.inventory for summary in h.summaries}) == 1]
    broken = [text for history in unedited for text in history.troubles.tools()]
    if no_room:
        bottleneck: Bottleneck = "no_room"
        sentence = f"There is no room to learn: {no_room}."
    elif broken:
        bottleneck = "broken_tool"
        sentence = (
            f"The likeliest bottleneck is a broken tool. {' '.join([broken[0], *rejections[:1]])}"
        )
    elif 2 * len(rejections) >= len(histories):
        bottleneck = "rejected"
        sentence = f"The likeliest bottleneck is getting an edit accepted. {rejections[0]}"
    else:
        bottleneck = _bottleneck(found)
        sentence = _sentence(bottleneck, found, agent, _scores_high(histories))
    if found.drops:
        drop = max(found.drops, key=lambda drop: drop.before - drop.after)
        sentence += (
            f" An edit may also have done harm: the score fell from {drop.before:.0f} to "
            f"{drop.after:.0f} at checkpoint {drop.checkpoint}, which luck alone seldom does; "
            f"`plasticity ablate --checkpoint {drop.checkpoint}` tests it."
        )
    return Verdict(bottleneck=bottleneck, sentence=sentence)


def _scores_high(histories: list[LineageHistory]) -> bool:
    info = histories[0].info
    later = (summary for history in histories for summary in history.summaries[1:])
    scores = [score for summary in later for score in summary.played[info.scored_split].scores]
    return info.scale == "percent" and bool(scores) and fmean(scores) >= HIGH_SCORE


def _bottleneck(found: AgentDiagnosis) -> Bottleneck:
    if not found.games:
        return "unknown"
    if found.forfeits >= MANY_FORFEITS * found.games:
        return "forfeits"
    if found.failures.total < FEW_FAILURES * found.games:
        return "none"
    counts = _classes(found)
    largest, second, *_ = sorted(counts, key=lambda name: -counts[name])
    unsure = found.unsure.model_dump().get(largest, 0)
    return "cannot_tell" if counts[largest] - unsure < counts[second] + unsure else largest


def _classes(tally: AgentDiagnosis | KindTally) -> dict[Bottleneck, int]:
    return {
        "no_artifact": tally.failures.no_artifact - tally.not_shown,
        "not_used": tally.failures.not_used,
        "used": tally.failures.used,
        "too_little_experience": tally.not_shown,
    }


def _sentence(bottleneck: Bottleneck, found: AgentDiagnosis, agent: AgentSpec, high: bool) -> str:
    if bottleneck == "unknown":
        kind = "model-labelled" if found.judge else "graded"
        return f"There is no {kind} game after checkpoint 0 to go by."
    if bottleneck == "none":
        advice = "try a harder task" if high else "the games in `plasticity report` may show more"
        return f"The grades name few failures or none, so no bottleneck shows; {advice}."
    if bottleneck == "forfeits":
        commonest = max(found.forfeits_by_kind, key=found.forfeits_by_kind.__getitem__)
        return (
            f"The likeliest bottleneck is finishing: {found.forfeits:,} of "
            f"{counted(found.games, 'game was', 'games were')} forfeited, most often by "
            f"{FORFEIT_ADVICE[commonest]}."
        )
    total = found.failures.total
    if bottleneck == "cannot_tell":
        return (
            f"The rules cannot tell where the loop breaks: for {found.unsure.total:,} of "
            f"{counted(total, 'failure')}, they do not know whether an artifact holds what was "
            "needed; `plasticity diagnose --judge MODEL` has a model read them."
        )
    share = f"{_classes(found)[bottleneck] / total:.0%} of {counted(total, 'failure')}"
    kind = max(found.kinds, key=lambda kind: _classes(kind)[bottleneck]).kind
    if bottleneck == "too_little_experience":
        test = "more rounds or training games" if agent.feedback == "full" else 'feedback = "full"'
        return (
            f"The likeliest bottleneck is too little experience: {share} needed what training had "
            f"not yet shown, so no artifact covers them; test it by running with {test}."
        )
    if bottleneck == "no_artifact":
        return (
            f"The likeliest bottleneck is making artifacts: {share} had none that covers them, "
            f"most often {kind}; test it by writing one and scoring it with `plasticity evaluate`."
        )
    if bottleneck == "not_used":
        test = "a prompt that tells it to use them" if agent.autoload else "autoload = true"
        return (
            f"The likeliest bottleneck is using artifacts: in {share} one covered the failure and "
            f"had not been read or run; test it by running again with {test}."
        )
    test = "test what each is worth with `plasticity ablate`"
    if len({artifact.id for artifact in found.artifacts}) == 1:
        test = "test it by improving that one and scoring it with `plasticity evaluate`"
    return (
        f"The likeliest bottleneck is the quality of artifacts: {share} came after using one that "
        f"covers them, most often {kind}; {test}."
    )
