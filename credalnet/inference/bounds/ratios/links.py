"""The rows of a table, when influences and relative risks link them.

Let x be each row's probability of one state, and append the number 1. That is all there is to a
binary table, and all that counts of an observed one. Intervals, influences and relative risks then
read x[i] <= ratios[i, j] * x[j]. Once that matrix is *closed* under chains of such bounds, any
submatrix describes exactly what its own rows can be. The set is also a lattice: with any two points
it holds their entrywise least and greatest.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import lean_kernel
from credalnet.inference.bounds.regions import Lists, Region
from credalnet.inference.plan.pruning import Operand, Problem
from credalnet.model import Constraint, Snapshot
from credalnet.model.constraints.blocks import MAX_BLOCK_VERTICES
from credalnet.model.variables import Heading
from credalnet.polytopes.intervals import ROUNDING

_MAX_ROWS, _MAX_LISTED_ROWS = 512, 12
_LEAST_ENTRY = 1e-7
"""Below this, taking an entry as 1 less the other would lose too many of its digits."""

_GAIN, _EQUAL = 1e-14, 1e-12
"""A bound gives way only to one that is better by this share; bounds so close are an equality."""

_ROUNDS = 8

_OF_TABLES: WeakKeyDictionary[Snapshot, dict[tuple[str, int], tuple[Floats, bool]]] = (
    WeakKeyDictionary()
)


class Links(NamedTuple):
    """Bounds on the ratios between the rows of one of a problem's tables.

    Attributes
    ----------
    width, state : the number of states, and the one whose probabilities are compared
    ratios : shape (rows + 1, rows + 1), closed
    is_whole : whether they say all that constrains the table, so that each point is compatible
    """

    table: Operand
    width: int
    state: int
    ratios: Floats
    is_whole: bool

    @property
    def span(self) -> slice:
        """Where the problem holds the table."""
        return slice(self.table.start, self.table.start + self.width * (len(self.ratios) - 1))

    def entries(self, x: Floats) -> Floats:
        """Give some values of x a last axis for the states, of which the others share the rest."""
        entries = np.repeat((1 - x[..., None]) / (self.width - 1), self.width, axis=-1)
        entries[..., self.state] = x
        return entries

    def directions(self, is_no_worse: Bools) -> tuple[Bools, Bools]:
        """Given each row's order of the states, mark the rows that may go down, and up."""
        other = (self.state + 1) % self.width
        return is_no_worse[:, other, self.state], is_no_worse[:, self.state, other]

    def ranges(self) -> tuple[Floats, Floats]:
        """Return the least and the greatest x."""
        least, most = 1 / self.ratios[-1, :-1], self.ratios[:-1, -1]
        return np.where(least < most * (1 - _EQUAL), least, most), most

    def entry_ranges(self) -> tuple[Floats, Floats]:
        """Return the bounds on the table's flat entries."""
        ends = self.entries(np.array(self.ranges()))
        return ends.min(axis=0).ravel(), ends.max(axis=0).ravel()

    def pairs(self, others: Ints) -> Floats:
        """List the corners of what each row can be together with each of its `others`.

        `others` has the shape (rows, n), and the result (rows, n, 6 corners, 2 rows, states).
        """
        rows, (least, most) = np.arange(len(others))[:, None], self.ranges()
        corners = np.empty((*others.shape, 6, 2))
        with np.errstate(all="ignore"):
            for side, (i, j) in enumerate([(rows, others), (others, rows)]):
                x, y, ratio = corners[..., side], corners[..., 1 - side], self.ratios[i, j]
                corners[..., 0, side], corners[..., 1, side] = least[i], most[i]
                x[..., 2 + side], y[..., 2 + side] = most[i], np.fmax(least[j], most[i] / ratio)
                x[..., 4 + side], y[..., 4 + side] = np.fmin(most[i], ratio * least[j]), least[j]
        return self.entries(corners)

    def clusters(self) -> Ints:
        """For each row return the last one that is a fixed multiple of it, or -1 if it is fixed."""
        least, most = self.ranges()
        ratios, is_open = self.ratios[:-1, :-1], least < most
        with np.errstate(invalid="ignore"):
            is_multiple = (ratios * ratios.T <= 1 + _EQUAL) & is_open
        return np.where(is_open, len(ratios) - 1 - is_multiple[:, ::-1].argmax(axis=1), -1)

    def narrowed(self, goes_down: Bools, goes_up: Bools) -> Links:
        """Keep what is left once some rows have gone down, and others up, as far as they can.

        In a lattice the rows of a set can all take their least values at once, given the rest.
        Doing so for the two sets in turn converges, since each row moves one way only.
        """
        ratios = self.ratios.copy()
        down, up = np.append(goes_down, False), np.append(goes_up & ~goes_down, False)
        for _ in range(_ROUNDS):
            # In the transposed matrix, which bounds the reciprocals, up is down. A 0 has none.
            flipped = ratios.T.copy()
            moved = _hold_down(flipped, up & (ratios[:, -1] > 0))
            ratios = flipped.T.copy()
            if not (_hold_down(ratios, down) or moved):
                break
            _close(ratios)
        return self if np.array_equal(ratios, self.ratios) else self._replace(ratios=ratios)

    def split(self, row: int) -> list[Links]:
        """Halve a row's range, or take its two ends if no other row keeps it from them."""
        (least, most), cluster = self.ranges(), self.clusters()
        others = (cluster != cluster[row]) & (least < most)
        low, high, ratios = least[row], most[row], self.ratios[:-1, :-1]
        with np.errstate(invalid="ignore"):
            is_free = (ratios[row] * least >= high * (1 - _GAIN)) & (
                ratios[:, row] * low >= most * (1 - _GAIN)
            )
        middle = math.sqrt(low * high) or high / 2
        halves = []
        cuts = (low, high) if is_free[others].all() else (middle, middle)
        for ends in (low, cuts[0]), (cuts[1], high):
            halves.append(ratios := self.ratios.copy())
            ratios[-1, row], ratios[row, -1] = 1 / ends[0] if ends[0] else math.inf, ends[1]
            _close(ratios)
        return [self._replace(ratios=ratios) for ratios in halves]

    def within(self, region: Region) -> Region:
        """Return the part of a region that they allow, if they say all of its table."""
        at = region.tie.entries - self.table.start
        if not (self.is_whole and self.span.start <= region.tie.entries[0] < self.span.stop):
            return region
        lower, upper = (ends[at] for ends in self.entry_ranges())
        return region.narrowed(lower, upper, self._lists(at[::2] // 2))

    def _lists(self, rows: Ints) -> Lists | None:
        """Split some rows into independent groups, and list each one's entries and vertices.

        The rows must be independent of all others. Return None if a group has too many vertices.
        """
        from scipy.sparse.csgraph import connected_components

        (least, most), cluster = self.ranges(), self.clusters()[rows]
        heads = np.unique(cluster[cluster >= 0])
        ratios = self.ratios[np.ix_(*[np.append(heads, -1)] * 2)]
        is_needed = _is_needed(ratios)[:-1, :-1]
        count, group_of = connected_components(is_needed, directed=False)
        lists = []
        for group in (np.flatnonzero(group_of == number) for number in range(count)):
            among, own = np.ix_(group, group), heads[group]
            corners = _vertices(ratios[among], is_needed[among], least[own], most[own])
            if corners is None:
                return None
            members = np.isin(cluster, own)
            at, head = rows[members], cluster[members]
            x = corners[:, np.searchsorted(own, head)] * (most[at] / most[head])
            points = self.entries(x.clip(least[at], most[at])).reshape(len(x), -1)
            lists.append(((self.table.start + 2 * at[:, None] + np.arange(2)).ravel(), points))
        return lists


def links_of(problem: Problem) -> dict[Operand, Links]:
    """Return the links of each table that constraints bear on, if it is binary or observed."""
    snapshot, found = problem.snapshot, {}
    known = _OF_TABLES.setdefault(snapshot, {})
    for name, table in zip(problem.names, problem.tables, strict=True):
        if name not in snapshot.linked_by_constraints or not _suits(snapshot, name):
            continue
        width, readings = problem.sizes[table.child], []
        rows = (problem.source[problem.span_of(table)] - snapshot.entries(name).start) // width
        observed = [problem.fixed[name]] if name in problem.fixed else []
        kept = np.ix_(*[np.append(rows[::width], -1)] * 2)
        for state in (0, 1) if width == 2 else observed:
            if (name, state) not in known:
                known[name, state] = _read(snapshot, name, state)
            ratios, is_whole = known[name, state]
            readings.append(Links(table, width, state, ratios[kept], is_whole and width == 2))
            if is_whole:
                break
        if readings:
            found[table] = max(readings, key=lambda links: links.is_whole)
    return found


def _suits(snapshot: Snapshot, name: str) -> bool:
    heading, span = snapshot.headings[name], snapshot.entries(name)
    ends = np.concatenate([snapshot.lower[span], snapshot.upper[span]])
    is_shared = any(name in block.tables for block in snapshot.shared)
    is_small = heading.row_length > 1 and heading.row_count <= _MAX_ROWS
    return is_small and not is_shared and bool((ends[ends > 0] >= _LEAST_ENTRY).all())


def _read(snapshot: Snapshot, name: str, state: int) -> tuple[Floats, bool]:
    """Return the ratios that a table's constraints give, and whether those say as much."""
    least, most = (
        snapshot.table(ends, name)[..., state].ravel() for ends in (snapshot.lower, snapshot.upper)
    )
    ratios = np.full((len(least) + 1,) * 2, np.inf)
    np.fill_diagonal(ratios, 1.0)
    with np.errstate(divide="ignore"):
        ratios[:-1, -1], ratios[-1, :-1] = most, 1 / least
    blocks = [block for block in snapshot.blocks if name in block.tables]
    is_whole = not any(block.crosses_tables for block in blocks)
    for constraint in (each for block in blocks for each in block.constraints):
        for terms, limit in _inequalities(constraint, snapshot.headings[name], state):
            is_pair = len(terms) == 2 and terms[0][0] < 0 < terms[1][0]
            is_whole &= len(terms) < 2 or (is_pair and limit == 0)
            if is_pair:
                # A margin is the greatest share of x[j] at one end of its range.
                (below, j), (above, i) = terms
                end = least[j] if limit > 0 else most[j]
                share = (limit / end if end else math.inf) + ROUNDING if limit else 0.0
                ratios[i, j] = min(ratios[i, j], (share - below) / above)
    _close(ratios)
    return ratios, is_whole


def _inequalities(
    constraint: Constraint, heading: Heading, state: int
) -> Iterator[tuple[list[tuple[float, int]], float]]:
    """Write each side of a constraint as sum(weight * x[row]) <= limit, if it is about x alone."""
    by_row: dict[int, list[float]] = {}
    for (name, position), weight in constraint.terms.items():
        if name != heading.name:
            return
        row, column = divmod(position, heading.row_length)
        by_row.setdefault(row, [0.0] * heading.row_length)[column] = weight
    own = {row: weights.pop(state) for row, weights in by_row.items()}
    if any(min(rest) != max(rest) for rest in by_row.values()):
        return
    constant = math.fsum(rest[0] for rest in by_row.values())
    terms = [(own[row] - rest[0], row) for row, rest in by_row.items() if own[row] != rest[0]]
    for sign, side in ((1, constraint.upper), (-1, constraint.lower)):
        if math.isfinite(side):
            yield sorted((sign * weight, row) for weight, row in terms), sign * (side - constant)


@lean_kernel
def _close(ratios: Floats) -> None:
    """Lower each ratio to the least product along a chain (Floyd and Warshall)."""
    for via in range(len(ratios)):
        for i in range(len(ratios)):
            first = ratios[i, via]
            for j in range(len(ratios)):
                # A row that is 0 keeps the ratio 1 to itself, and 0 * inf says nothing.
                if first * ratios[via, j] < (1 - _GAIN) * ratios[i, j] and i != j:
                    ratios[i, j] = first * ratios[via, j]


@lean_kernel
def _hold_down(ratios: Floats, is_down: Bools) -> bool:
    """Add what holds once some rows are at their least, given the others. Return if any is new.

    Such a row k equals the greatest x[j] / ratios[j, k] among the other rows j. For any row i,
    it is therefore at most x[i] times the greatest ratios[j, i] / ratios[j, k].
    """
    moved = False
    for k in range(len(ratios)):
        for i in range(len(ratios) if is_down[k] else 0):
            most = 0.0
            for j in range(len(ratios)):
                if not is_down[j] and 0 < ratios[j, k] < math.inf:
                    most = max(most, ratios[j, i] / ratios[j, k])
            if most < (1 - _EQUAL) * ratios[k, i] and i != k:
                ratios[k, i], moved = most, True
    return moved


def _is_needed(ratios: Floats) -> Bools:
    """Mark the ratios that no chain implies. No row may be a fixed multiple of another."""
    steps = np.where(np.eye(len(ratios), dtype=bool), np.inf, ratios)
    chains = np.array([(row[:, None] * steps).min(axis=0) for row in steps])
    return steps < (1 - _GAIN) * chains


def _vertices(ratios: Floats, is_needed: Bools, least: Floats, most: Floats) -> Floats | None:
    from scipy import sparse

    if len(least) == 1:
        return np.array([least, most])
    if len(least) > _MAX_LISTED_ROWS:
        return None
    (i, j), unit = np.nonzero(is_needed), np.eye(len(least))
    matrix = sparse.csr_array(unit[i] - ratios[i, j, None] * unit[j])
    sides, free = (np.full(len(i), -np.inf), np.zeros(len(i))), np.full(len(least), np.nan)
    sizes = np.ones(len(least), np.int64)
    polytope = polytopes.Polytope(sizes, matrix, *sides, least, most, totals=free)
    return polytopes.vertices_of(polytope, MAX_BLOCK_VERTICES)
