"""One game, through the real tool loop and sandbox."""

import pytest

from tests.support.doubling import bash, number, python, run, submit
from tests.support.server import Call, ModelServer, Reply

WIN = "game.submit_action(str(2 * game.get_state()['number']))"
SPIN = "while True: pass"


@pytest.fixture
def play(tmp_path):
    """Play one game with the given replies, of which the last repeats."""

    def play(*replies, **task):
        def script(request):
            reply = replies[min(request.turn, len(replies) - 1)]
            return reply(request) if callable(reply) else reply

        with ModelServer(script) as server:
            task |= {"games": {"train": 0, "id": 1, "ood": 0}}
            checkpoint = run(server, tmp_path, task=task).lineages()[0].checkpoint(0)
        (episode,) = checkpoint.episodes()
        assert episode.calls == len(server.requests)
        return episode, checkpoint.transcript(episode).turns

    return play


def right(request):
    return submit(2 * number(request))


def test_one_call_may_play_a_whole_game_and_none_follows_its_end(play):
    episode, _ = play(python(f"for _ in range(40): {WIN}"), steps=40)
    assert (episode.score, episode.moves, episode.calls, episode.forfeit) == (100, 40, 1, None)


def test_the_shell_plays_too(play):
    episode, _ = play(lambda request: bash(f"game submit {2 * number(request)}"))
    assert episode.score == 100


def test_talking_uses_up_the_calls_and_forfeits(play):
    episode, turns = play(Reply("Let me think."), max_calls=3)
    assert (episode.score, episode.forfeit, episode.calls) == (0, "calls", 3)
    assert "called no tool" in turns[0].note
    assert "Calls left: 2." in turns[0].note


def test_a_refusal_forfeits(play):
    episode, _ = play(Reply("No.", stop="refusal"))
    assert (episode.score, episode.forfeit, episode.calls) == (0, "refusal", 1)


def test_an_illegal_action_is_explained_and_counted(play):
    episode, turns = play(submit("many"), right)
    assert (episode.score, episode.illegal, episode.moves) == (100, 1, 1)
    assert "give a whole number" in turns[0].calls[0].result


@pytest.mark.parametrize(
    "call",
    [
        Call("python", '{"code": "1'),
        Call("python", {"source": "1"}),
        Call("browse", {"url": "x"}),
        Call("python", {"code": "import os; os._exit(1)"}),
    ],
)
def test_a_bad_call_is_one_tool_error(play, call):
    episode, turns = play(Reply(calls=[call]), python(WIN))
    assert turns[0].calls[0].error
    assert episode.score == 100


def test_blank_output_is_not_sent_as_such(play):
    _, turns = play(bash("echo"), right)
    assert turns[0].calls[0].result == "(no output)"


def test_the_recovery_call_makes_one_move_and_then_play_goes_on(play):
    replies = python(f"x = 1\n{SPIN}"), python(f"{WIN}\n{WIN}"), python("x"), python(WIN)
    episode, turns = play(*replies, steps=2, tool_seconds=0.5, max_calls=3)
    assert "recovery call" in turns[0].note
    assert "only one action" in turns[1].calls[0].result
    assert "NameError" in turns[2].calls[0].result
    assert (episode.score, episode.calls) == (100, 4)


def test_a_second_timeout_forfeits(play):
    episode, _ = play(python(SPIN), right, python(SPIN), steps=2, tool_seconds=0.3)
    assert (episode.score, episode.forfeit, episode.calls) == (0, "timeout", 3)


def test_the_episodes_own_clock_forfeits(play):
    episode, _ = play(python(SPIN), episode_seconds=1)
    assert (episode.score, episode.forfeit, episode.calls) == (0, "time", 1)


def test_imports_can_be_forbidden(play):
    episode, turns = play(python("import math"), python(WIN), imports=False)
    assert turns[0].calls[0].error
    assert episode.score == 100
