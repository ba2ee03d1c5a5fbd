import plasticity
from tests.support import doubling
from tests.support.repository import TEST, add_function, commit, git, make, solving
from tests.support.server import ModelServer, Reply


def test_improving_a_repository_ends_with_a_patch_that_applies(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    folder = tmp_path / "calc"
    make(folder, {"docs/rules.md": "Keep scratch/notes tidy.\n"}, numbers=())
    (folder / "AGENTS.md").symlink_to("docs/rules.md")
    commit(folder, "Link the rules", {})
    for n in range(2, 12):
        add_function(folder, n)
    commit(folder, "Say more", {"docs/rules.md": "A later rule.\nKeep scratch/notes tidy.\n"})
    present = "A later rule.\r\nKeep scratch/notes tidy.\r\nNot committed.\r\n"
    (folder / "docs/rules.md").write_bytes(present.encode())

    def script(request):
        if "You keep a playbook" in request.text:
            return Reply("ADD: Write the function in calc.py.")
        if "Write the function" in request.system and not request.turn:
            return doubling.bash(solving(request.prompt))
        return doubling.submit("done")

    task = {"name": str(folder), "test": TEST, "final": 0.8, "games": {"train": 1}}
    with ModelServer(script) as server:
        study = doubling.study(server, task, {"learner": "playbook"}, rounds=1)
        found = plasticity.improve(plasticity.Study(**study), tmp_path / "run")
    assert (found.verdict, found.score_before, found.score_after) == ("better", 0, 100)
    assert (folder / "AGENTS.md").read_bytes() == present.encode()
    assert not any("A later rule" in request.text for request in server.requests)

    git(folder, "apply", str(found.handover.with_suffix(".patch")))
    assert (folder / "AGENTS.md").is_symlink()
    text = (folder / "docs/rules.md").read_bytes().decode()
    assert text.startswith(present) and text.count("tidy") == 1
    assert text.endswith("- Write the function in calc.py.\r\n")
