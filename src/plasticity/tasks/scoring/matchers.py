"""Comparing a reply with the accepted answers, with no model."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from string import ascii_uppercase
from unicodedata import normalize

from plasticity.tasks.pool import plain
from plasticity.tasks.scoring import replies

LETTERS = ascii_uppercase
_LETTER = (
    r"(?-i:\((?P<bracketed>[A-Za-z])\)|(?<![\w'\u2019])(?<!\w[.-])(?P<bare>[A-Z])"
    r"(?![\w'\u2019]|[.-]\w)(?!(?<=[AI]) (?!(?:is|or|and|because|since)\b)[a-z]))"
    r"|(?<=option )(?P<option>[a-z])\b"
    r"|(?:(?<=answer is )|(?<=answer: )|\A)(?P<last>[a-z])(?=[.)]|\Z)"
)
"""A capital alone, but for the words "A" and "I". A small letter only where it is plainly one."""
_DETERMINER = re.compile(r" (?!(or|and|because|since|as|is|to|for|in|on|here)\b)[a-z]")
_TOKEN = re.compile(
    r"\d+(?:[.,]\d+)+|[^\W_]+|[.,;:!?]+(?=[^\s\"'\u201d.,;:!?])|[^\s.,;:!?_\"'`\u2018-\u201d]"
)
_LATEX_LAYOUT = re.compile(r"\\(?:left|right)\b|\\[,!()\[\]]|(?<!\\)\$")
_CONTRACTION = re.compile(r"(?<=\w)['\u2019](s|d|ll|m)\b")
_DOUBT = re.compile(rf"{replies.HEDGE.pattern}|\b(or|not|never|\w+n t)\b")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the it its this that is are was were be been has have had do does would should will
        i me my we you your let so thus therefore hence then well ok okay sure certainly of
        course great good question here answer final correct right result think believe say go with
        called known named as by in on at to for about approximately around hope helps step work
        through solve see carefully""",
    )
)


def choice_in(reply: str, options: Sequence[str]) -> str | None:
    """The letter of the option that a reply picks, by its letter or by its text."""
    letters, bare = LETTERS[: len(options)], reply.strip()
    if len(bare) == 1 and bare.upper() in letters:
        return bare.upper()
    if bare in options:
        return letters[options.index(bare)]
    texts = {
        label_key(text): letter for letter, text in reversed([*zip(letters, options, strict=False)])
    }
    texts = {
        text: letter for text, letter in texts.items() if text and text not in [*letters.lower()]
    }
    words = _any_of(texts)
    pattern = re.compile(
        rf"(?P<text>{words})|(?:{_LETTER})(?:[.):*, \u2013\u2014-]{{1,6}}{words})?", re.I
    )

    def by_letter(match: re.Match[str]) -> str | None:
        letter = (
            match["bracketed"] or match["bare"] or match["option"] or match["last"] or "?"
        ).upper()
        return letter if letter in letters else None

    def by_either(match: re.Match[str]) -> str | None:
        return texts.get(label_key(match["text"])) if match["text"] else by_letter(match)

    return replies.chosen(bare, pattern, by_either) or replies.chosen(bare, pattern, by_letter)


def has_label(reply: str, accepted: Sequence[str], labels: tuple[str, ...]) -> bool | None:
    """Whether the one label that a reply gives is accepted. None if it gives no one label."""
    right = {label_key(normalize("NFKC", label)) for label in accepted}

    def value(match: re.Match[str]) -> str | None:
        key = label_key(match[0])
        if key in ("a", "i", "no") and _DETERMINER.match(match.string, match.end()):
            return None
        return "" if key in right else key  # two accepted spellings are no hedge

    found = replies.chosen(normalize("NFKC", reply), _label_pattern(labels), value)
    return None if found is None else not found


def label_key(label: str) -> str:
    """`[Card_arrival]` is "card arrival"."""
    return plain(re.sub(r"_|(?<=[^\W\d])-(?=[^\W\d])", " ", label)).rstrip(".?!").strip("[]\"' ")


def _any_of(keys: Iterable[str]) -> str:
    spelled = (
        r"[\s_-]+".join(map(re.escape, key.split())) for key in sorted(keys, key=len, reverse=True)
    )
    edge = r"[^\W\u3000-\u9fff]"  # Chinese and Japanese have no spaces between words
    return rf"(?<!{edge}|-)(?<!\d[.,])(?:{'|'.join(spelled) or '(?!)'})(?!{edge}|[+#]|-\w|[.,]\d)"


@lru_cache(8)
def _label_pattern(labels: tuple[str, ...]) -> re.Pattern[str]:
    keys = {label_key(normalize("NFKC", label)) for label in labels}
    return re.compile(_any_of(keys - {""}), re.I)


def contains(reply: str, target: str) -> bool:
    """Whether the target is in the reply, and not only as a part of a word or a number."""
    return bool(re.search(_any_of([label_key(target) or plain(target)]), plain(reply)))


def tokens(text: str) -> list[str]:
    """Words and symbols, without case, quotes, bold type and the punctuation of sentences."""
    if "\\" in text:  # LaTeX has several ways to write one thing
        text = _LATEX_LAYOUT.sub("", re.sub(r"\\[dt]frac", r"\\frac", text))
        text = re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", r" \1/\2 ", text)
    return _TOKEN.findall(_CONTRACTION.sub("", plain(text.replace("**", ""))))


def gives_answer(reply: str, target: str, question: str) -> bool:
    """Whether a reply's final answer is the target, where any text could be an answer."""
    answer = _Answer(target, question)
    reply = re.sub(r"(?m)^```\w*$", "", reply[-replies.MOST_CHARACTERS :])
    if said := replies.statements(reply):
        line, rest = said[-1]
        lines_between = said[-2][1].count("\n") - rest.count("\n") if len(said) > 1 else 9
        if lines_between <= 1 and not any(map(answer.is_in, replies.sentences(said[-2][0])[:1])):
            return False
        reply = f"{line}\n{rest}"
    parts = replies.sentences(reply)
    lines = [line for line in reply.splitlines() if line.strip()]
    # A target may itself have several sentences or lines.
    for pieces in [reply], lines, parts:
        for n, piece in enumerate(pieces[:1] if said else pieces):
            if answer.is_in(piece, alone=len(pieces) == 1 and len(parts) > 1):
                return not any(
                    map(
                        answer.has_rival_in,
                        replies.sentences("\n".join(pieces[:n] + pieces[n + 1 :])),
                    )
                )
    return False


class _Answer:
    def __init__(self, target: str, question: str) -> None:
        self.words = tokens(target)
        if 1 < len(self.words) < 4 and self.words[0] in ("a", "an", "the"):
            del self.words[0]
        asked = tokens(question)
        # Where the question holds the answer, its other words may be rival answers.
        repeatable = () if set(self.words) <= set(asked) else filter(str.isalpha, asked)
        self.harmless = _FILLER.union(repeatable)

    def is_in(self, passage: str, alone: bool = False) -> bool:
        """With nothing around it but filler or, unless `alone`, what leads up to it and why."""
        around = _without(tokens(passage), self.words)
        if not self.words or around is None or _DOUBT.search(" ".join(around)):
            return False
        claim = re.split(r",? (?:because|since|which)\b", passage)[0]
        ending = re.split(r"(?i):\s|\s(?:is|are|was|were|as|called)\s", claim)[-1]
        for part in (
            [passage] if alone else [passage, claim, ending, " ".join(replies.emphasised(passage))]
        ):
            if (
                rest := _without(tokens(part), self.words)
            ) is not None and self.harmless.issuperset(rest):
                return True
        return False

    def has_rival_in(self, sentence: str) -> bool:
        """Whether another sentence of the reply wavers, or is little more than another answer."""
        said = tokens(sentence)
        if _without(said, self.words) is not None or sentence.rstrip("*").endswith(":"):
            return False
        new = [word for word in said if word not in self.harmless]
        bare = len(said) <= 5 or len(new) == 1 or set(new) <= set(self.words)
        return bool(replies.HEDGE.search(sentence) or (new and bare))


def _without(said: list[str], wanted: list[str]) -> list[str] | None:
    """What is left when the wanted run of tokens is taken out, or None if it is not there."""
    before, found, after = f" {' '.join(said)} ".partition(f" {' '.join(wanted)} ")
    return f"{before} {after}".split() if found else None
