"""A round's diffs, and an inventory's files."""

import math
import re
from types import SimpleNamespace

from hypothesis import given, strategies

from plasticity.report.page.inventory_files import inventory_files
from plasticity.report.page.rounds import round_before

LINES = strategies.lists(strategies.sampled_from(["a", "b", "", "@@ -1 +1 @@"]), max_size=9)


def holding(lines):
    inventory = {"notes.md": "".join(f"{line}\n" for line in lines).encode()}
    return SimpleNamespace(inventory=lambda: inventory, attempts=list)


@given(LINES, LINES, LINES, LINES)
def test_a_diff_applied_at_its_line_numbers_gives_the_new_file(head, was, now, tail):
    old, new = head + was + tail, head + now + tail
    patched, taken = [], 0
    for change in round_before(holding(new), holding(old), 10_000).accepted.changes:
        for line in change.diff.split("\n"):
            if hunk := re.match(r"@@ -(\d+)(,0)?", line):
                start = int(hunk[1]) - (not hunk[2])
                patched, taken = patched + old[taken:start], start
                continue
            if line[0] != "+":
                assert line[1:] == old[taken]
                taken += 1
            if line[0] != "-":
                patched.append(line[1:])
    assert patched + old[taken:] == new


TEXTS = strategies.lists(strategies.sampled_from(["a\n", "\n", "\r\n", "é", "long " * 9 + "\n"]))


@given(strategies.lists(strategies.dictionaries(strategies.sampled_from("xy"), TEXTS.map("".join))))
def test_every_version_of_every_file_is_put_together_again(versions):
    inventories = [{path: text.encode() for path, text in each.items()} for each in versions]
    found = inventory_files(
        [SimpleNamespace(inventory=each.copy) for each in inventories], math.inf
    )

    def text(n):
        return "".join("".join(found.lines[start:end]) for start, end in found.versions[n].runs)

    assert [{path: text(n) for path, n in each.items()} for each in found.checkpoints] == versions
