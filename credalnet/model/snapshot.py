"""A model at one moment, with its constraints resolved into flat arrays for the algorithms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, Ints
from credalnet.model.constraints.blocks import Block, SharedBlock
from credalnet.model.constraints.system import Row
from credalnet.model.variables import Heading, Variable, look_up


def are_equal(lower: Floats, upper: Floats) -> bool:
    """Whether bounds differ by no more than rounding."""
    return np.array_equal(lower, upper) or np.allclose(lower, upper, rtol=1e-12, atol=0)


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """The sets of a network or field, as read-only arrays that hold every table, flat, in turn.

    A row is a member of one of `blocks`, or else the hull of its `vertices`, or else just its
    intervals and its total. For a member of a block, those describe a set around its projection.

    Attributes
    ----------
    is_network : bool
    declared : the names of the variables, in the user's order
    variables : mapping from name to Variable, parents before children
    headings : mapping from each table's name to its Variable or Factor
        In a network, this is `variables`.
    number : mapping from name to its position in `headings`
    entry_start, row_start : shape (tables + 1,)
        Where each table begins among all entries, and among all rows.
    row_length : shape (tables,)
    totals : shape (rows,)
        What each row sums to: 1 in a network, and nan for a factor's row that nothing fixes.
    lower, upper : shape (entries,)
        The least and greatest value of each entry over the compatible models.
    centre : shape (entries,)
        One compatible model, positive wherever any is.
    vertices : mapping from row to shape (vertices, states)
    blocks : tuple of Block
    """

    is_network: bool
    declared: tuple[str, ...]
    variables: Mapping[str, Variable]
    headings: Mapping[str, Heading]
    number: Mapping[str, int]
    entry_start: Ints
    row_start: Ints
    row_length: Ints
    totals: Floats
    lower: Floats
    upper: Floats
    centre: Floats
    vertices: dict[Row, Floats]
    blocks: tuple[Block, ...]

    def variable(self, name: str) -> Variable:
        return look_up(self.variables, name)

    def entries(self, name: str) -> slice:
        """Return where the flat arrays hold a table."""
        number = self.number[name]
        return slice(int(self.entry_start[number]), int(self.entry_start[number + 1]))

    def row_entries(self, row: Row) -> slice:
        """Return where the flat arrays hold a row."""
        name, index = row
        count = self.headings[name].row_length
        first = int(self.entry_start[self.number[name]]) + index * count
        return slice(first, first + count)

    def table(self, values: Floats, name: str) -> Floats:
        """View one table of a flat array, with the axes of its heading."""
        heading = self.headings.get(name) or self.variable(name)
        return values[self.entries(heading.name)].reshape(heading.shape)

    def rows_holding(self, entries: Ints) -> Ints:
        """Return the rows, among all rows, that hold some of the entries."""
        tables = np.searchsorted(self.entry_start, entries, side="right") - 1
        within = (entries - self.entry_start[tables]) // self.row_length[tables]
        held = np.zeros(len(self.totals), bool)
        held[self.row_start[tables] + within] = True
        return np.flatnonzero(held)

    def rows_with_totals(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Yield those of some rows that have a positive total, all rows of one length at a time.

        Yields
        ------
        entries : shape (rows, length)
        totals : shape (rows, 1)
        """
        rows = rows[self.totals[rows] > 0]
        tables = np.searchsorted(self.row_start, rows, side="right") - 1
        lengths = self.row_length[tables]
        first = self.entry_start[tables] + (rows - self.row_start[tables]) * lengths
        for length in np.flatnonzero(np.bincount(lengths)):
            alike = lengths == length
            yield first[alike, None] + np.arange(length), self.totals[rows[alike], None]

    def restore_totals(self, flat: Floats, moved: Ints) -> None:
        """Let the other entries of each row make up for some moved ones, each by its room."""
        is_moved = np.zeros(len(flat), bool)
        is_moved[moved] = True
        for entries, totals in self.rows_with_totals(self.rows_holding(moved)):
            lack = totals - flat[entries].sum(axis=1, keepdims=True)
            limit = np.where(lack > 0, self.upper[entries], self.lower[entries])
            room = np.where(is_moved[entries], 0.0, limit - flat[entries])
            all_room = room.sum(axis=1, keepdims=True)
            share = np.divide(lack, all_room, out=np.zeros_like(lack), where=all_room != 0)
            flat[entries] += room * share.clip(0, 1)

    def entries_of(self, rows: Iterable[Row]) -> Ints:
        """Return where the flat arrays hold the entries of some rows, in turn."""
        spans = map(self.row_entries, rows)
        return np.array([at for span in spans for at in range(span.start, span.stop)], np.int64)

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

    @property
    def is_precise(self) -> bool:
        """Whether every set is a single point, up to rounding."""
        return are_equal(self.lower, self.upper)

    @cached_property
    def imprecise(self) -> frozenset[str]:
        """The tables that are not a single point."""
        flags = np.logical_or.reduceat(self.lower < self.upper, self.entry_start[:-1])
        return frozenset(compress(self.headings, flags))

    @cached_property
    def with_zeros(self) -> frozenset[str]:
        """The tables with an entry that is 0 in every compatible model."""
        flags = np.logical_or.reduceat(self.centre == 0, self.entry_start[:-1])
        return frozenset(compress(self.headings, flags))

    @cached_property
    def gates(self) -> frozenset[str]:
        """The tables of binary variables that are functions of their parents."""
        is_certain = (self.lower == 1) | (self.upper == 0)
        flags = np.logical_and.reduceat(is_certain, self.entry_start[:-1]) & (self.row_length == 2)
        return frozenset(compress(self.headings, flags & (np.diff(self.row_start) > 1)))

    @cached_property
    def linked(self) -> frozenset[str]:
        """The tables with a row in some block."""
        return frozenset(name for block in self.blocks for name in block.tables)

    @cached_property
    def linked_by_constraints(self) -> frozenset[str]:
        """The tables with a row in some block, other than one that follows parameters."""
        blocks = (block for block in self.blocks if not isinstance(block, SharedBlock))
        return frozenset(name for block in blocks for name in block.tables)

    @cached_property
    def shared(self) -> tuple[SharedBlock, ...]:
        """The blocks whose rows follow parameters."""
        return tuple(block for block in self.blocks if isinstance(block, SharedBlock))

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
