"""What the readers of Bayesian networks share: declarations first, then the tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Literal, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import located
from credalnet.errors import FormatError, list_names, suggest
from credalnet.model import CredalNetwork, Variable

TableReader: TypeAlias = Callable[[Variable], Floats]
"""Reads one table, with the axes (parents..., states), once the graph is known."""

ParentOrder: TypeAlias = Literal["last-fastest", "first-fastest"]

_AGRUM_NOTE = (
    "The file bears aGrUM's marks, so its tables were read with the first parent changing fastest, "
    "as aGrUM writes them."
)


class Outline:
    """The variables and tables of a file, which may declare them in any order."""

    def __init__(self) -> None:
        self.states: dict[str, Sequence[str]] = {}
        self.parents: dict[str, Sequence[str]] = {}
        self._readers: dict[str, TableReader] = {}
        self._lines: dict[str, int | None] = {}

    def add_variable(self, name: str, states: Sequence[str]) -> None:
        if name in self.states:
            raise FormatError(f"the variable {name!r} is declared twice")
        self.states[name] = states

    def add_table(
        self, name: str, parents: Sequence[str], reader: TableReader, line: int | None = None
    ) -> None:
        if name in self.parents:
            raise FormatError(f"{name!r} has two tables")
        self.parents[name], self._readers[name], self._lines[name] = parents, reader, line

    def graph(self) -> CredalNetwork:
        """Return the network with vacuous tables."""
        if not self.states:
            raise FormatError("the file declares no variable")
        for child, parents in self.parents.items():
            for name in (child, *parents):
                if name not in self.states:
                    with self._at(child):
                        raise FormatError(
                            f"the table of {child!r} names {name!r}, which is not declared; "
                            f"{suggest(name, self.states)}"
                        )
        if missing := [name for name in self.states if name not in self.parents]:
            raise FormatError(
                f"there is no table for {list_names(missing)}; is the file cut short?"
            )
        return CredalNetwork(self.states, self.parents)

    def table(self, variable: Variable) -> Floats:
        """Return a table's numbers as they stand in the file."""
        with self._at(variable.name):
            return self._readers[variable.name](variable)

    def network(self) -> CredalNetwork:
        """Return the precise network."""
        network = self.graph()
        for name, reader in self._readers.items():
            with self._at(name):
                network.set_table(name, reader(network.variable(name)))
        return network

    def _at(self, name: str) -> AbstractContextManager[None]:
        return located(f"line {self._lines[name]}") if self._lines[name] else nullcontext()


def as_floats(words: Sequence[str], what: str) -> Floats:
    """Read numbers, or name the first word that is not one."""
    try:
        return np.array(words, float)
    except ValueError:
        word = next(word for word in words if not is_number(word))
        raise FormatError(f"{what} holds {word[:40]!r}, which is not a number") from None


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def as_table(variable: Variable, words: Sequence[str], *, child_slowest: bool = False) -> Floats:
    """Read a whole table that lists the last parent fastest, and the child fastest or slowest."""
    what = f"the table of {variable.name!r}"
    numbers = as_floats(words, what)
    if len(numbers) != variable.size:
        sizes = " x ".join(map(str, variable.shape))
        raise FormatError(f"{what} has {len(numbers)} numbers, not {variable.size} ({sizes})")
    if child_slowest:
        numbers = numbers.reshape(len(variable.states), -1).T
    return numbers.reshape(variable.shape)


def in_parent_order(table: Floats, order: ParentOrder) -> Floats:
    """Put right a table that was filled row by row from a file that has the given order."""
    if order == "last-fastest":
        return table
    return table.reshape(-1, table.shape[-1]).reshape(table.shape, order="F")


def note_agrum_order(network: CredalNetwork) -> None:
    """Tell the user that the order was inferred, if it makes any difference."""
    if any(len(network.parents(name)) > 1 for name in network.variables):
        network.notes += (_AGRUM_NOTE,)
