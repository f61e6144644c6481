"""Credal averaging of one-dependence estimators."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import logsumexp, softmax, xlogy

from credalnet._arguments import check_between, check_choice
from credalnet._arrays import Bools, Codes, Floats
from credalnet.classifiers.averaging.spodes import Spodes
from credalnet.classifiers.base import STRENGTHS, CredalClassifier
from credalnet.classifiers.contest import TIE, Contest, Doubts, Gambles, Pairs, PosteriorArrays
from credalnet.classifiers.explanation import Caution
from credalnet.classifiers.naive.counts import NaiveCounts
from credalnet.data.counts import Labels
from credalnet.errors import CredalError

MAX_PAIR_ENTRIES = 2**28
LEAST_EPSILON = 1e-12

_USUAL_EPSILON = 0.01
_NEGLIGIBLE_LIKELIHOOD = 1e-4
_RATIO_TOLERANCE = 1e-14


@dataclass(eq=False, repr=False)
class CredalAODE(CredalClassifier):
    """A weighted average of one-dependence estimators, under a set of priors on the weights.

    In each estimator, one feature joins the class as a parent of all the others (Corani and
    Antonucci 2014). The precise counterpart is the same average under the uniform prior. A row
    costs O(classes x features^2), in training and in prediction.

    It also takes `costs` and the other arguments of `CredalClassifier`.

    Parameters
    ----------
    weighting : {"compression", "bma"}
        An estimator's weight is the log of its posterior odds against a model without features
        (COMP-AODE*), or its posterior probability (BMA-AODE*). The first keeps many estimators
        and is nearly always determinate, and the second keeps a few.
    epsilon : float, optional
        The least prior probability of an estimator. By default 0.01, or with many features
        ``0.5 / (features + 1)``.
    s : float
        The strength, in rows, of the precise BDeu prior on each estimator's parameters.

    Attributes
    ----------
    log_likelihoods_ : dict
        The conditional log likelihood of the training rows in each feature's estimator.
    epsilon_ : float
    """

    weighting: Literal["compression", "bma"] = "compression"
    epsilon: float | None = None
    s: float = 1.0

    def _check_parameters(self) -> None:
        check_choice(self.weighting, "weighting", ("compression", "bma"))
        check_between(self.s, "s", *STRENGTHS)
        if self.epsilon is not None:
            check_between(self.epsilon, "epsilon", LEAST_EPSILON, 1)

    def _caution_ranges(self, column_count: int) -> dict[str, tuple[float, float]]:
        return {"epsilon": (1 / (column_count + 1), LEAST_EPSILON)}

    def _learn(self, codes: Codes, labels: Labels) -> None:
        sizes, class_count = self._encoding.sizes, len(self._modelled)
        self._encoding.check_size(int(sizes.sum()) ** 2 * class_count, MAX_PAIR_ENTRIES)
        self._spodes = Spodes(codes, labels, self._encoding.slots, self.s)
        self._counts = NaiveCounts.of(self._encoding.slots, codes, labels)
        fits = np.zeros(len(sizes))
        for rows in self._batches(len(codes)):
            logs = self._spodes.log_posteriors(codes[rows], np.arange(len(sizes)))
            part = labels.take(rows)
            fits += part.cases() @ logs[np.arange(len(logs)), :, part.positions]
        self.log_likelihoods_ = dict(zip(self._encoding.states, fits.tolist(), strict=True))

    def _form_set(self) -> None:
        fits, classes = np.array(list(self.log_likelihoods_.values())), self._counts.classes
        self.epsilon_ = self.epsilon or min(_USUAL_EPSILON, 0.5 / (len(fits) + 1))
        self._weights: _Weights
        if self.weighting == "bma":
            fits -= fits.max(initial=-np.inf)
            self._parents = np.flatnonzero(fits > np.log(_NEGLIGIBLE_LIKELIHOOD))
            self._weights = _PosteriorWeights(
                fits[self._parents], self.epsilon_, len(self._parents)
            )
        else:
            fits -= xlogy(classes, classes / classes.sum()).sum()
            self._parents = np.flatnonzero(fits > TIE)
            self._weights = _CompressionWeights(fits[self._parents], self.epsilon_, len(fits) + 1)

    def _caution(self) -> Caution:
        return Caution("epsilon", 1 / max(self._weights.model_count, 1), self.epsilon_)

    def _entries_of_a_row(self) -> int:
        return 2 * (len(self._encoding.features) + 1) * len(self._modelled)

    def _contest(self, codes: Codes) -> Contest:
        if len(self._parents):
            logs, weights = self._spodes.log_posteriors(codes, self._parents), self._weights
        else:
            # No estimator does better than the frequencies of the classes, so those decide alone.
            masses = self._counts.classes + self.s / len(self._modelled)
            logs = np.broadcast_to(np.log(masses / masses.sum()), (len(codes), 1, len(masses)))
            weights = _PosteriorWeights(np.zeros(1), 1.0, 1)
        return _AverageContest(logs, weights, self, codes)


class _Weights:
    """The weights of the estimators that are kept, as a function of their prior.

    `fits` are their log likelihoods, against some reference. Of `model_count` models, each has a
    prior probability of at least `epsilon`, and those that are kept share the rest.
    """

    def __init__(self, fits: Floats, epsilon: float, model_count: int) -> None:
        if epsilon * model_count > 1 + TIE:
            raise CredalError(
                f"{model_count} models cannot each have the prior probability {epsilon}; "
                f"`epsilon` must be at most 1/{model_count}"
            )
        self._fits, self._epsilon, self.model_count = fits, epsilon, model_count
        self._spare = max(1 - epsilon * model_count, 0.0)

    @property
    def uniform(self) -> Floats:
        return self._of_prior(
            np.full(len(self._fits), self._epsilon + self._spare / len(self._fits))
        )

    def lightest(self, values: Floats) -> Floats:
        """Return, for each line of `values`, the weights that give it the least weighted sum."""
        raise NotImplementedError

    def _of_prior(self, prior: Floats) -> Floats:
        raise NotImplementedError

    def _vertex(self, costs: Floats) -> Floats:
        """Return the priors that give all the spare mass to the estimator of least cost."""
        is_chosen = np.arange(len(self._fits)) == costs.argmin(axis=1)[:, None]
        return self._epsilon + self._spare * is_chosen


class _PosteriorWeights(_Weights):
    def lightest(self, values: Floats) -> Floats:
        return self._of_prior(self._vertex(values * np.exp(self._fits)))

    def _of_prior(self, prior: Floats) -> Floats:
        return prior * np.exp(self._fits)


class _CompressionWeights(_Weights):
    def lightest(self, values: Floats) -> Floats:
        # The sum is convex in the priors of the negative values, which share the spare mass in
        # proportion to their size, down to epsilon. Without any it is concave.
        pulls = np.maximum(-values, 0)
        masses = self._spare + self._epsilon * np.arange(1, len(self._fits) + 1)
        level = (np.sort(pulls)[:, ::-1].cumsum(axis=1) / masses).max(axis=1, keepdims=True)
        shared = np.maximum(self._epsilon, pulls / np.where(level > 0, level, 1))
        return self._of_prior(np.where(level > 0, shared, self._vertex(values)))

    def _of_prior(self, prior: Floats) -> Floats:
        return self._fits + np.log(prior / self._epsilon)


class _AverageContest(Contest):
    """`logs` has the estimators' log posteriors, shape (rows, estimators, classes)."""

    def __init__(self, logs: Floats, weights: _Weights, owner: CredalAODE, codes: Codes) -> None:
        super().__init__(len(logs), logs.shape[2])
        self._logs, self._weights, self._owner, self._codes = logs, weights, owner, codes

    @cached_property
    def scores(self) -> Floats:
        return logsumexp(self._logs + np.log(self._weights.uniform)[:, None], axis=1)

    @cached_property
    def envelope(self) -> tuple[Floats, Floats]:
        return self._logs.min(axis=1), self._logs.max(axis=1)

    def log_ratio(self, pairs: Pairs) -> Floats:
        return self._least_log_ratio(*self._sides(pairs))

    def dominates(self, pairs: Pairs) -> Bools:
        own, rival = self._sides(pairs)
        scale = np.maximum(own, rival).max(axis=1, keepdims=True)
        margins = np.exp(own - scale) - np.exp(rival - scale + TIE)
        return np.vecdot(self._weights.lightest(margins), margins) > 0

    def settle(self, gambles: Gambles) -> Bools:
        logs = np.where(gambles.gains[:, None] == 0, -np.inf, self._logs[gambles.rows])
        posteriors = np.exp(logs - logs.max(axis=(1, 2), keepdims=True))
        margins = np.vecdot(posteriors, gambles.gains[:, None])
        return np.vecdot(self._weights.lightest(margins), margins) > 0

    def doubts(self) -> Doubts:
        """Charge each feature with how far its estimator lies from the average."""
        counts, parents = self._owner._counts, self._owner._parents
        slots = self._owner._encoding.slots.of(self._codes)
        apart = np.zeros((*slots.shape, self.shape[1]))
        average = softmax(self.scores, axis=1)[:, None]
        apart[:, parents] = (np.exp(self._logs) - average)[:, : len(parents)]
        below, above = np.maximum(-apart, 0), np.maximum(apart, 0)
        return Doubts(below, above, counts.matching[slots], counts.observed[slots])

    def posteriors(self) -> PosteriorArrays:
        logs = self._logs.transpose(0, 2, 1).reshape(-1, self._logs.shape[1])
        lower = np.exp(self._least_log_ratio(logs, np.zeros(logs.shape)))
        upper = np.exp(-self._least_log_ratio(np.zeros(logs.shape), logs))
        exact = np.ones(self.shape[0], bool)
        return PosteriorArrays(lower.reshape(self.shape), upper.reshape(self.shape), exact)

    def _sides(self, pairs: Pairs) -> tuple[Floats, Floats]:
        return self._logs[pairs.rows, :, pairs.classes], self._logs[pairs.rows, :, pairs.rivals]

    def _least_log_ratio(self, above: Floats, below: Floats) -> Floats:
        """Minimise a ratio of weighted sums, whose terms are given as logs (Dinkelbach 1967)."""
        scales = above.max(axis=1, keepdims=True), below.max(axis=1, keepdims=True)
        above, below = np.exp(above - scales[0]), np.exp(below - scales[1])
        ratios = (above @ self._weights.uniform) / (below @ self._weights.uniform)
        at = np.arange(len(ratios))
        while len(at):
            weights = self._weights.lightest(above[at] - ratios[at, None] * below[at])
            found = np.vecdot(weights, above[at]) / np.vecdot(weights, below[at])
            is_lower = found < ratios[at] * (1 - _RATIO_TOLERANCE)
            at = at[is_lower]
            ratios[at] = found[is_lower]
        return np.log(ratios) + (scales[0] - scales[1])[:, 0]
