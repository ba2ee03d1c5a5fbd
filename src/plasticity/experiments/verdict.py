"""Is one inventory better than another on the same games?"""

from collections.abc import Sequence
from typing import Literal

from plasticity.metrics import Estimate, paired_difference

Verdict = Literal["better", "worse", "cannot_tell"]


def verdict_of(gain: Estimate) -> Verdict:
    return "better" if gain.sign > 0 else "worse" if gain.sign < 0 else "cannot_tell"


def judge_pairs(
    new: Sequence[float], old: Sequence[float], keys: Sequence[str] | None = None
) -> tuple[Verdict, Estimate]:
    gain = paired_difference(new, old, keys)
    return verdict_of(gain), gain
