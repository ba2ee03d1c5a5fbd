"""The dollars in a ledger. The sum is cached on disk, so that only new lines need reading."""

import zlib
from contextlib import suppress

import msgspec

from plasticity.models import prices
from plasticity.store.files import write_file
from plasticity.store.ledger import Bookmark, Ledger, Tariffs
from plasticity.store.records import Charge, Tariff

CHECKED_BYTES = 2**16


class Totals(msgspec.Struct):
    billed_usd: float = 0
    nominal_usd: float = 0
    lost_usd: float = 0
    """The worst case of calls that ended, or were killed, without reporting their tokens."""
    by_agent: dict[str, float] = {}
    """Billed and lost dollars together: what the cap counts."""
    overruns: dict[str, float] = {}
    """By model, the dearest call that cost more than its worst case."""

    def add(self, charge: Charge, tariff: Tariff) -> None:
        agent, usd = charge.account.agent, 0.0
        if charge.usage is None:
            self.lost_usd += (usd := charge.reserved_usd)
        elif tariff.nominal:
            self.nominal_usd += prices.list_usd(charge.usage, tariff.price)
        else:
            self.billed_usd += (usd := prices.bill(charge, tariff))
            if usd > max(charge.reserved_usd, self.overruns.get(charge.model, 0)):
                self.overruns[charge.model] = usd
        self.by_agent[agent] = self.by_agent.get(agent, 0.0) + usd


class _Cached(msgspec.Struct):
    """The totals of the calls settled before a bookmark."""

    totals: Totals = msgspec.field(default_factory=Totals)
    mark: Bookmark = msgspec.field(default_factory=Bookmark)
    checksum: int = 0


def add_up(ledger: Ledger) -> Totals:
    """Calls that are not settled count as lost."""
    path = ledger.path.with_name(".totals.json")
    tariffs, cached = ledger.tariffs(), _Cached()
    with suppress(OSError, ValueError):
        found = msgspec.json.decode(path.read_bytes(), type=_Cached)
        if found.checksum == _checksum(ledger, found.mark, tariffs):
            cached = found
    start = cached.mark.offset
    for charge in ledger.settled(cached.mark):
        cached.totals.add(charge, ledger.tariff_of(charge))
    if cached.mark.offset > start:
        with suppress(OSError):  # it only saves time
            cached.checksum = _checksum(ledger, cached.mark, tariffs)
            write_file(path, msgspec.json.encode(cached))
    for charge in cached.mark.unsettled.values():
        cached.totals.add(charge, ledger.tariff_of(charge))
    return cached.totals


def _checksum(ledger: Ledger, mark: Bookmark, tariffs: Tariffs) -> int:
    """Of the prices and the last lines read, whose random ids tell one ledger from another."""
    with ledger.path.open("rb") as file:
        start = file.seek(max(0, mark.offset - CHECKED_BYTES))
        return zlib.crc32(repr((tariffs, Totals())).encode() + file.read(mark.offset - start))
