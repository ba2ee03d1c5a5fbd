"""Imported before a fork, so that the commands after it need not search for Go's openings."""

from tests.support.tasks import deal, load

_task = load("go")
for _split in ("train", "id"):
    for _black in (True, False):
        _task._pool(_split, _black).holds(0, 5)
    for _serial in range(5):
        deal(_task, _split, _serial)
