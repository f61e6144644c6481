"""Branch and bound with ratio bounds, always on the part whose bound is least.

A part costs as much as thousands of linear nodes, but its bound knows the links between rows, and
the least bound of all the parts is guaranteed at every moment.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Generator
from typing import TypeAlias

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.inference.bounds.ascent import evaluate, gradient
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.ratios.dominance import narrow
from credalnet.inference.bounds.ratios.parts import Part
from credalnet.inference.bounds.ratios.tree import Inward, RatioTree
from credalnet.inference.bounds.tasks import Method
from credalnet.inference.bounds.workspace import Workspace

Bounded: TypeAlias = list[tuple[float, Part]]

_WORTH_REPEATING = 0.02
"""Narrowing goes on while each round removes this share of the sets' width."""

_TRIED = 10
"""So many groups, those that move P(evidence) most, are split on trial to see what that gains."""

_MAX_BYTES = 2e7


class Search:
    """Narrows and splits the networks of one bracket."""

    def __init__(self, bracket: Bracket, tree: RatioTree) -> None:
        self._bracket, self._tree = bracket, tree
        self._gambles = np.array([bracket.gamble, -bracket.gamble])
        self._gain_per_size: dict[int, float] = {}  # By each group's first entry.
        self._last: Inward | None = None  # A pass reuses all of this that has not changed.

    def bound(self, part: Part, space: Workspace) -> Inward:
        """Run a pass over a part, for the gamble and its negative."""
        deadline = space.engine.limits.deadline
        inward = self._tree.inwards(part, self._gambles, space.meter, deadline, self._last)
        self._last = inward if self._tree.is_small else None
        return inward

    def narrow(self, part: Part, inward: Inward, loosely: bool = False) -> bool:
        """Fix what a pass allows in a part, and return whether that is worth repeating."""
        before, attained = part.width, self._bracket.attained
        least = min(max(float(inward.least[0]), self._bracket.guaranteed), attained)
        narrow(self._tree, inward, part, (least, attained), loosely)
        return part.width < (1 - _WORTH_REPEATING) * before

    def branch(self, whole: Part) -> Method:
        """Split a part that holds the best network, for as long as that can raise the bound."""
        tickets = itertools.count()
        parts = [(-np.inf, next(tickets), whole)]
        while len(parts) * whole.bytes < _MAX_BYTES:
            least, _, part = heapq.heappop(parts)
            self._bracket.prove(least)
            self.narrow(part, self.bound(part, space := (yield)), loosely=True)
            narrowed = self.bound(part, space).least.item(0)
            pieces = yield from self._pieces(part, narrowed)
            if not pieces and narrowed <= least:
                return
            for bound, piece in pieces or [(narrowed, part)]:
                heapq.heappush(parts, (max(bound, narrowed, least), next(tickets), piece))

    def _pieces(self, part: Part, least: float) -> Generator[None, Workspace, Bounded]:
        """Split the group that promises most, if there is one, and bound the pieces."""
        bracket, groups = self._bracket, list(part.free_groups())
        if not groups or least >= bracket.attained:
            return []
        sizes, gains, tried = self._sizes(part, groups, (yield)), self._gain_per_size, {}
        for at in np.argsort(-sizes)[:_TRIED].tolist():
            if (key := int(groups[at][0])) not in gains:
                tried[at] = self._split(part, groups[at], (yield))
                rises = [min(bound, bracket.attained) - least for bound, _ in tried[at]]
                gains[key] = max(np.mean(rises), bracket.least_gain) / sizes[at] if rises else 0.0
        best = int(np.argmax(sizes * [gains.get(int(each[0]), 0.0) for each in groups]))
        return tried.get(best) or self._split(part, groups[best], (yield))

    def _split(self, part: Part, entries: Ints, space: Workspace) -> Bounded:
        return [(self.bound(piece, space).least.item(0), piece) for piece in part.split(entries)]

    def _sizes(self, part: Part, groups: list[Ints], space: Workspace) -> Floats:
        """Say how far each group moves the logarithm of P(evidence), from the part's middle."""
        (_, lower, upper, _), ones = part.sets, np.ones(len(self._bracket.gamble))
        evaluate(space, ones, (lower + upper) / 2)
        moves = np.nan_to_num(gradient(space, ones, 0.0)) * (upper - lower)
        return np.array([np.abs(moves[each]).sum() for each in groups]) + 1e-12
