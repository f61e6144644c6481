"""The naive credal classifier, with the likelihood-based one to resolve its indecision."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credalnet._arrays import Bools, Floats, Ints
from credalnet.classifiers.base import CredalClassifier, named_sets
from credalnet.classifiers.contest import Contest
from credalnet.classifiers.likelihood.classifier import LikelihoodContest, LikelihoodSet
from credalnet.classifiers.naive.counts import NaiveCounts
from credalnet.classifiers.naive.sets import GlobalContest, NaiveSet
from credalnet.classifiers.parameters import check_between, check_flag, check_strength
from credalnet.data.cases import Codes
from credalnet.data.encoding import Discretize
from credalnet.data.slots import Slots


class SequentialCredalClassifier(CredalClassifier):
    """`NaiveCredalClassifier`, then `LikelihoodCredalClassifier` among the classes that it leaves.

    `predict_bounds` and `log_ratios` are those of the first stage, and the precise counterpart is
    its naive Bayes.

    Parameters
    ----------
    s, epsilon : float
        Of the first stage, which has the global prior.
    alpha : float
        Of the second stage. With 1 it resolves everything but ties, and `critical_alpha` says how
        confidently. A smaller value leaves undecided the rows whose critical alpha reaches it.
    semi_supervised : bool
        Of the second stage.
    discretize, letter_case, keep_empty_classes
        How the data are taken; see `CredalClassifier`.
    """

    def __init__(
        self,
        s: float = 1.0,
        epsilon: float = 1.0,
        alpha: float = 1.0,
        semi_supervised: bool = True,
        *,
        discretize: Discretize = "auto",
        letter_case: str | None = None,
        keep_empty_classes: bool = False,
    ) -> None:
        self.s = s
        self.epsilon = epsilon
        self.alpha = alpha
        self.semi_supervised = semi_supervised
        self.discretize = discretize
        self.letter_case = letter_case
        self.keep_empty_classes = keep_empty_classes

    def critical_alpha(self, X: ArrayLike) -> Floats:
        """Return the alpha above which each row gets a single class.

        Small is confident: it is 0 where the first stage decides, and 1 for a tie.
        """
        return self._over_rows(X, _SequentialContest.critical_alpha)

    def explain(self, X: ArrayLike) -> pd.DataFrame:
        """Return each row's ``first_stage`` classes, final ``classes`` and ``critical_alpha``."""
        batches = [(c.first_stage, c.maximal(), c.critical_alpha()) for c in self._contests(X)]
        first, final, alphas = map(np.concatenate, zip(*batches, strict=True))
        return pd.DataFrame(
            {
                "first_stage": named_sets(first, self.classes_[self._modelled]),
                "classes": named_sets(final, self.classes_[self._modelled]),
                "critical_alpha": alphas,
            },
            index=X.index if isinstance(X, pd.DataFrame) else None,
        )

    def _check_parameters(self) -> None:
        check_strength(self.s)
        check_between("epsilon", self.epsilon, 0, 1)
        check_between("alpha", self.alpha, 0, 1)
        check_flag("semi_supervised", self.semi_supervised)

    def _learn(self, codes: Codes, labels: Ints) -> None:
        self._layout = Slots(self._encoding.sizes)
        first = NaiveSet(
            NaiveCounts.of(self._layout, codes, labels, len(self._modelled)), self.s, self.epsilon
        )
        self._second = LikelihoodSet(
            first, self.alpha, self.semi_supervised, self.keep_empty_classes
        )

    def _contest(self, codes: Codes) -> Contest:
        return _SequentialContest(self._second, self._layout.of(codes))


class _SequentialContest(GlobalContest):
    def __init__(self, second: LikelihoodSet, slots: Codes) -> None:
        super().__init__(second.counterpart, slots)
        self._second = second

    @cached_property
    def first_stage(self) -> Bools:
        return super().maximal()

    @cached_property
    def _undecided(self) -> tuple[Ints, LikelihoodContest]:
        rows = np.flatnonzero(self.first_stage.sum(axis=1) > 1)
        return rows, LikelihoodContest(self._second, self._slots[rows])

    def maximal(self, among: Bools | None = None) -> Bools:
        sets = self.first_stage.copy()
        rows, second_stage = self._undecided
        sets[rows] = second_stage.maximal(among=sets[rows])
        return sets

    def critical_alpha(self) -> Floats:
        alphas = np.zeros(self.shape[0])
        rows, second_stage = self._undecided
        alphas[rows] = second_stage.critical_alpha(among=self.first_stage[rows])
        return alphas
