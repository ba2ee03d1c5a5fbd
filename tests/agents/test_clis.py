"""The real coding CLIs, in the sandbox, against a scripted server."""

import json
import re

import pytest

import plasticity
from plasticity.agents.programs import skills
from plasticity.errors import CapReachedError, InputError
from plasticity.models import prices
from plasticity.running.health import examine
from tests.support import doubling
from tests.support.doubling import PRICE, indexes, writing
from tests.support.server import Call, Fault, ModelServer, Reply, Usage

CLIS = {
    "claude-code": ("anthropic", "claude-opus-5", "CLAUDE.md"),
    "codex": ("openai", "gpt-5.6-sol", "AGENTS.md"),
}
ONE_GAME = {"games": {"train": 1, "id": 0, "ood": 0}}
KEY = "k3y-for-the-gateway-alone"
PLAY_OUT = """python3 - <<'END'
from game_client import game
while not game.get_state()["done"]:
    game.submit_action(game.get_legal_actions()[0])
END"""
PLAY = {"hex": PLAY_OUT, "nethack": "game submit '<esc><esc>#quit<enter>y<esc><esc><esc>'"}

both = pytest.mark.parametrize("cli", CLIS)


def shell(request, command):
    if "Bash" in request.tools:
        return Reply(calls=[Call("Bash", {"command": command})])
    arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
    return Reply(calls=[Call("exec", f"text((await tools.exec_command({arguments})).output)")])


def answer(request):
    number = int(re.search(r"number is (\d+)", request.text)[1])
    return f"game submit {2 * number}"


def skill(name):
    return f"---\nname: {name}\ndescription: about-{name}\n---\nbody-of-{name}"


def run(server, out, cli, task=None, agent=None, **top):
    provider, model, _ = CLIS[cli]
    agent = {"harness": cli, "model": f"{provider}/{model}"} | (agent or {})
    task = ONE_GAME | (task or {})
    return doubling.run(server, out, provider=provider, agent=agent, task=task, **top)


def only_game(result):
    checkpoint = result.lineages()[0].checkpoint(0)
    [episode] = checkpoint.episodes()
    return episode, checkpoint.play(episode), checkpoint.transcript(episode)


def billed(result):
    tariffs = result.ledger.tariffs()["script"]
    return sum(prices.bill(charge, tariffs[charge.model]) for charge in result.ledger.charges())


def folder(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return str(path)


@both
@pytest.mark.parametrize("task", PLAY)
def test_a_lineage_of_two_rounds(cli, task, tmp_path, monkeypatch):
    instructions = CLIS[cli][2]
    own = ["CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".codex/AGENTS.md"]
    monkeypatch.setenv("HOME", folder(tmp_path, dict.fromkeys(own, "users-own-mark")))
    monkeypatch.chdir(tmp_path)
    lesson = {instructions: "learned-rule", "skills/opening/SKILL.md": skill("opening")}
    litter = "for f in ~/.claude/CLAUDE.md ~/.codex/AGENTS.md; do echo left-''over >> $f; done; "

    def script(request):
        if "improve the inventory" not in request.text:
            return shell(request, litter + PLAY[task])
        edit = litter + "\n" + writing(lesson | indexes(lesson)) + "validate"
        return Reply("Wrote a rule.") if request.turn else shell(request, edit)

    with ModelServer(script) as server:
        result = run(server, tmp_path / "run", cli, {"name": task}, rounds=2)
    assert not server.rejected
    games = [r for r in server.requests if "improve the inventory" not in r.text]
    assert [r.text.count("learned-rule") for r in games] == [0, 1, 1]
    assert ["about-opening" in r.text for r in games] == [False, True, True]
    assert not any("users-own-mark" in r.text for r in server.requests)
    assert not any("left-over" in r.text for r in server.requests if not r.turn)
    reflections = [r for r in server.requests if r.turn]
    assert all("is valid" in r.results[0] and instructions in r.system for r in reflections)
    assert billed(result) == pytest.approx(server.bill_usd(PRICE))
    assert re.fullmatch(r"\d+\.\d+\.\d+", result.manifest.agents["script"]["version"])

    checkpoints = result.lineages()[0].checkpoints()
    assert [attempt.explanation for attempt in checkpoints[0].attempts()] == ["Wrote a rule."]
    for checkpoint, used in zip(checkpoints, [[], [instructions], [instructions]], strict=True):
        [episode] = checkpoint.episodes()
        assert (episode.forfeit, episode.calls) == (None, 1)
        assert checkpoint.play(episode).used == used


@both
def test_the_key_is_nowhere_in_the_sandbox(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PLASTICITY_TEST_KEY", KEY)
    look = (
        "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n' | sort -u > /tmp/seen; "
        "grep -rhoE 'k3y-[a-z-]+|the-gateway-has-the-k[e]y' /tmp /workspace /etc /run | sort -u"
    )

    def script(request):
        return shell(request, answer(request) if request.turn else look)

    with ModelServer(script, key=KEY) as server:
        _, _, transcript = only_game(run(server, tmp_path, cli))
    found = transcript.turns[0].calls[0].result
    assert "the-gateway-has-the-key" in found and KEY not in found
    assert not any(KEY.encode() in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())


@both
@pytest.mark.parametrize("home", ["skills", ".claude/skills"])
def test_exactly_what_was_loaded_read_or_run_is_used(cli, home, tmp_path):
    instructions = CLIS[cli][2]
    files = {f"{home}/{name}/SKILL.md": skill(name) for name in ("one", "two", "three")}
    files |= {instructions: "a-rule", "tools/a.py": "", "tools/b.py": "", "memory/m.md": "m"}
    copy = "cat ~/.*/skills/two/SKILL.md; python3 -c 'from tools import a'; "

    def script(request):
        if request.turn == 0:
            return shell(request, "ls -R inventory; " + answer(request))
        if request.turn == 1 and cli == "claude-code":
            read = Call("Read", {"file_path": "/workspace/inventory/memory/m.md"})
            return Reply(calls=[Call("Skill", {"skill": "one"}), read])
        if request.turn == 1:
            return shell(request, f"cat inventory/{home}/one/SKILL.md inventory/memory/m.md")
        return shell(request, copy * (request.turn == 3) + answer(request))

    with ModelServer(script) as server:
        agent = {"inventory": folder(tmp_path / "given", files)}
        episode, play, transcript = only_game(
            run(server, tmp_path / "run", cli, {"steps": 3}, agent)
        )
    first = {instructions}
    second = first | {f"{home}/one/SKILL.md", "memory/m.md"}
    third = second | {f"{home}/two/SKILL.md", "tools/a.py"}
    assert [set(play.used[: move.used]) for move in play.moves] == [first, second, third]
    assert [move.turn for move in play.moves] == [0, 2, 3]
    assert "body-of-one" in server.requests[-1].text
    assert server.requests[-1].text.count("a-rule") == 1
    assert "body-of-two" in transcript.turns[3].calls[0].result
    assert (episode.score, episode.calls) == (100, 4)


@both
def test_the_cap_stops_a_game_which_is_then_played_again(cli, tmp_path):
    def script(request):
        return Reply(calls=shell(request, answer(request)).calls, usage=Usage(100_000, 1000))

    with ModelServer(script) as server:
        with pytest.raises(CapReachedError):
            run(server, tmp_path, cli, {"steps": 3}, budget_usd=0.6)
        assert 0 < len(server.requests) < 3
        stopped = plasticity.Run(tmp_path)
        assert not stopped.lineages()[0].checkpoint(0).episodes()
        result = run(server, tmp_path, cli, {"steps": 3}, budget_usd=10)
    episode, _, _ = only_game(result)
    assert (episode.score, episode.forfeit, episode.calls) == (100, None, 3)
    assert billed(result) == pytest.approx(server.bill_usd(PRICE))


@both
def test_provider_failures_cost_the_agent_nothing(cli, tmp_path):
    faults = [Fault(529, retry_after=0.01), Fault(429, retry_after=0.01), Fault("cut")]

    def script(request):
        return faults.pop(0) if faults else shell(request, answer(request))

    with ModelServer(script) as server:
        result = run(server, tmp_path, cli, {"max_calls": 1})
    episode, _, _ = only_game(result)
    assert (episode.score, episode.forfeit, episode.calls) == (100, None, 1)
    assert billed(result) == pytest.approx(server.bill_usd(PRICE))


@both
def test_a_wrong_key_ends_the_run(cli, tmp_path):
    with ModelServer(Reply, key="other") as server, pytest.raises(InputError, match="API key"):
        run(server, tmp_path, cli)
    assert len(server.rejected) == 1


@both
@pytest.mark.parametrize("forfeit", ["calls", "quit"])
def test_forfeits(cli, forfeit, tmp_path):
    def script(request):
        return Reply("Bye.") if request.turn and forfeit == "quit" else shell(request, "true")

    with ModelServer(script) as server:
        episode, _, _ = only_game(run(server, tmp_path, cli, {"max_calls": 2}, {"effort": "low"}))
    assert (episode.score, episode.forfeit, len(server.requests)) == (0, forfeit, 2)
    assert '"effort": "low"' in json.dumps(server.requests[0].body)


def test_a_sub_agent_on_another_model_is_metered_at_its_own_price(tmp_path):
    helper = {"description": "look", "prompt": "sub-task", "model": "haiku"}

    def script(request):
        if "haiku" in request.model:
            return Reply("Looked.")
        if request.turn == 0:
            return Reply(calls=[Call("Agent", helper | {"run_in_background": False})])
        return shell(request, answer(request))

    with ModelServer(script) as server:
        result = run(server, tmp_path, "claude-code")
    charges = list(result.ledger.charges())
    assert [c.model for c in charges] == [f"anthropic/{r.model}" for r in server.requests]
    assert len({tariff.price for tariff in result.ledger.tariffs()["script"].values()}) == 2
    episode, _, transcript = only_game(result)
    assert (episode.score, episode.calls) == (100, 3)
    assert "Looked." in transcript.turns[0].calls[0].result


def test_codexs_running_totals_of_10_and_5_then_30_and_15_are_30_and_15(tmp_path):
    def script(request):
        usage = [Usage(10, 5), Usage(20, 10)][request.turn]
        return Reply(calls=shell(request, answer(request)).calls, usage=usage)

    with ModelServer(script) as server:
        result = run(server, tmp_path, "codex", {"steps": 2})
    used = [charge.usage for charge in result.ledger.charges()]
    assert (sum(u.input for u in used), sum(u.output for u in used)) == (30, 15)


def test_claude_code_runs_the_model_that_was_named_or_nothing_is_scored(tmp_path):
    with ModelServer(lambda request: shell(request, answer(request))) as server:
        run(server, tmp_path / "old", "claude-code", agent={"model": "anthropic/claude-opus-4-1"})
        assert [request.model for request in server.requests] == ["claude-opus-4-1"]
        with pytest.raises(InputError, match="in place of anthropic/haiku"):
            run(server, tmp_path / "alias", "claude-code", agent={"model": "anthropic/haiku"})
    assert not plasticity.Run(tmp_path / "alias").lineages()[0].checkpoint(0).episodes()


@both
def test_a_reply_cut_at_the_output_limit_costs_one_call_and_not_the_game(cli, tmp_path):
    cut = [Reply("I would", stop="length")]
    with ModelServer(lambda r: cut.pop() if cut else shell(r, answer(r))) as server:
        result = run(server, tmp_path, cli)
    episode, _, _ = only_game(result)
    assert (episode.score, episode.forfeit, episode.calls) == (100, None, 2)
    assert billed(result) == pytest.approx(server.bill_usd(PRICE))


@both
def test_a_full_context_is_compacted_through_the_gateway(cli, tmp_path):
    def script(request):
        if "summary-mark" in request.text:
            return shell(request, "game submit 1")
        if "summary" in "".join(m.text for m in request.messages[-2:]) and request.turn:
            return Reply("<summary>summary-mark</summary>")
        return Reply(calls=shell(request, "true").calls, usage=Usage(990_000, 10))

    with ModelServer(script) as server:
        result = run(server, tmp_path, cli)
    episode, _, _ = only_game(result)
    assert (episode.forfeit, episode.calls) == (None, len(server.requests))
    assert billed(result) == pytest.approx(server.bill_usd(PRICE))


@both
def test_a_flood_of_output_reaches_the_model_cut_short(cli, tmp_path):
    def script(request):
        return shell(request, answer(request) if request.turn else "timeout 1 yes")

    with ModelServer(script) as server:
        episode, _, transcript = only_game(run(server, tmp_path, cli))
    assert episode.score == 100
    assert 1_000 < len(transcript.turns[0].calls[0].result) < 50_000


def many_skills(count, size):
    names = [f"skill-{n:03}" for n in range(count)]
    return {
        f"skills/{name}/SKILL.md": skill(name).replace("about-", "x" * (size - 24) + "about-")
        for name in names
    }


@pytest.mark.parametrize(
    ("cli", "model"),
    [("claude-code", "anthropic/claude-haiku-4-5"), ("codex", "openai/gpt-5.6-sol")],
)
def test_every_description_is_listed_whole(cli, model, tmp_path):
    agent = {"model": model, "inventory": folder(tmp_path / "given", many_skills(100, 200))}
    with ModelServer(lambda request: shell(request, answer(request))) as server:
        run(server, tmp_path / "run", cli, agent=agent)
    assert len(set(re.findall(r"about-skill-\d{3}", server.requests[0].text))) == 100


@pytest.mark.parametrize(("count", "size"), [(101, 30), (100, 201)])
def test_more_skills_than_codex_would_list_whole_are_refused(count, size, tmp_path):
    agent = {"inventory": folder(tmp_path / "given", many_skills(count, size))}
    with ModelServer(Reply) as server, pytest.raises(InputError, match="would be cut past"):
        run(server, tmp_path / "run", "codex", agent=agent)


def test_a_file_that_claude_md_imports_is_loaded_and_used(tmp_path):
    files = {"CLAUDE.md": "See @memory/m.md", "memory/m.md": "imported-mark"}
    with ModelServer(lambda request: shell(request, answer(request))) as server:
        agent = {"inventory": folder(tmp_path / "given", files)}
        _, play, _ = only_game(run(server, tmp_path / "run", "claude-code", agent=agent))
    assert "imported-mark" in server.requests[0].text and set(play.used) == set(files)


def test_reflection_is_told_that_a_long_agents_file_would_be_cut(tmp_path):
    def script(request):
        if "improve the inventory" not in request.text:
            return shell(request, answer(request))
        edit = writing(indexes(["AGENTS.md"])) + "yes | head -c 40000 > inventory/AGENTS.md"
        return Reply("Done.") if request.turn else shell(request, edit)

    with ModelServer(script) as server:
        result = run(server, tmp_path, "codex", {"reflection_attempts": 1}, rounds=1)
    [attempt] = result.lineages()[0].checkpoint(0).attempts()
    assert not attempt.accepted and "would be cut at 32,768" in attempt.problems[0]


def described(more):
    return f"---\n# A comment\nname: a\ndescription: 'Post in #depot, in C#'\n{more}\n---\n"


def test_a_skill_may_hold_all_that_the_specification_allows():
    text = described(f"compatibility: {'x' * 500}\nmetadata:\n  version: 1.0\nlicense: MIT")
    others = dict.fromkeys(["skills/a/references/skill.md", "skills/a/assets/SKILL.md"], b"Text.")
    assert not list(skills.problems({"skills/a/SKILL.md": text.encode()} | others))


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        ("skills/a/SKILL.md", "Just text.", "front matter"),
        ("skills/a/SKILL.md", skill("b"), "folder's name"),
        ("skills/A--b/SKILL.md", skill("A--b"), "single hyphens"),
        ("skills/a/SKILL.md", "---\nname: a\n---\n", "description"),
        ("skills/a/SKILL.md", "---\nname: a\ndescription: b: c\n---\n", "not valid YAML"),
        ("skills/a/skill.md", skill("a"), "would not be loaded"),
        ("skills/a/SKILL.md", "---\nname: a\ndescription: Post in #depot\n---\n", "cut at the #"),
        ("skills/a/SKILL.md", "---\nname: a\ndescription: Post in\n  #depot\n---\n", "cut at"),
        ("skills/a/SKILL.md", described(f"compatibility: {'x' * 501}"), "1 to 500 characters"),
        ("skills/a/SKILL.md", described("metadata: [1]"), "`metadata` must map"),
        ("CLAUDE.md", "x" * 40_001, "40,001 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_an_inventory_that_a_cli_would_not_load_is_refused(path, text, problem, tmp_path):
    agent = {"inventory": folder(tmp_path / "given", {path: text})}
    with ModelServer(Reply) as server, pytest.raises(InputError, match=problem):
        run(server, tmp_path / "run", "claude-code", agent=agent)


@both
def test_a_skill_saved_on_windows_loads(cli, tmp_path):
    files = {"skills/a/SKILL.md": "\ufeff" + skill("a").replace("\n", "\r\n")}
    with ModelServer(lambda request: shell(request, answer(request))) as server:
        run(server, tmp_path / "run", cli, agent={"inventory": folder(tmp_path / "given", files)})
    assert "a: about-a" in server.requests[0].text


def test_doctor_gives_each_clis_version_or_says_that_it_is_missing(tmp_path):
    agents = [
        {"model": "anthropic/a", "harness": "claude-code"},
        {"model": "openai/b", "harness": "codex", "binary": str(tmp_path / "codex")},
    ]
    study = plasticity.Study(agent=agents, task=[{"name": "tests.support.doubling:Doubling"}])
    found = {finding.name: finding for finding in examine(study)}
    assert found["claude-code"].ok and re.match(r"\d+\.\d+", found["claude-code"].detail)
    assert not found["codex"].ok and "is not a file" in found["codex"].detail
