"""YAML to checked, frozen settings."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from .errors import InputError

MAX_FILE_BYTES = 256_000

# Bounds refuse NaN and infinity too.
Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]
Fraction = Annotated[float, Meta(ge=0, le=1)]

T = TypeVar("T")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Base of all settings. `__post_init__` raises ValueError for keys that disagree."""


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML 1.2 file. A repeated key is an error."""
    from ruamel.yaml import YAML, YAMLError

    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than {MAX_FILE_BYTES:,} bytes, so not a settings file")
    # Text pasted from a web page has no-break spaces, which YAML takes for letters.
    text = path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" ")
    try:
        content = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = " ".join(str(getattr(error, "problem", None) or error).split())
        raise InputError(f"{path}{line}: {problem}; fix the YAML and save it as UTF-8") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of the form `key: value`")
    return content


def convert(content: Any, kind: type[T], source: object) -> T:
    """Check plain data against `kind`; an error names `source` and the key."""
    try:
        return msgspec.convert(content, kind, strict=False)
    except msgspec.ValidationError as error:
        message = str(error).replace("`$.", "`").replace("Object contains unknown", "unknown")
        message = message.replace("Object missing", "missing").replace(" field `", " key `")
        raise InputError(f"{source}: {message}{_suggestion(message, kind)}") from None


def _suggestion(message: str, kind: type) -> str:
    unknown = re.match(r"unknown key `(.*?)`", message)
    if not unknown:
        return ""
    sections = msgspec.json.schema(kind)["$defs"].values()
    keys = {key for section in sections for key in section.get("properties", ())} - {unknown[1]}
    close = difflib.get_close_matches(unknown[1].lower(), sorted(keys), 1)
    return f"; did you mean `{close[0]}`?" if close else "; remove it or check its indentation"
