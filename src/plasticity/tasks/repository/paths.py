"""What a file's path says of its part in a repository."""

import re

INSTRUCTION_FILES = ("CLAUDE.md", "AGENTS.md")
SKILL_FOLDERS = (".claude/skills", ".agents/skills")
MANIFESTS = """
    pyproject.toml setup.py setup.cfg *requirements*.txt requirements/* uv.lock poetry.lock Pipfile*
    package.json package-lock.json yarn.lock pnpm-lock.yaml go.mod go.sum Cargo.toml Cargo.lock
    Gemfile* pom.xml build.gradle* composer.* CMakeLists.txt cpanfile
"""
"""The files that say what `setup` installs."""

_TEST = re.compile(
    r"""(^|/)(
        (tests?|specs?|testing|testdata|fixtures|t|e2e|__(tests|snapshots|mocks|fixtures)__)(/|$)
        | (test[_-][^/]*|[^/]*[._-]tests?|[^/]*[.-]spec|[^/]*Tests?|tests?|conftest)\.[^/]+$
    )""",
    re.VERBOSE,
)
_CONFIGURATION = re.compile(
    r"""(^|/)(
        \.?pytest\.(ini|toml) | tox\.ini | noxfile\.py | setup\.cfg | pyproject\.toml | \.coveragerc
        | package\.json | \.npmrc | \.mocharc[^/]* | \.(tap|nyc|c8|babel)rc[^/]*
        | tsconfig[^/]*\.json
        | (jest|vitest|vite|ava|babel|karma|playwright)\.(conf|config|setup|workspace)\.[^/]+
        | (GNUm|[Mm])akefile | [Jj]ustfile | Rakefile | \.rspec | \.proverc | phpunit\.xml[^/]*
        | Cargo\.toml | \.cargo | go\.(mod|work) | pom\.xml | build\.gradle[^/]* | CMakeLists\.txt
        | (site|user)customize(\.py)? | [^/]*\.(pth|dist-info|egg-info) | __pycache__ | node_modules
    )(/|$)
    # These would be imported in place of the test runner.
    | ^(src/)?(_?pytest\w*|unittest|pluggy)(\.py|/|$)""",
    re.VERBOSE,
)
_PROSE = re.compile(r"\.(md|rst|adoc)$|(^|/)(docs?/|\.github/|CHANGE|HISTORY|NEWS|AUTHORS|LICEN)")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_instructions(path: str) -> bool:
    """Whether the inventory stands in for it."""
    return path in INSTRUCTION_FILES or f"{path}/".startswith(tuple(f"{f}/" for f in SKILL_FOLDERS))


def is_protected(path: str, command: str) -> bool:
    """Whether it is put back before the tests run: a test, their configuration, or their script."""
    if is_test(path) or _CONFIGURATION.search(path):
        return True
    return "." in path and path in (
        word.removeprefix("./") for word in re.split(r"[\s;&|=]+", command)
    )


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))
