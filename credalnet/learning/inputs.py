"""A user's table and structure, checked and coded for counting."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from credalnet._arrays import Codes, Floats
from credalnet.data.cases import (
    check_letter_case,
    code_cases,
    code_column,
    find_columns,
    observed_states,
)
from credalnet.data.counts import EntryCounts, count_family
from credalnet.data.weights import Weights, checked_weights
from credalnet.errors import DataError, LimitError, ModelError, list_names
from credalnet.learning.measurements import (
    Binning,
    Cutting,
    check_declared,
    chosen_columns,
    interval_states,
)
from credalnet.model import CredalNetwork, Variable
from credalnet.model.constructs.gates import Gate, NoisyMax
from credalnet.model.variables import as_names

if TYPE_CHECKING:
    import networkx as nx

Structure: TypeAlias = "CredalNetwork | nx.DiGraph"

MAX_OBSERVED_STATES = 1_000


@dataclass(frozen=True)
class CodedCases:
    """The coded column of each variable, and how its gaps are to be treated."""

    columns: Mapping[str, Codes]
    weights: Floats | None
    at_random: frozenset[str]
    notes: tuple[str, ...]

    @classmethod
    def checked(
        cls,
        network: CredalNetwork,
        tables: Iterable[Variable],
        frame: pd.DataFrame,
        weights: Weights,
        missing_at_random: bool | Iterable[str],
    ) -> CodedCases:
        states = {name: network.states(name) for name in columns_for(network, tables)}
        columns = dict(zip(states, code_cases(frame, states).T, strict=True))
        for name, column in columns.items():
            if len(network.states(name)) == 1:
                column[:] = 0
        if isinstance(missing_at_random, bool):
            missing_at_random = network.variables if missing_at_random else ()
        at_random = frozenset(network.variable(name).name for name in as_names(missing_at_random))
        notes = _empty_rows_note(frame)
        if ignored := [n for n in columns if n in at_random and columns[n].min(initial=0) < 0]:
            notes.append(
                f"Gaps in {list_names(ignored)} are taken to be at random: each table is learnt "
                "from the cases that have those of its columns."
            )
        return cls(columns, checked_weights(frame, weights), at_random, tuple(notes))

    def count(self, variable: Variable) -> EntryCounts:
        """Count a table's cases, except those that lack a cell that is missing at random."""
        names = (*variable.parent_names, variable.name)
        columns, weights = [self.columns[name] for name in names], self.weights
        if answered := [self.columns[name] >= 0 for name in names if name in self.at_random]:
            kept = np.logical_and.reduce(answered)
            weights = kept * (1.0 if weights is None else weights)
        return count_family(columns, variable.shape, weights)

    def share_missing(self, name: str) -> float:
        """Return the share of the cases that lack a variable."""
        is_gap = self.columns[name] < 0
        if self.weights is None:
            return float(np.count_nonzero(is_gap) / len(is_gap))
        return float(np.average(is_gap, weights=self.weights))

    def open_gaps(self) -> list[str]:
        """Name the variables that have cells missing for unknown reasons."""
        return [
            name
            for name, column in self.columns.items()
            if name not in self.at_random and column.min(initial=0) < 0
        ]


def known_network(
    structure: Structure,
    frame: pd.DataFrame,
    letter_case: str | None,
    discretize: Binning = False,
    weights: Weights = None,
    variables: Iterable[str] | None = None,
) -> tuple[CredalNetwork, list[Variable]]:
    """Return what is known before the data, and the variables whose tables are to be learnt.

    What is known is a graph, and any expert's constraints on it.
    """
    check_letter_case(letter_case)
    if isinstance(structure, CredalNetwork):
        tables = tables_to_learn(structure, variables)
        states = {name: structure.states(name) for name in columns_for(structure, tables)}
        _to_cut(frame, states, discretize)
        if structure.statements or not _is_bayesian(structure):
            return structure, tables
        if variables is None:
            return structure.blank(), tables
        network = structure.copy()
        for each in tables:
            network.set_intervals(each.name, np.zeros(each.shape), np.ones(each.shape))
        return network, tables
    import networkx as nx

    if not isinstance(structure, nx.DiGraph):
        raise ModelError(
            "the structure must be a CredalNetwork or a networkx.DiGraph, "
            f"not {type(structure).__name__}"
        )
    declared = dict(structure.nodes(data="states"))
    if ways := _to_cut(frame, declared, discretize):
        declared |= interval_states(frame, ways, checked_weights(frame, weights))
    undeclared = [node for node, known in declared.items() if known is None]
    found, notes = states_in(frame, undeclared, letter_case)
    network = CredalNetwork(
        {node: found.get(node, known) for node, known in declared.items()},
        {node: list(structure.predecessors(node)) for node in structure},
    )
    network.notes = notes
    return network, tables_to_learn(network, variables)


def tables_to_learn(network: CredalNetwork, variables: Iterable[str] | None) -> list[Variable]:
    """List the variables that are named, or else all that have a table to learn."""
    names = network.variables if variables is None else dict.fromkeys(as_names(variables))
    tables, decisions = [], network.decisions
    for variable in map(network.variable, names):
        if isinstance(variable, NoisyMax):
            raise ModelError(
                f"the strengths of {variable.name!r} cannot be counted, since cases do not show "
                "which cause acted; to keep them, name the tables to learn with `variables`"
            )
        if not (isinstance(variable, Gate) or variable.name in decisions):
            tables.append(variable)
        elif variables is not None:
            raise ModelError(f"{variable.name!r} has no table to learn; leave it out")
    if variables is not None and not tables:
        raise ModelError("`variables` names no table to learn")
    return tables


def columns_for(network: CredalNetwork, tables: Iterable[Variable]) -> list[str]:
    """Name the variables that the cases must have for some tables to be learnt."""
    needed = {name for variable in tables for name in (variable.name, *variable.parent_names)}
    return [name for name in network.variables if name in needed]


def _to_cut(
    frame: pd.DataFrame, states: Mapping[Any, Any], discretize: Binning
) -> dict[Any, Cutting]:
    """Return how to cut the variables that have no states yet. The others keep theirs."""
    ways = chosen_columns(frame, states, discretize)
    declared = {name: known for name, known in states.items() if known is not None}
    if discretize is not True:
        check_declared(ways, declared)
    return {name: way for name, way in ways.items() if name not in declared}


def states_in(
    frame: pd.DataFrame, names: Iterable[Any], letter_case: str | None
) -> tuple[dict[Any, tuple[str, ...]], tuple[str, ...]]:
    """Take the states of variables from their columns. Also return the caveats."""
    states = {}
    for name, label in find_columns(frame, names).items():
        column = frame[label]
        states[name] = found = observed_states(column, letter_case)
        if isinstance(column.dtype, pd.CategoricalDtype) and found:
            continue
        if len(found) > MAX_OBSERVED_STATES:
            raise LimitError(
                f"column {label!r} has {len(found):,} different values, past the limit of "
                f"{MAX_OBSERVED_STATES:,} states; cut it with `discretize`, or leave it out"
            )
        if not found or (len(found) == 1 and code_column(column, found).min() < 0):
            raise DataError(
                f"column {label!r} has {'one value' if found else 'no values'}, so its gaps may "
                "hide other states; declare them in the structure, or make the column categorical"
            )
    constant = [name for name, found in states.items() if len(found) == 1]
    note = f"Only one state of {list_names(constant)} is known, so it is taken to be certain."
    return states, (note,) if constant else ()


def _is_bayesian(network: CredalNetwork) -> bool:
    """Tell whether all is precise, without the cost of a snapshot."""
    tables = (t for name, t in network.system().tables.items() if name not in network.decisions)
    return all(np.array_equal(table.lower, table.upper) for table in tables)


def _empty_rows_note(frame: pd.DataFrame) -> list[str]:
    """Report the rows that `read_table` skipped. If they were cases, the bounds would be wider."""
    if not (empty := frame.attrs.get("empty_rows")):
        return []
    if empty["may_be_cases"]:
        raise DataError(
            f"{frame.attrs.get('file')}, line {empty['first_line']} is an empty row, which may be "
            "spacing or a case with no answers; set `empty_rows` to 'skip' or 'keep'"
        )
    return [f"The empty rows under the table, from line {empty['first_line']}, are not cases."]
