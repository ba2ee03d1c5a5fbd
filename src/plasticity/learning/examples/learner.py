"""Keeps training inputs with their right answers, or else past games that scored."""

import json
from collections import Counter
from typing import ClassVar, TypedDict

from plasticity.learning.contract import Inventory, Learner, Message, Round, TrainingGame
from plasticity.study import Positive

EXAMPLES_FILE = "examples.jsonl"
"""The chat harness shows its lines as earlier turns."""
HEADINGS = {"user": "You are told:", "assistant": "A good reply:"}


class Example(TypedDict):
    messages: list[Message]
    score: float


class Examples(Learner):
    calls_model: ClassVar[bool] = False

    max_characters: Positive = 20_000
    """Of all the examples together, as they are written in the inventory."""

    async def learn(self, round: Round) -> Inventory:
        write = _as_line if round.harness == "chat" else _as_text
        before: list[Example] = round.state.get("examples", [])
        by_prompt: dict[str, Example] = {}
        for example in [*before, *filter(None, map(_example, round.games))]:
            prompt = example["messages"][0]["content"]
            better = prompt not in by_prompt or example["score"] > by_prompt[prompt]["score"]
            if better and len(write(example)) <= self.max_characters:
                by_prompt[prompt] = example
        kept = list(by_prompt.values())
        size = sum(len(write(example)) for example in kept)
        while size > self.max_characters:
            size -= len(write(kept.pop(_least_useful(kept))))

        round.state["examples"] = kept
        added = sum(example not in before for example in kept)
        dropped = len(before) + added - len(kept)
        round.explanation = f"Examples: {added} added, {dropped} dropped, {len(kept)} in all."
        if not kept:
            round.explanation = "No game had a right answer or a score, and fitted max_characters."
            return round.inventory
        text = "".join(map(write, kept))
        if round.harness != "chat":
            return round.with_notes(f"# Examples\n{text}")
        given = round.start.get(EXAMPLES_FILE, b"").rstrip()
        return round.inventory | {EXAMPLES_FILE: (given and given + b"\n") + text.encode()}


def _example(game: TrainingGame) -> Example | None:
    messages, score = game.messages, game.score
    if game.right_answer is not None:
        question: Message = {"role": "user", "content": game.prompt}
        messages, score = [question, {"role": "assistant", "content": game.right_answer}], 100
    if score > 0 and messages and all(message["content"].strip() for message in messages):
        return {"messages": messages, "score": score}
    return None


def _least_useful(examples: list[Example]) -> int:
    """The lowest score, then the commonest answer, so that every label stays shown.

    Among equals the newest goes: the prompt then changes least, and stays in a provider's cache.
    """
    answers = [example["messages"][-1]["content"] for example in examples]
    counts = Counter(answers)
    return max(range(len(examples)), key=lambda n: (-examples[n]["score"], counts[answers[n]], n))


def _as_line(example: Example) -> str:
    return json.dumps({"messages": example["messages"]}, ensure_ascii=False) + "\n"


def _as_text(example: Example) -> str:
    parts = [f"{HEADINGS[m['role']]}\n{m['content']}" for m in example["messages"]]
    return "\n## Example\n\n" + "\n\n".join(parts) + "\n"
