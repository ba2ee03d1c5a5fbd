"""How words are cut and joined for people."""


def clip(text: str, max_chars: int) -> str:
    """Keep the head and the tail, and say what is missing."""
    if len(text) <= max_chars + 50:
        return text
    head, tail = text[: max_chars * 3 // 4], text[len(text) - max_chars // 4 :]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}." if clause else ""
