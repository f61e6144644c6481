"""What is known so far of one lower expectation: a guaranteed bound, and an attained value."""

from __future__ import annotations

import math
import threading
from functools import cached_property

import numpy as np

from credalnet._arrays import Floats
from credalnet.inference.bounds.ascent import ascend
from credalnet.inference.bounds.context import Cell, Engine
from credalnet.inference.bounds.workspace import Workspace

SIGNIFICANT = 2e-4
"""A rare value is pursued to this share of its size, which settles three significant digits."""

_RARE = 5e-3
_ROUNDING, _CANCELLED = 5e-14, 1e-12
_NEGLIGIBLE = 1e-140
"""The kernels round smaller numbers outwards, so a gap below this is not pursued."""


def exact_gap(size: float, tol: float) -> float:
    """Return the widest gap at which a value of some size counts as exact.

    The size of a probability is itself. That of an expectation is the mean of the absolute values,
    as a share of the largest, so a difference that happens to be near 0 is not taken for rare.
    """
    return min(tol, SIGNIFICANT * size) if size < _RARE else tol


def moved(level: float, step: float) -> float:
    """Add a step, rounding down: if it cancels the level, its error could exceed a rare value."""
    return level + step * (1 - math.copysign(_CANCELLED, step))


class Bracket:
    """The least expectation of a gamble lies between `guaranteed` and `attained`.

    Parameters
    ----------
    gamble : flat over the targets' states, and at most 1 in size
    tol : the gap at which the search is over
    threshold : if given, the search is over once the least value is known to be on one side of it
    """

    def __init__(
        self,
        engine: Engine,
        gamble: Floats,
        centre: Floats,
        tol: float,
        threshold: float | None = None,
    ) -> None:
        self.engine, self.gamble, self.tol = engine, gamble, tol
        self.threshold = threshold
        self.best = engine.problem.centre
        self.attained, self.size = float(centre @ gamble), float(centre @ np.abs(gamble))
        self.guaranteed = (
            self.attained if engine.problem.is_precise else min(float(gamble.min()), self.attained)
        )
        self._lock = threading.Lock()  # Set propagation may report from another thread.

    @cached_property
    def cell(self) -> Cell:
        """Networks of which one has the least value, unless `best` has. A task may narrow it."""
        return self.engine.root

    @property
    def gap(self) -> float:
        return self.attained - self.guaranteed

    @property
    def wanted_gap(self) -> float:
        return max(exact_gap(self.size, self.tol), _NEGLIGIBLE)

    @property
    def final_gap(self) -> float:
        """What the last proof leaves: a little less than is wanted, lest rounding undo it."""
        return 0.97 * self.wanted_gap

    @property
    def least_gain(self) -> float:
        """The gain below which a step of local search is not worth taking."""
        return 1e-3 * self.wanted_gap

    def relative_gap(self, gap: float) -> float:
        """Return the share of a value that plays, for small values, the part of `gap`."""
        is_own_size = self.size < _RARE and abs(self.attained) == self.size
        return SIGNIFICANT * min(gap / self.wanted_gap, 0.9) if is_own_size else 0.0

    @property
    def is_settled(self) -> bool:
        if self.threshold is not None and not self.guaranteed <= self.threshold < self.attained:
            return True
        return self.gap <= self.wanted_gap

    def level_for(self, gap: float) -> float:
        """Return the level whose proof leaves at most this gap, or settles the threshold."""
        level = self.attained - max(gap, _ROUNDING * abs(self.attained))
        return level if self.threshold is None else min(level, self.threshold + _ROUNDING)

    def offer(self, space: Workspace, point: Floats) -> None:
        """Keep a compatible network if it beats the best so far."""
        point = self.engine.problem.repaired(point)
        posterior = space.tape.distribution(point)
        with self._lock:
            if posterior is not None and (value := float(posterior @ self.gamble)) < self.attained:
                self.attained, self.best = value, point
                self.size = float(posterior @ np.abs(self.gamble))
                # Only rounding can put an attained value below a proved one.
                self.guaranteed = min(self.guaranteed, value)

    def polish(self, space: Workspace, cell: Cell, point: Floats) -> None:
        """Offer the best network that local search finds from a compatible one."""
        value, point = ascend(space, cell, self.gamble, point, self.least_gain)
        if value < self.attained:
            self.offer(space, point)

    def sketch(self, space: Workspace) -> None:
        """Offer a good network as quickly as can be."""
        if not self.is_settled and not (root := self.engine.root).relaxed:
            self.offer(space, ascend(space, root, self.gamble, self.best, 0.0, rounds=0)[1])

    def prove(self, level: float) -> None:
        with self._lock:
            self.guaranteed = max(self.guaranteed, min(level, self.attained))

    def prove_from(self, space: Workspace, level: float, bound: float) -> None:
        """Use a lower bound on P(evidence) * (expectation - level) that holds in every network."""
        least, most = space.evidence_range
        # Dividing by the P(evidence) that makes it least bounds the expectation less the level.
        if (evidence := most if bound >= 0 else least) > 0:
            self.prove(moved(level, bound / evidence))
