"""What a lineage's training feedback has told it."""

from collections.abc import Iterator

from plasticity.analysis.history import LineageHistory
from plasticity.analysis.sources import agent_spec
from plasticity.store.records import Review


def feedback_read(history: LineageHistory, t: int) -> bool:
    """Whether the learner was given the task's remarks on checkpoint `t`'s training games."""
    agent = agent_spec(history.run, history.lineage.agent)
    return agent.feedback == "full" and history.summaries[t].trains


def training_reviews(history: LineageHistory, t: int) -> list[Review]:
    """Of the round's training games, and of any that the learner played for practice."""
    checkpoint = history.lineage.checkpoint(t)
    stores = [checkpoint, *checkpoint.practised()]
    return [store.review(episode) for store in stores for episode in store.episodes("train")]


def revealed(history: LineageHistory) -> Iterator[frozenset[str]]:
    """For each checkpoint, the ids of the facts that the rounds before it have stated."""
    known: frozenset[str] = frozenset()
    for t in range(len(history.summaries)):
        yield known
        if feedback_read(history, t):
            known = known.union(*(review.reveals for review in training_reviews(history, t)))
