"""The likelihood-based naive credal classifier."""

from __future__ import annotations

import copy
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arguments import check_between, check_flag
from credalnet._arrays import Bools, Codes, Floats, Ints, log
from credalnet.classifiers.base import CredalClassifier
from credalnet.classifiers.contest import (
    TIE,
    Contest,
    Doubts,
    Gambles,
    Pairs,
    PosteriorArrays,
    best_among,
    exchanges,
    savings,
)
from credalnet.classifiers.likelihood.fit import (
    FreeFit,
    Tally,
    fit_freely,
    log_relative_likelihoods,
)
from credalnet.classifiers.likelihood.gambles import log_likelihoods_against
from credalnet.classifiers.naive.counts import NaiveCounts
from credalnet.classifiers.naive.sets import MANY_ROWS, NaiveSet
from credalnet.data.counts import Labels

_RATIO_TOLERANCE = 1e-10
_NEARLY_NO_LOSS = 1e-100
_LEAST_SHARE = 0.03


@dataclass(eq=False, repr=False)
class LikelihoodCredalClassifier(CredalClassifier):
    """All the naive Bayes models that fit nearly best (Antonucci, Cattaneo and Corani 2011).

    The credal set holds every model whose likelihood is at least `alpha` times the maximum. The
    precise counterpart is naive Bayes under a uniform prior of strength 1.

    It also takes `costs` and the other arguments of `CredalClassifier`.

    Parameters
    ----------
    alpha : float
        0 returns every class, and 1 is maximum likelihood.
    semi_supervised : bool
        Whether the likelihood includes the row to classify, with its class missing. Otherwise one
        zero count stops a class from dominating. This form needs EM from several starts, which has
        no proof of finding the best fit. Its `predict_bounds` are outer whatever EM finds.
    published : bool
        The semi-supervised fit can shape a class of few rows, or one that lacks some features, to
        nearly any row, which then seems to belong to it. So by default the precise counterpart,
        which has not seen the row, is one of the models, and a class with no value of a feature
        gets the frequencies of all the classes. True drops both safeguards.
    """

    alpha: float = 0.5
    semi_supervised: bool = True
    _: KW_ONLY
    published: bool = False

    def critical_alpha(self, X: ArrayLike) -> Floats:
        """Return, for each row, the alpha above which it gets a single class.

        It is the relative likelihood of the best model that disagrees with that class, so a
        small value is a confident answer. It is 1 for a tie, which no alpha resolves.
        """
        return self._over_rows(X, lambda contest: contest.critical_alpha(self._costs))

    def relative_likelihoods(self, X: ArrayLike) -> Floats:
        """Return the alpha above which each class dominates each other.

        Returns
        -------
        shape (rows, classes, classes)
            At ``[row, c, d]``, the greatest relative likelihood of a model in which d is at least
            as probable as c.
        """
        alphas = self._over_rows(X, LikelihoodContest.relative_likelihoods)
        return self._by_class(self._by_class(alphas, 0.0, axis=2), 1.0)

    def _check_parameters(self) -> None:
        check_between(self.alpha, "alpha", 0, 1)
        check_flag(self.semi_supervised, "semi_supervised")
        check_flag(self.published, "published")

    def _learn(self, codes: Codes, labels: Labels) -> None:
        counts = NaiveCounts.of(self._encoding.slots, codes, labels)
        self._models = LikelihoodSet(
            NaiveSet(counts, 1.0, 0.0), self.alpha, self.semi_supervised, self.published
        )

    def _caution(self) -> None:
        return None

    def _explained(self, contest: LikelihoodContest) -> dict[str, Any]:
        return {"critical_alpha": contest.critical_alpha(self._costs)}

    def _contest(self, codes: Codes) -> Contest:
        return LikelihoodContest(self._models, self._encoding.slots.of(codes))


class LikelihoodSet:
    """The models that fit the counts of `counterpart` to within `alpha`, all gaps ignored."""

    def __init__(
        self, counterpart: NaiveSet, alpha: float, is_semi_supervised: bool, is_published: bool
    ) -> None:
        counts = counterpart.counts
        matching, observed = counts.matching, counts.observed
        self.has_safeguards = is_semi_supervised and not is_published
        if self.has_safeguards:
            # Where a class has no value of a feature, the row to classify would be its only datum,
            # and would fit it perfectly. Many made-up rows pin that distribution down instead.
            made_up = np.where(observed == 0, MANY_ROWS, 0)
            matching = matching + made_up * counts.pooled().smoothed(1)
            observed = observed + made_up
        matching, observed = (
            np.where(counts.is_gap[:, None], counts.classes, table)
            for table in (matching, observed)
        )
        self.tally = Tally(counts.classes, matching, observed, bool(is_semi_supervised))
        self.counterpart = counterpart
        self.threshold = float(log(alpha)) - TIE


class LikelihoodContest(Contest):
    """A class dominates a rival if every model in which it does not is too unlikely."""

    def __init__(self, models: LikelihoodSet, slots: Codes) -> None:
        super().__init__(len(slots), len(models.tally.classes))
        self._models, self._slots = models, slots
        self.has_exact_ratios = not models.tally.is_semi_supervised
        self._trusts_em = True

    @cached_property
    def scores(self) -> Floats:
        return self._models.counterpart.scores(self._slots)

    @cached_property
    def _free(self) -> FreeFit:
        shape = len(self._slots), len(self._models.tally.classes)
        fit = FreeFit(np.zeros(shape[0]), np.zeros(shape), np.zeros(shape))
        fit_freely(self._models.tally, self._slots, fit)
        return fit

    def dominates(self, pairs: Pairs) -> Bools:
        threshold = self._models.threshold
        return self._against_pairs(pairs, threshold, threshold) < threshold

    def favours(self, gambles: Gambles) -> Bools:
        threshold = self._models.threshold
        return self._against_gambles(gambles, threshold, threshold) < threshold

    def doubts(self) -> Doubts:
        """The likelihood varies with the counts much as one more row would make it."""
        return NaiveSet(self._models.counterpart.counts, 1, 1).contest(self._slots).doubts()

    def log_ratio(self, pairs: Pairs) -> Floats:
        """Find the ratio at which the best likelihood of the models below it reaches alpha."""
        from scipy.optimize.elementwise import find_root

        threshold, low = self._models.threshold, -np.inf if self._trusts_em else np.inf
        ratios = np.full(len(pairs.rows), -np.inf)
        if threshold == -np.inf:
            return ratios

        def excess(log_ratios: Floats, at: Ints) -> Floats:
            chosen = Pairs(*(side[at.astype(np.int64)] for side in pairs))
            return self._log_alphas(chosen, low, log_ratios=log_ratios.copy()) - threshold

        # Wide enough for the counts and for alpha. A root outside it still gets a lower bound.
        rows = self._models.tally.classes.sum()
        reach = 50 - threshold + (self._slots.shape[1] + 1) * np.log(rows + 2)
        at = np.flatnonzero(excess(np.full(len(ratios), -reach), np.arange(len(ratios))) < 0)
        if len(at):
            root = find_root(
                excess, (-reach, reach), args=(at,), tolerances={"xatol": _RATIO_TOLERANCE}
            )
            below = np.where(root.f_x == 0, root.x, root.bracket[0])
            ratios[at] = np.where(root.f_bracket[1] < 0, reach, below)
        if self._models.has_safeguards:
            return np.minimum(ratios, self._precise_ratio(pairs))
        return ratios

    def posteriors(self) -> PosteriorArrays:
        cautious = copy.copy(self)
        cautious._trusts_em = False
        return Contest.posteriors(cautious)

    def relative_likelihoods(self) -> Floats:
        """Return the alpha above which each pair is decided, shape (rows, classes, classes)."""
        alphas = np.ones((*self.shape, self.shape[1]))
        for position in range(self.shape[1]):
            pairs = self.pairs_of(position)
            alphas[pairs] = np.exp(self._against_pairs(pairs))
        return alphas

    def critical_alpha(self, costs: Floats | None, among: Bools | None = None) -> Floats:
        """Return the alpha above which the best of some candidates dominates all the rest."""

        def log_alphas(pairs: Pairs, low: float = -np.inf) -> Floats:
            if costs is None:
                return self._against_pairs(pairs, low)
            return self._against_gambles(exchanges(pairs, costs), low)

        merits = self._free.joints if costs is None else savings(self._free.joints, costs)
        rivals = np.ones(merits.shape, bool) if among is None else among.copy()
        rows = np.arange(len(rivals))
        leaders = best_among(merits, rivals)
        rivals[rows, leaders] = False
        at, others = np.nonzero(rivals)
        ceilings = np.full(merits.shape, -np.inf)
        ceilings[at, others] = log_alphas(Pairs(at, leaders[at], others), low=np.inf)
        # Run EM only for rivals whose upper bound could still beat the best so far.
        critical = np.full(len(rows), -np.inf)
        while len(rows := rows[ceilings[rows].max(axis=1) > critical[rows]]):
            nearest = ceilings[rows].argmax(axis=1)
            found = log_alphas(Pairs(rows, leaders[rows], nearest))
            critical[rows] = np.maximum(critical[rows], found)
            ceilings[rows, nearest] = -np.inf
        return np.where(critical >= -TIE, 1.0, np.exp(critical))

    def _precise_ratio(self, pairs: Pairs) -> Floats:
        return self.scores[pairs.rows, pairs.classes] - self.scores[pairs.rows, pairs.rivals]

    def _against_pairs(self, pairs: Pairs, low: float = -np.inf, high: float = 0.0) -> Floats:
        """Return the best log relative likelihood of a model in which the class does not win."""
        logs = self._log_alphas(pairs, low, high)
        if self._models.has_safeguards:
            logs[self._precise_ratio(pairs) <= TIE] = 0
        return logs

    def _against_gambles(self, gambles: Gambles, low: float, high: float = 0.0) -> Floats:
        """Return the best log relative likelihood of a model in which the gamble does not gain."""
        rows, gains = gambles
        is_sure = (gains > 0).all(axis=1)
        is_open = ~is_sure & (gambles.terms(self._free.joints, self._free.joints).sum(axis=1) > 0)
        if self._models.has_safeguards:
            is_open &= gambles.terms(self.scores, self.scores).sum(axis=1) > 0
        # Without any loss, the question is whether the gain can come as near to 0 as one likes.
        never_loses = (gains >= 0).all(axis=1, keepdims=True)
        gains = np.where(never_loses & (gains == 0), -_NEARLY_NO_LOSS, gains)
        logs, at = np.where(is_sure, -np.inf, 0.0), np.flatnonzero(is_open)
        is_pair, pairs, needed = Gambles(rows[at], gains[at]).as_pairs()
        logs[at[is_pair]] = self._log_alphas(pairs, low, high, needed)
        at = at[~is_pair]
        ceilings = self._ceilings(Gambles(rows[at], gains[at]))
        logs[at] = log_likelihoods_against(
            self._models.tally, self._slots, self._free, rows[at], gains[at], ceilings, low, high
        )
        return logs

    def _ceilings(self, gambles: Gambles) -> Floats:
        """Bound the likelihood of the models in which each class is the greatest loss.

        Give the losses shares that add up to 1. If a gamble does not gain, then some loss, divided
        by its share, outweighs any one gain. That one is called the greatest.
        """
        rows, gains = gambles
        own = best_among(log(np.abs(gains)) + self._free.joints[rows], gains > 0)
        at, rivals = np.nonzero(gains < 0)
        is_loss, joints = gains < 0, self._free.joints
        # Any shares would do. Larger ones for the likelier losses rule out the most.
        shares = np.sqrt(Gambles(rows, is_loss.astype(float)).terms(joints, joints))
        shares += _LEAST_SHARE * is_loss
        shares = shares[at, rivals] / shares.sum(axis=1)[at]
        needed = np.log(-gains[at, rivals] / (shares * gains[at, own[at]]))
        ceilings = np.full(gains.shape, -np.inf)
        ceilings[at, rivals] = self._log_alphas(
            Pairs(rows[at], own[at], rivals), np.inf, 0.0, needed
        )
        return ceilings

    def _log_alphas(
        self,
        pairs: Pairs,
        low: float = -np.inf,
        high: float = 0.0,
        log_ratios: Floats | None = None,
    ) -> Floats:
        limits = np.zeros(len(pairs.rows)) if log_ratios is None else log_ratios
        pairs = Pairs(*map(np.ascontiguousarray, pairs))  # Or each layout is compiled anew.
        return log_relative_likelihoods(
            self._models.tally, self._slots, self._free, pairs, limits, low, high
        )
