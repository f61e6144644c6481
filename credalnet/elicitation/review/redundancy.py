"""Finding the sentences that follow from the others."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress
from itertools import pairwise

import numpy as np

from credalnet._arrays import starts
from credalnet.elicitation.language.rewording import worded
from credalnet.model.constraints.system import Group, Sentence, batches, flatten, sentences_of
from credalnet.model.network import CredalNetwork
from credalnet.polytopes.lp import FEASIBILITY

_ROUNDING = 1e-13

_Reading = tuple[float, float]


def redundant_sentences(network: CredalNetwork) -> list[Sentence]:
    """Return sentences that can all be left out together without widening any set.

    Of two that say the same, the later is returned.
    """
    system = network.system()
    sentences = sentences_of(worded(system, network.statements))
    groups = system.linked([sentence for sentence in sentences if system.rows_of(sentence)])
    needed = {
        id(s) for batch in batches(groups, len) for s in _RedundancyTest(network, batch).needed()
    }
    return [sentence for sentence in sentences if id(sentence) not in needed]


class _RedundancyTest:
    """Switches each sentence off, and seeks a point that breaks it and keeps the rest.

    The groups share no row, so each solve of the program tries one sentence of every group.
    """

    def __init__(self, network: CredalNetwork, groups: list[Group]) -> None:
        system, snapshot = network.system(), network.expanded().snapshot()
        self._groups = groups
        self._sentences = [sentence for group in groups for sentence in group]
        self._first_row = starts([len(sentence) for sentence in self._sentences]).tolist()
        self._needed: list[Sentence] = []
        constraints = flatten(self._sentences)
        rows = system.rows_of(constraints)
        self._polytope = polytope = system.polytope(rows, constraints)
        self._program = polytope.program()
        # A limit that no compatible network touches is no boundary, so it needs no trial.
        entries = np.r_[tuple(map(snapshot.row_entries, rows))]
        lower, upper = snapshot.lower[entries], snapshot.upper[entries]
        middle = polytope.matrix @ (upper + lower) / 2
        reach = abs(polytope.matrix) @ ((upper - lower) / 2 + FEASIBILITY * upper)
        self._may_bind = {
            1: (middle - reach <= polytope.at_least).tolist(),
            -1: (middle + reach >= polytope.at_most).tolist(),
        }

    def needed(self) -> list[Sentence]:
        matrix = self._polytope.matrix
        transposed, magnitudes = matrix.T.tocsr(), abs(matrix)
        firsts = starts([len(group) for group in self._groups]).tolist()
        searches = [self._search(*span) for span in pairwise(firsts)]
        asking = [(search, asked) for search in searches if (asked := next(search, None))]
        while asking:
            signs = np.zeros(matrix.shape[0])
            for _, (row, sign) in asking:
                signs[row] = sign
            point = self._program.vertex(transposed @ signs)
            self._program.prefer_primal()
            values, sizes = matrix @ point, magnitudes @ point
            answered, asking = asking, []
            for search, (row, _) in answered:
                with suppress(StopIteration):
                    asking.append((search, search.send((values[row], sizes[row]))))
        return self._needed

    def _search(self, first: int, end: int) -> Generator[tuple[int, int], _Reading, None]:
        """Yield a constraint and a sign, and receive its value where that multiple is least.

        With the value comes the size of its terms there, to which its rounding is proportional.
        """
        limits = {1: self._polytope.at_least, -1: self._polytope.at_most}
        for number in reversed(range(first, end)):
            rows = range(self._first_row[number], self._first_row[number + 1])
            for row in rows:
                self._program.set_row_bounds(row, -np.inf, np.inf)
            for row, sign in ((r, s) for r in rows for s in limits if self._may_bind[s][r]):
                value, size = yield row, sign
                if sign * (value - limits[sign][row]) < -_ROUNDING * size:
                    self._needed.append(self._sentences[number])
                    for kept in rows:
                        self._program.set_row_bounds(kept, limits[1][kept], limits[-1][kept])
                    break
