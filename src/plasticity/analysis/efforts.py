"""The effort that an agent's requests held, which a CLI may have chosen by itself."""

from plasticity.store.run import Run


def efforts_sent(run: Run, agent: str) -> list[str]:
    """In the agent's first game. Empty if that left it to the provider, or did not record it."""
    for lineage in run.lineages():
        if lineage.agent == agent:
            start = lineage.checkpoint(0)
            for episode in start.episodes():
                return sorted({turn.effort for turn in start.transcript(episode).turns} - {""})
    return []
