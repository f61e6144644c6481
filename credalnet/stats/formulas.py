"""A short disjunction of conjunctions that fits some examples, by local search.

The cost of a formula is the number of examples that it gets wrong, plus a price for each of its
conditions. The minimal hypothesis has a term for each positive example, with every condition that
is true of it. Any term of the search is a part of one of those. Finding the cheapest formula is
hard, so the search keeps taking some terms out, growing others in their place, and keeping the
result unless it costs more.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from credalnet._arrays import Bools, Floats

Term: TypeAlias = tuple[int, ...]
"""Positions of conditions, all of which must hold."""

_ROUNDS = 60
_SEEDS = 24
_LONGEST_TERM = 12
_CHANCE_TO_DROP = 0.25
_DREADS = (1.0, 2.0, 8.0)
"""How much a round weighs a negative example. Wary rounds find the terms that greed would block."""


def holds(terms: list[Term], truth: Bools) -> Bools:
    """Mark where each term holds, shape (terms, cases). `truth` has a line for each condition."""
    marks = [truth[list(term)].all(axis=0) for term in terms]
    return np.array(marks, bool).reshape(len(terms), truth.shape[1])


class FormulaSearch:
    """The search for one class.

    Parameters
    ----------
    truth : shape (conditions, cases)
    is_positive : shape (cases,)
    price
        Of a condition, in examples.
    """

    def __init__(
        self, truth: Bools, is_positive: Bools, price: float, random: np.random.Generator
    ) -> None:
        self._truth, self._is_positive = truth, is_positive
        self._price, self._random = price, random
        self._numbers = np.ascontiguousarray(truth.T, np.float32)

    def cheapest(self) -> list[Term]:
        """Return the cheapest formula that the search finds."""
        best: list[Term] = [] if self.cost([]) <= self.cost([()]) else [()]
        for attempt in range(_ROUNDS if len(self._truth) else 0):
            kept = [term for term in best if term and self._random.random() > _CHANCE_TO_DROP]
            trial = self._shortened(self._completed(kept, _DREADS[attempt % len(_DREADS)]))
            if self.cost(trial) <= self.cost(best):
                best = trial
        return best

    def cost(self, terms: list[Term]) -> float:
        """Return the number of mistakes, plus the price of the conditions."""
        mistakes = np.count_nonzero(holds(terms, self._truth).any(axis=0) != self._is_positive)
        return float(mistakes + self._price * sum(map(len, terms)))

    def _completed(self, terms: list[Term], dread: float) -> list[Term]:
        """Add terms for as long as they pay."""
        is_open = holds(terms, self._truth).sum(axis=0) == 0
        values = np.where(self._is_positive, 1, -dread).astype(np.float32)
        while (is_open & self._is_positive).any():
            candidates, covers = self._grown(is_open)
            prices = self._price * np.array([len(term) for term in candidates])
            count, numbers = len(terms), covers.astype(np.float32)
            # Later choices had less of a say in the candidates, so take only a few at a time.
            for _ in range(_SEEDS // 4 if candidates else 0):
                profits = numbers @ (values * is_open) - prices
                if profits[best := int(profits.argmax())] <= 0:
                    break
                terms, is_open = [*terms, candidates[best]], is_open & ~covers[best]
            if len(terms) == count:
                break
        return terms

    def _grown(self, is_open: Bools) -> tuple[list[Term], Bools]:
        """Grow terms around some open positive examples. Return every stage, and what it covers."""
        seeds = self._random.choice(np.flatnonzero(is_open & self._is_positive), _SEEDS)
        growing: list[Term] = [()] * _SEEDS
        covers = np.tile(is_open, (_SEEDS, 1))
        stages, covered = [], [covers[:0]]
        for _ in range(_LONGEST_TERM):
            gains = self._gains(covers) * self._truth[:, seeds].T
            gains *= self._random.uniform(0.5, 1, gains.shape)
            if not len(going := np.flatnonzero(gains.max(axis=1) > 0)):
                break
            chosen = gains[going].argmax(axis=1)
            growing = [(*growing[at], int(c)) for at, c in zip(going, chosen, strict=True)]
            seeds, covers = seeds[going], covers[going] & self._truth[chosen]
            stages += growing
            covered.append(covers)
        return stages, np.concatenate(covered)

    def _gains(self, covers: Bools) -> Floats:
        """Rate each condition by the positives that it keeps and their gain in purity.

        One that excludes a negative always has some worth, as it may pay off with the next.
        """
        positive, negative = covers & self._is_positive, covers & ~self._is_positive
        kept, wrong = (marks.astype(np.float32) @ self._numbers for marks in (positive, negative))
        before = positive.sum(axis=1, keepdims=True) / covers.sum(axis=1, keepdims=True)
        purity = np.maximum(kept, 1) / np.maximum(kept + wrong, 1)
        is_of_use = wrong < negative.sum(axis=1, keepdims=True)
        return is_of_use * kept * np.maximum(np.log(purity / before), 1e-3)

    def _shortened(self, terms: list[Term]) -> list[Term]:
        """Take out each condition, and then each term, whose loss costs nothing."""
        covers, values = holds(terms, self._truth), np.where(self._is_positive, 1.0, -1.0)
        counts, terms, kept = covers.sum(axis=0), list(terms), []
        for at, term in enumerate(terms):
            alone = values * (counts == covers[at])
            for condition in term:
                shorter = tuple(other for other in terms[at] if other != condition)
                wider = holds([shorter], self._truth)[0]
                if alone @ (wider & ~covers[at]) + self._price >= 0:
                    counts += wider & ~covers[at]
                    terms[at], covers[at] = shorter, wider
        for at in np.argsort(covers.sum(axis=1), kind="stable"):
            if values @ (covers[at] & (counts == 1)) > self._price * len(terms[at]):
                kept.append(terms[at])
            else:
                counts -= covers[at]
        return kept[::-1]
