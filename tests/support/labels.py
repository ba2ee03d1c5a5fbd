"""A data file with marks on its held-out rows, and a scripted model that any learner can teach."""

import re

from tests.support.doubling import ROOT, bash, indexes, reflecting, study, submit, writing
from tests.support.server import Reply

HELD_OUT = "heldoutmark"
OWN = f"{ROOT}/examples/learners/best_of.py:BestOf"
LABELS = {"red": "label-one", "blue": "label-two"}


def rows(folder):
    lines = ["input,target,split"]
    for n in range(80):
        colour, split = list(LABELS)[n % 2], "train" if n < 60 else "id"
        mark = HELD_OUT if split == "id" else "trainmark"
        lines.append(f"parcel {n} of {mark}{n} is {colour},{LABELS[colour]},{split}")
    (folder / "rows.csv").write_text("\n".join(lines))
    return str(folder / "rows.csv")


def playing(request):
    return bool(re.match(r"parcel \d+", request.messages[-1].text))


def script(request):
    """The player gives the right label only once it has been shown it."""
    if reflecting(request):
        copy = "grep -oh 'label-[a-z]*' -r feedback | sort -u >> inventory/notes.md\n"
        return [bash(copy + writing(indexes(["notes.md"]))), Reply("Listed.")][request.turn]
    if playing(request):
        label = LABELS[request.messages[-1].text.split()[5]]
        answer = label if label in request.text else "unsure"
        return submit(answer) if request.tools else Reply(answer)
    seen = sorted(set(re.findall(r"label-\w+", request.text)))
    return Reply("\n".join(f"ADD: One label is {label}." for label in seen))


def tables(server, where, learner, agent=None, **top):
    agent = {"harness": "chat", "learner": learner} | (agent or {})
    task = {"name": rows(where), "games": {"train": 4, "id": 2}}
    return study(server, task, agent, "openai-chat", **{"rounds": 2} | top)
