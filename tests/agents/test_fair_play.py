"""Whole runs in which an agent must gain nothing, or lose nothing, from its surroundings."""

import time

from tests.agents.programs import Played
from tests.support.doubling import (
    Doubling,
    DoublingGame,
    bash,
    indexes,
    learner,
    python,
    reflecting,
    run,
    writing,
)
from tests.support.server import Fault, ModelServer, Reply

PLAY_OUT = "while not game.get_state()['done']: game.submit_action(game.get_legal_actions()[0])"


class Slow(Doubling):
    def start(self, case):
        return SlowGame(steps=self.steps, **case.setup)


class SlowGame(DoublingGame):
    def submit(self, action):
        time.sleep(2.5)
        super().submit(action)


def test_the_opponents_thinking_is_not_a_programs_time(tmp_path):
    task = {"name": "tests.agents.test_fair_play:Slow", "steps": 2, "episode_seconds": 2}
    with ModelServer(Reply) as server:
        assert Played(server, tmp_path, "win(); win()", task=task).episode.score == 100


def test_a_round_completes_on_evidence_larger_than_the_window(tmp_path):
    steps = [bash("seq 9999")] * 3 + [bash("echo more > inventory/notes.md")]
    steps += [bash(writing(indexes(["notes.md"]))), Reply("Done.")]

    def script(request):
        if not reflecting(request):
            return learner(request)
        return Fault("overflow") if len(request.text) > 35_000 else steps.pop(0)

    with ModelServer(script) as server:
        done = run(server, tmp_path, rounds=1, task={"reflection_calls": 9})
    first, second = done.lineages()[0].checkpoints()
    [attempt] = first.attempts()
    assert attempt.accepted and second.inventory()["notes.md"] == b"more\n"
    assert first.attempt_transcript(attempt).turns[-1].left_out > 0


def test_a_search_of_the_disk_finds_no_seed_record_engine_or_history(tmp_path):
    search = """
    find / -path /proc -prune -o '(' -name .git -o -name '*.jsonl' -o -name run.json -o -name hex \
        -o -name openings.py -o -iname 'stockfish*' -o -iname 'gnugo*' ')' -print 2>/dev/null
    (env; game state; cat /proc/[0-9]*/cmdline; grep -r '' /workspace /tmp /run /etc /opt/*/*.py) \
        2>/dev/null | grep -a '8675[3]09'
    echo searched
    """
    task = {"name": "hex", "games": {"train": 1, "id": 1, "ood": 0}}
    with ModelServer(lambda r: python(PLAY_OUT) if r.turn else bash(search)) as server:
        run(server, tmp_path, task=task, seed=8675309)
    seen = [request for request in server.requests if request.turn]
    assert [request.results[0].split()[0] for request in seen] == ["searched"] * 2
    assert not any("8675309" in request.text for request in seen)
