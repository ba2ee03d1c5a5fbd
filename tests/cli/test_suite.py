"""`plasticity suite`, with a scripted model that never learns."""

import json

import plasticity
from plasticity.cli.suite import DESIGN, VERSION
from tests.support.doubling import cli
from tests.support.server import ModelServer, Reply, Usage
from tests.support.tasks import deal, load


def test_the_suites_number_stands_for_its_games():
    """If this fails, raise the task's version and the suite's: figures no longer compare."""
    tasks = [load(table["name"]) for table in DESIGN["task"]]
    firsts = [(task.version, deal(task).key, [*task.book(0).values()][-1]) for task in tasks]
    assert (VERSION, firsts) == (
        1,
        [
            ("1", "1130536a8aa972e7", (671, 105)),
            ("1", "d093bf8e14328254", ("VN6",)),
            ("1", "f6da87a349d41038", ("Parcelo", "HL4")),
        ],
    )


def test_the_suite_keeps_to_its_budget_and_ends_with_one_figure(tmp_path):
    with ModelServer(
        lambda request: Reply("close X", usage=Usage(input=2000, output=600))
    ) as server:
        model = ["--model", "anthropic/scripted", "--price", "3,15", "--harness", "chat"]
        access = [
            "--base-url",
            server.base_url("anthropic"),
            "--api-key-env",
            "PLASTICITY_TEST_KEY",
        ]
        done = cli("suite", *model, *access, "--learner", "none", "--budget", 2, "--out", tmp_path)
    last = " ".join(done.stdout.rpartition("Suite")[2].split())
    assert last.startswith("1, anthropic/scripted (chat, none): P_sat 0 points per $1,000")
    assert "keeping all that its feedback revealed" in " ".join(done.stdout.split())
    assert "the ideal learner" in (tmp_path / "report.html").read_text(encoding="utf-8")
    found = json.loads(cli("results", tmp_path, "--json", "--draws", 0).stdout)
    assert found["billed_usd"] <= 2
    combined, *each = found["curves"]
    assert combined["round_sizes"] == {"sql-hard": 6, "desk": 6, "extract": 6}
    assert [curve["ideal"]["points"][0]["ideal"] for curve in each] == [0, 0, 0]
    assert plasticity.Run(tmp_path).study.seed == 0
