"""Best-first search over partial assignments."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet.inference.budget import heed_interruption
from credalnet.inference.map.marginal.weighing import FREE, Pattern, PatternPlan, Weigher

MAX_OPEN = 2_000_000

_DECIMALS = 11
"""Bounds whose logs agree so far are tied, and the fuller pattern goes first."""


class Frontier:
    """Patterns that between them cover every joint state that has not been taken.

    Each has a bound on the log weight of its best completion, under some flat `entries`.
    """

    def __init__(self, plan: PatternPlan, entries: Floats) -> None:
        self._plan, self._weigher = plan, Weigher(plan, entries, maximise=True)
        self._heap: list[tuple[float, int, Pattern, float]] = []
        self._add([plan.root])

    def __len__(self) -> int:
        return len(self._heap)

    def __iter__(self) -> Iterator[tuple[Pattern, float]]:
        return (item[2:] for item in self._heap)

    @property
    def bound(self) -> float:
        """No joint state that is left has a greater log weight."""
        return self._heap[0][-1] if self._heap else -math.inf

    def pop(self) -> tuple[Pattern, float]:
        """Take the most promising pattern, with its bound."""
        return heapq.heappop(self._heap)[2:]

    def expand(self, pattern: Pattern) -> None:
        """Put back a pattern that was taken, as its children."""
        self._add(self._plan.children(pattern))

    def _add(self, patterns: list[Pattern]) -> None:
        for pattern, bound in zip(patterns, self._weigher.logs(patterns).tolist(), strict=True):
            item = -round(bound, _DECIMALS), pattern.count(FREE), pattern, bound
            heapq.heappush(self._heap, item)

    def best(
        self, count: int, deadline: float, most_open: int = MAX_OPEN
    ) -> tuple[list[tuple[Pattern, float]], bool]:
        """Take the heaviest possible joint states in order, and tell whether that is proved.

        The bound of a full pattern is its weight, so the first to come up beats all that is left.
        """
        found: list[tuple[Pattern, float]] = []
        while self.bound > -math.inf and len(found) < count:
            heed_interruption()
            is_late = clock() > deadline or len(self) > most_open
            pattern, bound = self.pop()
            if FREE not in pattern:
                found.append((pattern, bound))
            elif is_late:
                found.append(self._dive(pattern))
                is_best = found[-1][1] >= self.bound
                return found, is_best and (len(found) == count or self.bound == -math.inf)
            else:
                self.expand(pattern)
        return found, True

    def _dive(self, pattern: Pattern) -> tuple[Pattern, float]:
        """Complete a pattern greedily. A positive bound always has a positive completion."""
        while children := self._plan.children(pattern):
            bounds = self._weigher.logs(children)
            pattern = children.pop(int(bounds.argmax()))
            self._add(children)
        return pattern, float(bounds.max())
