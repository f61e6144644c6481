"""From what was stated to a snapshot: the range of each entry, a centre, vertices and blocks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, Ints, starts
from credalnet.model.constraints.blocks import Block
from credalnet.model.constraints.system import Row, System, batches
from credalnet.model.expressions import Constraint
from credalnet.model.snapshot import Snapshot
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Variable

MAX_ROW_VERTICES = 200
"""A constrained row with more vertices than this stays a linear program."""


def resolve(
    system: System, constraints: Sequence[Constraint], is_network: bool, earlier: Snapshot | None
) -> Snapshot:
    """Make the snapshot of a model.

    `earlier` is a snapshot of its first tables, which are then not resolved again. Nothing that
    was said since may bear on them.
    """
    done = earlier.headings if earlier else {}
    fresh = [table for name, table in system.tables.items() if name not in done]
    snapshot = _as_stated(system, is_network, earlier, fresh)
    linear = [
        constraint
        for constraint in constraints
        if constraint.terms
        and next(iter(constraint.terms))[0] not in done
        and not _absorb_as_bound(snapshot, constraint)
    ]
    groups = [group for group in system.blocks(linear) if not _absorb_as_total(snapshot, group)]
    _resolve_intervals(snapshot, len(done))
    for table in fresh:
        for row, points in table.vertices.items():
            snapshot.centre[snapshot.row_entries((table.heading.name, row))] = points.mean(axis=0)
    if groups:
        blocks = _resolve_blocks(snapshot, system, groups)
        snapshot = replace(snapshot, blocks=(*snapshot.blocks, *blocks))
    for array in (snapshot.lower, snapshot.upper, snapshot.centre, snapshot.totals):
        array.flags.writeable = False
    return snapshot


def unconstrained_bounds(table: StatedTable) -> tuple[Floats, Floats]:
    """Return the bounds that a snapshot would hold for a table that no constraint mentions."""
    is_distribution = table.heading.row_total == 1
    return (
        polytopes.tighten(table.lower, table.upper)
        if is_distribution
        else (table.lower, table.upper)
    )


def tighten_rows(snapshot: Snapshot, entries: Ints, totals: Floats) -> None:
    """Shrink the bounds of some rows, in place, to the values that their totals let them reach."""
    lower, upper = snapshot.lower[entries], snapshot.upper[entries]
    low, high = polytopes.tighten(lower / totals, upper / totals)
    snapshot.lower[entries] = (low * totals).clip(lower, upper)
    snapshot.upper[entries] = (high * totals).clip(lower, upper)


def _as_stated(
    system: System, is_network: bool, earlier: Snapshot | None, fresh: Sequence[StatedTable]
) -> Snapshot:
    """Lay the fresh tables out after the earlier ones, in arrays that can still be written."""
    headings = {name: table.heading for name, table in system.tables.items()}
    entry_start = starts([heading.size for heading in headings.values()])
    row_length = np.array([heading.row_length for heading in headings.values()], np.int64)
    row_start = starts(np.diff(entry_start) // row_length)
    nothing = np.empty(0)
    lower = np.concatenate([earlier.lower if earlier else nothing, *(t.lower for t in fresh)], None)
    upper = np.concatenate([earlier.upper if earlier else nothing, *(t.upper for t in fresh)], None)
    centre = lower + (upper - lower) / 2
    totals = np.broadcast_to(1.0, row_start[-1]) if is_network else np.full(row_start[-1], np.nan)
    vertices = {(t.heading.name, row): points for t in fresh for row, points in t.vertices.items()}
    if earlier:
        centre[: len(earlier.centre)] = earlier.centre
        vertices = earlier.vertices | vertices
        if not is_network:
            totals[: len(earlier.totals)] = earlier.totals
    return Snapshot(
        is_network=is_network,
        declared=tuple(system.variables),
        variables=cast(dict[str, Variable], headings) if is_network else dict(system.variables),
        headings=headings,
        number={name: number for number, name in enumerate(headings)},
        entry_start=entry_start,
        row_start=row_start,
        row_length=row_length,
        totals=totals,
        lower=lower,
        upper=upper,
        centre=centre,
        vertices=vertices,
        blocks=earlier.blocks if earlier else (),
    )


def _absorb_as_bound(snapshot: Snapshot, constraint: Constraint) -> bool:
    """Narrow an interval, if that says all that the constraint does."""
    if len(constraint.terms) > 1:
        return False
    (((name, position), coefficient),) = constraint.terms.items()
    if (name, position // snapshot.headings[name].row_length) in snapshot.vertices:
        return False
    low, high = sorted((constraint.lower / coefficient, constraint.upper / coefficient))
    entry, lower, upper = snapshot.entries(name).start + position, snapshot.lower, snapshot.upper
    lower[entry] = min(max(lower[entry], low), upper[entry])
    upper[entry] = max(min(upper[entry], high), lower[entry])
    snapshot.centre[entry] = lower[entry] + (upper[entry] - lower[entry]) / 2
    return True


def _absorb_as_total(snapshot: Snapshot, group: Sequence[Constraint]) -> bool:
    """Fix the total of a factor's row, if nothing else is said of it, as under contamination."""
    if snapshot.is_network or len(group) > 1:
        return False
    (constraint,) = group
    name, first = min(constraint.terms)
    length = snapshot.headings[name].row_length
    row = first // length
    whole_row = {(name, row * length + state): 1.0 for state in range(length)}
    if not (constraint.lower == constraint.upper > 0 and constraint.terms == whole_row):
        return False
    snapshot.totals[snapshot.row_start[snapshot.number[name]] + row] = constraint.upper
    return True


def _resolve_intervals(snapshot: Snapshot, first_table: int) -> None:
    """Tighten the intervals and find their centres, for all rows of one length at once."""
    rows = np.arange(snapshot.row_start[first_table], snapshot.row_start[-1])
    for entries, totals in snapshot.rows_with_totals(rows):
        tighten_rows(snapshot, entries, totals)
        lower, upper = snapshot.lower[entries], snapshot.upper[entries]
        centre = polytopes.interval_centre(lower / totals, upper / totals) * totals
        snapshot.centre[entries] = centre.clip(lower, upper)


def _resolve_blocks(
    snapshot: Snapshot, system: System, groups: Sequence[Sequence[Constraint]]
) -> list[Block]:
    """Turn constrained single rows into vertices, and return the blocks that remain."""
    rows_of = [tuple(system.rows_of(group)) for group in groups]
    narrowed = _narrowed(snapshot, system, [row for rows in rows_of for row in rows])
    blocks = []
    for rows, group in zip(rows_of, groups, strict=True):
        entries = np.r_[tuple(snapshot.row_entries(row) for row in rows)]
        block = Block(rows, entries, tuple(group), narrowed)
        is_one_distribution = len(rows) == 1 and snapshot.is_network
        points = (
            polytopes.vertices_of(block.polytope, MAX_ROW_VERTICES) if is_one_distribution else None
        )
        if points is None:
            blocks.append(block)
            continue
        _resolve_points(snapshot, entries, points)
        if len(entries) > 2:
            snapshot.vertices[rows[0]] = points
    unlisted = []
    for block in blocks:
        # Vertices keep the digits of tiny entries, which a linear program may lose.
        fine = polytopes.is_fine(snapshot.lower[block.entries], snapshot.upper[block.entries])
        if not snapshot.is_network:
            _resolve_weights(snapshot, block)
        elif fine and block.vertices is not None:
            _resolve_points(snapshot, block.entries, block.vertices)
        else:
            unlisted.append(block)
    for batch in batches(unlisted, lambda block: len(block.entries)):
        _resolve_ranges(snapshot, narrowed, batch)
    return blocks


def _narrowed(snapshot: Snapshot, system: System, rows: Sequence[Row]) -> System:
    """Copy the tables of some rows, with the bounds that the snapshot has for them so far."""
    tables = {}
    for name in {name for name, _ in rows}:
        stated = system.tables[name]
        lower, upper = (
            bound[snapshot.entries(name)].reshape(stated.lower.shape).copy()
            for bound in (snapshot.lower, snapshot.upper)
        )
        tables[name] = StatedTable(stated.heading, lower, upper, dict(stated.vertices))
    return System(snapshot.variables, tables)


def _resolve_points(snapshot: Snapshot, entries: Ints, points: Floats) -> None:
    least, greatest = points.min(axis=0), points.max(axis=0)
    snapshot.lower[entries], snapshot.upper[entries] = least, greatest
    snapshot.centre[entries] = points.mean(axis=0).clip(least, greatest)


def _resolve_weights(snapshot: Snapshot, block: Block) -> None:
    """Resolve a block of a field, through the points at which each entry is least and greatest."""
    argmin, directions = block.polytope.minimiser(), np.eye(len(block.entries))
    points = np.array([argmin(sign * direction) for direction in directions for sign in (1, -1)])
    _resolve_points(snapshot, block.entries, points)


def _resolve_ranges(snapshot: Snapshot, system: System, blocks: Sequence[Block]) -> None:
    polytope = system.polytope(
        [row for block in blocks for row in block.rows],
        [constraint for block in blocks for constraint in block.constraints],
    )
    entries = np.concatenate([block.entries for block in blocks])
    position = np.concatenate([np.arange(len(block.entries)) for block in blocks])
    snapshot.lower[entries], snapshot.upper[entries], snapshot.centre[entries] = polytope.ranges(
        position
    )
