"""Maximality: which classes no other class dominates. Every classifier decides through this."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from credalnet._arrays import Bools, Floats, Ints, log

TIE = 1e-9
"""Dominance needs a log ratio above this. Whole-number counts give exact ties on real data."""


class Pairs(NamedTuple):
    """Questions of the form "in this row, does this class dominate that rival?"."""

    rows: Ints
    classes: Ints
    rivals: Ints


class Gambles(NamedTuple):
    """Questions of the form "in this row, is the expected gain positive in every model?".

    `gains` has the shape (questions, classes).
    """

    rows: Ints
    gains: Floats

    def take(self, chosen: Ints | Bools) -> Gambles:
        """Select some of the questions."""
        return Gambles(self.rows[chosen], self.gains[chosen])

    def as_pairs(self) -> tuple[Bools, Pairs, Floats]:
        """Find those that gain on one class and lose on one, and the log ratio that each needs."""
        is_pair = ((self.gains > 0).sum(axis=1) == 1) & ((self.gains < 0).sum(axis=1) == 1)
        rows, gains = self.take(is_pair)
        needed = np.log(-gains.min(axis=1) / gains.max(axis=1))
        return is_pair, Pairs(rows, gains.argmax(axis=1), gains.argmin(axis=1)), needed

    def terms(self, if_gain: Floats, if_loss: Floats) -> Floats:
        """Multiply the gains by probabilities, given as logs by row, up to a factor a question."""
        logs = np.where(self.gains > 0, if_gain[self.rows], if_loss[self.rows])
        logs[self.gains == 0] = -np.inf
        logs -= logs.max(axis=1, keepdims=True, initial=np.finfo(float).min)
        return self.gains * np.exp(logs)


class Doubts(NamedTuple):
    """What each feature leaves open about each class. Arrays have shape (rows, features, classes).

    `below` and `above` are how far the feature's log probability can lie from the precise
    counterpart's. It was learnt from `totals` cases, of which `matching` have the row's state.
    """

    below: Floats
    above: Floats
    matching: Floats
    totals: Floats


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
    For costs it supplies `settle`, and for explanations `doubts`.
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

    def under(self, costs: Floats | None) -> Contest:
        """Return the contest of the decisions whose costs have the shape (classes, decisions)."""
        return self if costs is None else Decisions(self, costs)

    def favours(self, gambles: Gambles) -> Bools:
        """Tell whether each gamble's expected gain is positive in every model."""
        is_sure, is_possible = self.screen(gambles)
        if (is_open := is_possible & ~is_sure).any():
            is_sure[is_open] = self.settle(gambles.take(is_open))
        return is_sure

    def screen(self, gambles: Gambles) -> tuple[Bools, Bools]:
        """Tell whether each gamble gains at the worst corner of the envelope, and at the best.

        For this, the envelope must bound the log joints, up to a constant in each row and model.
        """
        lower, upper = self.envelope
        worst, best = gambles.terms(lower, upper), gambles.terms(upper, lower)
        return worst.sum(axis=1) > 0, best.sum(axis=1) > 0

    def settle(self, gambles: Gambles) -> Bools:
        """Answer `favours` for gambles that the envelope leaves open."""
        raise NotImplementedError

    def doubts(self) -> Doubts:
        """Say how much each feature's probabilities can vary, and on how many cases they rest."""
        raise NotImplementedError

    def best(self) -> Ints:
        """Return the undominated class of each row that the precise counterpart likes best."""
        return best_among(self.scores, self.maximal())

    def maximal(self) -> Bools:
        """Mark the undominated classes of each row."""
        lower, upper = self.envelope
        return self.unbeaten(upper >= lower.max(axis=1, keepdims=True) - TIE)

    def unbeaten(self, standing: Bools) -> Bools:
        """Strike out, in place, the `standing` classes that another of them dominates.

        Dominance is transitive, so only classes that are still standing need to challenge others.
        The strongest goes first.
        """
        _, upper = self.envelope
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


class Decisions(Contest):
    """Decisions in the place of classes. One dominates another if it costs less in every model.

    In the rows marked `leader_only`, just the best decision challenges. That is enough to tell
    whether it is the only one left.
    """

    def __init__(self, classes: Contest, costs: Floats, leader_only: Bools | None = None) -> None:
        super().__init__(classes.shape[0], costs.shape[1])
        self._classes, self._costs, self._leader_only = classes, costs, leader_only

    @cached_property
    def scores(self) -> Floats:
        return savings(self._classes.scores, self._costs)

    def challengers(self) -> Bools | bool:
        if self._leader_only is None:
            return True
        is_leader = np.arange(self.shape[1]) == self.scores.argmax(axis=1)[:, None]
        return is_leader | ~self._leader_only[:, None]

    def dominates(self, pairs: Pairs) -> Bools:
        gambles = exchanges(pairs, self._costs)
        # A gain on every class is sure, even if some models give the row no probability.
        return (gambles.gains > 0).all(axis=1) | self._classes.favours(gambles)


class Decided(Contest):
    """The scores of a contest, with sets that were found in some other way."""

    def __init__(self, contest: Contest, sets: Bools) -> None:
        super().__init__(*contest.shape)
        self._contest, self._sets = contest, sets

    @cached_property
    def scores(self) -> Floats:
        return self._contest.scores

    def maximal(self) -> Bools:
        return self._sets


def savings(log_joints: Floats, costs: Floats) -> Floats:
    """Return minus each decision's expected cost, up to a positive factor in each row."""
    largest = log_joints.max(axis=1, keepdims=True, initial=np.finfo(float).min)
    return -np.exp(log_joints - largest) @ costs


def exchanges(pairs: Pairs, costs: Floats) -> Gambles:
    """Return what each decision saves over its rival. Losses are raised by the margin for ties."""
    gains = costs.T[pairs.rivals] - costs.T[pairs.classes]
    return Gambles(pairs.rows, np.where(gains < 0, gains * np.exp(TIE), gains))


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
        over_others(np.logaddexp, log_masses + most), log(slack) + over_others(np.maximum, most)
    )
    lower = expit(log_masses + least - against)
    upper = expit(log(masses + slack) + most - over_others(np.logaddexp, log_masses + least))
    return PosteriorArrays(lower, upper, exact)


def separate_gains(
    gambles: Gambles, masses: Floats, slack: float, least: Floats, most: Floats
) -> Bools:
    """Settle gambles where the likelihoods vary independently, as in `separate_posteriors`."""
    terms = gambles.terms(least, most)
    return terms @ masses + slack * terms.min(axis=1) > 0


def over_others(combine: np.ufunc, values: Floats, neutral: float = -np.inf) -> Floats:
    """Combine, for each class, the entries of all the other classes."""
    padded = np.pad(values, ((0, 0), (1, 1)), constant_values=neutral)
    before = combine.accumulate(padded[:, :-2], axis=1)
    after = combine.accumulate(padded[:, :1:-1], axis=1)[:, ::-1]
    return combine(before, after)
