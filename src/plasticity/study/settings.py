"""Tables that a user wrote: reading them, and saying in one line what is wrong."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from plasticity.errors import InputError

MAX_STUDY_BYTES = 1_000_000

Dollars = Annotated[float, Field(ge=0, strict=True)]
Seconds = Annotated[float, Field(gt=0, strict=True)]
Count = Annotated[int, Field(ge=0, le=10_000, strict=True)]
Rounds = Annotated[int, Field(ge=0, le=999, strict=True)]
Positive = Annotated[int, Field(ge=1, strict=True)]


def _anchor(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder") or Path.cwd()
    return (Path(folder) / path.expanduser()).resolve()


UserPath = Annotated[Path, AfterValidator(_anchor)]
"""A path that, in a study file, is relative to that file."""


def nearest(word: str, names: Iterable[str]) -> str:
    """Say which valid name was probably meant, or list them all."""
    names = list(names)
    if close := difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.5):
        return f"did you mean {close[0]!r}?"
    return f"valid names: {', '.join(names) or 'none'}"


def slug(name: str) -> str:
    """A name as a folder name."""
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:80]


class Settings(BaseModel):
    """A table of the study file. An unknown key is an error that names the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in keys and key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}; {nearest(key, keys)}")
        return data


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], data: Mapping[str, Any], where: str, folder: Path | None = None) -> S:
    """Validate what a user wrote. The error is one line: the key, the problem and a hint."""
    try:
        return kind.model_validate(dict(data), context={"folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "literal_error":
            choices = re.findall(r"'([^']*)'", first["ctx"]["expected"])
            problem = f"{first['input']!r} is not valid; {nearest(str(first['input']), choices)}"
        elif first["type"] == "missing":
            problem = "this key is required"
        elif first["type"] == "list_type" and key in (".agent", ".task"):
            problem = f"write each one as a table headed [[{key[1:]}]], with double brackets"
        elif first["type"] != "value_error":
            problem += f", not {first['input']!r:.60}"
        raise InputError(": ".join(filter(None, [where, key.lstrip("."), problem]))) from None


_TOML_SLIPS = {
    "[\u201c\u201d\u2018\u2019]": "replace the curly quotes with straight ones",
    "\u00a0": "replace the no-break space with a plain one",
    r'"[^"]*\\': "write a path with forward slashes, or in single quotes",
    r"^\s*```": "leave out the lines of backticks",
    r"=\s*(?!true|false)[A-Za-z$]": "text goes in quotes, and a number has no unit",
}


def _toml_hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    """For the slips that are hard to see in the line which the error names."""
    at = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(at[1]) - 1 if at else -1]
    return next((f"; {hint}" for slip, hint in _TOML_SLIPS.items() if re.search(slip, line)), "")


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file that a user wrote."""
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_STUDY_BYTES:,} bytes")
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_toml_hint(text, error)}") from None
    except RecursionError:
        raise InputError(f"{path}: its brackets are nested too deeply") from None
