"""`improve` and GEPA alone, with one small local model, one data set and the same tokens.

    python -m benchmarks.beside_gepa TRAIN.csv TEST.csv [--budget USD] [--labels N] [--out DIR]

The files have the columns `text` and `category`, as BANKING77's do. Both sides see only TRAIN.csv,
cut to its first N labels. What each returns is then scored on rows of TEST.csv by plain HTTP
calls, with no part of plasticity. A reply is right if it is the label, whatever its case. It needs
the dependency group `local-model`, and the extra `gepa`.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

import gepa
from gepa.logging.logger import Logger

from scripts.local_model import serving

PROMPT = "Name the intent of this bank customer's message."
TEST_ROWS, VALIDATION_ROWS = 100, 30
ANSWER_TOKENS, REFLECTION_TOKENS = 16, 400
STUDY = """
rounds = 3
concurrency = 1
{agents}
[[task]]
name = "train.csv"
description = "{prompt}"
games = {{ train = 12 }}
"""
AGENT = """
[[agent]]
name = "{learner}"
learner = "{learner}"
harness = "chat"
model = "openai-chat/smollm2-360m"
base_url = "{address}"
price = {{ input = 1, output = 1 }}
temperature = 0
max_output_tokens = {answer}
reflection_model = {{ model = "openai-chat/smollm2-360m", max_output_tokens = {reflection} }}
"""

Messages = list[dict[str, str]]
Rows = list[tuple[str, str]]


class Model:
    def __init__(self, address: str) -> None:
        self.address, self.tokens = address, 0

    def __call__(self, messages: Messages, most: int = ANSWER_TOKENS, heat: float = 0) -> str:
        body = json.dumps({"messages": messages, "max_tokens": most, "temperature": heat}).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        reply = json.load(direct.open(f"{self.address}/chat/completions", body))
        self.tokens += reply["usage"]["total_tokens"]
        return str(reply["choices"][0]["message"]["content"])

    def reflect(self, prompt: Any) -> str:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        return self(messages, REFLECTION_TOKENS, 0.8)

    def score(self, opening: Messages, rows: Rows) -> float:
        replies = (self([*opening, {"role": "user", "content": text}]) for text, _ in rows)
        pairs = zip(replies, rows, strict=True)
        return 100 * sum(r.strip(" .\n").lower() == row[1].lower() for r, row in pairs) / len(rows)


def read(path: Path) -> Rows:
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["text"].strip(), row["category"]) for row in csv.DictReader(file)]


def improved(address: str, train: Rows, budget: float, out: Path) -> tuple[Messages, int]:
    """At a dollar a million tokens, so that the budget counts tokens."""
    out.mkdir(parents=True, exist_ok=True)
    with (out / "train.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("input", "target"), *train])
    limits = {"address": address, "answer": ANSWER_TOKENS, "reflection": REFLECTION_TOKENS}
    agents = "".join(AGENT.format(learner=name, **limits) for name in ("examples", "playbook"))
    (out / "study.toml").write_text(STUDY.format(agents=agents, prompt=PROMPT))
    command = [
        sys.executable,
        "-m",
        "plasticity",
        "improve",
        "study.toml",
        "--out",
        "run",
        "--json",
    ]
    done = subprocess.run(
        [*command, "--budget", str(budget)], cwd=out, stdout=subprocess.PIPE, check=True
    )
    found = json.loads(done.stdout)
    print(f"improve: {found['verdict']}, {found['gain']}, on {found['games']} games", flush=True)
    opening = [{"role": "system", "content": PROMPT}]
    if found["handover"]:
        handed = out / found["handover"]
        opening[0]["content"] = (handed / "prompt.md").read_text(encoding="utf-8").strip()
        for examples in handed.glob("examples.jsonl"):
            for line in examples.read_bytes().splitlines():
                opening += json.loads(line)["messages"]
    return opening, round(found["spent_usd"] * 1e6)


def gepa_alone(address: str, train: Rows, tokens: int, out: Path) -> tuple[Messages, int]:
    model = Model(address)
    data = [{"input": text, "answer": label, "additional_context": {}} for text, label in train]
    random.Random(0).shuffle(data)
    result = gepa.optimize(
        {"system_prompt": PROMPT},
        trainset=data[VALIDATION_ROWS:],
        valset=data[:VALIDATION_ROWS],
        task_lm=model,
        reflection_lm=model.reflect,
        stop_callbacks=lambda _: model.tokens >= tokens,
        logger=Logger(str(out / "gepa.log")),
    )
    best = result.val_aggregate_scores[result.best_idx]
    print(f"GEPA: {result.num_candidates} candidates, the best at {100 * best:.0f}", flush=True)
    return [{"role": "system", "content": result.best_candidate["system_prompt"]}], model.tokens


def main() -> None:
    parser = argparse.ArgumentParser(description="Set improve beside GEPA alone.")
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--budget", type=float, default=0.09)
    parser.add_argument("--labels", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path("runs", "beside-gepa"))
    options = parser.parse_args()
    train = read(options.train)
    labels = list(dict.fromkeys(label for _, label in train))[: options.labels]
    train = [row for row in train if row[1] in labels]
    test = random.Random(0).sample([r for r in read(options.test) if r[1] in labels], TEST_ROWS)
    with serving() as address:

        def show(name: str, opening: Messages, tokens: int) -> None:
            score = Model(address).score(opening, test)
            print(
                f"{name}: {score:.0f} on {len(test)} test rows, for {tokens:,} tokens", flush=True
            )

        opening, tokens = improved(address, train, options.budget, options.out)
        show("improve", opening, tokens)
        show("the starting prompt", [{"role": "system", "content": PROMPT}], 0)
        show("GEPA alone", *gepa_alone(address, train, tokens, options.out))


if __name__ == "__main__":
    main()
