"""Named variables with named states, and the rows of their tables."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from credalnet._arrays import Ints
from credalnet.errors import EvidenceError, LimitError, ModelError, list_names, suggest

States: TypeAlias = str | Collection[str]
"""One state, or several that stand for "any of these"."""

Event: TypeAlias = Mapping[str, States]

Likelihoods: TypeAlias = Mapping[str, float | tuple[float, float]]
"""How likely a finding is in each state: a number, or a pair (lower, upper)."""

Evidence: TypeAlias = Mapping[str, States | Likelihoods]

MAX_TABLE_ENTRIES = 2**24
MAX_PARENTS = 60


@dataclass(frozen=True, eq=False)
class Variable:
    """A variable, its states and its parents. Its table has the axes (parents..., states)."""

    name: str
    states: tuple[str, ...]
    parents: tuple[Variable, ...] = field(default=(), repr=False)

    @classmethod
    def checked(
        cls, name: object, states: Iterable[object], parents: Iterable[Variable] = ()
    ) -> Variable:
        """Make a variable from a user's input. Names that are not text become text."""
        if isinstance(states, str) or not isinstance(states, Iterable):
            raise ModelError(f"the states of {name!r} must be a list of names, not {states!r}")
        variable = cls(str(name), tuple(map(str, states)), tuple(parents))
        if not variable.states:
            raise ModelError(f"{name!r} needs at least one state")
        for kind, names in (("state", variable.states), ("parent", variable.parent_names)):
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
        return tuple(parent.name for parent in self.parents)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (*(len(parent.states) for parent in self.parents), len(self.states))

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def row_count(self) -> int:
        return self.size // len(self.states)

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
        given = self._parent_states(given)
        rows = np.zeros((), np.int64)
        for parent in self.parents:
            count = len(parent.states)
            if parent.name in given:
                rows = rows * count + parent.index(given[parent.name])
            else:
                rows = rows[..., None] * count + np.arange(count)
        return np.asarray(rows)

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
        if given is not None and not isinstance(given, Mapping):
            raise ModelError(f"`given` must map parents of {self.name!r} to states, not {given!r}")
        states = {str(name): state for name, state in (given or {}).items()}
        for name in states:
            if name not in self.parent_names:
                valid = suggest(name, self.parent_names) if self.parents else "it has no parents"
                raise ModelError(f"{name!r} is not a parent of {self.name!r}; {valid}")
        return states


def as_names(names: Iterable[object]) -> list[str]:
    """Accept one name where several are expected. Names that are not text become text."""
    return [names] if isinstance(names, str) else [str(name) for name in names]


def look_up(variables: Mapping[str, Variable], name: object) -> Variable:
    """Return the variable of that name, or raise an error that lists the valid ones."""
    variable = variables.get(str(name))
    if variable is None:
        raise ModelError(f"there is no variable {name!r}; {suggest(name, variables)}")
    return variable


def states_by_position(
    variables: Mapping[str, Variable], named: Evidence | None, what: str = "evidence"
) -> dict[str, list[int]]:
    """Check a mapping from variables to states, and return the states' positions."""
    if named is not None and not isinstance(named, Mapping):
        raise ModelError(f"the {what} must map variables to states, not be {named!r}")
    positions = {}
    for name, states in (named or {}).items():
        variable = look_up(variables, name)
        positions[variable.name] = variable.indices(states)
        if not positions[variable.name]:
            raise EvidenceError(f"the {what} allows no state of {name!r}")
    return positions


def states_by_name(
    variables: Mapping[str, Variable], positions: Mapping[str, Sequence[int]]
) -> dict[str, list[str]]:
    """Undo `states_by_position`."""
    return {name: [variables[name].states[at] for at in kept] for name, kept in positions.items()}
