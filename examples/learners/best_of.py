"""A learner of your own: write a few summaries of the round, and keep the one that plays best."""

import asyncio
from statistics import fmean

from plasticity import Inventory, Learner, Round


class BestOf(Learner):
    drafts: int = 2
    games: int = 8

    async def learn(self, round: Round) -> Inventory:
        if not round.games:
            return round.inventory
        notes = round.state.get("notes", "")
        played = "\n\n".join(
            f"{game.prompt}\nActions: {game.actions}\nScore: {game.score}\n"
            f"Right answer: {game.right_answer or 'not known'}"
            for game in round.games
        )
        prompt = f"Notes so far:\n{notes}\n\nNew episodes:\n{played}\n\nWrite better notes."
        asks = [round.ask(prompt, system=round.instructions) for _ in range(self.drafts)]
        scores = {}
        for draft in [notes, *await asyncio.gather(*asks)]:
            games = await round.practice(round.with_notes(draft), self.games)
            scores[draft] = fmean(game.score for game in games)
        best = round.state["notes"] = max(scores, key=scores.__getitem__)
        round.explanation = f"In practice, the notes went from {scores[notes]} to {scores[best]}."
        return round.with_notes(best)
