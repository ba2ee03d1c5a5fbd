"""Counts that agree with their nouns."""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """The number with its noun: "1 round", "1,200 rounds". Give `plural` if adding "s" is wrong."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
