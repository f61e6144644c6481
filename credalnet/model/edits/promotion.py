"""Turning uncertain entries into parameters, so that what is known of them outlives their table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from credalnet.model.constraints.sharing import driven_entries, free_cells, is_implied
from credalnet.model.constraints.system import System
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.constructs.uncertain import stated_rows
from credalnet.model.expressions import Constraint, Entry, Expression, substituted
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
            if entries[0] in driven:
                cells.append([driven[entry] for entry in entries])
            else:
                cells.append(
                    free_cells(snapshot, row, partial(_new_parameter, snapshot, tables))[0]
                )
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


def _new_parameter(snapshot: Snapshot, tables: dict[str, StatedTable], entry: Entry) -> Expression:
    """Add a parameter with an entry's label and range to `tables`."""
    title = snapshot.variables[entry.variable].entry_label(entry.position)
    while Parameter.key(title) in tables:
        title += "'"
    parameter, at = Parameter.named(title), snapshot.entries(entry.variable).start + entry.position
    tables[parameter.name] = parameter.between(snapshot.lower[at], snapshot.upper[at])
    return parameter.value
