"""A `command` agent whose memory is the mem0 library's, for the rows of a data file.

mem0's files are the inventory. Its model calls and embeddings go to the gateway, which meters them.
"""

import json
import os
import shutil
import sys
from pathlib import Path

os.environ["MEM0_TELEMETRY"] = "False"

from mem0 import Memory
from openai import OpenAI

MODEL = os.environ["PLASTICITY_MODEL"]
KEPT = Path("inventory/mem0")


def open_memory(folder: Path) -> Memory:
    folder.mkdir(parents=True, exist_ok=True)
    vectors = {"path": str(folder / "vectors"), "on_disk": True}
    return Memory.from_config(
        {
            "llm": {"provider": "openai", "config": {"model": MODEL}},
            "embedder": {"provider": "openai", "config": {"model": "text-embedding-3-small"}},
            "vector_store": {"provider": "qdrant", "config": vectors},
            "history_db_path": str(folder / "history.db"),
        }
    )


def act(prompt: str) -> None:
    from game_client import game

    question, memories = game.get_state()["input"], []
    if KEPT.exists():
        # A player's inventory is read-only, and mem0 writes even when it only searches.
        copy = shutil.copytree(KEPT, Path.home() / "mem0", copy_function=shutil.copyfile)
        found = open_memory(copy).search(question, filters={"user_id": "task"}, top_k=8)
        memories = [f"- {result['memory']}" for result in found["results"]]
    parts = [prompt, "You remember:", *memories, "You have no tools. Reply with the answer alone."]
    messages = [{"role": "user", "content": "\n".join(parts)}]
    reply = OpenAI().chat.completions.create(model=MODEL, messages=messages)
    game.submit_action(reply.choices[0].message.content or "")


def reflect() -> None:
    memory = open_memory(KEPT)
    for path in sorted(Path("feedback/games").glob("*/answer.json")):
        row = json.loads(path.read_bytes())
        told = f"The right answer to {row['input']!r} is {row['target']!r}."
        memory.add([{"role": "user", "content": told}], user_id="task")


if __name__ == "__main__":
    act(sys.stdin.read()) if os.environ["PLASTICITY_ROLE"] == "act" else reflect()
