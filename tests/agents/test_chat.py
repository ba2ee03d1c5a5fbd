import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import plasticity
from plasticity.agents.chat.replies import action_in, whole_reply
from tests.support import doubling
from tests.support.server import PROVIDERS, ModelServer, Reply

CHAT = {"harness": "chat"}
ONE_GAME = {"games": {"train": 0, "id": 1, "ood": 0}}


def doubler(request):
    return Reply(f"Twice that is easy. The answer is **{2 * doubling.number(request)}**.")


def only_game(run):
    checkpoint = run.lineages()[0].checkpoint(0)
    (episode,) = checkpoint.episodes()
    return episode, checkpoint.play(episode), checkpoint.transcript(episode)


def example(question, answer):
    turns = [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return json.dumps({"messages": turns}) + "\n"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_notes_are_the_system_prompt_and_examples_are_earlier_turns(tmp_path, provider):
    given = tmp_path / "inventory"
    given.mkdir()
    (given / "notes.md").write_bytes(b"\xef\xbb\xbfAdd it to itself.\r\n")
    (given / "tool.py").write_text("print('never shown')")
    (given / "examples.jsonl").write_text(example("One?", "2") + "\n" + example("Two?", "4"))

    def script(request):
        return Reply(str(2 * int(re.search(r"number is (\d+)", request.messages[-1].text)[1])))

    with ModelServer(script) as server:
        agent = CHAT | {"inventory": given}
        run = doubling.run(server, tmp_path / "run", task=ONE_GAME, agent=agent, provider=provider)
    (request,) = server.requests
    system, *turns, _ = request.messages
    assert system.text.endswith("\n\nAdd it to itself.")
    assert "never shown" not in request.text
    assert [(m.role, m.text) for m in turns] == [
        *[("user", "One?"), ("assistant", "2"), ("user", "Two?"), ("assistant", "4")]
    ]
    episode, play, _ = only_game(run)
    assert (episode.score, request.tools, run.manifest.sandboxes) == (100, [], [])
    assert play.used == ["notes.md", "examples.jsonl"]


def test_a_game_of_many_steps_takes_a_reply_a_step(tmp_path):
    def script(request):
        return Reply("I would rather not say.") if request.turn == 1 else doubler(request)

    with ModelServer(script) as server:
        run = doubling.run(server, tmp_path, task=ONE_GAME | {"steps": 3}, agent=CHAT)
    episode, play, transcript = only_game(run)
    assert (episode.score, episode.calls, episode.illegal) == (100, 4, 1)
    assert [move.turn for move in play.moves] == [0, 2, 3]
    assert "give a whole number" in transcript.turns[1].note


def test_hex_is_played_from_the_listed_moves(tmp_path):
    def script(request):
        first = request.messages[-1].text.rpartition("Legal actions: ")[2].partition(",")[0]
        return Reply(f"<think>Hmm, a1 or b2?</think>\nI'll take the corner at {first.upper()}!")

    task = ONE_GAME | {"name": "hex", "id_nodes": 1000}
    with ModelServer(script) as server:
        episode, _, _ = only_game(doubling.run(server, tmp_path, task=task, agent=CHAT))
    assert (episode.forfeit, episode.illegal, episode.calls) == (None, 0, episode.moves)


def test_the_built_in_loop_starts_no_sandbox_for_a_player_that_only_submits(tmp_path, monkeypatch):
    monkeypatch.setattr("plasticity.episodes.session.open_sandbox", None)
    with ModelServer(lambda request: doubling.submit(2 * doubling.number(request))) as server:
        assert only_game(doubling.run(server, tmp_path, task=ONE_GAME))[0].score == 100


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("examples.jsonl", example("a", "b").encode() + b'{"input": "a"}', "line 2"),
        ("examples.jsonl", example("a", " ").encode(), "line 1"),
        ("notes.md", "notes".encode("utf-16"), "UTF-8"),
        ("notes.md", b"x" * 1_000_001, "a prompt may have"),
    ],
    ids=["shape", "blank", "encoding", "size"],
)
def test_an_inventory_that_would_not_arrive_whole_is_refused(tmp_path, name, content, problem):
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / name).write_bytes(content)
    with ModelServer(doubler) as server, pytest.raises(plasticity.InputError, match=problem):
        doubling.run(server, tmp_path / "run", agent=CHAT | {"inventory": tmp_path / "given"})


def test_work_in_files_is_refused(tmp_path):
    with ModelServer(doubler) as server, pytest.raises(plasticity.InputError, match="no tools"):
        doubling.run(server, tmp_path, task={"name": "sql"}, agent=CHAT)


WRAPPINGS = [
    "{}",
    " {}\n",
    "**{}**",
    "`{}`",
    '"{}"',
    "```\n{}\n```",
    "Here it is:\n\n```text\n{}\n```\n\nHope that helps!",
    "<think>Answer: no</think>\n{}",
    "maybe this, maybe that</think>{}",
    "Let me see.\nAnswer: {}",
    "Answer: wrong\n\nNo, wait.\n\nFinal answer: {}",
    "**Answer:** {}",
    "**Action: {}**",
    "### Move: `{}`",
    "That took a while. The answer is {}.",
    "So the answer is: **{}**.",
    "<answer>{}</answer>",
    "$\\boxed{{{}}}$",
]


@given(
    st.from_regex(r"[a-h1-8][a-h0-9 =*,-]{0,12}[a-h1-8]", fullmatch=True).filter(
        lambda action: "**" not in action
    ),
    st.sampled_from(WRAPPINGS),
)
def test_wrapping_is_taken_off(action, wrapping):
    assert action_in(wrapping.format(action)) == action


@pytest.mark.parametrize(
    "text", [".", "*", '"', "Action", '{"answer": "a",\n"move": "b"}', "'a' or 'b'", "SELECT 1.5"]
)
def test_a_bare_action_is_left_alone(text):
    assert action_in(text) == text


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("I play C3.", "c3"),
        ("They threaten a1 and b2.\nSo I block at b2", "b2"),
        ("a1 is bad.\nMove: c3 (the centre)", "c3"),
        ("**Move:** c3\nThis blocks b2.", "c3"),
        ("Either a1 or b2", "Either a1 or b2"),
        ("a11", "a11"),
    ],
)
def test_a_legal_action_is_found_only_if_the_reply_settles_on_one(text, action):
    assert action_in(text, ["a1", "b2", "c3"]) == action


def test_prose_is_kept_whole_and_unfinished_thinking_is_no_answer():
    essay = "```py\na\n```\nor\n```py\nb\n```"
    assert whole_reply(f"<think>Well.</think> {essay}") == essay
    assert whole_reply("<think>The answer is 4, or") == ""
