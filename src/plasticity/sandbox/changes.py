"""Reading what a container changed, once it has closed. No link in it is ever followed."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from plasticity.errors import InterruptedEpisodeError

DIFF_BYTES = 20_000_000
DIFF_FILES = 2_000
NAMED = 20
NOT_WORK = {".git", "__pycache__", ".pytest_cache"}
GIT_WITHOUT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Changes:
    """A new, empty folder for `Container.changes`."""

    def __init__(self, place: Path | None = None) -> None:
        from plasticity.sandbox.linux import host, shared_files

        self._home = Path(tempfile.mkdtemp(dir=place or shared_files.shared_files().root))
        self.path = self._home / "changes"
        self.path.mkdir()
        self.path.chmod(0o755)
        if (user := host.owner()) is not None:
            os.chown(self.path, user, user)

    def close(self) -> None:
        _remove(self._home)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def find(stack: Sequence[Path], name: str) -> Path | None:
    """The file or folder that an overlay of these layers, lowest first, has under this name."""
    steps = Path(name).parts
    for layer in reversed(stack):
        path, covers = layer, False
        for depth, step in enumerate(steps, 1):
            covers = covers or _is_opaque(path)
            path /= step
            if not (mode := _mode(path)):
                break
            if stat.S_ISCHR(mode) or (depth < len(steps) and not stat.S_ISDIR(mode)):
                return None
        else:
            return path
        if covers:
            break
    return None


def read(stack: Sequence[Path], name: str, max_bytes: int) -> bytes | None:
    """The start of a regular file."""
    if (path := find(stack, name)) and stat.S_ISREG(_mode(path)):
        with suppress(PermissionError), path.open("rb") as file:
            return file.read(max_bytes)
    return None


def walk(root: Path, enter: Callable[[str], bool] = lambda _: True) -> Iterator[tuple[str, int]]:
    """Each entry's name from `root`, and its mode. Folders come before their content."""
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        names: list[str] = []
        with suppress(OSError):  # closed to us, too deep, or just removed
            names = sorted(os.listdir(f"{root}/{folder}"))
        for name in (folder + name for name in names):
            yield name, (mode := _mode(f"{root}/{name}"))
            if stat.S_ISDIR(mode) and enter(name):
                waiting.append(f"{name}/")


def undo(changes: Path, names: Collection[str]) -> None:
    """Take back the changes to some paths."""
    above = {str(parent) for name in names for parent in Path(name).parents}
    undo_where(changes, names.__contains__, above.__contains__)


def undo_where(
    changes: Path, unwanted: Callable[[str], bool], enter: Callable[[str], bool]
) -> None:
    """Take back the changes to unwanted paths, looking only in the folders to `enter`."""
    _open_up(changes)
    for name, mode in walk(changes, enter):
        if unwanted(name):
            _remove(changes / name)
        elif stat.S_ISDIR(mode) and enter(name):
            _open_up(changes / name)


def _open_up(folder: Path) -> None:
    if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
        folder.chmod(stat.S_IMODE(_mode(folder)) | 0o700)


def diff(stack: Sequence[Path], changes: Path, wanted: Callable[[str], bool], top: str) -> bytes:
    """A patch for `git apply`, with `top` cut from its paths. Its first lines say what it lacks."""
    notes, left_out, room, count = [], [], DIFF_BYTES, 0
    pairs = []
    for name in _touched(stack, changes):
        sides = [_file(find(layers, name)) for layers in (stack, [*stack, changes])]
        if any(sides) and wanted(name):
            pairs.append(
                (sum(side.lstat().st_size for side in sides if side), name.removeprefix(top), sides)
            )
    with tempfile.TemporaryDirectory(dir=changes.parent) as folder:
        for side in "ab":
            Path(folder, side).mkdir()
        # Edits first, and then new files from the top down, so that a cache crowds out no work.
        pairs.sort(key=lambda pair: (pair[2][0] is None, pair[1].count("/"), pair[0]))
        for size, name, (old, new) in pairs:
            if size > room or count == DIFF_FILES or not _copy(folder, name, old, new):
                left_out.append(name)
                continue
            room, count = room - size, count + 1
            if new and not new.is_symlink():
                mode = stat.S_IMODE(_mode(new))
                if mode not in (0o644, 0o755, old and stat.S_IMODE(_mode(old))):
                    notes.append(f"mode {mode:o}: {name!r}")
        patch = _git_diff(folder) if count else b""
    if left_out:
        names = ", ".join(map(repr, left_out[:NAMED]))
        notes.append(f"{len(left_out):,} changed files are not in this diff, such as {names}")
    return "".join(f"# {note}\n" for note in notes).encode() + patch


def _touched(stack: Sequence[Path], changes: Path) -> list[str]:
    """What was written, and what lay below a folder that was removed or replaced."""

    def is_work(name: str) -> bool:
        return name.rpartition("/")[2] not in NOT_WORK

    names = set()
    for name, mode in walk(changes, is_work):
        names.add(name)
        if is_work(name) and (not stat.S_ISDIR(mode) or _is_opaque(changes / name)):
            for layer in stack:
                if (below := find([layer], name)) and stat.S_ISDIR(_mode(below)):
                    names.update(f"{name}/{inner}" for inner, _ in walk(below, is_work))
    return sorted(filter(is_work, names))


def _file(path: Path | None) -> Path | None:
    mode = _mode(path) if path else 0
    return path if stat.S_ISREG(mode) or stat.S_ISLNK(mode) else None


def _copy(folder: str, name: str, old: Path | None, new: Path | None) -> bool:
    try:
        for side, source in ("b", new), ("a", old):
            if source:
                (target := Path(folder, side, name)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target, follow_symlinks=False)
                if not source.is_symlink():
                    target.chmod(0o755 if _mode(source) & 0o100 else 0o644)
    except (OSError, RecursionError):
        return False
    return True


def _git_diff(folder: str) -> bytes:
    options = "--no-index --no-prefix --no-renames --binary"
    done = subprocess.run(
        ["git", "diff", *options.split(), "a", "b"],
        cwd=folder,
        env=GIT_WITHOUT_SETTINGS | {"PATH": os.environ.get("PATH", ""), "GIT_DIR": os.devnull},
        capture_output=True,
        check=False,
        start_new_session=True,
    )
    if done.returncode < 0:
        raise InterruptedEpisodeError("git was killed while it compared the agent's files")
    return done.stdout or done.stderr


def _mode(path: Path | str) -> int:
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0


def _is_opaque(folder: Path) -> bool:
    """Whether it was made anew, and so hides what lower layers have under its name."""
    try:
        return os.getxattr(folder, "user.overlay.opaque", follow_symlinks=False) == b"y"
    except OSError:
        return False


def _remove(path: Path) -> None:
    from plasticity.sandbox.linux.shared_files import remove

    if stat.S_ISDIR(_mode(path)):
        remove(path)
    else:
        path.unlink(missing_ok=True)
