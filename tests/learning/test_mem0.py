"""The mem0 example, with the real library. It installs that, so it is left out of CI."""

import json
import re
import subprocess

import pytest

import plasticity
from tests.support.doubling import PRICE, ROOT, study
from tests.support.server import ModelServer, Reply

EXAMPLE = ROOT / "examples" / "mem0"


def script(request):
    if "response_format" not in request.body:
        return Reply("amber")
    told = re.search(r"The right answer to .*", request.text.split("## New Messages")[-1])
    return Reply(json.dumps({"memory": [{"id": "0", "text": told[0]}]}))


@pytest.mark.optional
@pytest.mark.timeout(1800)
def test_what_mem0_stores_is_recalled_in_later_games_and_all_is_metered(tmp_path):
    env = tmp_path / "env"
    subprocess.run(["/usr/bin/python3", "-m", "venv", env], check=True)
    subprocess.run([env / "bin" / "pip", "install", "--quiet", EXAMPLE], check=True)
    given = plasticity.load_study(EXAMPLE / "study.toml")
    agent = given.agents[0].model_dump(include={"harness", "command"})
    task = {"name": str(EXAMPLE / given.tasks[0].name), "python_env": env}
    task["games"] = {"train": 2, "id": 1}
    with ModelServer(script) as server:
        tables = study(server, task, agent, "openai-chat", rounds=1)
        run = plasticity.run(plasticity.Study(**tables), tmp_path / "run")
    assert "You remember:\n- The right answer to" in server.requests[-1].text
    embeddings = server.embedding_tokens * PRICE["input"] / 1e6
    (costs,) = plasticity.results(run).costs
    assert embeddings and costs.billed_usd == pytest.approx(server.bill_usd(PRICE) + embeddings)
