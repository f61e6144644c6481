"""A network at one moment, with its constraints resolved into flat arrays for the algorithms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Bools, Floats, Ints, runs, starts
from credalnet.model.constraints.system import Row, System, batches
from credalnet.model.expressions import Constraint
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Variable, look_up

MAX_ROW_VERTICES = 200
"""A constrained row with more vertices than this stays a linear program."""

MAX_BLOCK_VERTICES = 600


@dataclass(frozen=True, eq=False)
class Block:
    """Rows that linear constraints tie together, or one row with too many vertices to list.

    Attributes
    ----------
    rows : the rows, in the order in which `polytope` holds them
    entries : shape (entries,)
        Where the snapshot's flat arrays hold each coordinate of `polytope`.
    """

    rows: tuple[Row, ...]
    entries: Ints
    constraints: tuple[Constraint, ...]
    _system: System

    @cached_property
    def polytope(self) -> polytopes.Polytope:
        return self._system.polytope(self.rows, self.constraints)

    @cached_property
    def vertices(self) -> Floats | None:
        """The vertices of `polytope`, if they are few."""
        return polytopes.vertices_of(self.polytope, MAX_BLOCK_VERTICES)

    @cached_property
    def tables(self) -> tuple[str, ...]:
        """The variables whose rows it holds."""
        return tuple(dict.fromkeys(name for name, _ in self.rows))

    @cached_property
    def across(self) -> Bools:
        """Which constraints of `polytope` link tables."""
        across = np.zeros(len(self.polytope.at_most), bool)
        across[: len(self.constraints)] = [
            len({name for name, _ in constraint.terms}) > 1 for constraint in self.constraints
        ]
        return across

    @cached_property
    def parts(self) -> list[tuple[polytopes.Polytope, Ints]]:
        """The sets left without the constraints `across` tables, each with its coordinates."""
        groups = self._system.blocks(list(compress(self.constraints, ~self.across)))
        parts = [(self._system.rows_of(group), group) for group in groups]
        grouped = {row for rows, _ in parts for row in rows}
        parts += [([row], []) for row in self.rows if row not in grouped]
        cuts = starts(self.polytope.sizes)
        coordinates = dict(zip(self.rows, map(np.arange, cuts, cuts[1:]), strict=True))
        return [
            (self._system.polytope(rows, group), np.concatenate([coordinates[row] for row in rows]))
            for rows, group in parts
        ]

    @property
    def crosses_tables(self) -> bool:
        return len(self.tables) > 1


class Snapshot:
    """The sets of a network, as read-only arrays that hold every table, flattened, in turn.

    A row is a member of one of `blocks`, or else the hull of its `vertices`, or else just its
    intervals. For a member of a block, those two describe a set around its projection.

    Attributes
    ----------
    variables : mapping from name to Variable, parents before children
    number : mapping from name to its position in `variables`
    entry_start, row_start : shape (variables + 1,)
        Where each table begins among all entries, and among all rows.
    lower, upper : shape (entries,)
        The least and greatest value of each entry over the compatible networks.
    centre : shape (entries,)
        One compatible network, positive wherever any is.
    vertices : mapping from row to shape (vertices, states)
    blocks : tuple of Block
    """

    def __init__(
        self, system: System, order: Sequence[str], constraints: Sequence[Constraint]
    ) -> None:
        self.declared = tuple(system.variables)
        self.variables: Mapping[str, Variable] = {name: system.variables[name] for name in order}
        self.number = {name: number for number, name in enumerate(order)}
        self.entry_start = starts([variable.size for variable in self.variables.values()])
        self.row_start = starts([variable.row_count for variable in self.variables.values()])
        tables = {name: system.tables[name] for name in order}
        self.lower = np.concatenate([np.empty(0), *(t.lower.ravel() for t in tables.values())])
        self.upper = np.concatenate([np.empty(0), *(t.upper.ravel() for t in tables.values())])
        self.centre = self.lower.copy()
        self.vertices = {
            (name, row): points for name, t in tables.items() for row, points in t.vertices.items()
        }
        linear = [c for c in constraints if c.terms and not self._absorb_as_bound(c)]
        self._resolve_intervals()
        for row, points in self.vertices.items():
            self.centre[self.row_entries(row)] = points.mean(axis=0)
        self.blocks = tuple(self._resolve_blocks(system, linear)) if linear else ()
        for array in (self.lower, self.upper, self.centre):
            array.flags.writeable = False

    def variable(self, name: str) -> Variable:
        return look_up(self.variables, name)

    def entries(self, name: str) -> slice:
        """Return where the flat arrays hold a table."""
        number = self.number[name]
        return slice(int(self.entry_start[number]), int(self.entry_start[number + 1]))

    def row_entries(self, row: Row) -> slice:
        """Return where the flat arrays hold a row."""
        name, index = row
        count = len(self.variables[name].states)
        first = int(self.entry_start[self.number[name]]) + index * count
        return slice(first, first + count)

    def table(self, values: Floats, name: str) -> Floats:
        """View one table of a flat array, with the axes (parents..., states)."""
        variable = self.variable(name)
        return values[self.entries(variable.name)].reshape(variable.shape)

    def row_vertices(self, row: Row, limit: int) -> Floats | None:
        """Return points whose hull is a row's projection, or None if that takes over `limit`."""
        entries = self.row_entries(row)
        if entries.stop - entries.start > 2:
            if (block := self.block_of.get(row)) is not None:
                points = polytopes.vertices_of(block.polytope, limit)
                columns = (block.entries >= entries.start) & (block.entries < entries.stop)
                return None if points is None else points[:, columns]
            if row in self.vertices:
                return self.vertices[row]
        return polytopes.interval_vertices(self.lower[entries], self.upper[entries], limit)

    @cached_property
    def imprecise(self) -> frozenset[str]:
        """The variables whose table is not a single point."""
        flags = np.logical_or.reduceat(self.lower < self.upper, self.entry_start[:-1])
        return frozenset(compress(self.variables, flags))

    @cached_property
    def with_zeros(self) -> frozenset[str]:
        """The variables whose table has an entry that is 0 in every compatible network."""
        flags = np.logical_or.reduceat(self.centre == 0, self.entry_start[:-1])
        return frozenset(compress(self.variables, flags))

    @cached_property
    def linked(self) -> frozenset[str]:
        """The variables with a row in some block."""
        return frozenset(name for block in self.blocks for name in block.tables)

    @cached_property
    def vertices_at(self) -> Mapping[int, Floats]:
        """The vertices of the rows outside blocks, by the position of each row's first entry."""
        return {
            self.row_entries(row).start: points
            for row, points in self.vertices.items()
            if row not in self.block_of
        }

    @cached_property
    def block_of(self) -> Mapping[Row, Block]:
        """The block of each row that is in one."""
        return {row: block for block in self.blocks for row in block.rows}

    def _absorb_as_bound(self, constraint: Constraint) -> bool:
        """Narrow an interval, if that says all that the constraint does."""
        if len(constraint.terms) > 1:
            return False
        (((name, position), coefficient),) = constraint.terms.items()
        if (name, position // len(self.variables[name].states)) in self.vertices:
            return False
        low, high = sorted((constraint.lower / coefficient, constraint.upper / coefficient))
        entry = self.entry_start[self.number[name]] + position
        self.lower[entry] = min(max(self.lower[entry], low), self.upper[entry])
        self.upper[entry] = max(min(self.upper[entry], high), self.lower[entry])
        return True

    def _resolve_intervals(self) -> None:
        """Tighten the intervals and find their centres, for all rows of one length at once."""
        counts = np.array([len(variable.states) for variable in self.variables.values()])
        sizes = np.diff(self.entry_start)
        for count in np.unique(counts):
            entries = runs(self.entry_start[:-1][counts == count], sizes[counts == count])
            entries = entries.reshape(-1, count)
            lower, upper = polytopes.tighten(self.lower[entries], self.upper[entries])
            self.lower[entries], self.upper[entries] = lower, upper
            self.centre[entries] = polytopes.interval_centre(lower, upper)

    def _resolve_blocks(self, system: System, constraints: Sequence[Constraint]) -> list[Block]:
        """Turn constrained single rows into vertices, and return the blocks that remain."""
        tables = {}
        for name in {name for name, _ in system.rows_of(constraints)}:
            shape = system.tables[name].lower.shape
            lower, upper = (
                bound[self.entries(name)].reshape(shape).copy()
                for bound in (self.lower, self.upper)
            )
            tables[name] = StatedTable(lower, upper, dict(system.tables[name].vertices))
        narrowed = System(self.variables, tables)
        blocks = []
        for group in narrowed.blocks(constraints):
            rows = tuple(narrowed.rows_of(group))
            entries = np.r_[tuple(self.row_entries(row) for row in rows)]
            block = Block(rows, entries, tuple(group), narrowed)
            points = (
                polytopes.vertices_of(block.polytope, MAX_ROW_VERTICES) if len(rows) == 1 else None
            )
            if points is None:
                blocks.append(block)
                continue
            self._resolve_points(entries, points)
            if len(entries) > 2:
                self.vertices[rows[0]] = points
        unlisted = []
        for block in blocks:
            # Vertices keep the digits of tiny entries, which a linear program may lose.
            fine = polytopes.is_fine(self.lower[block.entries], self.upper[block.entries])
            if fine and block.vertices is not None:
                self._resolve_points(block.entries, block.vertices)
            else:
                unlisted.append(block)
        for batch in batches(unlisted, lambda block: len(block.entries)):
            self._resolve_ranges(narrowed, batch)
        return blocks

    def _resolve_points(self, entries: Ints, points: Floats) -> None:
        least, greatest = points.min(axis=0), points.max(axis=0)
        self.lower[entries], self.upper[entries] = least, greatest
        self.centre[entries] = points.mean(axis=0).clip(least, greatest)

    def _resolve_ranges(self, system: System, blocks: Sequence[Block]) -> None:
        polytope = system.polytope(
            [row for block in blocks for row in block.rows],
            [constraint for block in blocks for constraint in block.constraints],
        )
        entries = np.concatenate([block.entries for block in blocks])
        position = np.concatenate([np.arange(len(block.entries)) for block in blocks])
        self.lower[entries], self.upper[entries], self.centre[entries] = polytope.ranges(position)
