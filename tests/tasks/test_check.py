"""`plasticity check`."""

import pytest

from plasticity import InputError, TaskSpec, load_study
from plasticity.tasks import check
from plasticity.tasks.registry import BUILT_IN
from tests.support.doubling import cli
from tests.support.tasks import EXAMPLES

SOURCE = (EXAMPLES / "release.py").read_text()
REVIEW = """\
    def review(self, play, recordings):
        from plasticity import Grade, Review
        return Review(grades=[Grade(move=0, failures=["slow"])])

    def start("""


def problems(name, folder=EXAMPLES):
    return [c.problem for c in check.check_task(TaskSpec(name=name), folder) if c.problem]


@pytest.mark.parametrize("name", [*BUILT_IN, "tickets.csv", "cases", "release.py"])
def test_built_in_tasks_and_examples_keep_the_contract(name):
    assert problems(name) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("deal.rng()", "random", "two different cases"),
        (".index(deal.split)", ".count(deal.split)", "is in both"),
        ("score=100 * (", "score=101 + (", "scores lie from 0 to 100"),
        ("self.ran.append(action)", "pass", "did not end"),
        ('"done":', '"over":', "with `done`"),
        ('"ran": self.ran', '"ran": set(self.ran)', "JSON values"),
        ("action not in", "action in", "`legal_actions` lists it"),
        ("This release", "{random.random()}", "began in two ways"),
        ("self.ran.append(action)", "1 / 0", "in submit\n    1 / 0"),
        ("    def start(", REVIEW, "names ['slow']"),
    ],
)
def test_each_breach_is_found(tmp_path, old, new, message):
    assert old in SOURCE
    (tmp_path / "task.py").write_text(SOURCE.replace(old, new))
    (problem,) = problems("task.py", tmp_path)
    assert message in problem


def test_the_command_says_so_in_its_exit_code(tmp_path):
    assert cli("check", EXAMPLES / "release.toml").returncode == 0
    (tmp_path / "task.py").write_text(SOURCE.replace("deal.rng()", "random"))
    ended = cli("check", "task.py", cwd=tmp_path)
    assert ended.returncode == 2 and "failed  the same seed" in ended.stdout


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("name = \u201chex\u201d", "curly quotes"),
        ("name =\u00a0'hex'", "no-break space"),
        ('name = "C:\\Users\\me\\rows.csv"', "forward slashes"),
        ("name = hex", "text goes in quotes"),
        ("```toml", "backticks"),
    ],
)
def test_a_slip_in_a_study_file_is_named(tmp_path, line, hint):
    (path := tmp_path / "study.toml").write_text(f"[[task]]\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"line 2.*{hint}"):
        load_study(path)
