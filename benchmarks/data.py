"""How long a data file takes to get ready, and how much memory, each in a new process."""

import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (100_000, 1_000_000)


def write(path: Path, count: int) -> None:
    rows = (
        {
            "id": f"T-{n}",
            "input": f"Ticket {n}: since Monday the export of report {n % 977} fails, please help",
            "target": f"queue {n % 13}",
            "group": f"customer {n // 4}",
        }
        for n in range(count)
    )
    with path.open("w", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
        else:
            writer = csv.DictWriter(file, ["id", "input", "target", "group"])
            writer.writeheader()
            writer.writerows(rows)


def measure(name: str) -> None:
    """From before the imports until a case of each split has been dealt."""
    began = time.perf_counter()
    from plasticity import Deal
    from plasticity.running.description import describe
    from plasticity.tasks.registry import study_of

    (task,) = describe(study_of(name).model_copy(update={"seed": 1})).tasks.values()
    for split in ("train", "id"):
        task.deal(Deal(1, 0, 0, split, 0, 0))
    wall, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF)
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{Path(name).name:>14}: {wall:5.1f} s, {cpu:5.1f} s of CPU, {usage.ru_maxrss >> 10} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for count in SIZES:
            for suffix in (".csv", ".jsonl"):
                write(path := Path(folder, f"{count}{suffix}"), count)
                subprocess.run([sys.executable, __file__, path], check=True)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
