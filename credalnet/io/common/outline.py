"""What the readers of networks and diagrams share: declarations first, then the tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, NoReturn, TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import located
from credalnet.errors import FormatError, list_names, suggest
from credalnet.model import CredalNetwork, Variable, tables
from credalnet.model.constructs.gates import Recipe, table_names

Kind: TypeAlias = Literal["chance", "decision", "utility"]

TableReader: TypeAlias = Callable[[Variable], Any]
"""Reads one table, with the axes (parents..., states), once the graph is known.

It returns the numbers, or a tuple of bounds if the file leaves some open. A utility has one state.
"""


def refuse_node(name: str, what: str, advice: str) -> NoReturn:
    """Refuse a kind of node that is not read, and say what the user can do."""
    raise FormatError(f"{name!r} is {what}, which credalnet does not read; {advice}")


def _precise_table(variable: Variable, numbers: Floats) -> tables.StatedTable:
    """Check a whole table as `set_table` does, without the cost of editing a network."""
    rows = np.arange(variable.row_count)
    values = np.ascontiguousarray(numbers).reshape(len(rows), -1)
    tables.check_probabilities(variable, rows, values)
    values = tables.normalised(variable, rows, values)
    return tables.StatedTable(variable, values, values)


class Outline:
    """The nodes and tables of a file, which may declare them in any order.

    Attributes
    ----------
    notes : what the network should say of how it was read
    cases : the findings that the file stores, by the number of their case
    """

    def __init__(self) -> None:
        self.states: dict[str, Sequence[str]] = {}
        self.kinds: dict[str, Kind] = {}
        self.parents: dict[str, Sequence[str]] = {}
        self.notes: list[str] = []
        self.cases: dict[int, dict[str, Any]] = {}
        self._readers: dict[str, TableReader] = {}
        self._rules: dict[str, Recipe] = {}
        self._strengths: dict[str, Sequence[Floats]] = {}
        self._lines: dict[str, int] = {}

    def add_variable(self, name: str, states: Sequence[str], kind: Kind = "chance") -> None:
        if name in self.states:
            raise FormatError(f"the variable {name!r} is declared twice")
        self.states[name], self.kinds[name] = ["utility"] if kind == "utility" else states, kind

    def add_table(
        self, name: str, parents: Sequence[str], reader: TableReader, line: int = 0
    ) -> None:
        """Give a node its parents and its numbers. Those of a decision are never read."""
        if name in self.parents:
            raise FormatError(f"{name!r} has two tables")
        self.parents[name], self._readers[name], self._lines[name] = parents, reader, line

    def add_noisy(self, name: str, recipe: Recipe, strengths: Sequence[Floats], line: int) -> None:
        """Give a noisy effect the strengths of each of its causes, and last its leak."""
        self.parents[name], self._lines[name] = list(recipe.inputs), line
        self._rules[name], self._strengths[name] = recipe, strengths

    def add_finding(self, name: str, found: Any, case: int = 0) -> None:
        self.cases.setdefault(case, {})[name] = found

    def graph(self) -> CredalNetwork:
        """Return the network with vacuous tables, and without its utilities."""
        self._check_arcs()
        states = {name: each for name, each in self.states.items() if self.kinds[name] != "utility"}
        network = CredalNetwork()
        network.add_graph(
            states,
            {name: self.parents.get(name, ()) for name in states},
            self._rules,
            decisions=[name for name in states if self.kinds[name] == "decision"],
        )
        return network

    def _check_arcs(self) -> None:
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
                if self.kinds[name] == "utility" and name in parents:
                    with self._at(child):
                        refuse_node(
                            child,
                            f"a function of the utility {name!r}",
                            "utilities add up, so give it the parents of that one instead",
                        )
        needed = (name for name, kind in self.kinds.items() if kind != "decision")
        if missing := [name for name in needed if name not in self.parents]:
            raise FormatError(
                f"there is no table for {list_names(missing)}; is the file cut short?"
            )

    def table(self, variable: Variable) -> Any:
        """Return a table's numbers as they stand in the file."""
        with self._at(variable.name):
            return self._readers[variable.name](variable)

    def network(self) -> CredalNetwork:
        """Return the network with its numbers and its notes."""
        network, precise, left_open = self.graph(), [], []
        for name, reader in self._readers.items():
            with self._at(name):
                if self.kinds[name] == "utility":
                    self._add_utility(network, name)
                elif self.kinds[name] == "decision":
                    continue
                elif isinstance(numbers := reader(network.variable(name)), tuple):
                    network.set_intervals(name, *numbers)
                    left_open.append(name)
                else:
                    precise.append((_precise_table(network.variable(name), numbers), ()))
        network = network.with_tables(precise)
        for name, strengths in self._strengths.items():
            with self._at(name):
                for table, rows in zip(table_names(network.variable(name)), strengths, strict=True):
                    network.set_table(table, rows)
        network.notes = (*self.notes, *self._notes_on(left_open))
        return network

    def _add_utility(self, network: CredalNetwork, name: str) -> None:
        parents = self.parents[name]
        heading = Variable.checked(name, self.states[name], map(network.variable, parents))
        network.add_utility(name, parents, self._readers[name](heading)[..., 0])

    def _notes_on(self, left_open: Sequence[str]) -> Iterator[str]:
        if left_open:
            yield f"The file leaves entries of {list_names(left_open)} open, so they are unknown."
        if self.cases:
            observed = list_names(dict.fromkeys(n for case in self.cases.values() for n in case))
            yield (
                f"The file stores findings on {observed}, which count only if they are given as "
                "evidence; `read_evidence` reads them."
            )

    def _at(self, name: str) -> AbstractContextManager[None]:
        return located(f"line {line}") if (line := self._lines.get(name)) else nullcontext()
