"""What the sandbox costs, in CPU time of this process and all its descendants."""

import os
import resource
import time
from collections.abc import Callable
from typing import Any

from plasticity.sandbox import Sandbox, Spec, open_sandbox, require

FILES = {f"inventory/tools/{n}.py": b"A = 1\n" * 200 for n in range(20)}
BOARD = """
class Board:
    def __init__(self, position): pass
    def apply(self, action): pass
    def undo(self): pass
"""
GAMES = 20


def service(request: dict[str, Any]) -> dict[str, Any]:
    return {"source": BOARD} if request["op"] == "board" else {"state": {}, "position": None}


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def game_seconds(work: Callable[[Sandbox], object], repeats: int) -> float:
    start = cpu_seconds()
    for _ in range(GAMES):
        with open_sandbox(Spec(FILES), service) as sandbox:
            sandbox.python("1", 10)
            for _ in range(repeats):
                work(sandbox)
            # The time of a process that dies with its namespace is credited to no parent.
            sandbox.python("import os; os._exit(0)", 10)
    return (cpu_seconds() - start) / GAMES


def main() -> None:
    print(f"{require()}, load {os.getloadavg()[0]:.1f}")
    base = game_seconds(id, 0)
    print(f"game with 20 files and two calls: {base * 1e3:.1f} ms")

    def report(name: str, work: Callable[[Sandbox], object], repeats: int, each: int = 1) -> None:
        seconds = (game_seconds(work, repeats) - base) / repeats / each
        print(f"{name}: {seconds * 1e6:,.2f} µs")

    report("python call", lambda box: box.python("1", 10), 100)
    report("bash call", lambda box: box.bash("true", 10), 10)
    report("used()", lambda sandbox: sandbox.used(), 2000)
    ask = "for _ in range(1000): game.get_state()"
    report("round trip to the service", lambda box: box.python(ask, 10), 1, 1000)
    pairs = "for _ in range(100_000): game.apply_action('a'); game.undo_action()"
    report("apply and undo on an empty board", lambda box: box.python(pairs, 10), 1, 100_000)


if __name__ == "__main__":
    main()
