"""What makes a network an influence diagram: which variables are decisions, and its utilities.

A decision is a variable whose table stays vacuous, so that a probability query covers every way of
choosing from the decision's parents. A utility is no variable, and no such query sees it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import ModelError, list_names
from credalnet.model.constructs import uncertain
from credalnet.model.labels import as_numbers, by_label
from credalnet.model.variables import Variable, with_ancestors

MAX_UTILITY = 1e100


@dataclass(frozen=True, eq=False)
class Utility:
    """One term of the total utility.

    Attributes
    ----------
    name : str
    parents : tuple of str
    lower, upper : read-only arrays with an axis for each parent
        Each value lies between them, whatever the others are. It is nan until it is stated.
    """

    name: str
    parents: tuple[str, ...]
    lower: Floats
    upper: Floats

    def __post_init__(self) -> None:
        for side in ("lower", "upper"):
            values = np.array(getattr(self, side), float)
            values.flags.writeable = False
            vars(self)[side] = values

    @property
    def is_precise(self) -> bool:
        """Whether every value is one number."""
        return np.array_equal(self.lower, self.upper)

    def label(self, cell: Sequence[int], variables: Mapping[str, Variable]) -> str:
        """Name a value, as in ``U(profit | oil=wet)``."""
        pairs = zip(self.parents, cell, strict=True)
        condition = ", ".join(f"{name}={variables[name].states[at]}" for name, at in pairs)
        return f"U({self.name} | {condition})" if condition else f"U({self.name})"

    def check(self, variables: Mapping[str, Variable]) -> None:
        """Refuse values that are too large, half stated, or in the wrong order."""
        is_open = np.isnan(self.lower) & np.isnan(self.upper)
        valid = (self.lower >= -MAX_UTILITY) & (self.lower <= self.upper)
        for cell in np.argwhere(~(valid & (self.upper <= MAX_UTILITY) | is_open))[:1].tolist():
            raise ModelError(
                f"{self.label(cell, variables)} must be a number or a pair (lower, upper), no "
                f"larger than {MAX_UTILITY:g}, not ({self.lower[*cell]:g}, {self.upper[*cell]:g})"
            )

    def check_stated(self, variables: Mapping[str, Variable]) -> None:
        """Refuse a value that has not been stated."""
        for cell in np.argwhere(np.isnan(self.lower))[:1].tolist():
            raise ModelError(f"{self.label(cell, variables)} has no value yet")

    def merged(self, parent: str, origins: Sequence[Sequence[int]] | None = None) -> Utility:
        """Let each new state of a parent span some old ones. Without `origins`, the parent goes."""
        axis = self.parents.index(parent)
        if origins is None:
            others = self.parents[:axis] + self.parents[axis + 1 :]
            return Utility(self.name, others, self.lower.min(axis), self.upper.max(axis))
        unstated = self.lower.min(axis) * np.nan
        lower = [self.lower.take(old, axis).min(axis) if old else unstated for old in origins]
        upper = [self.upper.take(old, axis).max(axis) if old else unstated for old in origins]
        return replace(self, lower=np.stack(lower, axis), upper=np.stack(upper, axis))

    def fixed(self, states: Mapping[str, int]) -> Utility:
        """Keep the values for one state of some parents, which then go."""
        cells = tuple(states.get(name, slice(None)) for name in self.parents)
        others = tuple(name for name in self.parents if name not in states)
        return Utility(self.name, others, self.lower[cells], self.upper[cells])


@dataclass(frozen=True)
class Diagram:
    """A network's decisions and utilities. It never changes, so copies share it."""

    decisions: tuple[str, ...] = ()
    utilities: Mapping[str, Utility] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.decisions or self.utilities)

    def with_utility(self, utility: Utility) -> Diagram:
        return replace(self, utilities={**self.utilities, utility.name: utility})

    def without(self, *names: str) -> Diagram:
        """Drop some utilities, and make some decisions ordinary variables."""
        return Diagram(
            tuple(name for name in self.decisions if name not in names),
            {name: each for name, each in self.utilities.items() if name not in names},
        )

    def renamed(self, names: Mapping[str, str]) -> Diagram:
        """Rename any variables and utilities."""

        def new(old: Sequence[str]) -> tuple[str, ...]:
            return tuple(names.get(name, name) for name in old)

        pairs = zip(new([*self.utilities]), self.utilities.values(), strict=True)
        utilities = {name: replace(old, name=name, parents=new(old.parents)) for name, old in pairs}
        return Diagram(new(self.decisions), utilities)

    def reshaped(self, origins: Mapping[str, Sequence[Sequence[int]] | None]) -> Diagram:
        """Follow variables that have other states, or with None are gone. See `Utility.merged`."""
        utilities = dict(self.utilities)
        for name, utility in self.utilities.items():
            for parent in filter(origins.__contains__, utility.parents):
                utilities[name] = utilities[name].merged(parent, origins[parent])
        gone = [name for name, states in origins.items() if states is None]
        return Diagram(self.decisions, utilities).without(*gone)


def open_decisions_note(
    decisions: Sequence[str],
    variables: Mapping[str, Variable],
    observed: Mapping[str, Sequence[int]],
    targets: Sequence[str] | None,
) -> list[str]:
    """Say what a query makes of the open decisions that bear on it."""
    if not decisions:
        return []
    bearing = with_ancestors(variables, [*(variables if targets is None else targets), *observed])
    fixed = {name for name, states in observed.items() if len(states) == 1}
    left = [d for d in decisions if d in bearing and {d, *variables[d].parent_names} - fixed]
    note = (
        f"The bounds cover every way to decide {list_names(left)} from what each sees directly; "
        "intervene takes a decision, and follow a whole policy."
    )
    return [note] if left else []


def stated_values(
    name: str, axes: Sequence[Variable], values: Any, upper: Any = None
) -> tuple[Floats, Floats]:
    """Return the two ends of a user's values for a utility. One value serves for all the cells."""
    if upper is not None:
        return stated_values(name, axes, values)[0], stated_values(name, axes, upper)[1]
    what, shape = f"the values of {name!r}", tuple(len(axis.states) for axis in axes)
    if hasattr(values, "to_numpy") and values.to_numpy().dtype.kind in "iuf":
        values = by_label(values, axes)
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        lower = upper = values
    else:
        cells: list[Any] = []
        is_list = isinstance(values, tuple) and shape == (2,)
        numbered = uncertain.numbered(values, Variable(name, ()), cells, is_list)
        ends = np.array([_ends(what, cell) for cell in cells]).reshape(-1, 2)
        positions = as_numbers(by_label(numbered, axes), what).astype(int)
        lower, upper = ends[positions, 0], ends[positions, 1]
    if lower.shape not in (shape, ()):
        raise ModelError(
            f"{what} must have shape {shape}, not {lower.shape}; the axes are "
            f"({', '.join(axis.name for axis in axes)}), and a range is a tuple (lower, upper)"
        )
    return np.broadcast_to(lower, shape), np.broadcast_to(upper, shape)


def _ends(what: str, cell: Any) -> tuple[float, float]:
    if cell is None:
        return math.nan, math.nan
    if isinstance(cell, Real):
        return float(cell), float(cell)
    if isinstance(cell, tuple):
        return cell
    shown = "an expression" if hasattr(cell, "terms") else repr(cell)
    raise ModelError(f"{what} must be numbers or pairs (lower, upper), not {shown}")
