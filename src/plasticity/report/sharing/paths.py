"""Taking this machine's paths out of any text, such as a traceback or a notice."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

from markupsafe import escape

from plasticity.report.sharing.study import COMMON_FOLDERS, PACKAGE, SECRET_IN_URL, shared_study
from plasticity.sandbox import layers
from plasticity.store.run import Run

URL = re.compile(r'(?<=url":")[^"]+')


def path_hider(runs: list[Run]) -> Callable[[str], str]:
    """A function that writes "." for each known local folder, in plain text, JSON or HTML.

    It also drops the password and query of a study's URLs, which an error may quote.
    """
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
    urls = (url for run in runs for url in URL.findall(run.study.model_dump_json()))
    secrets = {part for url in urls for part in SECRET_IN_URL.findall(url) if len(part) > 3}

    def hide(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, "").replace(escape(secret), "")
        return pattern.sub(".", text) if any(form in text for form in forms) else text

    return hide


def _is_personal(name: str) -> bool:
    """Not a folder such as /tmp, which says nothing about the user and which agents name too."""
    parts = PureWindowsPath(name).parts
    return len(parts) > 2 and parts[1] not in COMMON_FOLDERS
