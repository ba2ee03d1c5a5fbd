"""How long a data file takes to get ready, and how much memory, each in a new process."""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

SUFFIXES = (".csv", ".tsv", ".jsonl", ".json", ".parquet", ".xlsx")


def tickets(count: int) -> list[dict[str, str]]:
    """Of 8 to 24 words, drawn by Zipf's law. Every tenth is a near-duplicate of an earlier one."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    rows: list[dict[str, str]] = []
    for n in range(count):
        text = " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(8, 24)))
        row = {"id": f"T-{n}", "text": text, "label": f"queue {n % 13}"}
        if n % 10 == 9:
            twin = rows[n - 5]
            row |= {"text": f"Fwd: {twin['text']}!", "label": twin["label"]}
        rows.append(row)
    return rows


def write(path: Path, rows: list[dict[str, str]]) -> None:
    if path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif path.suffix == ".xlsx":
        import openpyxl

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for cells in [rows[0].keys(), *(row.values() for row in rows)]:
            sheet.append(list(cells))
        book.save(path)
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    elif path.suffix == ".jsonl":
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)


def measure(name: str) -> None:
    """From before the imports until the preview is written and a case of each split is dealt."""
    began = time.perf_counter()
    from plasticity import Deal
    from plasticity.running.description import describe
    from plasticity.tasks.registry import study_of

    described = describe(study_of(name))
    (task,), _ = described.tasks.values(), described.previews
    for split in ("train", "id"):
        task.deal(Deal(0, 0, 0, split, 0, 0))
    wall, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF)
    cpu = usage.ru_utime + usage.ru_stime
    # The parent's own peak would be counted in `ru_maxrss`.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) >> 10
    print(
        f"{Path(name).name:>16}: {wall:5.1f} s, {cpu:5.1f} s of CPU, {peak} MB, "
        f"{len(task.pool.twins):,} near-duplicates",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--suffixes", nargs="+", default=SUFFIXES)
    parser.add_argument("--file", help="time this file alone")
    args = parser.parse_args()
    if args.file:
        return measure(args.file)
    with tempfile.TemporaryDirectory() as folder:
        for count in args.rows:
            rows = tickets(count)
            for suffix in args.suffixes:
                write(path := Path(folder, f"{count}{suffix}"), rows)
                subprocess.run([sys.executable, __file__, "--file", path], check=True)
    return None


if __name__ == "__main__":
    main()
