"""Each round, the `gepa` library searches for better notes, starting from the parent's."""

from importlib.util import find_spec
from typing import Self

from pydantic import model_validator

from plasticity.learning.contract import Inventory, Learner, Round
from plasticity.study import Positive
from plasticity.wording import counted


class Gepa(Learner):
    max_characters: Positive = 6_000
    """Of the notes."""
    proposals: Positive = 3
    """The most that are written in a round, with one model call each."""
    minibatch: Positive = 3
    """The training games that a proposal is written from, and must first do better on."""
    validation_games: Positive | None = None
    """The new games that choose among proposals. By default, as many as the training games."""

    @model_validator(mode="after")
    def _installed(self) -> Self:
        if not find_spec("gepa"):
            raise ValueError(
                'this learner needs the extra `gepa`: in a clone, pip install ".[gepa]"'
            )
        return self

    async def learn(self, round: Round) -> Inventory:
        from plasticity.learning.gepa.search import Search

        if not round.games:
            round.explanation = "There are no scores to search by."
            return round.inventory
        result = await Search(self, round).run(round.state.get("notes", ""))
        before, best = result.scores[0], max(result.scores)
        round.state["notes"] = result.notes
        round.explanation = (
            f"GEPA wrote {counted(result.proposals, 'proposal')}, of which "
            f"{len(result.scores) - 1} did better on a minibatch. On the validation games, the "
            f"notes that it kept score {best:.0f}, and those that it began with {before:.0f}."
        )
        return round.with_notes(result.notes)
