"""Taking this machine's paths out of any text, such as a traceback or a notice."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from markupsafe import escape

from plasticity.report.sharing.study import COMMON_FOLDERS, PACKAGE, shared_study
from plasticity.sandbox import layers
from plasticity.store.run import Run


def path_hider(runs: list[Run]) -> Callable[[str], str]:
    """A function that writes "." for each known local folder, in plain text, JSON or HTML."""
    folders = [Path.home(), PACKAGE.parent, Path(sys.prefix), Path(sys.base_prefix), layers.cache()]
    names = set(map(str, folders))
    for run in runs:
        names |= {str(run.path.resolve().parent), str(run.path.absolute().parent)}
        names.add(str(run.study.folder))
        names |= {re.sub(r"[/\\][^/\\]+[/\\]?$", "", p) for p in shared_study(run).originals}
    forms = {
        form
        for name in filter(_is_personal, names)
        for form in (name, json.dumps(name, ensure_ascii=False)[1:-1], str(escape(name)))
    }
    longest_first = sorted(forms, key=len, reverse=True)
    pattern = re.compile(f"(?:{'|'.join(map(re.escape, longest_first))})(?![\\w-])")
    return lambda text: pattern.sub(".", text) if any(f in text for f in forms) else text


def _is_personal(name: str) -> bool:
    """One such as /tmp tells nothing of its owner, and agents write it too."""
    parts = PureWindowsPath(name).parts
    return len(parts) > 2 and parts[1] not in COMMON_FOLDERS
