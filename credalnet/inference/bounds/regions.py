"""Blocks of linked rows, and the halves into which a search cuts them.

The search over vertices needs each choice to lie in one table and to have few vertices. A block
that is not so is *relaxed*: the constraints across tables, and those of any part with too many
vertices, are left out. They come back through the ranges that they imply, which shrink as the
block is halved, and through their Lagrange multipliers.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Bools, Floats, Ints
from credalnet.inference.plan.pruning import Tie
from credalnet.model.constraints.blocks import MAX_BLOCK_VERTICES, Block
from credalnet.model.snapshot import Snapshot

Lists: TypeAlias = list[tuple[Ints, Floats]]

_LEAST_MOVE = 1e-10

_SHRINK_WORK = 1_000
"""After a cut, the ranges that LPs shrink, times the coordinates of the block."""

_ROOTS: WeakKeyDictionary[Block, tuple[Floats, Floats, list[Floats | None]]] = WeakKeyDictionary()
"""The bounds of each relaxed block and the vertices of its parts, which all queries share."""


class _SharedProgram:
    """One LP for all the regions of a block, which any thread may use."""

    def __init__(self, polytope: polytopes.Polytope) -> None:
        self._polytope, self._lock = polytope, threading.Lock()

    @cached_property
    def _program(self) -> polytopes.CheckedProgram:
        return self._polytope.program()

    def minimize(self, lower: Floats, upper: Floats, cost: Floats) -> polytopes.Solution | None:
        with self._lock:
            self._program.set_bounds(lower, upper)
            return self._program.minimize(cost)

    def optimum(self, lower: Floats, upper: Floats, cost: Floats) -> polytopes.Solution:
        """Minimise a cost within bounds that are known to hold a point."""
        with self._lock:
            self._program.set_bounds(lower, upper)
            return self._program.optimum(cost)


class Region:
    """A block within bounds on its coordinates, as seen from a problem's entries.

    Attributes
    ----------
    relaxed : whether `lists` and `ranges` allow more than the compatible points
    """

    def __init__(
        self,
        tie: Tie,
        program: _SharedProgram,
        lower: Floats,
        upper: Floats,
        vertices: Sequence[Floats | None] | None,
        lists: Lists | None = None,
    ) -> None:
        self.tie, self._program, self._lower, self._upper = tie, program, lower, upper
        self._vertices = vertices  # Those of each part of the block; None if it is not relaxed.
        self._lists = lists
        self.relaxed = vertices is not None
        self._entry_at = np.full(len(lower), -1)
        self._entry_at[tie.positions] = tie.entries

    @classmethod
    def whole(cls, snapshot: Snapshot, tie: Tie) -> Region:
        block = tie.block
        lower, upper = snapshot.lower[block.entries], snapshot.upper[block.entries]
        vertices = None
        if tie.crosses or block.vertices is None:
            if block not in _ROOTS:
                listed: list[Floats | None] = [None]
                if block.crosses_tables:
                    listed = [_vertices_within(part, at, lower, upper) for part, at in block.parts]
                _ROOTS[block] = lower, upper, listed
            lower, upper, vertices = _ROOTS[block]
        return cls(tie, _SharedProgram(block.polytope), lower, upper, vertices)

    def narrowed(self, lower: Floats, upper: Floats, lists: Lists | None) -> Region:
        """Return a part within bounds on the tie's entries: the product of `lists`, if given."""
        if lists is None and not self.relaxed:
            return self
        bounds = self._lower.copy(), self._upper.copy()
        for own, ends in zip(bounds, (lower, upper), strict=True):
            own[self.tie.positions] = ends
        if lists is None:
            return Region(self.tie, self._program, *bounds, self._vertices)
        return Region(self.tie, self._program, *bounds, None, lists)

    @property
    def ranges(self) -> tuple[Floats, Floats]:
        """Bounds on the tie's entries."""
        return self._lower[self.tie.positions], self._upper[self.tie.positions]

    @cached_property
    def lists(self) -> Lists:
        """The choices among points that stand for it: each one's entries, and its points."""
        if self._lists is not None:
            return self._lists
        block = self.tie.block
        pieces = [(np.arange(len(self._lower)), block.vertices)]
        if self._vertices is not None:
            pieces = [
                (at, points) for (_, at), points in zip(block.parts, self._vertices, strict=True)
            ]
        lists = []
        for at, points in pieces:
            held = np.flatnonzero(self._entry_at[at] >= 0)
            if points is not None and len(held):
                held = held[np.argsort(self._entry_at[at[held]])]
                points = (
                    points[:, held] if len(held) == len(at) else np.unique(points[:, held], axis=0)
                )
                lists.append((self._entry_at[at[held]], points))
        return lists

    def _solve(self, cost: Floats) -> polytopes.Solution:
        full = np.where(
            self._entry_at >= 0, np.nan_to_num(cost[self._entry_at], posinf=0, neginf=0), 0
        )
        return self._program.optimum(self._lower, self._upper, full)

    def argmin(self, cost: Floats) -> Floats:
        """Minimise a cost on the problem's entries, and return the values of the tie's."""
        return self._solve(cost).point[self.tie.positions]

    @cached_property
    def _unlisted(self) -> Bools:
        """Which coordinates lie in a part whose vertices are too many."""
        unlisted = np.zeros(len(self._lower), bool)
        for (_, at), points in zip(self.tie.block.parts, self._vertices or (), strict=True):
            unlisted[at] = points is None
        return unlisted

    @cached_property
    def _left_out(self) -> Bools:
        """Which constraints of the block's polytope the relaxation leaves out."""
        return self.tie.block.across | (abs(self.tie.block.polytope.matrix) @ self._unlisted > 0)

    @cached_property
    def _coupled(self) -> Bools:
        polytope = self.tie.block.polytope
        has_hull = np.isin(np.arange(len(polytope.sizes)), list(polytope.hulls))
        in_hull = self._unlisted & has_hull.repeat(polytope.sizes)
        return in_hull | (self._left_out @ abs(polytope.matrix) > 0)

    def penalty(self, cost: Floats) -> tuple[Floats, float]:
        """Price the constraints left out, at the multipliers that minimising the cost gives them.

        Return the slopes on the tie's entries and the constant of a linear function that is not
        positive at any compatible point.
        """
        polytope = self.tie.block.polytope
        duals = self._solve(cost).duals
        slopes, constant = polytope.hull_penalty(duals, self._unlisted)
        duals = duals[: len(self._left_out)] * self._left_out
        sides = np.where(duals > 0, polytope.at_least, polytope.at_most)
        duals[~np.isfinite(sides)] = 0.0
        slopes -= duals @ polytope.matrix
        unseen = np.minimum(slopes * self._lower, slopes * self._upper)[self._entry_at < 0]
        constant += duals[duals != 0] @ sides[duals != 0] + unseen.sum()
        rounding = polytopes.ROUNDING * np.abs(duals) @ (abs(polytope.matrix) @ self._upper)
        return slopes[self.tie.positions], constant - rounding

    def blame(self, cost: Floats, point: Floats) -> Floats:
        """Score the tie's entries as places to cut, given the relaxed best point for a cost."""
        lower, upper = self.ranges
        cost_here, move = cost[self.tie.entries], self.argmin(cost) - point[self.tie.entries]
        size = np.abs(cost_here) + 0.1 * np.abs(cost_here).mean() + 1e-30
        score = size * (upper - lower) * (np.abs(move) + 0.01 * (upper - lower))
        score *= np.where(self._coupled[self.tie.positions], 1.0, 1e-6)
        gain = max(cost_here @ move, 0.0) + 1e-3 * size @ (upper - lower) ** 2
        return score * gain / (score.max() or 1.0)

    def halves(self, column: int) -> list[Region]:
        """Cut the range of one of the tie's entries in the middle."""
        position = self.tie.positions[column]
        halves = []
        for side in (0, 1):
            bounds = [self._lower.copy(), self._upper.copy()]
            bounds[side][position] = (self._lower[position] + self._upper[position]) / 2
            if self._shrink(self._nearest(position), *bounds):
                halves.append(self._within(*bounds))
        return halves

    def _nearest(self, position: int) -> Ints:
        """Return the coupled coordinates, or in a large block those most closely linked to one."""
        coupled = np.flatnonzero(self._coupled)
        if len(coupled) <= (count := _SHRINK_WORK // len(self._lower) + 2):
            return coupled
        matrix, closeness = abs(self.tie.block.polytope.matrix), np.zeros(len(self._lower))
        closeness[position] = 1.0
        for _ in range(2):
            closeness += 0.1 * (matrix @ closeness) @ matrix
        return coupled[np.argsort(-closeness[coupled], kind="stable")[:count]]

    def _shrink(self, positions: Ints, lower: Floats, upper: Floats) -> bool:
        """Shrink some ranges to what they reach. Return False if there is no point."""
        reached = np.zeros((2, len(lower)), bool)
        for position in positions:
            for side, (ends, sign) in enumerate([(lower, 1.0), (upper, -1.0)]):
                if not reached[side, position]:
                    cost = sign * (np.arange(len(lower)) == position)
                    if (solution := self._program.minimize(lower, upper, cost)) is None:
                        return False
                    ends[position] = np.clip(
                        sign * solution.bound, lower[position], upper[position]
                    )
                    reached |= np.abs(solution.point - [lower, upper]) <= polytopes.ROUNDING
        return True

    def _within(self, lower: Floats, upper: Floats) -> Region:
        # A cut adds more vertices than it takes, so a part that had too many is not tried again.
        changed = (lower != self._lower) | (upper != self._upper)
        vertices = [
            _vertices_within(part, at, lower, upper)
            if points is not None and changed[at].any()
            else points
            for (part, at), points in zip(self.tie.block.parts, self._vertices or (), strict=True)
        ]
        return Region(self.tie, self._program, lower, upper, vertices)


def _vertices_within(
    part: polytopes.Polytope, at: Ints, lower: Floats, upper: Floats
) -> Floats | None:
    """List a part's vertices within bounds, and shrink the bounds to them in place."""
    points = polytopes.vertices_of(part.within(lower[at], upper[at]), MAX_BLOCK_VERTICES)
    if points is None:
        least, most = part.tighten_rows(lower[at], upper[at])
    else:
        least, most = points.min(axis=0), points.max(axis=0)
    # A move in the last digits gains nothing, and through a tie it could cut off a tiny entry.
    lower[at] = np.where(least > lower[at] * (1 + _LEAST_MOVE), least, lower[at])
    upper[at] = np.where(most < upper[at] * (1 - _LEAST_MOVE), most, upper[at])
    return points
