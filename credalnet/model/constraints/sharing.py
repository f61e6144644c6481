"""Rows that follow parameters, resolved by substitution in time linear in their entries.

An equation between one entry and parameters is that entry's *formula*. A row is *driven* if
formulas and fixed entries determine all of it. Putting the formulas in for such entries leaves a
small system on the parameters and the other rows, which is resolved like any other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.model.constraints.blocks import SharedBlock
from credalnet.model.constraints.resolution import resolve
from credalnet.model.constraints.system import Row, System
from credalnet.model.constructs.parameters import is_parameter
from credalnet.model.expressions import Constraint, Entry, Expression, key_of, substituted, total_of
from credalnet.model.snapshot import Snapshot

if TYPE_CHECKING:
    from scipy import sparse

_ROUNDING = 1e-15
_UNSEEN = 1e-13


def resolve_shared(
    system: System, constraints: Sequence[Constraint], is_network: bool, earlier: Snapshot | None
) -> Snapshot:
    """Make the snapshot of a model, as `resolve` does, with a `SharedBlock` for driven rows."""
    done = earlier.headings if earlier else {}
    linear = [c for c in constraints if c.terms and next(iter(c.terms))[0] not in done]
    formulas, others = driven_entries(system, linear)
    if not formulas:
        return resolve(system, constraints, is_network, earlier)
    core = resolve(system, _reduced(system, formulas, others), is_network, earlier)
    snapshot = replace(
        core, lower=core.lower.copy(), upper=core.upper.copy(), centre=core.centre.copy()
    )
    groups = [(system.rows_of(group), group) for group in system.blocks(linear)]
    tied = [(r, g) for r, g in groups if not formulas.keys().isdisjoint(system.entries_of(r))]
    names = {name for rows, _ in tied for name, _ in rows}
    frozen = System(snapshot.variables, {name: system.tables[name].copy() for name in names})
    shared = [_block(snapshot, frozen, rows, group, formulas) for rows, group in tied]
    for block in shared:
        _fill_ranges(snapshot, block)
    for array in (snapshot.lower, snapshot.upper, snapshot.centre):
        array.flags.writeable = False
    shared = [block for block in shared if len(block.parameters)]
    absorbed = {part for block in shared for part in block.core}
    return replace(snapshot, blocks=(*(b for b in core.blocks if b not in absorbed), *shared))


def driven_entries(
    system: System, constraints: Sequence[Constraint]
) -> tuple[dict[Entry, Expression], list[Constraint]]:
    """Return a formula for every entry of the driven rows, and the constraints not used up."""
    defining: dict[Entry, Constraint] = {}
    for constraint in constraints:
        if constraint.lower == constraint.upper:
            entries = [entry for entry in constraint.terms if not is_parameter(entry[0])]
            if len(entries) == 1:
                defining.setdefault(entries[0], constraint)
    formulas: dict[Entry, Expression] = {}
    used: set[int] = set()
    for name, row in system.rows_of(c for c in defining.values() if len(c.terms) > 1):
        table, entries = system.tables[name], system.entries_of([(name, row)])
        if is_parameter(name) or row in table.vertices:
            continue
        known = {e: _solved(defining[e], e) for e in entries if e in defining}
        for entry, low, high in zip(entries, table.lower[row], table.upper[row], strict=True):
            if low == high:
                known.setdefault(entry, Expression({}, float(low)))
        if len(missing := [entry for entry in entries if entry not in known]) > 1:
            continue
        last = missing[0] if missing else max(known, key=lambda entry: known[entry].constant)
        known.pop(last, None)
        used.update(id(defining[entry]) for entry in known if entry in defining)
        formulas |= known | {last: -total_of([-1.0, *known.values()])}
    return formulas, [constraint for constraint in constraints if id(constraint) not in used]


def followed_parameters(system: System, constraints: Sequence[Constraint]) -> dict[str, list[str]]:
    """List the names of the parameters that each table's driven rows follow."""
    followed: dict[str, dict[str, None]] = {}
    for (name, _), formula in driven_entries(system, constraints)[0].items():
        titles = (system.tables[table].heading.label for table, _ in formula.terms)
        followed.setdefault(name, {}).update(dict.fromkeys(titles))
    return {name: list(titles) for name, titles in followed.items()}


def _solved(equation: Constraint, entry: Entry) -> Expression:
    weight = equation.terms[entry]
    terms = {other: -value / weight for other, value in equation.terms.items() if other != entry}
    return Expression(terms, equation.lower / weight)


def _reduced(
    system: System, formulas: Mapping[Entry, Expression], others: Iterable[Constraint]
) -> list[Constraint]:
    """Write the constraints, and the driven entries' own bounds, without any driven entry."""
    bounds = []
    for (name, position), formula in formulas.items():
        if formula.terms:
            table = system.tables[name]
            bound = formula.between(table.lower.item(position), table.upper.item(position))
            bounds += [] if is_implied(system, bound) else [bound]
    reduced = [*(substituted(constraint, formulas) for constraint in others), *bounds]
    distinct = {key_of(c): c for c in reduced if c.terms}
    return list(distinct.values())


def is_implied(system: System, constraint: Constraint) -> bool:
    """Whether a constraint holds throughout the stated intervals of its entries."""
    least = most = 0.0
    for (name, position), weight in constraint.terms.items():
        table = system.tables[name]
        ends = weight * table.lower.item(position), weight * table.upper.item(position)
        least, most = least + min(ends), most + max(ends)
    slack = _ROUNDING * max(abs(least), abs(most))
    return constraint.lower - slack <= least and most <= constraint.upper + slack


def _block(
    snapshot: Snapshot,
    system: System,
    rows: Sequence[Row],
    constraints: Sequence[Constraint],
    formulas: Mapping[Entry, Expression],
) -> SharedBlock:
    """Write every entry of some linked rows in terms of as few of them as can move freely."""
    free_rows = [row for row in rows if system.entries_of([row])[0] not in formulas]
    written: dict[Entry, Expression] = {}
    limits: list[Constraint] = []
    for row in free_rows:
        cells, limit = free_cells(snapshot, row, lambda entry: Expression({entry: 1.0}))
        written |= zip(system.entries_of([row]), cells, strict=True)
        limits += limit
    free = [entry for entry, cell in written.items() if entry in cell.terms]
    core = tuple(dict.fromkeys(filter(None, map(snapshot.block_of.get, free_rows))))
    limits += [constraint for block in core for constraint in block.constraints]
    limits += system.hull_constraints(free_rows)
    for row in free_rows:
        if row in snapshot.vertices and row not in snapshot.block_of:
            limits += [c for c in constraints if _is_within(system, substituted(c, formulas), row)]
    limits = [substituted(substituted(limit, formulas), written) for limit in limits]
    limits = [limit for limit in limits if limit.terms]
    entries = system.entries_of(rows)
    settled = {entry: cell for entry, cell in written.items() if entry not in cell.terms}
    expressions = [written.get(entry) or formulas[entry].with_values(settled) for entry in entries]
    column, parameters = {entry: at for at, entry in enumerate(free)}, _positions(snapshot, free)
    return SharedBlock(
        tuple(rows),
        snapshot.entries_of(rows),
        tuple(constraints),
        system,
        parameters=parameters,
        offset=np.array([expression.constant for expression in expressions]),
        matrix=_matrix([expression.terms for expression in expressions], column),
        limits=(
            _matrix([limit.terms for limit in limits], column).toarray(),
            np.array([limit.lower for limit in limits]),
            np.array([limit.upper for limit in limits]),
        ),
        box=(snapshot.lower[parameters], snapshot.upper[parameters]),
        core=core,
    )


def moving_states(snapshot: Snapshot, row: Row) -> list[int]:
    """List the states whose entries move. The last in the list is to take what the others leave.

    That one is the largest, lest a tiny entry be a difference, or in a parameter's row the second.
    """
    at = snapshot.row_entries(row)
    widths, centre = snapshot.upper[at] - snapshot.lower[at], snapshot.centre[at].tolist()
    if not (moving := set(np.flatnonzero(widths > 0).tolist())):
        return []
    if is_parameter(row[0]):
        return [0, 1]
    if widths.max() < _UNSEEN:
        # The largest entry makes up for the others, although its own bounds cannot show it.
        moving.add(centre.index(max(centre)))
    last = max(sorted(moving), key=centre.__getitem__)
    return [*sorted(moving - {last}), last]


def free_cells(
    snapshot: Snapshot, row: Row, number_for: Callable[[Entry], Expression]
) -> tuple[list[Expression], list[Constraint]]:
    """Write a row with a free number for each entry that moves, except one that takes the rest.

    Its bounds come back as a constraint, unless those of the other entry say the same.
    """
    at, (name, index) = snapshot.row_entries(row), row
    lower, upper = snapshot.lower[at].tolist(), snapshot.upper[at].tolist()
    cells = [Expression({}, value) for value in lower]
    if not (moving := moving_states(snapshot, row)):
        return cells, []
    *free, last = moving
    for state in free:
        cells[state] = number_for(Entry(name, index * len(cells) + state))
    cells[last] = total_of([1.0, *(-cell for state, cell in enumerate(cells) if state != last)])
    return cells, [cells[last].between(lower[last], upper[last])] if len(free) > 1 else []


def _is_within(system: System, constraint: Constraint, row: Row) -> bool:
    return system.rows_of([constraint]) == [row]


def _positions(snapshot: Snapshot, entries: Iterable[Entry]) -> Ints:
    first = snapshot.entry_start
    return np.array([first[snapshot.number[name]] + at for name, at in entries], np.int64)


def _matrix(rows: Sequence[Mapping[Entry, float]], column: Mapping[Entry, int]) -> sparse.csr_array:
    from scipy import sparse

    return sparse.csr_array(
        (
            np.array([weight for terms in rows for weight in terms.values()], float),
            np.array([column[entry] for terms in rows for entry in terms], np.int64),
            np.cumsum([0, *map(len, rows)]),
        ),
        shape=(len(rows), len(column)),
    )


def _fill_ranges(snapshot: Snapshot, block: SharedBlock) -> None:
    """Give a block's entries the ranges and the centre that its parameters give them."""
    (lower, upper), centre = block.box, snapshot.centre[block.parameters]
    rising, falling = block.matrix.maximum(0), block.matrix.minimum(0)
    least, most = rising @ lower + falling @ upper, rising @ upper + falling @ lower
    # The box gives the range of an entry that follows one parameter, or several unlimited ones.
    limited = np.abs(block.limits[0]).sum(axis=0) > 0
    if limited.any() and len(sums := np.flatnonzero((block.matrix != 0) @ (1.0 * limited) > 1)):
        costs, which = np.unique(block.matrix[sums].toarray(), axis=0, return_inverse=True)
        argmin = block.parameter_set.program().vertex
        lows, highs = (np.array([argmin(sign * cost) for cost in costs]) for sign in (1, -1))
        least[sums], most[sums] = ((costs * p).sum(axis=1)[which.ravel()] for p in (lows, highs))
        centre = np.vstack([centre, lows, highs]).mean(axis=0).clip(lower, upper)
    least, most = _entries(block, least), _entries(block, most)
    snapshot.lower[block.entries], snapshot.upper[block.entries] = least, most
    snapshot.centre[block.entries] = _entries(block, block.matrix @ centre).clip(least, most)


def _entries(block: SharedBlock, moving_part: Floats) -> Floats:
    """Add the offsets. Where terms cancel but for rounding, an entry is exactly 0."""
    values = block.offset + moving_part
    return np.where(values > _ROUNDING * np.abs(block.offset), values, 0.0).clip(max=1.0)
