"""Credal model averaging over all the subsets of the features."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import expit, gammaln, logit

from credalnet._arguments import check_between
from credalnet._arrays import Bools, Codes, Floats
from credalnet.classifiers.base import STRENGTHS, CredalClassifier
from credalnet.classifiers.contest import Contest, Doubts, Gambles, Pairs
from credalnet.classifiers.export import class_network
from credalnet.classifiers.naive.counts import NaiveCounts, sum_least_differences, sum_slots
from credalnet.classifiers.options import favoured_by_every_option
from credalnet.data.cases import unused_name
from credalnet.data.counts import Labels
from credalnet.data.slots import Slots
from credalnet.model import CredalNetwork

LEAST_EPSILON = 1e-300


@dataclass(eq=False, repr=False)
class CredalModelAveraging(CredalClassifier):
    """The average of all naive Bayes models, under a set of priors (Corani and Zaffalon 2008).

    A model links some of the features to the class and leaves the rest independent. The prior
    probability of each link lies anywhere between `epsilon` and ``1 - epsilon``. The precise
    counterpart, Bayesian model averaging (BMA), has 1/2. The average over the exponentially many
    models is exact and costs O(classes x features) a row.

    It also takes `costs` and the other arguments of `CredalClassifier`.

    Parameters
    ----------
    epsilon : float
        Above 0 and at most 0.5, which is BMA.
    s : float
        The strength, in rows, of the precise BDeu prior on each model's parameters.

    Attributes
    ----------
    log_bayes_factors_ : dict
        For each feature in use, how much the data favour linking it to the class.
    """

    epsilon: float = 0.1
    s: float = 1.0

    def to_network(self) -> CredalNetwork:
        """Return the credal network in which a switch says whether each feature is linked.

        Its first variable is the class, and `to_cases` turns rows into its evidence. The switch
        of a feature ``age`` is ``age_linked``.
        """
        states, average = self.states_, self._average
        network, target = class_network(
            self._target_name, states, self.classes_[self._modelled], average.masses, 0
        )
        for feature, name in enumerate(states):
            switch = unused_name(f"{name}_linked", {*states, *network.variables})
            network.add_variable(switch, ["yes", "no"])
            network.set_vertices(switch, expit(np.outer(average.log_odds[:, feature], [1, -1])))
            network.add_variable(name, states[name], [switch, target])
            slots = average.layout.states(feature)
            tables = np.broadcast_arrays(average.linked[slots].T, average.unlinked[slots].T)
            network.set_table(name, np.stack(tables))
        return network

    def _check_parameters(self) -> None:
        check_between(self.epsilon, "epsilon", LEAST_EPSILON, 0.5)
        check_between(self.s, "s", *STRENGTHS)

    def _caution_ranges(self, column_count: int) -> dict[str, tuple[float, float]]:
        return {"epsilon": (0.5, LEAST_EPSILON)}

    def _learn(self, codes: Codes, labels: Labels) -> None:
        self._counts = NaiveCounts.of(self._encoding.slots, codes, labels)

    def _form_set(self) -> None:
        self._average = _Average(self._encoding.slots, self._counts, self.s, self.epsilon)
        names = self._encoding.states
        self.log_bayes_factors_ = dict(zip(names, self._average.evidence.tolist(), strict=True))

    def _contest(self, codes: Codes) -> Contest:
        return _SubsetsContest(self._average, self._average.layout.of(codes))


class _Average:
    """The average factorises: each feature mixes its linked table with its unlinked one."""

    def __init__(self, layout: Slots, counts: NaiveCounts, s: float, epsilon: float) -> None:
        class_count, pooled = len(counts.classes), counts.pooled()
        self.layout, self.counts = layout, counts
        self.masses = counts.classes + s / class_count
        self.linked, self.unlinked = counts.smoothed(s / class_count), pooled.smoothed(s)
        self.evidence = _log_evidence(layout, counts, s / class_count)
        self.evidence -= _log_evidence(layout, pooled, s)
        self.log_odds = self.evidence + np.array([[1], [-1]]) * logit(epsilon)

        self.precise = self._log_mixture(self.evidence)
        ends = [self._log_mixture(log_odds) for log_odds in self.log_odds]
        self.least, self.most = np.minimum(*ends), np.maximum(*ends)
        # Each slot has two options, one for each end of the prior's range.
        self.ends = np.stack(ends, axis=1).reshape(-1, class_count)
        self.options = 2 * counts.options

    @cached_property
    def with_ends_as_slots(self) -> _Average:
        """The same tables, followed by a slot for each option, so that a row can choose one."""
        chosen = copy.copy(self)
        chosen.least, chosen.most = (np.vstack([t, self.ends]) for t in (self.least, self.most))
        return chosen

    def _log_mixture(self, log_odds: Floats) -> Floats:
        by_slot = log_odds[self.layout.columns, None]
        return np.log(expit(by_slot) * self.linked + expit(-by_slot) * self.unlinked)


def _log_evidence(layout: Slots, counts: NaiveCounts, strength: float) -> Floats:
    """Return each feature's log marginal likelihood, with that prior strength in each class."""
    prior = strength / counts.sizes[:, None]
    by_slot = (gammaln(counts.matching + prior) - gammaln(prior)).sum(axis=1)
    totals = (gammaln(counts.observed[layout.gaps] + strength) - gammaln(strength)).sum(axis=1)
    return np.bincount(layout.columns, by_slot) - totals


class _SubsetsContest(Contest):
    def __init__(self, average: _Average, slots: Codes) -> None:
        super().__init__(len(slots), len(average.masses))
        self._average, self._slots = average, slots
        self._log_masses = np.log(average.masses)

    @cached_property
    def scores(self) -> Floats:
        return self._joint(self._average.precise)

    @cached_property
    def envelope(self) -> tuple[Floats, Floats]:
        return self._joint(self._average.least), self._joint(self._average.most)

    def log_ratio(self, pairs: Pairs) -> Floats:
        ends, options = self._average.ends, self._average.options
        features = sum_least_differences(ends, ends, options, self._slots, pairs)
        return self._log_masses[pairs.classes] - self._log_masses[pairs.rivals] + features

    def settle(self, gambles: Gambles) -> Bools:
        """The gain is linear in each feature's weight, so it is least at an end of every range."""
        average = self._average
        widths = (average.most - average.least).max(axis=1) * ~average.counts.is_gap
        return favoured_by_every_option(
            gambles,
            self._slots,
            len(widths) + average.options,
            np.pad(widths, (0, len(average.ends))),
            partial(_SubsetsContest, average.with_ends_as_slots),
        )

    def doubts(self) -> Doubts:
        average = self._average
        return average.counts.doubts(self._slots, average.least, average.precise, average.most)

    def _joint(self, logs: Floats) -> Floats:
        joint = sum_slots(logs, self._slots)
        joint += self._log_masses
        return joint
