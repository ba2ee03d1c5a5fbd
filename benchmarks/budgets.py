"""The README's command through the real loop, when calls cost far more or less than assumed.

    python -m benchmarks.budgets [TIMES ...]

The model is a script on loopback. It copies each remark on its work into the playbook, and keeps
the rules that stand there. Its token counts are set, not real. This also measures the CPU that
deciding takes.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import plasticity
from benchmarks.estimators import header, row
from plasticity.analysis.planning.rates import ANSWER, LESSON, Typical
from plasticity.cli.short_form import short_study
from plasticity.running.schedules.adaptive import Adaptive
from plasticity.tasks.generated.extract.task import Extract
from tests.support.generated import beliefs
from tests.support.server import ModelServer, Reply, Usage

AGENT = {"model": "anthropic/claude-sonnet-5", "harness": "chat", "learner": "playbook"}
BUDGET = 5
COLUMNS = ("Billed", "Lineages x rounds", "Games", "P_sat", "Status", "Stop", "Deciding, of CPU")


class Clerk:
    """It cannot read a document, so it is shown the facts of each one that is dealt."""

    def __init__(self, times: float) -> None:
        self.times, self.task, self.setups = times, Extract(), {}

    def watching(self):
        start = Extract.start

        def watched(task, case):
            self.setups[case.setup["text"].strip()] = case.setup
            self.seed = case.setup["seed"]
            return start(task, case)

        return mock.patch.object(Extract, "start", watched)

    def __call__(self, request) -> Reply:
        book = self.task.book(self.seed)
        remarks = {rule.id: rule.remark(book) for rule in self.task.rules}
        playbook, editing, episodes = request.text.partition("# Episodes played with this playbook")
        known = {rule for rule, remark in remarks.items() if remark in playbook}
        if editing:
            new = [text for rule, text in remarks.items() if text in episodes and rule not in known]
            edits = "\n".join(f"ADD: {text}" for text in new)
            return Reply(edits or "NO EDITS", usage=self.usage(LESSON))
        setup = self.setups[request.prompt.strip()]
        answer = self.task.solve(setup, beliefs(self.task, self.seed, known))
        return Reply(answer, usage=self.usage(ANSWER))

    def usage(self, typical: Typical) -> Usage:
        return Usage(round(self.times * typical.input), round(self.times * typical.output))


def measure(times: float, folder: Path) -> None:
    deciding, decide, clerk = [], Adaptive.decide, Clerk(times)

    def timed(schedule, stopped):
        began = time.thread_time()
        made = decide(schedule, stopped)
        deciding.append(time.thread_time() - began)
        return made

    timing = mock.patch.object(Adaptive, "decide", timed)
    with ModelServer(clerk) as server, clerk.watching(), timing:
        access = {"base_url": server.base_url("anthropic"), "api_key_env": "PLASTICITY_TEST_KEY"}
        study, out = short_study(AGENT | access, "extract", [], {"budget_usd": BUDGET}, folder)
        began = time.process_time()
        run = plasticity.run(study, out)
        cpu = time.process_time() - began
    found = plasticity.results(run, draws=0)
    curve, last = found.curves[0], run.design.latest(study.agents[0].name, "extract")
    games, best = last.lineages * sum(map(sum, last.games.values())), curve.best
    row(
        *(f"x{times:g}", f"${found.billed_usd:.2f}", f"{last.lineages} x {len(curve.points) - 1}"),
        *(str(games), f"{best.p_sat:,.0f} ({best.interval.low:,.0f} to {best.interval.high:,.0f})"),
        *(best.status, last.stop, f"{sum(deciding):.2f} s of {cpu:.1f} s"),
    )


if __name__ == "__main__":
    os.environ["PLASTICITY_TEST_KEY"] = "test-key"
    header("Tokens", *COLUMNS)
    for times in map(float, sys.argv[1:] or (0.1, 1, 10)):
        with tempfile.TemporaryDirectory() as folder:
            measure(times, Path(folder))
