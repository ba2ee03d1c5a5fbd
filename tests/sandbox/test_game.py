import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from plasticity.errors import InterruptedEpisodeError
from plasticity.sandbox import Spec, cores, open_sandbox

CORES = len(os.sched_getaffinity(0))
BOARD = """
import copy
class Board:
    def __init__(self, position): self.moves = copy.copy(position)
    def state(self): return {"moves": list(self.moves), "done": False}
    def legal_actions(self): return [a for a in "abc" if a not in self.moves]
    def current_player(self): return len(self.moves) % 2
    def undo(self): self.moves.pop()
    def apply(self, action):
        if action in self.moves: raise ValueError("taken")
        self.moves.append(action)
"""


class Referee:
    def __init__(self):
        self.moves = []

    def __call__(self, request):
        if request["op"] == "submit":
            if request["action"] in self.moves:
                return {"error": "taken"}
            self.moves.append(request["action"])
        return {
            "legal": {"actions": [a for a in "abc" if a not in self.moves]},
            "board": {"source": BOARD},
            "validate": {"text": "no index", "ok": False},
        }.get(request["op"]) or {
            "state": {"moves": self.moves, "done": False},
            "view": "played " + "".join(self.moves),
            "position": self.moves,
        }


def test_analysis_leaves_the_real_game_alone_even_without_imports():
    referee = Referee()
    look = "game.get_state()['moves'], game.get_legal_actions(), game.current_player()"
    with open_sandbox(Spec(imports=False), referee) as box:
        box.python("game.apply_action('a')", 10)
        assert box.python(look, 10).output == "(['a'], ['b', 'c'], 1)\n"
        assert "ValueError: taken" in box.python("game.apply_action('a')", 10).output
        assert box.python("game.undo_action()\n" + look, 10).output == "([], ['a', 'b', 'c'], 0)\n"
        assert "no analysis move" in box.python("game.undo_action()", 10).output
    assert referee.moves == []


@pytest.mark.parametrize("move", ["game.submit_action('b')", "os.system('game submit b >&-')", ""])
def test_the_analysis_board_follows_any_real_move(move):
    referee = Referee()
    with open_sandbox(Spec(), referee) as box:
        box.python("import os; game.apply_action('a')", 10)
        if not move:
            referee.moves.append("b")
        code = f"game.get_state()\n{move}\ngame.apply_action('c'); game.get_state()['moves']"
        assert box.python(code, 10).output.endswith("['b', 'c']\n")


def test_commands_and_scripts_reach_the_game():
    script = "from game_client import game; print(game.submit_action('\"é')['moves'])"
    with open_sandbox(Spec(), Referee()) as box:
        assert box.bash("game submit a; game legal; game state", 10).output == (
            "played a\nb\nc\nplayed a\n"
        )
        assert box.bash("game submit a", 10).output == "taken\n[exit code 1]\n"
        assert box.bash("validate", 10).output == "no index\n[exit code 1]\n"
        assert box.run(["python3", "-c", script], 10).output == "['a', '\"é']\n"


def test_malformed_requests_never_reach_the_service():
    code = r"""
import socket
for line in (b"junk", b"[" * 99999, b'{"op": "submit"}', b'{"op": "submit", "action": "\\ud800"}'):
    s = socket.socket(socket.AF_UNIX); s.connect("/run/plasticity/service")
    s.sendall(line + b"\n"); print(s.recv(99))
game.submit_action("x" * 2_000_000)
"""
    requests = []
    with open_sandbox(Spec(), requests.append) as box:
        result = box.python(code, 10)
    assert result.failed and result.output.count("malformed request") == 4
    assert requests == []


def test_a_failing_service_is_our_failure_and_the_agent_cannot_catch_it():
    with open_sandbox(Spec(), lambda _: 1 / 0) as box, pytest.raises(InterruptedEpisodeError):
        box.python("try: game.get_state()\nexcept Exception: pass", 10)


def test_the_clock_stops_while_the_opponent_thinks():
    with open_sandbox(Spec(), lambda _: time.sleep(0.8) or {"state": {}}) as box:
        box.python("1", 10)
        assert not box.python("game.submit_action('a')", 0.5).failed


@contextmanager
def cores_taken(count):
    taken, done = threading.Barrier(count + 1, timeout=20), threading.Event()

    def keep():
        with cores.hold(), cores.hold():
            taken.wait()
            done.wait()

    with ThreadPoolExecutor(count + 1) as pool:
        try:
            for _ in range(count):
                pool.submit(keep)
            taken.wait()
            yield
        finally:
            done.set()


def test_a_service_can_use_a_second_sandbox_on_the_last_core():
    def service(_):
        with cores.hold(), open_sandbox(Spec()) as inner:
            return {"text": inner.python("1", 10).output.strip(), "ok": True}

    with cores_taken(CORES - 1), open_sandbox(Spec(), service) as box:
        assert box.bash("validate", 10).output == "1\n"


def test_the_clock_does_not_run_in_the_queue(box):
    box.python("1", 10)
    with ThreadPoolExecutor() as pool:
        with cores_taken(CORES):
            queued = pool.submit(box.python, "1", 0.5)
            time.sleep(0.6)
            assert not queued.done()
        assert not queued.result().failed


def test_a_paused_call_gives_back_its_core_and_its_time():
    asked, answer = threading.Event(), threading.Event()

    def service(_):
        asked.set()
        answer.wait(20)
        return {"actions": []}

    with open_sandbox(Spec(), service) as box, ThreadPoolExecutor() as pool:
        running = pool.submit(box.python, "game.get_legal_actions()\nwhile True: pass", 0.5)
        asked.wait(20)
        box.pause()
        box.pause()
        answer.set()
        with cores_taken(CORES):
            box.resume()
            last = pool.submit(box.resume)
            time.sleep(0.6)
            assert not last.done() and not running.done()
        assert running.result(20).timed_out
    with cores_taken(CORES):
        box.resume()
