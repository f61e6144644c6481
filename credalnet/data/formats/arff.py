"""Weka's ARFF tables, dense and sparse."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credalnet._arrays import Ints
from credalnet.data.cases import declare_measurements, unused_name
from credalnet.data.formats.cells import Grid, TextColumn, as_frame
from credalnet.data.formats.column_types import Typing
from credalnet.data.formats.lines import Lines
from credalnet.errors import FormatError, suggest

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|,)\s*+((?:{_QUOTED})\s*+(?=,|$)|[^,]*)")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_WEIGHT = re.compile(r"(?<=[\s,}])\{\s*+((?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?\d+)?)\s*+\}$")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_GAP = "?"


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    values: tuple[str, ...] | None


def read_arff(text: Lines, typing: Typing) -> pd.DataFrame:
    """Return the table, with what the file declares of its columns in ``attrs``."""
    if typing.decimal == ",":
        raise FormatError("numbers in ARFF have a decimal point, so `decimal` does not apply")
    lines = _content(text.between(0, len(text)))
    attributes = _read_header(lines)
    grid, weights = _read_rows(lines, attributes)
    names, numbers = [attribute.name for attribute in attributes], grid.lines
    required = typing.required(names)
    columns = {}
    for (name, is_numeric, values), column in zip(attributes, grid.columns(), strict=True):
        if name in required:
            wanted = _Attribute(name, True, None)
        else:
            wanted = _Attribute(name, is_numeric and not typing.text, values)
        columns[name] = _typed(wanted, column, numbers)
    frame = as_frame(columns, numbers)
    declare_measurements(frame, [a.name for a in attributes if a.is_numeric])
    if set(weights) - {1}:
        # First, since the last column is by custom the class.
        frame.attrs["weights"] = unused_name("weight", names)
        frame.insert(0, frame.attrs["weights"], weights)
    return frame


def _read_rows(
    lines: Iterator[tuple[int, str]], attributes: list[_Attribute]
) -> tuple[Grid, list[float]]:
    grid, weights = Grid(len(attributes)), []
    # What a sparse row leaves out is 0, which for a nominal attribute is its first value.
    zeros = [repr(a.values[0]) if a.values else "0" for a in attributes]
    for number, row in lines:
        weight = _WEIGHT.search(row) if row.endswith("}") else None
        weights.append(float(weight[1]) if weight else 1.0)
        line = row[: weight.start()].rstrip(", \t") if weight else row
        if line.startswith("{") and line.endswith("}"):
            cells = _sparse_row(number, line, zeros)
        elif len(cells := _split(line)) != len(zeros):
            # Weka itself takes any run of commas and spaces for one separator.
            if len(words := _WORD.findall(line)) != grid.width:
                count = len(cells if "," in line else words)
                raise FormatError(f"line {number} has {count} values for {grid.width} attributes")
            cells = words
        grid.add(number, cells)
    return grid, weights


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
            values = tuple(dict.fromkeys(map(_unquote, _declared(kind[1:-1]))))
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


def _declared(values: str) -> list[str]:
    """Split the values of a nominal attribute: at commas if it has any, and else at spaces."""
    cells = [cell for cell in _split(values) if cell.strip()]
    return cells if len(cells) > 1 else _WORD.findall(values)


def _sparse_row(number: int, line: str, zeros: list[str]) -> list[str]:
    cells, words = list(zeros), iter(_WORD.findall(line[1:-1]))
    for index in words:
        value = next(words, "")
        if not (value and re.fullmatch(r"\d{1,9}", index) and int(index) < len(cells)):
            pair = f"{index} {value}".strip()
            raise FormatError(f"line {number}: {pair!r} is not an attribute's number and a value")
        cells[int(index)] = value
    return cells


def _unquote(text: str) -> str:
    text = text.strip()
    if not re.fullmatch(_QUOTED, text):
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def _typed(attribute: _Attribute, column: TextColumn, lines: Ints) -> Any:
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
