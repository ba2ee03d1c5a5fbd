"""Notes on a generated task's rules, in the shapes that models give them.

Each writer takes, by rule, the values that the note claims, and returns a file's name and text.
"""

import json
import textwrap
from itertools import groupby


def _words(rule):
    return rule.id.replace("_", " ")


def _listed(values, between=", "):
    return between.join(f"{v:,}" if isinstance(v, int) else str(v) for v in values)


def _families(claims):
    ordered = sorted(claims.items(), key=lambda claim: claim[0].id)
    for name, group in groupby(ordered, lambda claim: claim[0].id.split("_")[0]):
        yield name, {rule.id.partition("_")[2] or "usual": values for rule, values in group}


def quoted(claims):
    lines = (
        f"- (r0{n % 4}-g00{n % 6}) {r.text.format(*v)}" for n, (r, v) in enumerate(claims.items())
    )
    return "notes.md", "# Confirmed by feedback\n" + "\n".join(lines)


def wrapped(claims):
    return "notes.txt", textwrap.fill(" ".join(r.text.format(*v) for r, v in claims.items()), 60)


def numbered(claims):
    items = enumerate(claims.items(), 1)
    return "RULES.md", "\n".join(
        f"{n}. **{_words(r).title()}** → {_listed(v)}" for n, (r, v) in items
    )


def table(claims):
    rows = (f"| {_words(rule)} | `{_listed(values, '/')}` |" for rule, values in claims.items())
    return "codes.md", "| Case | Use |\n|---|---|\n" + "\n".join(rows)


def headed(claims):
    return "memory/style.md", "\n".join(
        f"## {name.upper()}\n" + "\n".join(f"* {k}: {_listed(v, ' & ')}" for k, v in part.items())
        for name, part in _families(claims)
    )


def terse(claims):
    return "cheatsheet.md", "\n".join(
        f"{name}: " + "; ".join(f"{k}={_listed(v, ',')}" for k, v in part.items()) + "; others ?"
        for name, part in _families(claims)
    )


def as_json(claims):
    return "rules.json", json.dumps(dict(_families(claims)), indent=2)


def as_code(claims):
    return "tools/rules.py", "\n".join(
        f"{name.upper()} = {{\n" + "".join(f"    {k!r}: {v!r},\n" for k, v in part.items()) + "}"
        for name, part in _families(claims)
    )


WRITERS = (quoted, wrapped, numbered, table, headed, terse, as_json, as_code)
