"""Branch and bound over boxes of the parameters, lowest bound first."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterable

from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.shared.domain import Box, Domain

_FINAL = 0.97
_MAX_NUMBERS = 1e7
"""A search ends when its open boxes hold so many numbers, counting 50 for each one's overhead."""


class OpenBoxes:
    """Boxes that may hold the least value, each with a lower bound on the values within it.

    The least value lies in an open box, or in one that was closed. So the lowest of all their
    bounds is guaranteed, and the bracket is told of it whenever a box is taken.
    """

    def __init__(self, bracket: Bracket, domain: Domain) -> None:
        self._bracket, self._domain = bracket, domain
        self._heap: list[tuple[float, int, Box]] = []
        self._tickets = itertools.count()
        self._closed = math.inf
        self._capacity = _MAX_NUMBERS / (50 + 2 * len(domain.whole.lower))

    @property
    def level(self) -> float:
        """A box with this bound needs no more work."""
        return self._bracket.level_for(_FINAL * self._bracket.wanted_gap)

    def add(self, bound: float, boxes: Iterable[Box]) -> None:
        for box in boxes:
            if (shrunk := self._domain.shrunk(box)) is not None:
                heapq.heappush(self._heap, (bound, -next(self._tickets), shrunk))

    def close(self, bound: float) -> None:
        """Record the bound of a box that is not to be cut further."""
        self._closed = min(self._closed, bound)

    def take(self) -> tuple[float, Box] | None:
        """Return the lowest bound and its box, unless the search is over."""
        lowest = self._heap[0][0] if self._heap else math.inf
        self._bracket.prove(min(lowest, self._closed))
        if self._bracket.is_settled or not 0 < len(self._heap) < self._capacity:
            return None
        bound, _, box = heapq.heappop(self._heap)
        return bound, box
