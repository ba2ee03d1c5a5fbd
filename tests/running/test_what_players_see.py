"""Players are told of what exists, and of nothing else."""

import json
import shutil

import plasticity
from plasticity.agents import prompts
from plasticity.sandbox import Spec, open_sandbox
from tests.support import doubling
from tests.support.doubling import ROOT, bash, indexes, submit
from tests.support.server import ModelServer

ONE_GAME = {"games": {"train": 0, "id": 1, "ood": 0}}


def first_requests(folder, files):
    """Of a player that reads the index, and then answers."""
    for name, text in files.items():
        (folder / "start" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "start" / name).write_text(text)
    steps = [bash("cat inventory/tracking/artifacts.json"), submit(1)]
    with ModelServer(lambda request: steps[request.turn]) as server:
        agent = {"inventory": folder / "start"} if files else {}
        doubling.run(server, folder / "run", task=ONE_GAME, agent=agent)
    return server.requests


def test_the_prompt_says_that_the_inventory_is_empty(tmp_path):
    system = first_requests(tmp_path, {})[0].system
    assert "It is empty" in system and "inventory/" not in system


def test_an_inventory_whose_artifacts_are_all_retired_is_empty(tmp_path):
    assert "It is empty" in first_requests(tmp_path, indexes([], status="retired"))[0].system


def test_a_retired_artifact_is_not_in_the_players_index(tmp_path):
    files = indexes(["notes.md"]) | {"notes.md": "Double it."}
    index = json.loads(files["tracking/artifacts.json"])
    gone = {"id": "AR-0002", "description": "Load old.py", "paths": ["old.py"], "status": "retired"}
    index["artifacts"].append(index["artifacts"][0] | gone)
    first, second = first_requests(tmp_path, files | {"tracking/artifacts.json": json.dumps(index)})
    assert "It is empty" not in first.system
    assert "notes.md" in second.results[0] and "old.py" not in second.results[0]
    stored = plasticity.Run(tmp_path / "run").lineages()[0].checkpoint(0).inventory()
    assert b"old.py" in stored["tracking/artifacts.json"]


def test_a_run_of_format_1_keeps_the_digest_of_its_prompt(tmp_path):
    run = plasticity.Run(shutil.copytree(ROOT / "tests/store/format-1", tmp_path / "run"))
    assert (
        prompts.digest("act", run.study.agents[0]) == run.manifest.agents["script"]["prompts.act"]
    )


def test_the_game_command_is_silent_when_its_reader_leaves():
    requests = []

    def referee(request):
        requests.append(request["op"])
        return {"state": {}, "view": "line\n" * 100_000, "actions": ["a"] * 100_000}

    with open_sandbox(Spec(), referee) as box:
        assert box.bash("game submit h | head -2", 30).output == "line\nline\n"
        assert box.bash("game legal | head -1; game state | true", 30).output == "a\n"
    assert requests.count("submit") == 1
