"""Maximality: which classes no other class dominates. Every classifier decides through this."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from credalnet._arrays import Bools, Floats, Ints

TIE = 1e-9
"""Dominance needs a log ratio above this. Whole-number counts give exact ties on real data."""


class Pairs(NamedTuple):
    """Questions of the form "in this row, does this class dominate that rival?"."""

    rows: Ints
    classes: Ints
    rivals: Ints


class PosteriorArrays(NamedTuple):
    """Bounds of shape (rows, classes), and for each row whether they are attained."""

    lower: Floats
    upper: Floats
    exact: Bools


class Contest:
    """The classes of a batch of rows, under one credal set.

    The *ratio* of a class to a rival is the infimum over the set of
    ``P(class, row) / P(rival, row)``, and the class dominates the rival if that is above 1.
    A classifier supplies `scores`, the `envelope`, and `log_ratio` unless the envelope gives it.
    """

    has_exact_ratios = True
    """False if `log_ratio` may lie below the truth by more than rounding."""

    def __init__(self, row_count: int, class_count: int) -> None:
        self.shape = (row_count, class_count)

    @cached_property
    def scores(self) -> Floats:
        """The precise counterpart's log posteriors, up to a constant in each row."""
        raise NotImplementedError

    @cached_property
    def envelope(self) -> tuple[Floats, Floats]:
        """Arrays for which ``lower[row, class] - upper[row, rival]`` is at most the log ratio.

        It settles most rows at once. By default it settles none, and only ranks the classes.
        """
        return np.full(self.shape, -np.inf), self.scores

    def log_ratio(self, pairs: Pairs) -> Floats:
        """Return the log ratio of each pair."""
        lower, upper = self.envelope
        return lower[pairs.rows, pairs.classes] - upper[pairs.rows, pairs.rivals]

    def dominates(self, pairs: Pairs) -> Bools:
        """Test each pair. This may be much cheaper than finding its ratio."""
        return self.log_ratio(pairs) > TIE

    def challengers(self) -> Bools | bool:
        """Mark the classes that might dominate a rival which the envelope leaves standing."""
        return True

    def maximal(self, among: Bools | None = None) -> Bools:
        """Mark the undominated classes of each row, optionally `among` some candidates.

        Dominance is transitive, so only classes that are still standing need to challenge others.
        The strongest goes first.
        """
        lower, upper = self.envelope
        if among is not None:
            lower = np.where(among, lower, -np.inf)
        standing = upper >= lower.max(axis=1, keepdims=True) - TIE
        if among is not None:
            standing &= among
        rows = np.flatnonzero(standing.sum(axis=1) > 1)
        waiting = standing & self.challengers()
        while len(rows := rows[waiting[rows].any(axis=1)]):
            champions = best_among(upper[rows], waiting[rows])
            waiting[rows, champions] = False
            challenged = standing[rows]
            challenged[np.arange(len(rows)), champions] = False
            at, rivals = np.divmod(np.flatnonzero(challenged), self.shape[1])
            beaten = self.dominates(Pairs(rows[at], champions[at], rivals))
            out = rows[at[beaten]], rivals[beaten]
            standing[out] = waiting[out] = False
        return standing

    def pairs_of(self, position: int) -> Pairs:
        """Pair one class with every other, row by row."""
        row_count, class_count = self.shape
        rivals = np.delete(np.arange(class_count), position)
        rows = np.repeat(np.arange(row_count), len(rivals))
        return Pairs(rows, np.full(len(rows), position), np.tile(rivals, row_count))

    def log_ratios_of(self, position: int) -> Floats:
        """Return one class's log ratio to every class, shape (rows, classes)."""
        ratios, pairs = np.zeros(self.shape), self.pairs_of(position)
        ratios[pairs.rows, pairs.rivals] = self.log_ratio(pairs)
        return ratios

    def log_ratios(self) -> Floats:
        """Return every class's log ratio to every class, shape (rows, classes, classes)."""
        return np.stack([self.log_ratios_of(position) for position in range(self.shape[1])], axis=1)

    def posteriors(self) -> PosteriorArrays:
        """Bound the posteriors by the ratios, which is exact for two classes and else outer."""
        lower, inverse_upper = np.empty(self.shape), np.full(self.shape, -np.inf)
        for position in range(self.shape[1]):
            ratios = self.log_ratios_of(position)
            lower[:, position] = np.exp(-logsumexp(-ratios, axis=1))
            inverse_upper = np.logaddexp(inverse_upper, ratios)
        exact = self.shape[1] == 1 or (self.shape[1] == 2 and self.has_exact_ratios)
        return PosteriorArrays(lower, np.exp(-inverse_upper), np.full(self.shape[0], exact))


def best_among(scores: Floats, candidates: Bools) -> Ints:
    """Return the candidate of highest score in each row, even where all scores are -inf."""
    return np.where(candidates, np.maximum(scores, np.finfo(float).min), -np.inf).argmax(axis=1)


def separate_posteriors(
    masses: Floats, slack: float, least: Floats, most: Floats
) -> PosteriorArrays:
    """Return the exact posteriors where the classes' likelihoods vary independently.

    Parameters
    ----------
    masses : shape (classes,) or (rows, classes)
    slack
        The class probabilities are in proportion to `masses`, plus `slack` shared in any way.
    least, most : shape (rows, classes)
        The bounds of each class's log likelihood.
    """
    exact = np.ones(len(least), bool)
    if least.shape[1] == 1:
        return PosteriorArrays(np.ones(least.shape), np.ones(least.shape), exact)
    log_masses = log(masses)
    against = np.logaddexp(
        _over_others(np.logaddexp, log_masses + most), log(slack) + _over_others(np.maximum, most)
    )
    lower = expit(log_masses + least - against)
    upper = expit(log(masses + slack) + most - _over_others(np.logaddexp, log_masses + least))
    return PosteriorArrays(lower, upper, exact)


def log(values: Floats | Ints | float) -> Floats:
    """Take logarithms where zero is expected."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def _over_others(combine: np.ufunc, logs: Floats) -> Floats:
    """Combine, for each class, the entries of all the other classes."""
    padded = np.pad(logs, ((0, 0), (1, 1)), constant_values=-np.inf)
    before = combine.accumulate(padded[:, :-2], axis=1)
    after = combine.accumulate(padded[:, :1:-1], axis=1)[:, ::-1]
    return combine(before, after)
