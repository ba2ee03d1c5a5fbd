"""Errors in writing to a place that the user chose."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plasticity.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
