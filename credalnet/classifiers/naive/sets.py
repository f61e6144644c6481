"""Sets of naive Bayes models, under the global and the local imprecise Dirichlet model."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from credalnet._arrays import Bools, Codes, Floats, log
from credalnet._jit import kernel
from credalnet.classifiers.contest import (
    TIE,
    Contest,
    Doubts,
    Gambles,
    Pairs,
    PosteriorArrays,
    separate_gains,
    separate_posteriors,
)
from credalnet.classifiers.naive.counts import NaiveCounts, sum_least_differences, sum_slots
from credalnet.classifiers.naive.worst_masses import favoured_by_every_prior
from credalnet.classifiers.naive.worst_prior import GlobalPriors, least_log_ratios
from credalnet.classifiers.options import favoured_by_every_option

MANY_ROWS = 2.0**30


class NaiveSet:
    """The naive Bayes models that some counts leave.

    Each vector of the prior is ``1 - epsilon`` parts uniform and `epsilon` parts anything. The
    classes share the mass `s`. Each distribution of a feature has its class's mass, or with
    `is_local` a mass `s` of its own.
    """

    def __init__(
        self, counts: NaiveCounts, s: float, epsilon: float, is_local: bool = False
    ) -> None:
        self.counts, self.is_local = counts, is_local
        self._s, self._epsilon = float(s), float(epsilon)
        self._class_count = counts.classes.shape[-1]
        self._floor = self._s * (1 - self._epsilon) / self._class_count
        self.masses = counts.classes + self._floor
        self.slack = self._s * self._epsilon

    def contest(self, slots: Codes) -> NaiveContest:
        """Compare the classes of some rows."""
        return (LocalContest if self.is_local else GlobalContest)(self, slots)

    def scores(self, slots: Codes) -> Floats:
        """Return the log joint probabilities under the uniform prior, with all gaps ignored."""
        classes = np.log(self.counts.classes + self._s / self._class_count)
        return classes + sum_slots(self.uniform_logs, slots)

    @cached_property
    def uniform_logs(self) -> Floats:
        strength = self._s if self.is_local else self._s / self._class_count
        return np.log(self.counts.smoothed(strength))

    @cached_property
    def priors(self) -> GlobalPriors:
        """The counts and priors, as the search for the worst global prior takes them."""
        counts, shares = self.counts, (1 - self._epsilon) / self.counts.sizes
        # One layout for all callers, since each would be compiled anew.
        arrays = map(np.ascontiguousarray, (counts.matching, counts.observed, counts.undecided))
        matching, observed, undecided = arrays
        tables = _extreme_counts(matching, observed, undecided, shares, self._epsilon)
        return GlobalPriors(*tables, counts.options, shares, self._epsilon, self._floor, self.slack)

    def intervals(self) -> tuple[Floats, Floats]:
        """Return the least and the greatest P(state | class), shape (slots, classes)."""
        masses = (self._s, self._s) if self.is_local else (self._floor, self._floor + self.slack)
        return _intervals(self.priors, *masses)

    @cached_property
    def log_intervals(self) -> tuple[Floats, Floats]:
        """The logarithms of `intervals`, in which a gap has the extremes of its options."""
        lower, upper = map(log, self.intervals())
        over_options = self.counts.over_options
        return over_options(np.minimum, lower), over_options(np.maximum, upper)


@kernel
def _extreme_counts(
    matching: Floats, observed: Floats, undecided: Floats, shares: Floats, epsilon: float
) -> tuple[Floats, Floats, Floats]:
    """Return the least and the greatest count of each state, and the totals.

    With no rows a probability is the prior's share whatever the mass, as it is with many rows in
    that proportion. Making those up avoids 0 / 0.
    """
    least, most, totals = np.empty(matching.shape), np.empty(matching.shape), observed + undecided
    for slot in range(len(totals)):
        for label in range(totals.shape[1]):
            made_up = MANY_ROWS if totals[slot, label] == 0 else 0.0
            least[slot, label] = matching[slot, label] + made_up * shares[slot]
            most[slot, label] = least[slot, label] + undecided[slot, label] + made_up * epsilon
            totals[slot, label] += made_up
    return least, most, totals


@kernel
def _intervals(priors: GlobalPriors, light: float, heavy: float) -> tuple[Floats, Floats]:
    """Each probability is monotone in the mass, so the ends of its range give the extremes."""
    least, most, totals = priors.least, priors.most, priors.totals
    lower, upper = np.empty(totals.shape), np.empty(totals.shape)
    for slot in range(len(totals)):
        low, high = priors.shares[slot], priors.shares[slot] + priors.epsilon
        for label in range(totals.shape[1]):
            at = slot, label
            few, many = totals[at] + light, totals[at] + heavy
            lower[at] = min((least[at] + low * light) / few, (least[at] + low * heavy) / many)
            upper[at] = max((most[at] + high * light) / few, (most[at] + high * heavy) / many)
    return lower, upper


class NaiveContest(Contest):
    """What the two priors share: an envelope, from the bounds of each probability alone."""

    def __init__(self, models: NaiveSet, slots: Codes) -> None:
        super().__init__(len(slots), models.masses.shape[-1])
        self._models, self._slots = models, slots

    @cached_property
    def scores(self) -> Floats:
        return self._models.scores(self._slots)

    @cached_property
    def envelope(self) -> tuple[Floats, Floats]:
        lower, upper = self._log_likelihoods()
        lower += log(self._models.masses)
        upper += np.log(self._models.masses + self._models.slack)
        return lower, upper

    def challengers(self) -> Bools | bool:
        return self.envelope[0] > -np.inf

    def settle(self, gambles: Gambles) -> Bools:
        counts, answers = self._models.counts, np.empty(len(gambles.rows), bool)
        is_pair, pairs, needed = gambles.as_pairs()
        answers[is_pair] = self.log_ratio(pairs) > needed
        if len((others := gambles.take(~is_pair)).rows):
            answers[~is_pair] = (
                favoured_by_every_option(
                    others,
                    self._slots,
                    counts.options,
                    counts.is_open.astype(float),
                    self._models.contest,
                    type(self).settle_without_options,
                )
                if counts.is_open.any()
                else self.settle_without_options(others)
            )
        return answers

    def settle_without_options(self, gambles: Gambles) -> Bools:
        """Settle gambles on rows that have no gap which may hide any state."""
        raise NotImplementedError

    def doubts(self) -> Doubts:
        lower, upper = self._models.log_intervals
        return self._models.counts.doubts(self._slots, lower, self._models.uniform_logs, upper)

    def _log_likelihoods(self) -> tuple[Floats, Floats]:
        least, most = self._models.log_intervals
        return sum_slots(least, self._slots), sum_slots(most, self._slots)


class GlobalContest(NaiveContest):
    """One prior for the whole model, so that each pair has a worst one to search for."""

    def log_ratio(self, pairs: Pairs) -> Floats:
        return self._search(pairs, sign_only=False)

    def dominates(self, pairs: Pairs) -> Bools:
        return self._search(pairs, sign_only=True) > TIE

    def settle_without_options(self, gambles: Gambles) -> Bools:
        classes = np.broadcast_to(self._models.counts.classes, self.shape)[gambles.rows]
        slots = self._slots[gambles.rows]
        return favoured_by_every_prior(self._models.priors, slots, classes, gambles.gains)

    def _search(self, pairs: Pairs, sign_only: bool) -> Floats:
        classes = np.broadcast_to(self._models.counts.classes, self.shape)
        counts = np.empty((len(pairs.rows), 2))
        counts[:, 0] = classes[pairs.rows, pairs.classes]
        counts[:, 1] = classes[pairs.rows, pairs.rivals]
        ratios, ended = least_log_ratios(self._models.priors, self._slots, counts, pairs, sign_only)
        self.has_exact_ratios &= ended
        return ratios


class LocalContest(NaiveContest):
    """A prior for each distribution, which makes a separately specified credal network."""

    def log_ratio(self, pairs: Pairs) -> Floats:
        models = self._models
        features = sum_least_differences(
            *models.log_intervals, models.counts.options, self._slots, pairs
        )
        own, other = models.masses[pairs.classes], models.masses[pairs.rivals] + models.slack
        return log(own / other) + features

    def challengers(self) -> Bools | bool:
        return bool(self._models.counts.is_open.any()) and super().challengers()

    def settle_without_options(self, gambles: Gambles) -> Bools:
        models = self._models
        return separate_gains(gambles, models.masses, models.slack, *self._log_likelihoods())

    def posteriors(self) -> PosteriorArrays:
        models = self._models
        lower, upper, exact = separate_posteriors(
            models.masses, models.slack, *self._log_likelihoods()
        )
        # A gap hides one state from all the classes, which the formula above does not know.
        rows = np.flatnonzero(models.counts.is_open[self._slots].any(axis=1))
        if len(rows):
            by_ratios = Contest.posteriors(models.contest(self._slots[rows]))
            lower[rows] = np.maximum(lower[rows], by_ratios.lower)
            upper[rows] = np.minimum(upper[rows], by_ratios.upper)
            exact[rows] = by_ratios.exact
        return PosteriorArrays(lower, upper, exact)
