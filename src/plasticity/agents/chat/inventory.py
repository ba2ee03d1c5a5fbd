"""An inventory as a prompt: notes for the system message, and examples as earlier turns."""

import json
from collections.abc import Iterator
from contextlib import suppress

from plasticity.store.records import ExampleTurn, Files

EXAMPLES = "examples.jsonl"
"""A conversation a line, as `{"messages": [{"role": ..., "content": ...}, ...]}`."""
PROMPT = "prompt.md"
"""The user's own prompt, which comes before any other note."""
MOST_BYTES = 1_000_000


def notes(inventory: Files, instructions: str) -> dict[str, str]:
    """Every text file but the examples, the indexes and code, which nothing here could run."""
    found = {}
    for path, data in sorted(inventory.items(), key=lambda item: (item[0] != PROMPT, item[0])):
        if _is_note(path, data):
            with suppress(UnicodeDecodeError):  # `problems` names it
                found[path] = data.decode("utf-8-sig").replace("\r\n", "\n").strip()
    if PROMPT in found:  # one that was handed over begins with what the task says anyhow
        found[PROMPT] = found[PROMPT].removeprefix(instructions.strip()).lstrip()
    return {path: text for path, text in found.items() if text}


def examples(inventory: Files) -> list[ExampleTurn]:
    """Raises `ValueError` for a line that is not a conversation."""
    found: list[ExampleTurn] = []
    for number, line in enumerate(inventory.get(EXAMPLES, b"").splitlines(), 1):
        try:
            found += _turns(json.loads(line)["messages"]) if line.strip() else []
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ValueError(
                f'{EXAMPLES}, line {number}: write {{"messages": [...]}} on one line, with '
                "messages of `role` and `content` that go user, assistant, user, assistant"
            ) from None
    return found


def problems(inventory: Files) -> Iterator[str]:
    """What would keep a part of the inventory from reaching the model."""
    texts = {path: data for path, data in inventory.items() if _is_note(path, data)}
    for path, data in texts.items():
        try:
            data.decode()
        except UnicodeDecodeError:
            yield f"{path} is not UTF-8 text; save it as UTF-8"
    size = sum(map(len, texts.values())) + len(inventory.get(EXAMPLES, b""))
    if size > MOST_BYTES:
        yield f"notes and examples hold {size:,} bytes, and a prompt may have {MOST_BYTES:,}"
    try:
        examples(inventory)
    except ValueError as error:
        yield str(error)


def _is_note(path: str, data: bytes) -> bool:
    if path == EXAMPLES or path.startswith("tracking/") or path.endswith(".py"):
        return False
    return path.endswith((".md", ".txt")) or b"\0" not in data


def _turns(messages: list[dict[str, str]]) -> list[ExampleTurn]:
    if not messages or [m["role"] for m in messages] != ["user", "assistant"] * (
        len(messages) // 2
    ):
        raise ValueError("the roles do not take turns")
    texts = [message["content"] for message in messages]
    if not all(isinstance(text, str) and text.strip().encode() for text in texts):
        raise ValueError("providers refuse a blank message")
    return [ExampleTurn(prompt=p, reply=r) for p, r in zip(texts[::2], texts[1::2], strict=True)]
