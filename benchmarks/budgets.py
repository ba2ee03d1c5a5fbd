"""The README's command through the real loop, when calls cost far more or less than assumed.

    python -m benchmarks.budgets [TIMES ...]

The model is a script on loopback. It copies each remark on its work into the playbook, and keeps
the rules that stand there. Its token counts are set, not real. This also measures the CPU that
deciding takes, as a share of the command's. The server is in another process, and is not counted.
"""

import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import plasticity
from benchmarks.estimators import header, row
from plasticity.analysis.planning.rates import ANSWER, LESSON, Typical
from plasticity.episodes.dealer import deals
from plasticity.store.run import Run
from plasticity.study import SPLITS
from plasticity.tasks.generated.extract.task import Extract
from tests.support.generated import beliefs
from tests.support.server import ModelServer, Reply, Usage

COMMAND = "run --model anthropic/claude-sonnet-5 --task extract --harness chat --learner playbook"
BUDGET = 5
COLUMNS = ("Billed", "Lineages x rounds", "Games", "P_sat", "Status", "Stop", "Deciding, of CPU")
TIMED = """
import atexit, time
from plasticity.cli import main
from plasticity.running.schedules.adaptive import Adaptive

seconds, decide = [], Adaptive.decide

def timed(*arguments):
    began = time.thread_time()
    made = decide(*arguments)
    seconds.append(time.thread_time() - began)
    return made

Adaptive.decide = timed
atexit.register(lambda: print(sum(seconds), time.process_time()))
main()
"""


class Clerk:
    """It cannot read a document, so it looks up the facts of each one that the run deals."""

    def __init__(self, times: float, out: Path) -> None:
        self.times, self.out, self.task = times, out, Extract()
        self.setups, self.dealt = {}, set()

    def __call__(self, request) -> Reply:
        book = self.task.book(0)
        remarks = {rule.id: rule.remark(book) for rule in self.task.rules}
        playbook, editing, games = request.text.partition(" played with this playbook")
        known = {rule for rule, remark in remarks.items() if remark in playbook}
        if editing:
            new = [text for rule, text in remarks.items() if text in games and rule not in known]
            edits = "\n".join(f"ADD: {text}" for text in new)
            return Reply(edits or "NO EDITS", usage=self.usage(LESSON))
        if (text := request.prompt.strip()) not in self.setups:
            self.look_up()
        answer = self.task.solve(self.setups[text], beliefs(self.task, 0, known))
        return Reply(answer, usage=self.usage(ANSWER))

    def look_up(self) -> None:
        run = Run(self.out)
        for lineage, t, split in product(run.lineages(), range(run.study.rounds + 1), SPLITS):
            for deal in set(deals(run.design, lineage, t, split)) - self.dealt:
                self.dealt.add(deal)
                setup = self.task.deal(deal).setup
                self.setups[setup["text"].strip()] = setup

    def usage(self, typical: Typical) -> Usage:
        return Usage(round(self.times * typical.input), round(self.times * typical.output))


def measure(times: float, out: Path) -> None:
    with ModelServer(Clerk(times, out)) as server:
        access = ["--base-url", server.base_url("anthropic"), "--api-key-env", "TEST_KEY"]
        options = [*COMMAND.split(), "--budget", str(BUDGET), "--out", str(out), *access]
        command, env = (
            [sys.executable, "-c", TIMED, *options],
            os.environ | {"TEST_KEY": "test-key"},
        )
        printed = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    deciding, cpu = map(float, printed.stdout.split()[-2:])
    found, run = plasticity.results(out, draws=0), Run(out)
    curve, last = found.curves[0], run.design.latest(run.study.agents[0].name, "extract")
    games, best = last.lineages * sum(map(sum, last.games.values())), curve.best
    row(
        *(f"x{times:g}", f"${found.billed_usd:.2f}", f"{last.lineages} x {len(curve.points) - 1}"),
        *(str(games), f"{best.p_sat:,.0f} ({best.interval.low:,.0f} to {best.interval.high:,.0f})"),
        *(best.status, last.stop, f"{deciding:.2f} s of {cpu:.1f} s, {deciding / cpu:.1%}"),
    )


if __name__ == "__main__":
    header("Tokens", *COLUMNS)
    for times in map(float, sys.argv[1:] or (0.1, 1, 10)):
        with tempfile.TemporaryDirectory() as folder:
            measure(times, Path(folder, "run"))
