"""What the readers of Bayesian networks share: declarations first, then the tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

from credalnet._arrays import Floats
from credalnet.data.files import located
from credalnet.errors import FormatError, list_names, suggest
from credalnet.model import CredalNetwork, Variable
from credalnet.model.constructs.gates import Recipe

TableReader: TypeAlias = Callable[[Variable], Floats]
"""Reads one table, with the axes (parents..., states), once the graph is known."""


class Outline:
    """The variables and tables of a file, which may declare them in any order."""

    def __init__(self) -> None:
        self.states: dict[str, Sequence[str]] = {}
        self.parents: dict[str, Sequence[str]] = {}
        self._readers: dict[str, TableReader] = {}
        self._rules: dict[str, Recipe] = {}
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

    def add_rule(self, name: str, recipe: Recipe) -> None:
        """Declare a gate or a noisy effect. Its reader sets any strengths afterwards."""
        self.parents[name], self._rules[name], self._lines[name] = list(recipe.inputs), recipe, None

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
        network = CredalNetwork()
        network.add_graph(self.states, self.parents, self._rules)
        return network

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
