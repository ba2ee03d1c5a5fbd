"""Skills: folders with a SKILL.md, which a CLI lists for its model and loads on demand."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plasticity.store.records import Files

FILE = "SKILL.md"
NAME_CHARACTERS = 64
DESCRIPTION_CHARACTERS = 1024
COMPATIBILITY_CHARACTERS = 500

_PATH = re.compile(r"((?:\.claude/|\.agents/)?skills/([^/]+))/SKILL\.md")
_PROSE = ("description", "compatibility", "when_to_use", "argument-hint")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(\n|\Z)", re.DOTALL)


def find(files: Files, prefix: str = "") -> dict[str, str]:
    """Each skill's folder within the inventory, by name. The CLIs' own places count too."""
    paths = (path.removeprefix(prefix) for path in sorted(files) if path.startswith(prefix))
    return {found[2]: found[1] for found in map(_PATH.fullmatch, paths) if found}


def lay_out(target: Path, skills: dict[str, str], files: Files, workspace: str) -> None:
    """Give a CLI copies to index, so that its start-up opens nothing in the inventory."""
    from plasticity.sandbox.linux import folders  # the rest of this file serves any system

    copies = {f"{name}/{FILE}": files[f"inventory/{path}/{FILE}"] for name, path in skills.items()}
    folders.fill(str(target), [], {path: _tidy(data).encode() for path, data in copies.items()})
    for name, folder in skills.items():
        prefix = f"inventory/{folder}/"
        inside = (path.removeprefix(prefix) for path in files if path.startswith(prefix))
        for entry in {path.partition("/")[0] for path in inside} - {FILE}:
            (target / name / entry).symlink_to(f"{workspace}/{prefix}{entry}")


def problems(inventory: Files) -> Iterator[str]:
    skills = find(inventory)
    for path in sorted(inventory):
        folder, _, name = path.rpartition("/")
        resource = any(folder.startswith(f"{skill}/") for skill in skills.values())
        if name.lower() != FILE.lower() or resource:  # a skill may hold any other files
            continue
        if not (found := _PATH.fullmatch(path)):
            yield f"{path} would not be loaded: a skill is skills/NAME/{FILE}"
        elif skills[found[2]] != found[1]:
            yield f"{path} would not be loaded: {skills[found[2]]} has the same name"
        elif problem := _front_matter_problem(found[2], _tidy(inventory[path])):
            yield f"{path}: {problem}"


def listing(inventory: Files) -> list[str]:
    """What a CLI shows of each skill before it is loaded, given that none has a problem."""
    texts = (_tidy(inventory[f"{folder}/{FILE}"]) for folder in find(inventory).values())
    return [fields["name"] + fields["description"] for fields in map(_front_matter, texts)]


def _tidy(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _front_matter(text: str) -> Any:
    import yaml  # slow, and of no use to the built-in loop

    if not (found := _FRONT_MATTER.match(text)):
        raise ValueError(
            "it must start with front matter: `name` and `description` between two --- lines"
        )
    try:
        return yaml.load(found[1], yaml.BaseLoader)  # every value stays text
    except (yaml.YAMLError, RecursionError) as error:
        detail = " ".join(str(error).split())[:200]
        raise ValueError(f"its front matter is not valid YAML: {detail}") from None


def _front_matter_problem(folder: str, text: str) -> str | None:
    try:
        fields = _front_matter(text)
    except ValueError as error:
        return str(error)
    if not isinstance(fields, dict) or fields.get("name") != folder:
        return f"`name` in its front matter must be its folder's name, {folder!r}"
    if len(folder) > NAME_CHARACTERS or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", folder):
        return f"a name has up to {NAME_CHARACTERS} lowercase letters, digits and single hyphens"
    limits = {"description": DESCRIPTION_CHARACTERS}
    limits |= {"compatibility": COMPATIBILITY_CHARACTERS} if "compatibility" in fields else {}
    for key, most in limits.items():
        if not isinstance(value := fields.get(key), str) or not value.strip() or len(value) > most:
            return f"`{key}` must be text of 1 to {most:,} characters"
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(v, str) for v in metadata.values()):
        return "`metadata` must map names to text"
    return next(_cut_values(text), None)


def _cut_values(text: str) -> Iterator[str]:
    """Outside quotes, YAML takes " #" for the start of a comment."""
    import yaml

    source = next(_FRONT_MATTER.finditer(text))[1]
    fields = yaml.compose(source, yaml.BaseLoader)
    for key, value in fields.value if fields else ():
        if isinstance(value, yaml.ScalarNode) and not value.style and key.value in _PROSE:
            rest = source[value.end_mark.index :]
            if re.match(r"[ \t]*#|\s*\n[ \t]+#", rest):
                yield (
                    f"`{key.value}` would be cut at the # after {value.value[-40:]!r}, which YAML "
                    "reads as a comment; put the whole text in quotes"
                )
