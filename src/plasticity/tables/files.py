"""Opening a user's file: its limits, and plain messages when it cannot be read."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

from plasticity.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_LINES = 5_000_000
MAX_CELL_CHARACTERS = 10_000_000


def refuse_if_huge(path: Path) -> None:
    """Before any parsing, so that the answer comes at once."""
    with reading(path), path.open("rb") as file:
        refuse_past(path, path.stat().st_size, MAX_BYTES, "bytes")
        lines = 0
        while block := file.read(1 << 20):
            lines += block.count(b"\n") or block.count(b"\r")
            refuse_past(path, lines, MAX_LINES, "lines")


def refuse_past(path: Path | str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {unit}; give a sample")


def read_lines(path: Path) -> Generator[str, None, None]:
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        yield from file


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        advice = 'save it as UTF-8, which in a spreadsheet is "CSV UTF-8"'
        raise InputError(f"{path}: not UTF-8 text; {advice}") from None
