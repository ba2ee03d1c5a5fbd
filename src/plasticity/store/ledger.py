"""The journal of every model call, and the prices that a run froze."""

import asyncio
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
from pydantic import TypeAdapter

from plasticity.errors import InputError, StoppedError
from plasticity.store.files import append_line, read_lines, write_file
from plasticity.store.records import Account, Charge, Tariff, Usage

Tariffs = dict[str, dict[str, Tariff]]
"""By caller (an agent, its reflection model, a judge), then by model."""


class Bookmark(msgspec.Struct):
    """How far a reading has come, so that another can go on from there."""

    offset: int = 0
    lines: int = 0
    unsettled: dict[str, Charge] = {}


class _Line(msgspec.Struct, array_like=True, gc=False):
    """A JSON array: the tag, and then the fields in order."""


class _Reserve(_Line, tag="reserve"):
    call: str
    account: Account
    model: str
    usd: float
    caller: str = ""


class _Settle(_Line, tag="settle"):
    call: str
    usage: Usage
    used: bool
    served: str
    reported_usd: float | None


class Ledger:
    """Reading writes nothing, so it works on a live or read-only folder."""

    def __init__(self, run_folder: Path) -> None:
        self.path = run_folder / "ledger.jsonl"
        self._prices = run_folder / "prices.json"
        self._known: Tariffs = {}
        self._unwritten: list[bytes] = []
        # A thread of its own keeps lines in order, and never queues behind an engine.
        self._writer = ThreadPoolExecutor(1, "ledger")

    def charges(self) -> Iterator[Charge]:
        """Every call in the order of settling, then those that were never settled."""
        mark = Bookmark()
        yield from self.settled(mark)
        yield from mark.unsettled.values()

    def settled(self, mark: Bookmark) -> Iterator[Charge]:
        """The calls settled after a bookmark, which moves along."""
        decode = msgspec.json.Decoder(_Reserve | _Settle).decode
        for line in read_lines(self.path, mark.offset):
            mark.offset += len(line)
            mark.lines += 1
            try:
                row = decode(line)
            except ValueError:
                raise InputError(f"{self.path}: line {mark.lines} is damaged") from None
            if isinstance(row, _Reserve):
                mark.unsettled[row.call] = Charge(
                    row.account, row.model, row.usd, caller=row.caller
                )
            elif charge := mark.unsettled.pop(row.call, None):  # a retried write repeats lines
                charge.usage, charge.used = row.usage, row.used
                charge.served, charge.reported_usd = row.served, row.reported_usd
                yield charge

    def tariffs(self) -> Tariffs:
        if not self._prices.exists():
            return {}
        try:
            return TypeAdapter(Tariffs).validate_json(self._prices.read_bytes())
        except ValueError:
            raise InputError(f"{self._prices} is damaged") from None

    def tariff_of(self, charge: Charge) -> Tariff:
        agent, model = charge.caller or charge.account.agent, charge.model
        if model not in self._known.get(agent, ()):  # a live run may meet a new model
            self._known = self.tariffs()
            if model not in self._known.get(agent, ()):
                raise InputError(f"{self._prices} lacks the price of {model}")
        return self._known[agent][model]

    def has_tokens(self, caller: str, model: str) -> bool:
        """Whether any dollars rest on this price."""
        return any(
            (charge.caller or charge.account.agent, charge.model) == (caller, model)
            and charge.usage != Usage()
            for charge in self.settled(Bookmark())
        )

    def freeze(self, caller: str, model: str, tariff: Tariff) -> None:
        """Keep a price for the rest of the run."""
        self._known = tariffs = self.tariffs()
        tariffs.setdefault(caller, {})[model] = tariff
        write_file(
            self._prices, TypeAdapter(Tariffs).dump_json(tariffs, indent=2, exclude_none=True)
        )

    async def reserve(self, account: Account, model: str, usd: float, caller: str = "") -> str:
        """Put a call's worst case on disk, and return the call's id."""
        call = secrets.token_hex(6)
        self._queue(_Reserve(call, account, model, usd, caller))
        try:
            await self._write()
        except BaseException:  # cancelled, or a full disk: the call will never leave
            self._queue(_Settle(call, Usage(), False, "", None))
            self._writer.submit(self._flush)
            raise
        return call

    async def settle(
        self, call: str, usage: Usage, used: bool, served: str, reported_usd: float | None
    ) -> None:
        """Put a call's tokens on disk."""
        self._queue(_Settle(call, usage, used, served, reported_usd))
        await self._write()

    def _queue(self, line: _Line) -> None:
        self._unwritten.append(msgspec.json.encode(line) + b"\n")

    async def _write(self) -> None:
        try:
            await asyncio.shield(asyncio.wrap_future(self._writer.submit(self._flush)))
        except OSError as error:
            raise StoppedError(f"cannot write {self.path}: {error.strerror}") from error

    def _flush(self) -> None:
        """One fsync for all that waits. Lines that fail stay queued for the next write."""
        if lines := self._unwritten[:]:
            append_line(self.path, b"".join(lines))
            del self._unwritten[: len(lines)]
