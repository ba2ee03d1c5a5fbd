"""Telling tests that are at fault themselves from tests that the work failed."""

import builtins
import re
import symtable
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from plasticity.sandbox import changes

SCRIPT_BYTES = 1_000_000
SCRIPTS = 1_000

_NO_COMMAND = re.compile(
    r"^/tests/\S*: (?:line )?\d+: ([^\s/]+): (?:command )?not found"
    r"|subprocess\.py(?:.*\n){1,8}?.*FileNotFoundError: \[Errno 2\] .*: '([^\s/]+)'"
    r"|FileNotFoundError: \[Errno 2\] .*: '([^\s/]+)'\n\n.*subprocess\.py",
    re.MULTILINE,
)
_NO_MODULE = re.compile(r"No module named '?(\w+)|Cannot find (?:module|package) '(\w[\w-]*)'")
_NO_NAME = re.compile(r"NameError: (?:global )?name '(\w+)' is not defined")
_NO_PLUGIN = re.compile(r"(?:py\.?test|__main__\.py): error: unrecognized arguments: (-[\w-]+)")
_NO_FIXTURE = re.compile(r"^E +fixture '(\w+)' not found", re.MULTILINE)
_BAD_SYNTAX = re.compile(
    r"^/tests/\S*: (?:line )?\d+: (?:[Ss]yntax error|unexpected EOF)"
    r'|File "/tests/[^"]*", line \d+\n(?:E? {4}.*\n)*(?:E +)?(?:Syntax|Indentation|Tab)Error',
    re.MULTILINE,
)
_FETCHES = re.compile(
    r"^[^#\n]*\b(?:(?:pip3?|npm|apt(?:-get)?|uv) (?:\S+ )*?(?:install|update|add|ci|sync)|uvx"
    r"|(?:curl|wget|git clone) .*https?://(?!localhost|127\.))",
    re.MULTILINE,
)
OUTAGE = re.compile(r"502 +Bad Gateway|CONNECT tunnel failed, response 502")
"""What our proxy answers when the far side cannot be reached."""


def read_scripts(folder: Path) -> dict[str, str]:
    names = sorted((name for name, _ in changes.walk(folder)), key=lambda name: name.count("/"))
    texts = {name: changes.read([folder], name, SCRIPT_BYTES) for name in names[:SCRIPTS]}
    return {n: text.decode(errors="replace") for n, text in texts.items() if text and 0 not in text}


def fetches(scripts: dict[str, str]) -> bool:
    return any(_FETCHES.search(text) for name, text in scripts.items() if name.endswith(".sh"))


@dataclass(frozen=True)
class TestScripts:
    """The work can cause any error message, so one counts only if the scripts bear it out."""

    scripts: dict[str, str]
    is_the_agents: Callable[[str], bool]
    """Whether a name is that of something which the agent is given, or has to make."""
    succeeds: Callable[[str], bool]
    """Runs a command on the untouched files."""

    def mention(self, pattern: str) -> bool:
        return any(re.search(pattern, text) for text in self.scripts.values())

    def faults(self, output: str) -> Iterator[str]:
        for command in self._theirs(_NO_COMMAND, output):
            if not self.succeeds(f"command -v {command}"):
                yield f"call {command}, which the sandbox does not have"
        for module in self._theirs(_NO_MODULE, output):
            if not self.succeeds(f"python3 -c 'import {module}'"):
                yield f"need the module {module}, which the sandbox does not have"
        for option in self._theirs(_NO_PLUGIN, output):
            yield f"give pytest {option}, and its plugin is not installed"
        for fixture in self._theirs(_NO_FIXTURE, output):
            yield f"need the fixture {fixture}, which pytest does not have"
        for name in self._theirs(_NO_NAME, output):
            inline = re.search(
                rf'File "<(string|stdin)>".*\n( {{4}}.*\n)*NameError.*{name}', output
            )
            scripts = (pair for pair in self.scripts.items() if inline or pair[0].endswith(".py"))
            if any(_undefined(name, *script) for script in scripts):
                yield f"have an error of their own: {name} is not defined"
        if _BAD_SYNTAX.search(output) and not all(map(self._parses, self.scripts)):
            yield "have a syntax error"

    def _theirs(self, pattern: re.Pattern[str], output: str) -> list[str]:
        names = {name for found in pattern.finditer(output) for name in found.groups() if name}
        return [
            name
            for name in sorted(names)
            if re.fullmatch(r"[\w.+-]+", name)
            and self.mention(rf"(?<!\w){re.escape(name)}(?!\w)")
            and (name == "pytest" or not self.is_the_agents(name))
        ]

    def _parses(self, name: str) -> bool:
        checker = {".sh": "bash -n", ".py": "python3 -m py_compile"}.get(Path(name).suffix)
        return not checker or "'" in name or self.succeeds(f"{checker} '/tests/{name}'")


def _undefined(name: str, path: str, source: str) -> bool:
    """Whether a script uses a Python name that nothing could have given it, not even the work."""
    if hasattr(builtins, name) or re.search(r"import \*|\bexec\(|globals\(\)", source):
        return False
    if not path.endswith(".py"):  # Python within a shell script
        binds = rf"(def|class|import|as|for) +{name}\b|\b{name} *(,.*)?=[^=]"
        return bool(re.search(rf"\b{name}\b", source)) and not re.search(binds, source)
    try:
        tables = [symtable.symtable(source, path, "exec")]
    except (SyntaxError, ValueError):
        return False
    for table in tables:
        tables += table.get_children()
    uses = [table.lookup(name) for table in tables if name in table.get_identifiers()]
    uses = [use for use in uses if use.is_global()]
    bound = (use.is_assigned() or use.is_imported() or use.is_namespace() for use in uses)
    return bool(uses) and not any(bound)
