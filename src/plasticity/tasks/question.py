"""The game of tasks that ask one thing and take one answer."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from plasticity.store.records import Files, Outcome, Play
from plasticity.tasks.contract import Game


class Question(Game):
    """Nothing is judged before the game is over, so the agent can learn nothing by trying."""

    def __init__(
        self, text: str, mark: Callable[[str], Outcome], files: Files | None = None
    ) -> None:
        self.text = text
        self.mark = mark
        self.given = files or {}
        self.answer: str | None = None

    def prompt(self) -> str:
        return self.text

    def state(self) -> dict[str, Any]:
        return {"input": self.text, "done": self.answer is not None}

    def view(self) -> str:
        return "No answer has been submitted yet." if self.answer is None else "Submitted."

    def submit(self, action: str) -> None:
        self.answer = action

    def files(self) -> Files:
        return self.given

    def outcome(self, scratch: Files) -> Outcome:
        return self.mark(self.answer or "")


def answer_of(play: Play) -> str | None:
    return play.moves[-1].action if play.moves else None


def json_line(record: Mapping[str, Any]) -> bytes:
    """A feedback file. With one line each, the files of many games join into JSON Lines."""
    return f"{json.dumps(record, ensure_ascii=False)}\n".encode()
