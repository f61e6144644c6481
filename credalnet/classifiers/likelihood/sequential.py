"""The naive credal classifier, with the likelihood-based one to resolve its indecision."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arguments import check_between, check_flag
from credalnet._arrays import Bools, Codes, Floats
from credalnet.classifiers.base import STRENGTHS, CredalClassifier
from credalnet.classifiers.contest import Contest, Decided
from credalnet.classifiers.likelihood.classifier import LikelihoodContest, LikelihoodSet
from credalnet.classifiers.naive.counts import NaiveCounts
from credalnet.classifiers.naive.sets import GlobalContest, NaiveSet
from credalnet.data.counts import Labels


@dataclass(eq=False, repr=False)
class SequentialCredalClassifier(CredalClassifier):
    """`NaiveCredalClassifier`, then `LikelihoodCredalClassifier` among the classes that it leaves.

    `predict_bounds` and `log_ratios` are those of the first stage, and the precise counterpart is
    its naive Bayes.

    It also takes `costs` and the other arguments of `CredalClassifier`.

    Parameters
    ----------
    s, epsilon : float
        Of the first stage, which has the global prior.
    alpha : float
        Of the second stage. With 1 it resolves a row unless its best fit ties or disagrees with
        naive Bayes. A smaller value leaves undecided the rows whose `critical_alpha` reaches it.
    semi_supervised, published : bool
        Of the second stage.
    """

    s: float = 1.0
    epsilon: float = 1.0
    alpha: float = 1.0
    semi_supervised: bool = True
    _: KW_ONLY
    published: bool = False

    def critical_alpha(self, X: ArrayLike) -> Floats:
        """Return the alpha above which each row gets a single class.

        Small is confident: it is 0 where the first stage decides, and 1 for a tie.
        """
        return self._over_rows(X, lambda contest: contest.under(self._costs).critical_alpha())

    def _check_parameters(self) -> None:
        check_between(self.s, "s", *STRENGTHS)
        check_between(self.epsilon, "epsilon", 0, 1)
        check_between(self.alpha, "alpha", 0, 1)
        check_flag(self.semi_supervised, "semi_supervised")
        check_flag(self.published, "published")

    def _learn(self, codes: Codes, labels: Labels) -> None:
        first = NaiveSet(NaiveCounts.of(self._encoding.slots, codes, labels), self.s, self.epsilon)
        self._second = LikelihoodSet(first, self.alpha, self.semi_supervised, self.published)

    def _caution(self) -> None:
        return None

    def _explained(self, contest: _SequentialContest) -> dict[str, Any]:
        stages = contest.under(self._costs)
        return {"first_stage": self._named(stages.first), "critical_alpha": stages.critical_alpha()}

    def _contest(self, codes: Codes) -> Contest:
        return _SequentialContest(self._second, self._encoding.slots.of(codes))


class _SequentialContest(GlobalContest):
    """The first stage, whose decisions go on to the second."""

    def __init__(self, second: LikelihoodSet, slots: Codes) -> None:
        super().__init__(second.counterpart, slots)
        self._second = second

    def under(self, costs: Floats | None) -> _Stages:
        return _Stages(super().under(costs), self._second, self._slots, costs)


class _Stages(Decided):
    """`first` has the sets of the first stage."""

    def __init__(
        self, first: Contest, second: LikelihoodSet, slots: Codes, costs: Floats | None
    ) -> None:
        self._costs, self.first = costs, first.maximal()
        super().__init__(first, self.first)
        self._undecided = np.flatnonzero(self.first.sum(axis=1) > 1)
        self._second_stage = LikelihoodContest(second, slots[self._undecided])

    def maximal(self) -> Bools:
        sets, rows = self.first.copy(), self._undecided
        sets[rows] = self._second_stage.under(self._costs).unbeaten(sets[rows])
        return sets

    def critical_alpha(self) -> Floats:
        alphas, rows = np.zeros(self.shape[0]), self._undecided
        alphas[rows] = self._second_stage.critical_alpha(self._costs, self.first[rows])
        return alphas
