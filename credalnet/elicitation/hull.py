"""The convex hull of several networks' sets, for each row or group of linked rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from itertools import compress

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet._parallel import Progress
from credalnet.errors import LimitError
from credalnet.inference.budget import Budget
from credalnet.model.constraints.system import Row, System, flatten
from credalnet.model.expressions import Constraint
from credalnet.model.network import CredalNetwork
from credalnet.polytopes.certificates import NOISE
from credalnet.polytopes.intervals import ROUNDING

MAX_DIMENSIONS = 6
MAX_VERTICES = MAX_FACETS = 300

_FLAT = 1e-11


def convex_hull(
    graph: CredalNetwork,
    networks: Sequence[CredalNetwork],
    time_limit: float | None,
    progress: Progress,
) -> CredalNetwork:
    """Fill a vacuous network with the hull of others whose tables are laid out like its own."""
    _Hull(graph, networks, Budget(time_limit), progress).fill()
    return graph


class _Hull:
    """Starts from intervals around the hull and narrows them, so that it can stop at any time."""

    def __init__(
        self,
        graph: CredalNetwork,
        networks: Sequence[CredalNetwork],
        budget: Budget,
        progress: Progress,
    ) -> None:
        self._graph, self._networks = graph, networks
        self._budget, self._progress = budget, progress
        self._snapshots = [network.expanded().snapshot() for network in networks]
        self._unlisted: set[object] = set()  # The blocks and rows with too many vertices.
        self._is_late, self._done, self._total = False, 0, 0

    def fill(self) -> None:
        graph, system = self._graph, self._graph.system()
        linking = {
            tuple(constraint.terms.items()): [Constraint(constraint.terms)]
            for network in self._networks
            for constraint in network.statements
            if len(system.rows_of([constraint])) > 1
        }
        tables = [name for name in system.tables if name not in graph.decisions]
        rows = [row for name in tables for row in self._set_intervals(name)]
        self._total = len(rows) + len(linking) + 1
        inexact, constraints = [], []
        for row in rows:
            inexact += [] if self._set_vertices(row) else [row]
            self._advance()
        for group in system.linked(list(linking.values())):
            rows = system.rows_of(sums := flatten(group))
            sets = [n.system().polytope(rows, n.statements_on(rows)) for n in self._networks]
            facets = _facets(system, rows, sets) if self._has_time() else None
            if facets is None:
                inexact.append(rows[0])
                constraints += self._widened(rows, sets, sums)
            else:
                constraints += facets
                self._advance(len(sums))
        graph.constrain(*constraints)
        self._advance()
        if inexact:
            label = graph.heading(inexact[0][0]).row_label(inexact[0][1])
            others = f" and {len(inexact) - 1} more" if len(inexact) > 1 else ""
            cause = "was not finished in time" if self._is_late else "is too large to write"
            graph.notes += (
                f"The experts' hull {cause} at {label}{others}, so a set around it is used: "
                "bounds hold, but may be wider than need be.",
            )

    def _advance(self, steps: int = 1) -> None:
        self._done += steps
        self._progress(self._done, self._total)

    def _has_time(self) -> bool:
        self._is_late |= not self._budget.left
        return not self._is_late

    def _set_intervals(self, name: str) -> list[Row]:
        """Give a table the experts' widest intervals, and return the rows that need more."""
        count = self._graph.heading(name).row_length
        bounds = np.array([network.intervals(name) for network in self._networks])
        lower, upper = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
        self._graph.set_intervals(name, lower, upper)
        # On a segment, and with a vacuous expert, the intervals say it all.
        is_wide = (upper > lower).reshape(-1, count).sum(axis=1) > 2
        is_vacuous = (bounds[:, 1] == 1).all(axis=-1).any(axis=0).ravel()
        return [(name, row) for row in np.flatnonzero(is_wide & ~is_vacuous).tolist()]

    def _set_vertices(self, row: Row) -> bool:
        """Set a row to its own hull, or return False if it has to make do with intervals."""
        blocks, corners = [each.block_of.get(row, row) for each in self._snapshots], []
        if not self._unlisted.isdisjoint(blocks) or not self._has_time():
            return False
        for snapshot, block in zip(self._snapshots, blocks, strict=True):
            if (listed := snapshot.row_vertices(row, MAX_VERTICES)) is None:
                self._unlisted.add(block)
                return False
            corners.append(listed)
        points, given = np.vstack(corners), self._graph.heading(row[0]).given(row[1])
        self._graph.set_vertices(row[0], points[polytopes.extreme_points(points)], given)
        return True

    def _widened(
        self, rows: list[Row], sets: list[polytopes.Polytope], sums: list[Constraint]
    ) -> list[Constraint]:
        """Give the sums that some expert constrains the limits that hold for all the experts.

        Each expert's own sentences and ranges prove some limits. One of those takes a linear
        program only while it lies beyond what the points of all the experts have reached.
        """
        around = self._graph.system().polytope(rows, sums)
        matrix, magnitudes = around.matrix, abs(around.matrix)
        proved = np.array(
            [self._evident(expert, rows, sums, around) for expert in range(len(sets))]
        )
        reached, noise = np.full(proved.shape[1:], np.inf), np.zeros(proved.shape[1:])
        program = cache(lambda expert: sets[expert].program())
        for number in range(len(sums)):
            for side, sign in enumerate((1, -1)):
                for expert in proved[:, side, number].argsort().tolist():
                    at = side, number
                    if proved[expert][at] >= reached[at] - noise[at] or not self._has_time():
                        break
                    found = program(expert).optimum(sign * matrix[[number]].toarray()[0])
                    program(expert).prefer_primal()
                    proved[expert][at] = max(proved[expert][at], found.bound)
                    values = np.outer([1, -1], matrix @ found.point)
                    noise = np.where(values < reached, NOISE * magnitudes @ found.point, noise)
                    reached = np.minimum(reached, values)
            self._advance()
        least = proved.min(axis=0)
        # What the intervals imply already is left unsaid.
        is_news = least > _least_in_box(around, around.lower, around.upper)
        least[~is_news] = -np.inf
        widened = (
            Constraint(each.terms, low, -high)
            for each, low, high in zip(sums, *least.tolist(), strict=True)
        )
        return list(compress(widened, is_news[0] | is_news[1]))

    def _evident(
        self, expert: int, rows: list[Row], sums: list[Constraint], around: polytopes.Polytope
    ) -> Floats:
        """Bound each sum and its negative from below, by one expert's ranges and sentences."""
        snapshot = self._snapshots[expert]
        entries = snapshot.entries_of(rows)
        least = _least_in_box(around, snapshot.lower[entries], snapshot.upper[entries])
        number = {tuple(each.terms.items()): at for at, each in enumerate(sums)}
        for said in self._networks[expert].statements_on(rows):
            if (at := number.get(tuple(said.terms.items()))) is not None:
                least[:, at] = np.maximum(least[:, at], [said.lower, -said.upper])
        return least


def _least_in_box(polytope: polytopes.Polytope, lower: Floats, upper: Floats) -> Floats:
    """Bound each constraint's sum and its negative from below, over a box, rounding outwards."""
    rising, falling = polytope.matrix.maximum(0), -polytope.matrix.minimum(0)
    lower, upper = lower * (1 - ROUNDING), upper * (1 + ROUNDING)
    return np.array([rising @ lower - falling @ upper, falling @ lower - rising @ upper])


def _facets(
    system: System, rows: list[Row], sets: list[polytopes.Polytope]
) -> list[Constraint] | None:
    """Return the hull's own constraints, or None if it is too large."""
    entries = system.entries_of(rows)
    if len(entries) - len(rows) > MAX_DIMENSIONS:
        return None
    corners = [polytopes.vertices_of(polytope, MAX_VERTICES) for polytope in sets]
    listed = [points for points in corners if points is not None]
    if len(listed) < len(sets):
        return None
    # Each row's last entry follows from the others. One shared remainder takes their place, which
    # makes the points sum to 1, as the conversion expects.
    free = np.delete(np.arange(len(entries)), np.cumsum(sets[0].sizes) - 1)
    points = np.vstack(listed)[:, free]
    try:
        normals, at_least, _ = polytopes.constraints_of(np.c_[points, 1 - points.sum(axis=1)])
    except LimitError:
        return None
    if len(normals) > MAX_FACETS:
        return None
    normals = normals[:, :-1] - normals[:, -1:]
    normals[np.abs(normals) <= _FLAT] = 0.0
    return [
        Constraint(
            {
                entries[at]: weight
                for at, weight in zip(free, normal.tolist(), strict=True)
                if weight
            },
            float(values.min()) if is_flat else -math.inf,
            float(values.max()),
        )
        for normal, values, is_flat in zip(
            normals, normals @ points.T, at_least > -math.inf, strict=True
        )
    ]
