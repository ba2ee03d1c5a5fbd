"""The README's command through the real loop, when calls cost far more or less than assumed.

The model is a script on loopback that plays Hex at random until it has written a tool. Its token
counts are set, not real. This also measures the CPU that deciding takes.
"""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import plasticity
from benchmarks.estimators import header, row
from plasticity.analysis.planning.rates import REFLECTION, Typical
from plasticity.cli.short_form import short_study
from plasticity.running.schedules.adaptive import Adaptive
from tests.support.doubling import bash, indexes, python, reflecting, writing
from tests.support.server import ModelServer, Reply, Usage

BUDGET = 30
GAME = Typical(12, 5_000, 250)
RANDOM = """import random
random.seed(str(game.get_state()))
while not game.get_state()['done']: game.submit_action(random.choice(game.get_legal_actions()))
"""
TOOL = '''"""Play the cell that wins most random playouts."""
import random

def joined(stones, size, axis):
    edge = [cell for cell in stones if cell[axis] == 0]
    seen = set(edge)
    for r, c in edge:
        for near in ((r+1, c), (r-1, c), (r, c+1), (r, c-1), (r+1, c-1), (r-1, c+1)):
            if near in stones and near not in seen:
                seen.add(near)
                edge.append(near)
    return any(cell[axis] == size - 1 for cell in seen)

def play(game):
    random.seed(str(game.get_state()))
    while not (state := game.get_state())["done"]:
        rows, mine = state["board"], state["you"][0].upper()
        cells = {(r, c): x for r, line in enumerate(rows) for c, x in enumerate(line)}
        own = {cell for cell, x in cells.items() if x == mine}
        free = [cell for cell, x in cells.items() if x == "."]
        wins = dict.fromkeys(free, 0)
        for _ in range(60):
            taken = random.sample(free, (len(free) + 1) // 2)
            won = joined(own | set(taken), len(rows), int(mine == "B"))
            for cell in taken:
                wins[cell] += 1 if won else -1
        r, c = max(wins, key=wins.get)
        game.submit_action("abcdefgh"[c] + str(r + 1))
'''


def model(times: float):
    calls = GAME.calls if times > 1 else 2

    def usage(typical: Typical, made: int) -> Usage:
        """Of one call, where a game or reflection makes so many."""
        each = times * typical.calls / made
        tokens = round(each * typical.input)
        return Usage(tokens, round(each * typical.output), cache_read=round(0.85 * tokens))

    def script(request):
        if reflecting(request):
            edit = bash(writing({"play.py": TOOL} | indexes(["play.py"])))
            last = request.turn == REFLECTION.calls - 1
            return Reply(
                "Done." * last,
                [] if last else edit.calls,
                usage=usage(REFLECTION, REFLECTION.calls),
            )
        code = "pass"
        if request.turn >= calls - 1:
            code = "import os\nif os.path.exists('inventory/play.py'):\n"
            code += "    load_python('inventory/play.py'); play(game)\n" + RANDOM
        return Reply(calls=python(code).calls, usage=usage(GAME, calls))

    return script


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(times: float, folder: Path) -> None:
    deciding, decide = [], Adaptive.decide

    def timed(schedule, stopped):
        began = time.thread_time()
        made = decide(schedule, stopped)
        deciding.append(time.thread_time() - began)
        return made

    with ModelServer(model(times)) as server, mock.patch.object(Adaptive, "decide", timed):
        agent = {"model": "anthropic/claude-sonnet-5", "base_url": server.base_url("anthropic")}
        agent["api_key_env"] = "PLASTICITY_TEST_KEY"
        study, out = short_study(agent, "hex", [], {"budget_usd": BUDGET}, folder)
        began = cpu_seconds()
        run = plasticity.run(study, out)
        cpu = cpu_seconds() - began
    found = plasticity.results(run, draws=0)
    curve, last = found.curves[0], run.design.latest(study.agents[0].name, "hex")
    games = last.lineages * sum(map(sum, last.games.values()))
    row(
        *(f"x{times:g}", f"${found.billed_usd:.2f}", f"{last.lineages} x {len(curve.points) - 1}"),
        *(str(games), curve.best.status, last.stop, f"{sum(deciding):.2f} s of {cpu:.0f} s"),
    )


if __name__ == "__main__":
    os.environ["PLASTICITY_TEST_KEY"] = "test-key"
    header("Tokens", "Billed", "Lineages x rounds", "Games", "Status", "Stop", "Deciding, of CPU")
    for times in map(float, sys.argv[1:] or (0.1, 1, 10)):
        with tempfile.TemporaryDirectory() as folder:
            measure(times, Path(folder))
