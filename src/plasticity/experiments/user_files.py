"""What a user has now, as an inventory: a prompt, instructions, skills, or a repository's own."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from plasticity.agents.chat.inventory import PROMPT
from plasticity.agents.programs.binaries import CLIS
from plasticity.errors import InputError
from plasticity.learning.validation import INVENTORY_BYTES
from plasticity.running.description import read_inventory
from plasticity.store.records import Files
from plasticity.study import AgentSpec, parse
from plasticity.tasks.contract import Task
from plasticity.tasks.repository.paths import INSTRUCTION_FILES, SKILL_FOLDERS

SKILL = "SKILL.md"


def read_user_files(path: Path, harness: str) -> Files:
    """The files, under the names by which `harness` loads them."""
    path = path.expanduser()
    if path.is_file() and path.name != SKILL:
        if path.stat().st_size > INVENTORY_BYTES:
            raise InputError(f"{path} is past the limit of {INVENTORY_BYTES:,} bytes")
        name = CLIS[harness].instructions if harness in CLIS else PROMPT
        return {path.name if path.suffix in (".py", ".jsonl") else name: _text(path)}
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    folder = (path.parent if path.is_file() else path).resolve()
    if (folder / SKILL).is_file():
        return _under(f"skills/{folder.name}", folder)
    if any(folder.glob(f"*/{SKILL}")):
        return _under("skills", folder)
    found = _repository_files(folder) if (folder / ".git").exists() else read_inventory(folder)
    if harness in CLIS and CLIS[harness].instructions not in found:
        for other in found.keys() & INSTRUCTION_FILES:
            found[CLIS[harness].instructions] = found.pop(other)
    return found


def usual_harness(agent: dict[str, Any], task: Task, own: Path | None) -> dict[str, Any]:
    """The keys of an agent that suit the task and the user's `own` files, and load those files."""
    provider = parse(AgentSpec, agent, "agent").model.partition("/")[0]
    chats = task.takes_prose and not task.needs_tools and provider != "reference"
    harness = "chat" if chats else "builtin"
    for name, cli in CLIS.items():
        named = own is not None and (own.name == cli.instructions or (own / ".git").exists())
        if provider == cli.provider and find_spec(cli.package) and (named or task.needs_tools):
            harness = name
    harness = agent.get("harness") or harness
    return {"harness": harness, "autoload": harness == "builtin"}


def _repository_files(root: Path) -> Files:
    found = {name: _text(root / name) for name in INSTRUCTION_FILES if (root / name).is_file()}
    for name in SKILL_FOLDERS:
        if (root / name).is_dir() and not (root / name).is_symlink():  # one often links the other
            found |= _under(name, root / name)
    return found


def _under(name: str, folder: Path) -> Files:
    return {f"{name}/{path}": data for path, data in read_inventory(folder).items()}


def _text(path: Path) -> bytes:
    try:
        return path.read_text(encoding="utf-8-sig").encode()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
