"""The prompts: Jinja templates that fail on an undefined variable."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import jinja2
from jinja2 import meta
from jinja2.sandbox import SandboxedEnvironment

from plasticity.errors import InputError
from plasticity.store import files
from plasticity.study import AgentSpec, nearest

Kind = Literal["act", "reflect"]

VARIABLES: dict[Kind, tuple[str, ...]] = {
    "act": (
        "agent",
        "limits",
        "instructions",
        "imports",
        "board",
        "empty",
        "notes",
        "tools",
        "keeps_points",
        "own_tools",
        "prose",
    ),
    "reflect": ("agent", "limits", "instructions", "imports", "board", "own_tools"),
}

RECORDED_AS = {"1722f0ac56d0f776": "7ed73ba094ed0de2", "6c7a6eb1140f58e5": "913c3c4570b954d5"}
"""Built-in prompts that only say an earlier one more plainly keep its digest, so runs go on."""


def digest(kind: Kind, agent: AgentSpec) -> str:
    """What a run records of an agent's template."""
    found = files.digest({kind: source(kind, agent).encode()})
    return RECORDED_AS.get(found, found)


def source(kind: Kind, agent: AgentSpec) -> str:
    """The text of an agent's template, once it is known to be sound."""
    path = getattr(agent.prompts, kind) or _built_in_path(kind, agent)
    where = f"agent {agent.name}: prompts.{kind}: {path}"
    try:
        text = path.read_text(encoding="utf-8-sig")
        names = meta.find_undeclared_variables(_environment().parse(text))
    except (OSError, UnicodeDecodeError, jinja2.TemplateError) as error:
        raise InputError(f"{where}: {error}") from None
    for name in sorted(names - {*VARIABLES[kind], "default"}):
        raise InputError(f"{where}: unknown variable {name!r}; {nearest(name, VARIABLES[kind])}")
    return text


def render(kind: Kind, text: str, **values: Any) -> str:
    """Fill in a template. A user's own can quote the built-in one as `{{ default }}`."""
    try:
        default = _built_in(_built_in_path(kind, values["agent"])).render(values)
        return _template(text).render(values, default=default).strip()
    except jinja2.TemplateError as error:
        raise InputError(f"agent {values['agent'].name}: prompts.{kind}: {error}") from None


@cache
def _environment() -> jinja2.Environment:
    return SandboxedEnvironment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


@cache
def _template(text: str) -> jinja2.Template:
    return _environment().from_string(text)


def _built_in_path(kind: Kind, agent: AgentSpec) -> Path:
    name = "chat" if (kind, agent.harness) == ("act", "chat") else kind
    return Path(__file__).with_name(f"{name}.md")


@cache
def _built_in(path: Path) -> jinja2.Template:
    return _template(path.read_text(encoding="utf-8"))
