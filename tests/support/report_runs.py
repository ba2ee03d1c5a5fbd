"""Small real runs for the report's tests. Scripted models play them, at real prices."""

import json
import re

import plasticity
from plasticity.diagnosis.judging import label
from plasticity.experiments.subjects import Choice
from plasticity.study import AgentSpec
from tests.agents.test_clis import CLIS, shell
from tests.support import doubling, repository
from tests.support.server import ModelServer, Reply

TEAMS = {"invoice": "billing", "parcel": "shipping", "login": "accounts"}
HEADER_VALUE = "a-secret-header-value"
LABELLED = 12


def write_tickets(folder):
    lines = ["input,target,split"]
    for n in range(36):
        word = list(TEAMS)[n % 3]
        lines.append(f"Ticket {n}: where is my {word}?,{TEAMS[word]},{'id' if n < 15 else 'train'}")
    for name in ("tickets.csv", "replies.csv"):
        (folder / name).write_text("\n".join(lines))


def clerk(request):
    """Says "accounts" until it has been shown examples, and then never does."""
    if '"covering"' in request.text:  # as the judge of `diagnose`: relevant, but covering nothing
        return Reply('{"relevant": {"AR-0001": "all"}, "covering": {}}')
    if "<answer " in request.prompt:
        reference, answer = (
            re.findall(rf"<{tag} \w+>\n(.*)", request.prompt)[-1] for tag in ("reference", "answer")
        )
        reason = "the right team" if reference == answer else f"{answer} cannot help"
        return Reply(json.dumps({"reason": reason, "score": 100 * (reference == answer)}))
    if request.text.count("Ticket ") == 1:
        return Reply("accounts")
    return Reply("billing" if "invoice" in request.messages[-1].text else "shipping")


def tickets_run(folder):
    """The chat harness learns from examples, on a matched task and on a model-graded one.

    A judge then labels some of its games, and its examples are ablated.
    """
    write_tickets(folder)
    with ModelServer(clerk) as server:
        agent = {"name": "clerk", "harness": "chat", "learner": "examples"}
        agent["headers"] = {"x-team": HEADER_VALUE}
        tables = doubling.study(server, agent=agent, rounds=3, held_out="fixed")
        access = {key: tables["agent"][0][key] for key in ("base_url", "api_key_env", "price")}
        judge = {"model": "anthropic/marker", "headers": agent["headers"], **access}
        games = {"games": {"train": 6, "id": 15, "ood": 0}}
        tables["task"] = [
            games | {"name": str(folder / "tickets.csv")},
            games | {"name": "replies.csv", "scorer": "judge", "judge": judge},
        ]
        run = plasticity.run(doubling.save(tables, folder / "study.toml"), folder / "tickets")
        labeller = AgentSpec(model="anthropic/labeller", max_output_tokens=500, **access)
        label(run, labeller, budget_usd=1, sample=LABELLED)
        plasticity.ablate(run, Choice(task="tickets.csv"), placebo=True, games=6, budget_usd=1)
        return run


def repository_run(folder):
    """Claude Code mends one commit of a repository."""
    repository.make(folder / "calc", numbers=(2, 3))

    def script(request):
        mend = repository.solving(request.text) + "game submit done"
        return Reply("Done.") if request.turn else shell(request, mend)

    provider, model, _ = CLIS["claude-code"]
    task = {"name": str(folder / "calc"), "test": repository.TEST}
    task["games"] = {"train": 0, "id": 1, "ood": 0}
    agent = {"harness": "claude-code", "model": f"{provider}/{model}"}
    with ModelServer(script) as server:
        return doubling.run(server, folder / "mended", provider=provider, agent=agent, task=task)


def queries_run(folder):
    """One wrong answer on each of three built-in tasks."""

    def script(request):
        return doubling.submit("SELECT 123456" if "SQLite" in request.text else "{}")

    with ModelServer(script) as server:
        games = {"games": {"train": 0, "id": 1, "ood": 0}}
        tasks = [games | {"name": name} for name in ("sql", "sql-hard", "extract")]
        study = plasticity.Study(**doubling.study(server) | {"task": tasks})
        return plasticity.run(study, folder / "queries")
