"""JSON documents: strict parsing, typed access to their fields, and a readable layout."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import FormatError, suggest

_REQUIRED = object()
_TYPE_NAMES = {str: "text", list: "a list", dict: "an object", int: "a whole number"}


class JsonObject:
    """A JSON object. Unknown keys are refused, since a misspelt one would silently widen a set."""

    def __init__(self, value: object, keys: Collection[str]) -> None:
        if not isinstance(value, dict):
            raise FormatError(f"expected an object, not {_abridged(value)}")
        for key in value:
            if key not in keys:
                raise FormatError(f"unknown key {key!r}; {suggest(key, keys)}")
        self._fields = value

    def __contains__(self, key: str) -> bool:
        return self._fields.get(key) is not None

    def get(self, key: str, kind: type, default: object = _REQUIRED) -> Any:
        """Return a field of the given type. A whole number serves as a float."""
        if key not in self:
            if default is _REQUIRED:
                raise FormatError(f"{key!r} is missing")
            return default
        value = self._fields[key]
        if kind is float and type(value) is int:
            return float(value)
        if kind not in (type(value), object):
            expected = _TYPE_NAMES.get(kind, "a number")
            raise FormatError(f"{key!r} must be {expected}, not {_abridged(value)}")
        return value

    def texts(self, key: str, default: object = _REQUIRED) -> list[str]:
        """Return a list of strings."""
        items = self.get(key, list, default)
        for item in items:
            if not isinstance(item, str):
                raise FormatError(f"{key!r} must hold text in quotes, not {_abridged(item)}")
        return items

    def numbers(self, key: str) -> Floats:
        """Return nested lists of numbers as an array."""
        items = self.get(key, list)
        try:
            return np.array(items, float)
        except (TypeError, ValueError):
            raise FormatError(f"{key!r} must hold numbers, in lists of equal length") from None


def parse(text: str) -> object:
    """Parse JSON, and refuse an object that repeats a key."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=_whole_number)
    except json.JSONDecodeError as error:
        hint = "; is the file cut short?" if text.count("{") > text.count("}") else ""
        raise FormatError(f"line {error.lineno}: invalid JSON ({error.msg}){hint}") from None
    except RecursionError:
        raise FormatError("the JSON is nested too deeply to be a model") from None


def lay_out(value: object, depth: int, indent: str = "") -> str:
    """Write JSON with a line for each item of the outer `depth` levels."""
    if not (depth and value and isinstance(value, list | dict)):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    if isinstance(value, dict):
        items = [f'{inner}"{k}": {lay_out(item, depth - 1, inner)}' for k, item in value.items()]
    else:
        items = [inner + lay_out(item, depth - 1, inner) for item in value]
    opening, closing = ("{", "}") if isinstance(value, dict) else ("[", "]")
    return "\n".join([opening, ",\n".join(items), indent + closing])


def _whole_number(digits: str) -> int | float:
    # A longer one counts nothing, and as an int it could overflow a later conversion to float.
    return int(digits) if len(digits) < 19 else float(digits)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise FormatError(f"an object has the key {key!r} twice")
        fields[key] = value
    return fields


def _abridged(value: object) -> str:
    return _TYPE_NAMES[type(value)] if isinstance(value, list | dict) else json.dumps(value)[:40]
