"""One model call a round makes small edits to an itemised list of lessons."""

from functools import cache
from pathlib import Path

import jinja2

from plasticity.learning.contract import Inventory, Learner, Round
from plasticity.learning.evidence import Quotations, describe, given_notes, halvings, shortened
from plasticity.learning.playbook.lesson_edits import apply_edits, read_edits, size
from plasticity.study import Positive

HEADING = "## Lessons learnt"
REMEMBERED_EDITS = 20
LINE_CHARACTERS = 400
GAME_CHARACTERS = 600
"""A game is shown in at least so many characters, or not at all."""


@cache
def template(name: str) -> jinja2.Template:
    source = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return jinja2.Environment(trim_blocks=True).from_string(source)


class Playbook(Learner):
    max_characters: Positive = 6_000
    """Of all the lessons together."""
    max_edits: Positive = 8
    """A round."""
    evidence_characters: Positive = 40_000
    """Of the games that the model is shown."""

    async def learn(self, round: Round) -> Inventory:
        return await self._edit(round, advice="")

    async def _edit(self, round: Round, advice: str) -> Inventory:
        lessons: list[str] = round.state.get("lessons", [])
        sizes = halvings(self.evidence_characters)
        prompt, *shorter = (
            self._prompt(round, lessons, advice, characters) for characters in sizes
        )
        reply = await round.ask(prompt, shorter=shorter)
        quotations = Quotations(round.games, "\n".join([round.instructions, *lessons]))
        edits = read_edits(reply)[: self.max_edits]
        edited = apply_edits(lessons, edits, self.max_characters, quotations.in_text)

        refused = [*round.state.get("refused", []), *edited.refused][-REMEMBERED_EDITS:]
        round.state |= {"lessons": edited.lessons, "refused": refused}
        lines = [*edited.made, *(f"Refused: {line}" for line in edited.refused)]
        round.explanation = "\n".join(lines) or f"No edits. The reply: {reply[-LINE_CHARACTERS:]}"
        listed = "".join(f"- {lesson}\n" for lesson in edited.lessons)
        return round.with_notes(listed and f"{HEADING}\n\n{listed}")

    def _prompt(self, round: Round, lessons: list[str], advice: str, characters: int) -> str:
        most = max(1, characters // GAME_CHARACTERS)
        games = sorted(round.games, key=lambda game: game.score)[:most]
        gated = [
            f"{edit[:LINE_CHARACTERS]} (with the rest of its round: {rejection.problems[0][:200]})"
            for rejection in round.rejections
            for edit in rejection.explanation.splitlines()
            if edit.startswith(("Add ", "Replace ", "Delete "))
        ]
        refused = [shortened(line, LINE_CHARACTERS) for line in round.state.get("refused", [])]
        return template("prompt.md").render(
            round=round,
            options=self,
            given=given_notes(round),
            lessons=lessons,
            advice=advice,
            lost=any(game.score != round.full_marks for game in games),
            size=size(lessons),
            rejected=[*refused, *gated[-REMEMBERED_EDITS:]][-most:],
            games=[describe(game, characters // len(games)) for game in games],
        )
