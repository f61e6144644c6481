"""Numbers that say whose they are: mappings, Series and DataFrames, put in the order of states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arrays import Floats, Ints
from credalnet.errors import ModelError, list_names
from credalnet.model.variables import Variable

Numbers: TypeAlias = ArrayLike | Mapping[Any, Any] | Sequence[Any]
"""An array in the order of the states, or numbers labelled with them."""

Axes: TypeAlias = Sequence[Variable | None]
"""The variable along each axis of a table. An axis that is None keeps its order."""


class _AxisLabels(NamedTuple):
    """A label for each item along one dimension of some numbers. A MultiIndex has several."""

    dimension: int
    labels: Sequence[Any]
    title: str | None = None
    is_numbered: bool = False  # As pandas numbers an axis that was given no labels.


def as_numbers(values: Any, what: str) -> Floats:
    """Copy a user's numbers into an array."""
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{what} must be a regular array of numbers ({error})") from None


def by_label(values: Any, axes: Axes) -> ArrayLike:
    """Put labelled numbers in the order of the states. Anything else is in that order already.

    Mappings and lists may be nested, and a key or an index may give the states of several axes.
    An index that bears a variable's name is that variable's, wherever it stands. Numbers with too
    few dimensions are for the last axes.

    >>> a, b = Variable("a", ("x", "y")), Variable("b", ("on", "off"))
    >>> by_label({"y": {"off": 4, "on": 3}, "x": [1, 2]}, [a, b]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    if isinstance(values, np.ndarray) or is_plain(values):
        return values
    return _arranged(values, axes[max(len(axes) - _depth(values), 0) :], axes)


def is_plain(values: Any) -> bool:
    """Recognise the usual input quickly: numbers, in lists."""
    if type(values) is not list:
        return False
    kinds = set(map(type, values))
    return kinds <= {float, int} or (kinds == {list} and all(map(is_plain, values)))


def _depth(values: Any) -> int:
    """Count the axes that some numbers cover."""
    if isinstance(values, Mapping) and values:
        key, item = next(iter(values.items()))
        return (len(key) if isinstance(key, tuple) else 1) + _depth(item)
    if isinstance(values, list | tuple):
        return 1 + _depth(values[0]) if values else 1
    if hasattr(values, "axes"):
        return sum(index.nlevels for index in values.axes)
    return getattr(values, "ndim", 0)


def _arranged(values: Any, axes: Axes, whole: Axes) -> Any:
    if not axes:
        return values
    if isinstance(values, list | tuple) and len(axes) > 1:
        return [_arranged(item, axes[1:], whole) for item in values]
    if isinstance(values, Mapping) and values:
        keys = [key if isinstance(key, tuple) else (key,) for key in values]
        if len(set(map(len, keys))) > 1:
            raise ModelError(f"these keys name different numbers of states: {list_names(values)}")
        levels = [_AxisLabels(0, labels) for labels in zip(*keys, strict=True)]
        values = [_arranged(item, axes[len(levels) :], whole) for item in values.values()]
    elif hasattr(values, "axes"):
        levels = [
            _AxisLabels(
                dimension,
                index.get_level_values(at),
                None if title is None else str(title),
                type(index).__name__ == "RangeIndex" and title is None,
            )
            for dimension, index in enumerate(values.axes)
            for at, title in enumerate(index.names)
        ]
    else:
        return values
    if len(levels) > len(axes):
        names = list_names(axis.name for axis in whole if axis)
        raise ModelError(f"the labels have {len(levels)} levels, too many for a table over {names}")
    numbers = as_numbers(values, "labelled numbers")
    return _placed(numbers, _in_axis_order(levels, axes, whole), axes)


def _in_axis_order(levels: list[_AxisLabels], axes: Axes, whole: Axes) -> list[_AxisLabels]:
    """Give each axis the level of its name, and the other axes the other levels in turn."""
    names = [axis and axis.name for axis in axes[: len(levels)]]
    known = {axis.name for axis in whole if axis}
    titled: dict[str | None, _AxisLabels] = {}
    for level in levels:
        if level.title in known:
            if level.title not in names or level.title in titled:
                raise ModelError(
                    f"an index is named {level.title!r}, but these numbers must be labelled with "
                    f"the states of {list_names(filter(None, names))}"
                )
            titled[level.title] = level
    others = (level for level in levels if level.title not in known)
    return [titled[name] if name in titled else next(others) for name in names]


def _placed(numbers: Floats, levels: list[_AxisLabels], axes: Axes) -> Floats:
    """Move each number to the cell that its labels name. Every cell must be named just once."""
    dimensions = 1 + max(level.dimension for level in levels)
    cells, shape = [], []
    for level, axis in zip(levels, axes, strict=False):
        positions = np.arange(len(level.labels)) if axis is None else _positions(level, axis)
        cells.append(positions.reshape(-1, *[1] * (dimensions - 1 - level.dimension)))
        shape.append(len(positions) if axis is None or level.is_numbered else len(axis.states))
    counts = np.zeros(shape, np.int64)
    np.add.at(counts, tuple(cells), 1)
    if (counts != 1).any():
        cell = np.argwhere(counts != 1)[0]
        states = (f"{v.name}={v.states[at]}" for v, at in zip(axes, cell, strict=False) if v)
        problem = "more than one number" if counts[tuple(cell)] else "no number"
        raise ModelError(f"the labels give {problem} for {', '.join(states)}")
    table = np.empty((*shape, *numbers.shape[dimensions:]))
    table[tuple(cells)] = numbers
    return table


def _positions(level: _AxisLabels, variable: Variable) -> Ints:
    """Return the position of the state that each label names."""
    labels = list(map(str, level.labels))
    are_states = set(labels) == set(variable.states)
    if level.is_numbered and (not are_states or tuple(labels) == variable.states):
        return np.arange(len(labels))
    if level.is_numbered:
        problem = "is numbered, which may mean positions or states; pass a plain array"
    elif are_states:
        return np.array([variable.index(label) for label in labels])
    else:
        found = list_names(dict.fromkeys(labels))
        problem = f"has the labels {found}, not {list_names(variable.states)}"
    raise ModelError(f"the axis for the states of {variable.name!r} {problem}")
