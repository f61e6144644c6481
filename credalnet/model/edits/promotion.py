"""Turning uncertain entries into parameters, so that what is known of them outlives their table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from credalnet.model.constraints.sharing import driven_entries, is_implied
from credalnet.model.constraints.system import Row, System
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.constructs.uncertain import stated_rows
from credalnet.model.expressions import Constraint, Entry, Expression, substituted, total_of
from credalnet.model.network import CredalNetwork
from credalnet.model.snapshot import Snapshot
from credalnet.model.tables import StatedTable


def with_parameters(network: CredalNetwork, names: Iterable[str]) -> CredalNetwork:
    """Return the same credal network, in which some tables follow parameters and nothing else.

    Each entry that can move becomes a parameter with its label for a name, except for the largest
    of each row. Statements on those tables become statements on the parameters.
    """
    snapshot, stated = network.expanded().snapshot(), network.copy().system()
    tables, (driven, _) = dict(stated.tables), driven_entries(stated, network.statements)
    formulas: dict[Entry, Expression] = {}
    limits: list[Constraint] = []
    equations: list[Constraint] = []
    for name in names:
        heading, old = snapshot.variables[name], stated.tables[name]
        rows, cells = [(name, row) for row in range(heading.row_count)], []
        for row in rows:
            entries = stated.entries_of([row])
            is_driven = entries[0] in driven
            cells.append([driven[e] for e in entries] if is_driven else _new(snapshot, row, tables))
            formulas |= zip(entries, cells[-1], strict=True)
            limits += [
                Constraint({entry: 1.0}, old.lower.item(entry[1]), old.upper.item(entry[1]))
                for entry in entries
            ]
        limits += [replace(each, source=None) for each in stated.hull_constraints(rows)]
        written = stated_rows(heading, np.arange(len(rows)), cells)
        tables[name] = StatedTable(heading, written.lower, written.upper)
        equations += written.formulas
    system, kept = System(stated.variables, tables), []
    for statement in (*network.statements, *limits):
        if formulas.keys().isdisjoint(statement.terms):
            kept.append(statement)
        elif (new := substituted(statement, formulas)).terms and not is_implied(system, new):
            kept.append(new)
    return CredalNetwork.assembled(stated.variables, tables, [*kept, *equations], network.notes)


def _new(snapshot: Snapshot, row: Row, tables: dict[str, StatedTable]) -> list[Expression]:
    """Write a row in terms of new parameters, whose tables are added to `tables`."""
    at, heading = snapshot.row_entries(row), snapshot.variables[row[0]]
    lower, upper = snapshot.lower[at], snapshot.upper[at]
    cells = [Expression({}, value) for value in lower.tolist()]
    if not len(moving := np.flatnonzero(lower < upper)):
        return cells
    largest = moving[snapshot.centre[at][moving].argmax()]
    for state in moving[moving != largest].tolist():
        title = heading.entry_label(row[1] * heading.row_length + state)
        while Parameter.key(title) in tables:
            title += "'"
        parameter = Parameter.named(title)
        tables[parameter.name] = parameter.between(lower[state], upper[state])
        cells[state] = parameter.value
    cells[largest] = total_of([1.0, *(-cell for i, cell in enumerate(cells) if i != largest)])
    return cells
