"""Choosing which questions about a polytope one linear program should try to answer together.

Questions about independent groups never interfere. Within a large group, those that lie far apart
seldom do. Only speed rests on the choice, since each answer has its own proof.
"""

from __future__ import annotations

import numpy as np

from credalnet._arrays import Bools, Ints

LARGE = 100
"""In a group with fewer members, those that are tried together would seldom be alone."""

_FEWEST = 8
"""The first distance between the members of a crowd, and the fewest stretches of a group."""

_WORTHWHILE = 3
"""A crowd takes about as long as this many single questions."""

_GOLDEN = 0.618


class Spacing:
    """Chooses one member of each small group, and a *crowd* of members of each large one."""

    def __init__(self, groups: Ints) -> None:
        self._groups, self._distance = groups, float(_FEWEST)
        self.is_large = np.bincount(groups)[groups] > LARGE
        self._failures = np.zeros(len(groups), np.int64)
        self._turn = self._pause = self._resume = 0

    def choose(self, waiting: Ints) -> tuple[Ints, Bools]:
        """Return positions in `waiting`, and which are in a crowd. Others lead their groups."""
        self._turn += 1
        is_crowded, labels = self.is_large[waiting], self._groups[waiting]
        if self._turn <= self._resume or not is_crowded.any():
            chosen = np.unique(labels, return_index=True)[1]
            return chosen, np.zeros(len(chosen), bool)
        # The stretches shift, so that those that were in each other's way do not meet again.
        stretches = (waiting / self._distance + self._turn * _GOLDEN % 1).astype(int)
        labels = labels * (len(self._groups) + 2) + stretches * is_crowded
        order = np.argsort(self._failures[waiting], kind="stable")
        chosen = order[np.unique(labels[order], return_index=True)[1]]
        return chosen, is_crowded[chosen]

    def learn(self, crowd: Ints, were_settled: Bools) -> None:
        """Adapt to how a crowd fared, and go singly for a while if it did not pay."""
        self._failures[crowd] += ~were_settled
        share = were_settled.mean()
        self._distance *= 2 if share < 0.2 else 0.7 if share > 0.5 else 1
        self._distance = max(min(self._distance, len(self._groups) / _FEWEST), 2)
        if were_settled.sum() < _WORTHWHILE:
            self._pause = 2 * self._pause + 1
            self._resume = self._turn + self._pause
        else:
            self._pause //= 2


def are_alone(labels: Ints) -> Bools:
    """Mark the labels that occur once."""
    return np.bincount(labels)[labels] == 1
