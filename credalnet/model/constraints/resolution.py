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
    parts = [(tuple(system.rows_of(group)), tuple(group)) for group in groups]
    grouped = {row for rows, _ in parts for row in rows}
    rows = np.arange(snapshot.row_start[len(done)], snapshot.row_start[-1])
    intervals = list(snapshot.rows_with_totals(rows))
    parts += [((row,), ()) for row in _fine_rows(snapshot, intervals) if row not in grouped]
    # Tightening rounds the bounds, so the blocks take theirs first.
    narrowed = _narrowed(snapshot, system, [row for rows, _ in parts for row in rows])
    for entries, totals in intervals:
        _resolve_intervals(snapshot, entries, totals)
    for table in fresh:
        for row, points in table.vertices.items():
            span = snapshot.row_entries((table.heading.name, row))
            snapshot.centre[span] = points.sum(axis=0) / len(points)
    if parts:
        blocks = _resolve_blocks(snapshot, narrowed, parts)
        snapshot = replace(snapshot, blocks=(*snapshot.blocks, *blocks))
    for array in (snapshot.lower, snapshot.upper, snapshot.centre, snapshot.totals):
        array.flags.writeable = False
    return snapshot


def unconstrained_bounds(table: StatedTable) -> tuple[Floats, Floats] | None:
    """Return a snapshot's bounds for a table that no constraint mentions, if that is quick."""
    if table.heading.row_total != 1 or np.array_equal(table.lower, table.upper):
        return table.lower, table.upper
    if polytopes.has_fine_sum(table.lower, table.upper).any():
        return None
    return polytopes.tighten(table.lower, table.upper)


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


def _fine_rows(snapshot: Snapshot, intervals: Sequence[tuple[Ints, Floats]]) -> list[Row]:
    """List a network's rows of intervals that must be resolved in exact arithmetic."""
    names, rows = list(snapshot.headings), []
    for entries, _ in intervals if snapshot.is_network else ():
        is_fine = polytopes.has_fine_sum(snapshot.lower[entries], snapshot.upper[entries])
        for first in entries[is_fine, 0].tolist():
            table = int(np.searchsorted(snapshot.entry_start, first, "right")) - 1
            rows.append(
                (names[table], int(first - snapshot.entry_start[table]) // entries.shape[1])
            )
    return [row for row in rows if row not in snapshot.vertices]


def _resolve_intervals(snapshot: Snapshot, entries: Ints, totals: Floats) -> None:
    """Tighten the intervals of some rows of one length, and find their centres."""
    tighten_rows(snapshot, entries, totals)
    lower, upper = snapshot.lower[entries], snapshot.upper[entries]
    centre = polytopes.interval_centre(lower / totals, upper / totals) * totals
    snapshot.centre[entries] = centre.clip(lower, upper)


def _resolve_blocks(
    snapshot: Snapshot,
    system: System,
    parts: Sequence[tuple[tuple[Row, ...], tuple[Constraint, ...]]],
) -> list[Block]:
    """Turn single distributions into vertices, and return the blocks that remain."""
    blocks = []
    for rows, constraints in parts:
        entries = snapshot.entries_of(rows)
        block = Block(rows, entries, constraints, system)
        is_one_distribution = len(rows) == 1 and snapshot.is_network
        points = (
            polytopes.vertices_of(block.polytope, MAX_ROW_VERTICES) if is_one_distribution else None
        )
        if points is None:
            blocks.append(block)
            continue
        least, greatest = points.min(axis=0), points.max(axis=0)
        snapshot.lower[entries], snapshot.upper[entries] = least, greatest
        snapshot.centre[entries] = points.mean(axis=0).clip(least, greatest)
        if len(entries) > 2:
            snapshot.vertices[rows[0]] = points
    for batch in batches(blocks, lambda block: len(block.entries)):
        polytope = system.polytope(
            [row for block in batch for row in block.rows],
            [constraint for block in batch for constraint in block.constraints],
        )
        at = np.concatenate([block.entries for block in batch])
        groups = np.arange(len(batch)).repeat([len(block.rows) for block in batch])
        ranges = polytopes.ranges_of(polytope, groups)
        snapshot.lower[at], snapshot.upper[at], snapshot.centre[at] = ranges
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
