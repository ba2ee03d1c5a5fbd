"""A small git repository with a known history."""

import re
import subprocess

from tests.support.cases import write

TEST = "python3 -m unittest discover -v -s tests -t ."
IDENTITY = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-c", "commit.gpgsign=false"]


def git(folder, *words):
    return subprocess.check_output(["git", "-C", folder, *IDENTITY, *words], text=True).strip()


def commit(folder, message, files):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)
    return git(folder, "rev-parse", "HEAD")


def function(n):
    return f"def times{n}(x):\n    return x * {n}  # answer-{n}\n"


def check(name, claim):
    case = f"class T(unittest.TestCase):\n    def test_{name}(self):\n        assert {claim}\n"
    return {f"tests/test_{name}.py": f"import random, unittest\nimport calc\n{case}"}


def add_function(folder, n):
    source = (folder / "calc.py").read_text() + function(n)
    message = f"Add times{n}\n\nUsers need it. It is `x * {n}`.\n\nSigned-off-by: Ann"
    return commit(folder, message, {"calc.py": source} | check(n, f"calc.times{n}(2) == {2 * n}"))


def make(folder, files=None, numbers=(2, 3, 4, 5)):
    """One commit for each number adds a function and its test."""
    folder.mkdir()
    git(folder, "init", "-q", "--initial-branch=main")
    first = {"calc.py": "ONE = 1\n", "tests/__init__.py": ""} | check("old", "calc.ONE == 1")
    commit(folder, "Begin", first | (files or {}))
    return [add_function(folder, n) for n in numbers]


def solving(prompt):
    """A shell command that makes the test pass that a prompt names."""
    n = re.search(r"test_(\d+)", prompt)[1]
    return f"cat >> /app/calc.py <<'END'\n{function(n)}END\n"
