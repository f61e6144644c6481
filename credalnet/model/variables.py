"""Named variables with named states, and the headings that name the entries of tables."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, SupportsIndex, TypeAlias, TypeGuard

import numpy as np

from credalnet._arrays import Ints
from credalnet.errors import LimitError, ModelError, list_names, suggest

States: TypeAlias = str | Collection[str]
"""One state, or several that stand for "any of these"."""

Event: TypeAlias = Mapping[str, States]

Likelihoods: TypeAlias = Mapping[str, float | tuple[float, float]]
"""How likely a finding is in each state: a number, or a pair (lower, upper)."""

Evidence: TypeAlias = Mapping[str, States | Likelihoods]

MAX_TABLE_ENTRIES = 2**24
MAX_PARENTS = 60

HELPER = "\0"
"""Begins the name of every variable or table that is not the user's own."""

PARAMETER = f"{HELPER}="
"""Begins the name of a parameter's table."""


class Heading:
    """The name and the axes of a table. A *row* of the table runs along its last axis.

    In a network the heading is the `Variable` itself, and in a field it is a `Factor`.
    """

    name: str
    shape: tuple[int, ...]
    size: int
    row_length: int

    row_total: ClassVar[float]
    """What each row sums to, or nan if it may be anything."""

    def __post_init__(self) -> None:
        shape = tuple([len(axis.states) for axis in self.axes])
        vars(self).update(shape=shape, size=math.prod(shape), row_length=shape[-1] if shape else 1)

    @property
    def axes(self) -> tuple[Variable, ...]:
        raise NotImplementedError

    @property
    def row_count(self) -> int:
        """The number of rows of the table."""
        return self.size // self.row_length

    @property
    def label(self) -> str:
        """The table's name in messages and displays."""
        raise NotImplementedError

    def row_label(self, row: int) -> str:
        raise NotImplementedError

    def entry_label(self, index: int) -> str:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Variable(Heading):
    """A variable, its states and its parents. Its table has the axes (parents..., states)."""

    name: str
    states: tuple[str, ...]
    parents: tuple[Variable, ...] = field(default=(), repr=False)

    row_total = 1.0

    @classmethod
    def checked(
        cls, name: object, states: Iterable[object], parents: Iterable[Variable] = ()
    ) -> Variable:
        """Make a variable from a user's input. Names that are not text become text."""
        if isinstance(states, str) or not isinstance(states, Iterable):
            raise ModelError(f"the states of {name!r} must be a list of names, not {states!r}")
        check_ordered(states, f"the states of {name!r}")
        variable = cls(str(name), tuple(map(str, states)), tuple(parents))
        if not variable.states:
            raise ModelError(f"{name!r} needs at least one state")
        parent_names = [parent.name for parent in variable.parents]
        for kind, names in (("state", variable.states), ("parent", parent_names)):
            if len(set(names)) < len(names):
                raise ModelError(
                    f"{name!r} lists the {kind} {Counter(names).most_common(1)[0][0]!r} twice"
                )
        if len(variable.parents) > MAX_PARENTS or variable.size > MAX_TABLE_ENTRIES:
            raise LimitError(
                f"the table of {name!r} would have {len(variable.parents)} parents and "
                f"{variable.size:,} entries; the limits are {MAX_PARENTS} and {MAX_TABLE_ENTRIES:,}"
            )
        return variable

    @cached_property
    def parent_names(self) -> tuple[str, ...]:
        """The names of the parents, in the order of the table's axes."""
        return tuple(parent.name for parent in self.parents)

    @property
    def axes(self) -> tuple[Variable, ...]:
        return (*self.parents, self)

    @property
    def label(self) -> str:
        condition = f" | {', '.join(self.parent_names)}" if self.parents else ""
        return f"P({self.name}{condition})"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {state: position for position, state in enumerate(self.states)}

    def index(self, state: object) -> int:
        """Return the position of a state."""
        position = self._positions.get(str(state))
        if position is None:
            raise ModelError(f"{self.name!r} has no state {state!r}; {suggest(state, self.states)}")
        return position

    def indices(self, states: States) -> list[int]:
        """Return the sorted positions of one state or of several."""
        if isinstance(states, str) or not isinstance(states, Iterable):
            return [self.index(states)]
        if isinstance(states, Mapping):
            raise ModelError(
                f"expected a state of {self.name!r} or a list of states, not {states!r}; "
                "likelihoods can only be evidence"
            )
        return sorted({self.index(state) for state in states})

    def row(self, given: Mapping[str, str] | None) -> int:
        """Return the number of the row for a state of every parent. The last parent is fastest."""
        given = self._parent_states(given)
        if len(given) < len(self.parents):
            missing = [name for name in self.parent_names if name not in given]
            raise ModelError(
                f"a row of {self.name!r} needs a state for each parent; "
                f"`given` lacks {list_names(missing)}"
            )
        row = 0
        for parent in self.parents:
            row = row * len(parent.states) + parent.index(given[parent.name])
        return row

    def rows(self, given: Mapping[str, str] | None) -> Ints:
        """Return the rows that agree with `given`, with an axis for each other parent."""
        if given is None:
            return np.arange(self.row_count).reshape(self.shape[:-1])
        given, first, free = self._parent_states(given), 0, np.zeros((), np.int64)
        stride = self.row_count
        for parent in self.parents:
            stride //= len(parent.states)
            if parent.name in given:
                first += stride * parent.index(given[parent.name])
            else:
                free = free[..., None] + stride * np.arange(len(parent.states))
        return np.asarray(free + first)

    def free_axes(self, given: Mapping[str, str] | None) -> list[Variable]:
        """Return the axes of the part of the table that agrees with `given`."""
        fixed = self._parent_states(given)
        return [axis for axis in self.axes if axis.name not in fixed]

    def given(self, row: int) -> dict[str, str]:
        """Return the parents' states in a row."""
        positions = np.unravel_index(row, self.shape[:-1])
        return {p.name: p.states[i] for p, i in zip(self.parents, positions, strict=True)}

    def row_label(self, row: int) -> str:
        """Name a row, as in ``P(lung | smoke=yes)``."""
        return self._label(self.name, row)

    def entry_label(self, index: int) -> str:
        """Name an entry of the flattened table, as in ``P(lung=yes | smoke=yes)``."""
        row, state = divmod(index, len(self.states))
        return self._label(f"{self.name}={self.states[state]}", row)

    def _label(self, subject: str, row: int) -> str:
        condition = ", ".join(f"{name}={state}" for name, state in self.given(row).items())
        return f"P({subject} | {condition})" if condition else f"P({subject})"

    def _parent_states(self, given: Mapping[str, str] | None) -> dict[str, str]:
        if given is None:
            return {}
        if not is_labelled(given):
            raise ModelError(f"`given` must map parents of {self.name!r} to states, not {given!r}")
        states = {str(name): state for name, state in given.items()}
        for name in states:
            if name not in self.parent_names:
                valid = suggest(name, self.parent_names) if self.parents else "it has no parents"
                raise ModelError(f"{name!r} is not a parent of {self.name!r}; {valid}")
        return states


@dataclass(frozen=True, eq=False)
class Factor(Heading):
    """A factor of a field. Its table has an axis for each variable of its scope."""

    name: str
    scope: tuple[Variable, ...]

    row_total = math.nan

    @classmethod
    def checked(cls, name: str, scope: Sequence[Variable]) -> Factor:
        """Make a factor from a user's input."""
        if len(set(scope)) < len(scope):
            twice = next(variable for variable in scope if scope.count(variable) > 1)
            raise ModelError(f"the factor {name!r} lists the variable {twice.name!r} twice")
        if len(scope) > MAX_PARENTS:
            raise LimitError(
                f"the factor {name!r} has {len(scope)} variables; the limit is {MAX_PARENTS}"
            )
        return cls(name, tuple(scope))

    @property
    def axes(self) -> tuple[Variable, ...]:
        return self.scope

    @property
    def label(self) -> str:
        return f"{self.name}({', '.join(variable.name for variable in self.scope)})"

    def position(self, states: Sequence[str] | Mapping[str, str]) -> int:
        """Return where the flattened table holds an entry. The last variable is fastest."""
        names = [variable.name for variable in self.scope]
        ordered: list[Any] | None
        if is_labelled(states):
            by_name = {str(name): state for name, state in states.items()}
            ordered = [by_name[name] for name in names] if set(by_name) == set(names) else None
        else:
            ordered = as_names(states)
        if ordered is None or len(ordered) != len(names):
            raise ModelError(
                f"an entry of {self.name!r} needs one state for each of {list_names(names)}, "
                f"not {states!r}"
            )
        position = 0
        for variable, state in zip(self.scope, ordered, strict=True):
            position = position * len(variable.states) + variable.index(state)
        return position

    def row_label(self, row: int) -> str:
        """Name a row, as in ``agree(A=on, B)``."""
        return self._label(np.unravel_index(row, self.shape[:-1]))

    def entry_label(self, index: int) -> str:
        """Name an entry of the flattened table, as in ``agree(A=on, B=off)``."""
        return self._label(np.unravel_index(index, self.shape))

    def _label(self, positions: Sequence[SupportsIndex]) -> str:
        fixed = [f"{v.name}={v.states[at]}" for v, at in zip(self.scope, positions, strict=False)]
        free = [variable.name for variable in self.scope[len(fixed) :]]
        return f"{self.name}({', '.join(fixed + free)})"


def is_labelled(values: object) -> TypeGuard[Mapping[Any, Any]]:
    """Whether something is a mapping, or a Series whose index is more than its positions."""
    index = getattr(values, "index", None)
    return hasattr(values, "items") and type(index).__name__ != "RangeIndex"


def check_ordered(names: object, what: str) -> None:
    """Refuse a set, whose order, and so the meaning of a table, changes from run to run."""
    if isinstance(names, set | frozenset) and len(names) > 1:
        raise ModelError(f"{what} must be a list, since a set has no order")


def entry_labels(headings: Iterable[Heading]) -> list[str]:
    """Name every entry of some tables, each flattened, in turn."""
    return [heading.entry_label(at) for heading in headings for at in range(heading.size)]


def as_names(names: Iterable[object]) -> list[str]:
    """Accept one name where several are expected. Names that are not text become text."""
    is_one = isinstance(names, str) or not hasattr(names, "__iter__")
    return [str(names)] if is_one else [str(name) for name in names]


def with_ancestors(variables: Mapping[str, Variable], names: Iterable[str]) -> set[str]:
    """Return some variables and their ancestors. No other table enters a query about them."""
    pending = list(found := set(names))
    while pending:
        fresh = set(variables[pending.pop()].parent_names) - found
        found |= fresh
        pending += fresh
    return found


def look_up(variables: Mapping[str, Variable], name: object) -> Variable:
    """Return the variable of that name, or raise an error that lists the valid ones."""
    variable = variables.get(str(name))
    if variable is None:
        raise ModelError(f"there is no variable {name!r}; {suggest(name, variables)}")
    return variable
