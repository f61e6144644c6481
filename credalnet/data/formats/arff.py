"""Weka's ARFF tables, dense and sparse."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credalnet._arrays import Ints
from credalnet.data.cases import match_names
from credalnet.data.formats.cells import Column, Grid
from credalnet.errors import FormatError, suggest

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|,)\s*+((?:\d+\s+)?(?:{_QUOTED})\s*+(?=,|$)|[^,]*)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_GAP = "?"


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    values: tuple[str, ...] | None


def read_arff(
    stream: Iterable[str], text: bool, numeric: Collection[str]
) -> tuple[dict[str, Any], Ints]:
    """Return the columns by name, and the line of each row."""
    lines = _content(stream)
    attributes = _read_header(lines)
    required = set(match_names([a.name for a in attributes], numeric).values())
    grid = Grid(len(attributes))
    # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
    zeros = [repr(a.values[0]) if a.values else "0" for a in attributes]
    for number, line in lines:
        if line.startswith("{") and line.endswith("}"):
            cells = _sparse_row(number, line, zeros)
        else:
            cells = _split(line)
        if len(cells) != len(attributes):
            raise FormatError(
                f"line {number} has {len(cells)} values for {len(attributes)} attributes"
            )
        grid.add(number, cells)
    numbers = grid.lines
    columns = {}
    for (name, is_numeric, values), column in zip(attributes, grid.columns(), strict=True):
        if name in required:
            wanted = _Attribute(name, True, None)
        else:
            wanted = _Attribute(name, is_numeric and not text, values)
        columns[name] = _typed(wanted, column, numbers)
    return columns, numbers


def _content(stream: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(stream, 1):
        if "%" in line and (before := _BEFORE_COMMENT.match(line)):
            line = before[0]
        if line := line.strip():
            yield number, line


def _read_header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    for number, line in lines:
        if line.lower() == "@data" and attributes:
            return list(attributes.values())
        if line.lower().startswith("@relation"):
            continue
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise FormatError(f"line {number}: expected an @attribute, not {line[:40]!r}")
        name, kind = _unquote(match[1]), match[2]
        if name in attributes:
            raise FormatError(f"line {number}: the attribute {name!r} is declared twice")
        if kind.startswith("{") and kind.endswith("}"):
            values = tuple(dict.fromkeys(map(_unquote, _split(kind[1:-1]))))
            attributes[name] = _Attribute(name, False, values)
        elif known := re.match(r"(numeric|real|integer)\b|string\b|date\b", kind.lower()):
            attributes[name] = _Attribute(name, bool(known[1]), None)
        else:
            raise FormatError(f"line {number}: {name!r} has the unsupported type {kind[:40]!r}")
    raise FormatError("there is no @data line")


def _split(line: str) -> list[str]:
    if "'" in line or '"' in line:
        return _FIELD.findall(line)
    return line.split("," if "," in line else "\t")


def _sparse_row(number: int, line: str, zeros: list[str]) -> list[str]:
    cells = list(zeros)
    for pair in filter(str.strip, _split(line[1:-1])):
        index, *value = pair.split(maxsplit=1)
        if not (value and re.fullmatch(r"\d{1,9}", index) and int(index) < len(cells)):
            raise FormatError(f"line {number}: {pair!r} is not an attribute's number and a value")
        cells[int(index)] = value[0]
    return cells


def _unquote(text: str) -> str:
    text = text.strip()
    if not re.fullmatch(_QUOTED, text):
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def _typed(attribute: _Attribute, column: Column, lines: Ints) -> Any:
    positions = {value: at for at, value in enumerate(attribute.values or ())}
    converted: list[Any] = []
    for written in column.texts:
        value = _unquote(written)
        try:
            # A quoted question mark is a value only where it is declared as one.
            if written in (_GAP, "") or (value == _GAP and value not in positions):
                converted.append(-1 if positions else np.nan)
            elif positions:
                converted.append(positions[value])
            else:
                converted.append(float(value) if attribute.is_numeric else value)
        except (KeyError, ValueError):
            place = column.place(attribute.name, written, lines)
            problem = f"a declared value; {suggest(value, positions)}" if positions else "a number"
            raise FormatError(f"{place}: {value!r} is not {problem}") from None
    if positions:
        return pd.Categorical.from_codes(np.array(converted, int)[column.cells], list(positions))
    return pd.Series(converted, dtype=object).infer_objects().array.take(column.cells)
