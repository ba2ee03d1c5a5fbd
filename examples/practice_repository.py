"""Make a small git repository to try plasticity on: python3 practice_repository.py FOLDER

Each commit after the first adds one conversion of units, with its test.
"""

import subprocess
import sys
from pathlib import Path

METRES = {
    "inches": 0.0254,
    "feet": 0.3048,
    "yards": 0.9144,
    "miles": 1609.344,
    "hands": 0.1016,
    "fathoms": 1.8288,
    "rods": 5.0292,
    "chains": 20.1168,
    "furlongs": 201.168,
    "links": 0.201168,
    "leagues": 4828.032,
    "spans": 0.2286,
    "palms": 0.0762,
    "cubits": 0.4572,
    "ells": 1.143,
    "paces": 0.762,
    "cables": 185.2,
    "nautical_miles": 1852,
    "nails": 0.05715,
    "digits": 0.01905,
    "ropes": 6.096,
    "shackles": 27.432,
    "bolts": 36.576,
    "skeins": 109.728,
    "picas": 0.004233,
    "kilometres": 1000,
    "centimetres": 0.01,
    "millimetres": 0.001,
    "decimetres": 0.1,
    "rack_units": 0.04445,
}
FUNCTION = """

def {unit}_to_metres(length):
    return round(length * {factor}, 3)
"""
TEST = """\
import unittest

import units


class Test(unittest.TestCase):
    def test_{unit}(self):
        self.assertEqual(units.{unit}_to_metres(7), {metres})
"""


def main(folder: Path) -> None:
    def git(*words: str) -> None:
        settings = ["user.name=Example", "user.email=example@example.com", "commit.gpgsign=false"]
        options = [word for setting in settings for word in ("-c", setting)]
        subprocess.run(["git", "-C", folder, *options, *words], check=True)

    def commit(message: str, additions: dict[str, str]) -> None:
        for name, text in additions.items():
            with (folder / name).open("a", encoding="utf-8") as file:
                file.write(text)
        git("add", "--all")
        git("commit", "--quiet", "--message", message)

    if folder.exists():
        sys.exit(f"{folder} exists already; name a new folder")
    (folder / "tests").mkdir(parents=True)
    git("init", "--quiet", "--initial-branch=main")
    first = {
        "units.py": '"""Conversions of length."""\n',
        "tests/__init__.py": "",
        "CLAUDE.md": "Run the tests with `python3 -m unittest`.\n",
    }
    commit("Begin", first)
    for unit, factor in METRES.items():
        additions = {
            "units.py": FUNCTION.format(unit=unit, factor=factor),
            f"tests/test_{unit}.py": TEST.format(unit=unit, metres=round(7 * factor, 3)),
        }
        commit(f"Convert {unit} to metres", additions)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
