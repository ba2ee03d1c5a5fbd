"""Asking a model for a verdict as JSON: what the judges of scoring and of diagnosis share."""

import re
from json import JSONDecoder
from typing import TypeVar

from pydantic import BaseModel

from plasticity.errors import InputError
from plasticity.models.contract import Model
from plasticity.store.records import Account, Transcript, Turn
from plasticity.study import Effort, ModelSpec

OUTPUT_TOKENS = 8_192

Spec = TypeVar("Spec", bound=ModelSpec)
Shape = TypeVar("Shape", bound=BaseModel)


def as_judge(spec: Spec, name: str) -> Spec:
    """The same model with its own name in the ledger, and a limit that suits a verdict."""
    if spec.model.startswith("reference/"):
        raise InputError("judge: a reference agent is a program, and cannot judge; name a model")
    limit = spec.max_output_tokens or OUTPUT_TOKENS
    return spec.model_copy(update={"name": name, "max_output_tokens": limit})


async def consult(
    model: Model,
    effort: Effort | None,
    account: Account,
    question: Transcript,
    shape: type[BaseModel],
    again: bool,
) -> Turn:
    """One call in a fresh context. `again` follows a reply that could not be read."""
    keys = " and ".join(f"`{key}`" for key in shape.model_fields)
    reminder = f"\n\n# Your reply\n\nGive only the JSON object, with the keys {keys}."
    asked = question.model_copy(update={"prompt": question.prompt + reminder * again})
    return await model.chat([], effort, account).reply(asked)


def verdict_in(reply: str, shape: type[Shape]) -> Shape | None:
    """The last JSON object of the right shape, whatever words or fences surround it."""
    for start in reversed([match.start() for match in re.finditer(r'\{\s*"', reply)]):
        try:
            return shape.model_validate(JSONDecoder(strict=False).raw_decode(reply, start)[0])
        except (ValueError, RecursionError):
            continue
    return None
