"""The styles, scripts and pictures that the page carries within it."""

import base64
import hashlib
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from markupsafe import Markup

STYLES = ("page", "answer", "tables", "charts", "inventory", "games", "replays")
SCRIPTS = (
    *("dom", "records", "address", "tabs"),
    *("plot", "tips", "charts"),
    *("inventory", "files", "transcript", "games", "boards", "player", "draw", "live"),
)
"""Joined in this order into one module, so each may use what those before it define."""
BOKEH = ("bokeh.min.js", "bokeh-api.min.js")


@dataclass(frozen=True)
class Script:
    text: Markup

    @property
    def digest(self) -> str:
        """By which the content security policy admits it."""
        return f"sha256-{base64.b64encode(hashlib.sha256(self.text.encode()).digest()).decode()}"


def style() -> Markup:
    return Markup("".join(_static(f"{name}.css") for name in STYLES))


def own_script() -> Script:
    return Script(Markup("".join(_static(f"{name}.js") for name in SCRIPTS)))


def bokeh_scripts() -> list[Script]:
    """Read from the installed package, which is slow to import."""
    spec = find_spec("bokeh")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "server" / "static" / "js"
    return [Script(Markup((folder / name).read_text(encoding="utf-8"))) for name in BOKEH]


def chess_pieces() -> Markup:
    import chess.svg

    return Markup("".join(chess.svg.PIECES.values()))


def _static(name: str) -> str:
    return (files("plasticity.report.page") / "static" / name).read_text(encoding="utf-8")
