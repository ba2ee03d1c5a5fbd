"""Marking one reply to one row, with no model."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from plasticity.store.records import Outcome
from plasticity.tasks.data.inputs import choices_within, letter_of
from plasticity.tasks.data.targets import REGEX_FLAGS, is_json
from plasticity.tasks.pool import plain
from plasticity.tasks.scoring import matchers, values
from plasticity.tasks.scoring.items import list_share

Setup = Mapping[str, Any]


def outcome(share: float | None, reason: str = "") -> Outcome:
    """A `share` of None means that the reply gave no clear answer."""
    words = {None: "no clear answer", 0.0: "wrong", 1.0: "right"}.get(share, "partly right")
    summary = f"{words}: {reason}" if reason else words
    return Outcome(
        score=100 * (share or 0), summary=summary, details={"clear": False} if share is None else {}
    )


def match(reply: str, setup: Setup, labels: tuple[str, ...], tolerance: float) -> float | None:
    """The share of the marks that a reply earns."""
    scorer, accepted, question = setup["scorer"], setup["references"], setup["input"]
    numbers = [Decimal(number) for number in setup.get("numbers", ())]
    if scorer == "list":
        return list_share(reply, setup["items"], setup.get("choices", ()))
    if scorer == "regex":
        return any(re.fullmatch(pattern, reply, REGEX_FLAGS) for pattern in accepted)
    if scorer in ("choice", "answer"):
        choices = setup.get("choices") or choices_within(question)
        if scorer == "choice" and not choices:  # they may be listed in some other way
            choices = [""] * len(matchers.LETTERS)
        if right := {letter_of(target, choices) for target in accepted} - {None}:
            return _picks(matchers.choice_in(reply, choices), right, choices)
    if plain(reply) in map(plain, accepted):
        return 1
    if scorer == "exact":
        return _exactly(reply, accepted, numbers)
    if scorer == "json" or (scorer == "answer" and is_json(accepted[0]) and accepted[0][0] == "{"):
        shares = [values.json_share(reply, json.loads(each)) for each in accepted if is_json(each)]
        return max((share for share in shares if share is not None), default=None)
    if numbers and scorer != "contains":
        # Where the question counts in millions, "5 million" may be its 5.
        readings = {reply, values.SCALE.sub("", reply) if values.SCALE.search(question) else reply}
        given = [n for text in readings if (n := values.number_in(text, question)) is not None]
        return any(values.close(a, b, tolerance) for a in given for b in numbers) if given else None
    if scorer == "label":
        return matchers.has_label(reply, accepted, labels)
    if scorer == "contains":
        if not any(matchers.contains(reply, target) for target in accepted):
            return 0
        return matchers.has_label(reply, accepted, labels) if labels else 1
    return any(matchers.gives_answer(reply, target, question) for target in accepted)


def _picks(letter: str | None, right: set[str | None], choices: list[str]) -> bool | None:
    """Published sets list a choice twice now and then, and either is then right."""
    if letter is None:
        return None
    texts = dict(zip(matchers.LETTERS, choices, strict=False))
    return letter in right or any(texts[letter] == texts[each] != "" for each in right if each)


def _exactly(reply: str, accepted: list[str], numbers: list[Decimal]) -> float | None:
    if is_json(reply) and any(
        is_json(t) and values.json_share(reply, json.loads(t)) == 1 for t in accepted
    ):
        return 1
    if (
        numbers
        and re.fullmatch(r"[-+$\d.,eE% \u2212]+", reply)
        and (given := values.number_in(reply)) is not None
    ):
        return any(values.close(given, number, 0) for number in numbers)
    return None if any(matchers.contains(reply, target) for target in accepted) else 0


def takes_row(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    required = [
        p for p in parameters.values() if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]
    return "row" in parameters or len(required) == 3


def by_function(function: Callable[..., Any], name: str, reply: str, setup: Setup) -> Outcome:
    if "row" in inspect.signature(function).parameters:
        result = function(reply, setup["target"], row=setup["row"])
    else:
        result = function(reply, setup["target"], *([setup["row"]] if "row" in setup else []))
    mark, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    if not hasattr(mark, "__float__") or not 0 <= mark <= 1:
        raise ValueError(
            f"{name} returned {result!r:.60}, not True, False or a number from 0 to 1, "
            "alone or in a pair with a reason"
        )
    return outcome(float(mark), str(reason or ""))
