"""The naive credal classifier."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from credalnet._arguments import check_between, check_choice
from credalnet._arrays import Codes
from credalnet.classifiers.base import STRENGTHS, CredalClassifier
from credalnet.classifiers.contest import Contest
from credalnet.classifiers.export import class_network
from credalnet.classifiers.naive.counts import NaiveCounts
from credalnet.classifiers.naive.sets import NaiveSet
from credalnet.data.counts import Labels
from credalnet.data.encoding import Selection
from credalnet.errors import ModelError
from credalnet.model import CredalNetwork


@dataclass(eq=False, repr=False)
class NaiveCredalClassifier(CredalClassifier):
    """Naive Bayes under a set of Dirichlet priors (Zaffalon 2001).

    Its precise counterpart is naive Bayes under the uniform prior of the set, with gaps ignored.
    Most rows cost O(classes x features).

    It also takes `costs` and the other arguments of `CredalClassifier`.

    Parameters
    ----------
    s : float
        The strength of the prior, in rows.
    epsilon : float
        How much of each prior vector is free, the rest being uniform (Corani and Benavoli 2010).
        1 is the imprecise Dirichlet model, in which one zero count stops a class from dominating,
        and 0 is naive Bayes.
    prior : {"global", "local"}
        One prior for the joint distribution, or one for each distribution in the tables.
    conservative_train, conservative_test : bool or list of columns
        The columns whose gaps may hide any value, in the training rows and in the rows to classify
        (Corani and Zaffalon 2008). Other gaps are taken to be missing at random.

    Examples
    --------
    >>> X = [["sunny"]] * 6 + [["rain"]] * 5 + [["fog"]]
    >>> y = ["walk"] * 6 + ["bus"] * 6
    >>> NaiveCredalClassifier().fit(X, y).predict_labels([["rain"], ["fog"]])
    [('bus',), ('bus', 'walk')]
    """

    s: float = 1.0
    epsilon: float = 1.0
    prior: Literal["global", "local"] = "global"
    _: KW_ONLY
    conservative_train: Selection = False
    conservative_test: Selection = False

    def to_network(self) -> CredalNetwork:
        """Return the credal network of a classifier with the local prior.

        Its first variable is the class, and `to_cases` turns rows into its evidence. It holds
        `conservative_train`, but not `conservative_test`, which is a matter of the query.
        """
        states, models = self.states_, self._models
        if not models.is_local:
            raise ModelError(
                "the global prior ties the tables by constraints that are not linear, "
                "so only a classifier fitted with prior='local' is a credal network"
            )
        network, target = class_network(
            self._target_name, states, self.classes_[self._modelled], models.masses, models.slack
        )
        lower, upper = models.intervals()
        for feature, name in enumerate(states):
            slots = self._encoding.slots.states(feature)
            network.add_variable(name, states[name], [target])
            network.set_intervals(name, lower[slots].T, upper[slots].T)
        return network

    def _check_parameters(self) -> None:
        check_between(self.s, "s", *STRENGTHS)
        check_between(self.epsilon, "epsilon", 0, 1)
        check_choice(self.prior, "prior", ("global", "local"))

    def _learn(self, codes: Codes, labels: Labels) -> None:
        self._counts = NaiveCounts.of(self._encoding.slots, codes, labels).conservative(
            self._encoding.slots,
            self._encoding.selected(self.conservative_train, "conservative_train"),
            self._encoding.selected(self.conservative_test, "conservative_test"),
        )

    def _form_set(self) -> None:
        self._models = NaiveSet(self._counts, self.s, self.epsilon, self.prior == "local")

    def _contest(self, codes: Codes) -> Contest:
        return self._models.contest(self._encoding.slots.of(codes))
