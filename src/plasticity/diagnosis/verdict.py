"""One plain sentence: the likeliest bottleneck, and the experiment that would test it."""

from typing import get_args

from plasticity.diagnosis.records import AgentDiagnosis, Bottleneck, Cause, Verdict
from plasticity.store.records import Forfeit
from plasticity.study import AgentSpec

MANY_FORFEITS = 0.25
FEW_FAILURES = 0.1  # a game
FORFEIT_ADVICE: dict[Forfeit, str] = {
    "calls": "running out of calls; test it by running again with a higher max_calls",
    "timeout": "tools that timed out; test it by running again with a higher tool_seconds",
    "time": "running out of time; test it by running again with a higher episode_seconds",
    "refusal": "refusing, or calling no tool; their transcripts show why",
    "quit": "a program that left before the end; their transcripts show why",
}


def verdict(found: AgentDiagnosis, agent: AgentSpec) -> Verdict:
    bottleneck = _bottleneck(found)
    sentence = _sentence(bottleneck, found, agent)
    if found.drops:
        drop = max(found.drops, key=lambda drop: drop.before - drop.after)
        sentence += (
            f" An edit also did harm: the score fell from {drop.before:.0f} to {drop.after:.0f} at "
            f"checkpoint {drop.checkpoint}; `plasticity ablate --checkpoint {drop.checkpoint}` "
            "tests which artifact did it."
        )
    return Verdict(bottleneck=bottleneck, sentence=sentence)


def _bottleneck(found: AgentDiagnosis) -> Bottleneck:
    if not found.games:
        return "unknown"
    if found.forfeits >= MANY_FORFEITS * found.games:
        return "forfeits"
    if found.failures.total < FEW_FAILURES * found.games:
        return "none"
    largest: Cause = max(get_args(Cause), key=lambda cause: getattr(found.failures, cause))
    return largest


def _sentence(bottleneck: Bottleneck, found: AgentDiagnosis, agent: AgentSpec) -> str:
    if bottleneck == "unknown":
        kind = "model-labelled" if found.judge else "graded"
        return f"There is no {kind} game after checkpoint 0 to go by."
    if bottleneck == "none":
        return "The grades name few failures or none, so no bottleneck shows; try a harder task."
    if bottleneck == "forfeits":
        commonest = max(found.forfeits_by_kind, key=found.forfeits_by_kind.__getitem__)
        return (
            f"The likeliest bottleneck is finishing: {found.forfeits:,} of {found.games:,} games "
            f"were forfeited, most often by {FORFEIT_ADVICE[commonest]}."
        )
    failures = found.failures
    share = f"{getattr(failures, bottleneck) / failures.total:.0%} of {failures.total:,} failures"
    kind = max(found.kinds, key=lambda kind: getattr(kind.failures, bottleneck)).kind
    if bottleneck == "no_artifact":
        unplaced = not found.judge and any(not timeline.covers for timeline in found.artifacts)
        doubt = " The rules could not place some artifacts, which --judge would read." * unplaced
        return (
            f"The likeliest bottleneck is making artifacts: {share} had none that covers them, "
            f"most often {kind}; test it by writing one and scoring it with `plasticity evaluate`."
            + doubt
        )
    if bottleneck == "not_used":
        test = "a prompt that tells it to use them" if agent.autoload else "autoload = true"
        return (
            f"The likeliest bottleneck is using artifacts: in {share} one covered the failure and "
            f"had not been read or run; test it by running again with {test}."
        )
    return (
        f"The likeliest bottleneck is the quality of artifacts: {share} came after using one that "
        f"covers them, most often {kind}; test what each is worth with `plasticity ablate`."
    )
