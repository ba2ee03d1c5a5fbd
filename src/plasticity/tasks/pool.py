"""Dividing a user's rows or cases between the splits, and dealing them in turn."""

import random
import unicodedata
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Generic, Protocol, TypeVar

from pydantic import Field, PrivateAttr

from plasticity.errors import InputError
from plasticity.gc_pause import uncollected
from plasticity.store.records import Limits
from plasticity.study import SPLITS, Split, Study, UserPath
from plasticity.tasks.contract import Deal, Task

FEWEST_GAMES, MOST_GAMES = 4, 20
ENOUGH_BUNDLES = 1_000
"""To find the default games, no more are counted: these already give each split `MOST_GAMES`."""
SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["id", "test", "val", "valid", "validation", "dev", "eval"], "id"),
    "ood": "ood",
}


class Item(Protocol):
    @property
    def place(self) -> str:
        """For messages: "row 7"."""

    @property
    def key(self) -> Hashable:
        """Equal for duplicates."""

    @property
    def group(self) -> str: ...

    @property
    def split(self) -> Split | None: ...


T = TypeVar("T", bound=Item)
M = TypeVar("M")


def plain(text: str) -> str:
    """Text without what differs only in spacing, case or the encoding of accents."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def split_named(text: str, where: str, advice: str = "") -> Split | None:
    name = text.strip().casefold()
    if name and name not in SPLIT_NAMES:
        raise InputError(f"{where}: split: {text!r:.60} is not train, id (or test) or ood{advice}")
    return SPLIT_NAMES.get(name)


class ItemPool(Generic[T]):
    """Duplicates and members of a group are tied into a bundle, which goes to one split whole."""

    def __init__(
        self,
        path: Path,
        items: Sequence[T],
        mark: Callable[[T], Hashable],
        stratum: Callable[[T], str] = lambda item: "",
    ) -> None:
        """Items with the same key and mark are copies, and only the first is ever dealt.

        Each stratum, such as a label, is shared evenly between the splits.
        """
        self.items = items
        self.stratum = stratum
        firsts = _firsts([item.key for item in items])
        self.twins = [(items[first], items[n]) for n, first in enumerate(firsts) if first != n]
        """Each item whose key came earlier, after the first that had it."""
        self.fixed: dict[Split, list[list[T]]] = {split: [] for split in SPLITS}
        """The bundles whose split the user's files name."""
        self.free: list[list[T]] = []
        """The bundles that the seed deals."""
        self.final: list[T] = []
        """The items that are set aside for a final test."""
        self.alike = True
        """Whether a new training item is as unfamiliar as an ID item, and of the same kind."""
        self._splits: dict[int, dict[Split, list[T]]] = {}
        self._orders: dict[tuple[int, int, str], list[T]] = {}
        for bundle in _bundles(items, firsts):
            split = _named_split(path, bundle)
            if len(bundle) > 1:
                self.alike = self.alike and len({item.key for item in bundle}) == 1
                if self.twins:
                    bundle = _without_copies(bundle, mark)
            if split:
                self.alike &= split == "ood"
                self.fixed[split].append(bundle)
            else:
                self.free.append(bundle)

    def set_aside(self, share: float) -> None:
        """Keep a share of all that could be ID for a final test. No seed has a say in which."""
        bundles = _shuffled(self.free + self.fixed["id"], "final")
        bundles.sort(key=lambda bundle: self.stratum(bundle[0]))
        seen, taken = 0, set()
        for bundle in bundles:
            seen += len(bundle)
            if len(self.final) + len(bundle) / 2 <= share * seen:
                self.final += bundle
                taken.add(id(bundle))
        for stock in self.free, self.fixed["id"]:
            stock[:] = [bundle for bundle in stock if id(bundle) not in taken]

    def splits(self, seed: int) -> dict[Split, list[T]]:
        if seed not in self._splits:
            self._splits[seed] = self.divide(_shuffled(self.free, f"splits {seed}"))
        return self._splits[seed]

    def divide(self, bundles: list[list[T]]) -> dict[Split, list[T]]:
        """Each free bundle joins whichever of train and ID has less of its stratum, or of all."""
        splits = {split: list(chain.from_iterable(named)) for split, named in self.fixed.items()}
        train, held_out = splits["train"], splits["id"]
        surplus = Counter(map(self.stratum, train))
        surplus.subtract(Counter(map(self.stratum, held_out)))
        for bundle in bundles:
            to_train = (surplus[self.stratum(bundle[0])] or len(train) - len(held_out)) <= 0
            (train if to_train else held_out).extend(bundle)
            for item in bundle:
                surplus[self.stratum(item)] += 1 if to_train else -1
        return splits

    def draw(self, deal: Deal) -> T:
        """Each lineage walks a split in its own order. A negative serial counts from the end."""
        walk = deal.seed, deal.lineage, "final" if deal.final else deal.split
        if walk not in self._orders:
            members = self.final if deal.final else self.splits(deal.seed)[deal.split]
            self._orders[walk] = _shuffled(members, repr(walk))
        order = self._orders[walk]
        return order[deal.serial % len(order)]


def _shuffled(members: list[M], seed: str) -> list[M]:
    random.Random(seed).shuffle(members := list(members))
    return members


def _firsts(values: Sequence[Hashable]) -> list[int]:
    """For each value, where it first stands."""
    return list(map(dict[Hashable, int]().setdefault, values, range(len(values))))


def joined_by(firsts: list[int], ties: Iterable[tuple[int, int]]) -> list[int]:
    """Union-find. For each place, the first place of its set, once these are tied too."""
    parent = list(firsts)
    for a, b in ties:
        while parent[a] != a:
            parent[a] = a = parent[parent[a]]
        while parent[b] != b:
            parent[b] = b = parent[parent[b]]
        if a < b:
            parent[b] = a
        else:
            parent[a] = b
    for n, earlier in enumerate(parent):
        parent[n] = parent[earlier]  # which is by now the first of its set
    return parent


def _bundles(items: Sequence[T], twins: list[int]) -> list[list[T]]:
    """The items of each group, with groups joined wherever they share a duplicate."""
    groups = _firsts([item.group or n for n, item in enumerate(items)])
    firsts = joined_by(groups, ((n, twin) for n, twin in enumerate(twins) if twin != n))
    bundles: dict[int, list[T]] = {}
    for first, item in zip(firsts, items, strict=True):
        bundles.setdefault(first, []).append(item)
    return list(bundles.values())


def _without_copies(bundle: list[T], mark: Callable[[T], Hashable]) -> list[T]:
    distinct: dict[Hashable, T] = {}
    for item in bundle:
        distinct.setdefault((item.key, mark(item)), item)
    return list(distinct.values())


def _named_split(path: Path, bundle: Sequence[Item]) -> Split | None:
    first = None
    for item in bundle:
        if item.split and first is None:
            first = item
        elif item.split and first and item.split != first.split:
            raise InputError(
                f"{path}, {item.place}: its split is {item.split}, and that of {first.place} is "
                f"{first.split}; duplicates and members of a group must be in one split"
            )
    return first.split if first else None


class Pooled(Task):
    """A task that deals from a pool of items. They are read from `path`, and never pickled."""

    path: UserPath = Field(exclude=True)
    description: str = ""
    """What the job is, in the user's words."""
    final: Annotated[float, Field(ge=0, lt=1, strict=True)] | None = None
    """The share of the items that is set aside for a final test."""
    _pool: ItemPool[Any] | None = PrivateAttr(None)

    @abstractmethod
    def read(self) -> ItemPool[Any]: ...

    @property
    def pool(self) -> ItemPool[Any]:
        if self._pool is None:
            # On a million rows, the garbage collector would take a third of the time.
            with uncollected():
                pool = self.read()
                if self.final:
                    pool.set_aside(self.final)
                self._pool = pool
        return self._pool

    def final_cases(self) -> int:
        return len(self.pool.final)

    @property
    def limits(self) -> Limits:  # type: ignore[override]
        """By default, so many games that the items last a study of the default length."""
        checkpoints = Study.model_fields["rounds"].default + 1
        games = {
            split: min(len(members), MOST_GAMES, max(FEWEST_GAMES, len(members) // checkpoints))
            for split, members in self.pool.divide(self.pool.free[:ENOUGH_BUNDLES]).items()
        }
        return Limits(games=games | {split: games[split] or 1 for split in SPLITS[:2]})

    def like_id(self, deal: Deal) -> bool:
        return deal.split != "train" or self.pool.alike

    def shortages(self, noun: str, seed: int, needed: Mapping[Split, int]) -> list[str]:
        """A warning for each split that will run out. One that is empty is an error."""
        splits, warnings = self.pool.splits(seed), []
        for split, wanted in needed.items():
            size = len(splits[split])
            if wanted and not size:
                raise InputError(
                    f"{self.path}: no {noun} are left for the {split} split; mark some as "
                    f"{split}, add more in other groups, or set games.{split} = 0"
                )
            if wanted > size:
                warnings.append(
                    f"the {size:,} distinct {split} {noun} run out {size / wanted:.0%} of the way "
                    f"through a lineage's {wanted:,} games, and are then asked again; "
                    f"add {noun}, or lower rounds or games.{split}"
                )
        return warnings

    def __getstate__(self) -> dict[Any, Any]:
        state = super().__getstate__()
        return state | {"__pydantic_private__": state["__pydantic_private__"] | {"_pool": None}}
