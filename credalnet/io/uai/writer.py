"""Writing the UAI kinds. Variables and states lose their names, and keep their order."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import LimitError
from credalnet.io.common import capacity
from credalnet.io.uai.reader import crema_rows
from credalnet.model import Constraint, CredalNetwork
from credalnet.model.constraints.system import Row, System
from credalnet.model.tables import StatedTable

MAX_NUMBERS = 2**24
"""Vertices and dense matrices can be far larger than the network that they describe."""


def dumps(network: CredalNetwork) -> str:
    """Write a precise network as BAYES, and any other as V-CREDAL."""
    return dumps_bayes(network) if network.is_precise else dumps_vertices(network)


def dumps_bayes(network: CredalNetwork) -> str:
    """Write precise tables, with the last parent changing fastest."""
    capacity.require_precise(network, "BAYES")
    tables = (network.intervals(name)[0] for name in network.variables)
    return _document("BAYES", network, (table.reshape(-1, table.shape[-1]) for table in tables))


def dumps_vertices(network: CredalNetwork) -> str:
    """Write the vertices of each row, in Crema's order of rows."""
    capacity.require_separate_rows(network, "V-CREDAL")
    blocks = (
        capacity.row_vertices(network, (name, row))
        for name in network.variables
        for row in crema_rows(network.variable(name)).tolist()
    )
    return _document("V-CREDAL", network, blocks)


def dumps_inequalities(network: CredalNetwork) -> str:
    """Write a system ``A x <= b`` for each table, in Crema's order of rows.

    The layout has room for an inequality that links rows, but Crema would silently cut it in two.
    """
    capacity.require_separate_rows(network, "H-CREDAL")
    return _document("H-CREDAL", network, _systems(network))


def _systems(network: CredalNetwork) -> Iterator[Floats]:
    stated, constraints = network.system(), _constraints_by_row(network)
    for variable in stated.variables.values():
        name = variable.name
        lower, upper = (bound.reshape(-1, variable.shape[-1]) for bound in network.intervals(name))
        system = System(
            stated.variables,
            {name: StatedTable(variable, lower, upper, stated.tables[name].vertices)},
        )
        rows = [(name, row) for row in crema_rows(variable).tolist()]
        on_rows = [constraint for row in rows for constraint in constraints.get(row, ())]
        matrix, limits = system.polytope(rows, on_rows).inequalities()
        _check_size(math.prod(matrix.shape))
        yield from _with_every_row_bounded(matrix.toarray(), limits, len(variable.states))


def _with_every_row_bounded(matrix: Floats, limits: Floats, states: int) -> tuple[Floats, Floats]:
    """Say ``x <= 1`` of the first entry of each vacuous row, since Crema fails on an empty row."""
    vacuous = np.flatnonzero(~matrix.any(axis=0).reshape(-1, states).any(axis=1))
    _check_size((len(matrix) + len(vacuous)) * matrix.shape[1])
    trivial = np.zeros((len(vacuous), matrix.shape[1]))
    trivial[np.arange(len(vacuous)), vacuous * states] = 1
    return np.vstack([matrix, trivial]), np.concatenate([limits, np.ones(len(vacuous))])[None]


def _constraints_by_row(network: CredalNetwork) -> dict[Row, list[Constraint]]:
    """Give each constraint to its one imprecise row, with the precise rows' numbers filled in."""
    snapshot, stated = network.snapshot(), network.system()
    by_row: dict[Row, list[Constraint]] = {}
    for constraint in network.statements:
        for row in stated.rows_of([constraint]):
            if not capacity.is_free(network, row):
                continue
            terms, known = {}, 0.0
            for entry, coefficient in constraint.terms.items():
                name, position = entry
                if (name, position // len(network.states(name))) == row:
                    terms[entry] = coefficient
                else:
                    known += coefficient * snapshot.lower[snapshot.entries(name)][position]
            reduced = Constraint(terms, constraint.lower - known, constraint.upper - known)
            by_row.setdefault(row, []).append(reduced)
    return by_row


def _document(kind: str, network: CredalNetwork, blocks: Iterable[Floats]) -> str:
    """Write the preamble, then each block as a count and its rows of numbers."""
    number = {name: position for position, name in enumerate(network.variables)}
    sizes = " ".join(str(len(network.states(name))) for name in number)
    lines = [kind, str(len(number)), sizes, str(len(number))]
    for name in number:
        scope = [number[member] for member in (*network.parents(name), name)]
        lines.append(" ".join(map(str, [len(scope), *scope])))
    # Turning numbers into text is the slow part, so it waits until all are known to fit.
    gathered, total = [], 0
    for block in blocks:
        total += block.size
        _check_size(total)
        gathered.append(block)
    for block in gathered:
        lines += ["", str(block.size)]
        lines += (" ".join(map(repr, row)) for row in (block + 0.0).tolist())
    return "\n".join(lines) + "\n"


def _check_size(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise LimitError(f"the file would hold over {MAX_NUMBERS:,} numbers; JSON is more compact")
