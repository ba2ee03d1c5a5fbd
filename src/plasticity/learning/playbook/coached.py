"""A playbook whose editor's own instructions are rewritten, from where its lessons fell short."""

from statistics import fmean

from plasticity.learning.contract import Inventory, Round
from plasticity.learning.evidence import describe, halvings, shortened
from plasticity.learning.playbook.learner import Playbook, template
from plasticity.study import Positive

FAILURES_SHOWN = 8


class CoachedPlaybook(Playbook):
    """It diagnoses from training games, since nothing of the held-out ones may reach a learner."""

    advice_characters: Positive = 1_200

    async def learn(self, round: Round) -> Inventory:
        advice = ""  # that of an earlier round may be about a fault that is gone
        if round.games:
            scores = [*round.state.get("scores", []), fmean(game.score for game in round.games)]
            round.state["scores"] = scores
            if round.state.get("lessons") and min(g.score for g in round.games) != round.full_marks:
                sizes = halvings(self.evidence_characters // 2)
                prompt, *shorter = (self._diagnosis(round, characters) for characters in sizes)
                reply = await round.ask(prompt, shorter=shorter)
                advice = round.state["advice"] = shortened(reply.strip(), self.advice_characters)
        inventory = await self._edit(round, advice)
        if advice:
            round.explanation += f"\nThe coach's advice: {' '.join(advice.split())}"
        return inventory

    def _diagnosis(self, round: Round, characters: int) -> str:
        ranked = sorted(round.games, key=lambda game: game.score)
        shown = [game for game in ranked if game.score != round.full_marks][:FAILURES_SHOWN]
        if has_best := ranked[-1].score > shown[-1].score:
            shown.append(ranked[-1])
        games = [describe(game, characters // len(shown)) for game in shown]
        return template("coach.md").render(
            round=round, options=self, games=games, has_best=has_best
        )
