"""What is handed over must work where plasticity is not."""

import subprocess
from pathlib import Path

import pytest

from plasticity.agents.programs import binaries
from plasticity.experiments.user_files import read_user_files
from plasticity.improving.handover import for_cli
from plasticity.improving.portable import portable
from tests.agents.test_clis import CLIS, shell
from tests.support import doubling
from tests.support.server import ModelServer, Reply

LEARNT = {
    "CLAUDE.md": "Rule-mark: double it. Then run `game submit N`.\n"
    "Run `python3 /workspace/inventory/tools/double.py N`, and see inventory/skills/sums/more.md.",
    "skills/sums/SKILL.md": "---\nname: sums\ndescription: Skill-mark\n---\nSee AR-0001.\nAdd.",
    "skills/sums/more.md": "More.",
    "tools/double.py": 'import sys\nfactor = int(open("inventory/data/factor").read())\n'
    'print("tool-says", factor * int(sys.argv[1]))',
    "tools/autoplay.py": "from game_client import game",
    "data/factor": "2",
}
SANDBOX_ONLY = ("inventory", "/workspace", "game", "tracking", "AR-0001", "autoplay")

# The CLI starts as a person would start it: in a repository, with an empty home.
PLAIN = {
    "claude-code": """ANTHROPIC_BASE_URL=$PLASTICITY_GATEWAY IS_SANDBOX=1 \
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 "$0" --print --model claude-opus-5 \
        --allowedTools Bash -- hello""",
    "codex": """export TMPDIR=~/tmp; mkdir -p $TMPDIR; "$0" exec -m gpt-5.6-sol \
        -s danger-full-access -c analytics.enabled=false -c model_provider=x \
        -c "model_providers.x={name='x',base_url='$OPENAI_BASE_URL',env_key='OPENAI_API_KEY'}" \
        -c web_search=disabled hello""",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def script(request):
        if not doubling.reflecting(request):
            return doubling.submit(0)
        edit = doubling.writing(LEARNT | doubling.indexes(LEARNT, kind="memory"))
        return Reply("Done.") if request.turn else doubling.bash(edit)

    with ModelServer(script) as server:
        task = {"games": {"train": 1, "id": 1, "ood": 0}}
        return doubling.run(server, tmp_path_factory.mktemp("run"), task=task, rounds=1)


def export(run, target, out):
    return doubling.cli("export", run.path, "--format", "inventory", "--as", target, "--out", out)


@pytest.mark.parametrize(("cli", "target"), [("claude-code", "claude"), ("codex", "codex")])
def test_the_real_cli_loads_the_files_and_runs_their_tool(run, tmp_path, cli, target):
    handed = tmp_path / "handed"
    assert export(run, target, handed).returncode == 0
    for path in filter(Path.is_file, handed.rglob("*")):
        assert not [word for word in SANDBOX_ONLY if word in f"{path.name} {path.read_text()}"]
    subprocess.run(["git", "init", "-q", handed], check=True)

    def script(request):
        return Reply("Done.") if request.turn else shell(request, "python3 tools/double.py 21")

    (provider, model, _), binary = CLIS[cli], binaries.find(cli, None)
    start = f"cp -r {handed} ~/repository; cd ~/repository; {PLAIN[cli]} </dev/null; game submit 0"
    agent = {
        "harness": "command",
        "model": f"{provider}/{model}",
        "command": ["bash", "-c", start, str(binary.path)],
        "mounts": [handed, *binary.mounts],
    }
    with ModelServer(script) as server:
        task = {"games": {"train": 1, "id": 0, "ood": 0}}
        doubling.run(server, tmp_path / "played", task=task, agent=agent, provider=provider)
    first, last = server.requests
    assert "Rule-mark" in first.text
    assert "Skill-mark" in first.text
    assert "tool-says 42" in last.results[0]


def test_a_prompt_holds_the_task_and_the_notes_and_replaces_nothing(run, tmp_path):
    assert export(run, "prompt", tmp_path).returncode == 0
    prompt = (tmp_path / "prompt.md").read_text()
    assert prompt.startswith("Submit twice the number.")
    assert "Rule-mark: double it.\n" in prompt
    (tmp_path / "prompt.md").write_text("mine")
    assert export(run, "prompt", tmp_path).returncode == 2
    assert (tmp_path / "prompt.md").read_text() == "mine"


def test_the_users_own_words_are_never_touched():
    own = {"AGENTS.md": b"Run game submit in inventory/stock.\n"}
    learnt = {"AGENTS.md": own["AGENTS.md"] + b"- Sort first. Then game submit it.\n"}
    assert for_cli(portable(learnt, own), "codex", own) == {
        "AGENTS.md": own["AGENTS.md"] + b"- Sort first.\n"
    }


def test_notes_become_instructions_and_tools_are_listed():
    learnt = {"notes.md": 'Call load_python("inventory/tools/a.py") first.', "tools/b.py": "pass"}
    learnt |= {"tools/a.py": "pass"} | doubling.indexes(["tools/b.py"], description="Sorts.")
    inventory = {path: text.encode() for path, text in learnt.items()}
    text = for_cli(portable(inventory, {}), "claude", {})["CLAUDE.md"].decode()
    assert text.startswith("Call from tools.a import * first.\n")
    assert "- `tools/b.py`: Sorts." in text


@pytest.mark.parametrize(
    ("given", "harness", "names"),
    [
        ("repository", "claude-code", {"CLAUDE.md", ".claude/skills/sums/SKILL.md"}),
        ("repository", "codex", {"AGENTS.md", ".claude/skills/sums/SKILL.md"}),
        ("repository/CLAUDE.md", "codex", {"AGENTS.md"}),
        ("repository/.claude/skills", "codex", {"skills/sums/SKILL.md"}),
        ("repository/.claude/skills/sums/SKILL.md", "codex", {"skills/sums/SKILL.md"}),
        ("repository/src/prompt.txt", "chat", {"prompt.md"}),
    ],
)
def test_what_a_user_has_is_read_as_the_harness_loads_it(tmp_path, given, harness, names):
    for name in ("CLAUDE.md", ".claude/skills/sums/SKILL.md", "src/prompt.txt", ".git/HEAD"):
        (tmp_path / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "repository" / name).write_text("text")
    assert read_user_files(tmp_path / given, harness).keys() == names
