"""Short rules for each of two classes, which may miss some examples."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from credalnet._arguments import as_amount
from credalnet._arrays import Bools
from credalnet._estimators import accept_any_table, all_or_nothing
from credalnet.classifiers.inputs import checked_table, labelled_rows
from credalnet.data.encoding import Discretize, Encoding, Table
from credalnet.data.features import Feature, Intervals
from credalnet.errors import DataError, LimitError, list_names
from credalnet.stats.formulas import FormulaSearch, holds

MAX_CONDITION_TESTS = 2**27


class _Condition(NamedTuple):
    """A feature, and which of its states meet the condition. A gap, put last, never does."""

    feature: int
    is_met: Bools
    text: str


@dataclass(eq=False, repr=False)
class RuleClassifier(ClassifierMixin, BaseEstimator):
    """Rules for two classes, whose length is traded against the examples that they miss.

    The rules of one class simplify the minimal hypothesis, and those of the other the complement of
    the maximal one. A case that meets the rules of exactly one class gets that class, and any other
    case gets both. A condition says that a feature has, or has not, some value, or that a
    measurement lies below or above a cut. No condition holds of a gap.

    Parameters
    ----------
    price : float
        What a condition costs, in examples. A rule of four conditions must put more than
        ``4 * price`` examples right. Raise it for shorter rules, or for noisy labels.
    discretize, letter_case
        How the data are taken; see `credalnet.classifiers.CredalClassifier`.
    random_state : int or None
        Of the search, which has no proof of finding the cheapest rules.

    Attributes
    ----------
    rules_ : dict
        For each class, a list of its rules as text, the most general first.
    mistakes_ : dict
        For each class, the number of training rows that its rules get wrong.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"sky": ["sun", "rain", "fog"] * 4, "wind": ["low"] * 6 + ["high"] * 6})
    >>> RuleClassifier().fit(X, ["sail", "stay", "stay"] * 2 + ["stay"] * 6).rules_["sail"]
    ['sky = sun and wind = low']
    """

    price: float = 0.25
    _: KW_ONLY
    discretize: Discretize = "auto"
    letter_case: str | None = None
    random_state: int | None = 0

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the rules of both classes, from the rows that have a class."""
        price = min(as_amount(self.price, "price"), MAX_CONDITION_TESTS)
        cases = labelled_rows(checked_table(self, X, fitting=True), y, self.letter_case)
        if len(classes := cases.classes.tolist()) != 2:
            raise DataError(
                f"Only binary classification is supported, and y has {len(classes)} "
                f"class{'es' * (len(classes) > 1)}: {list_names(classes)}"
            )
        encoding = Encoding.learn(cases, self.discretize, self.letter_case)
        conditions = _conditions(encoding, len(cases.labels))
        truth = _truth(encoding, conditions, cases.table)
        random = np.random.default_rng(self.random_state)
        searches = [FormulaSearch(truth, cases.labels == at, price, random) for at in (0, 1)]
        formulas = [search.cheapest() for search in searches]

        self._encoding, self._conditions, self._formulas = encoding, conditions, formulas
        self._cheaper = int(searches[1].cost(formulas[1]) <= searches[0].cost(formulas[0]))
        self.classes_, self.rules_, self.mistakes_ = cases.classes, {}, {}
        for at, (name, terms) in enumerate(zip(classes, formulas, strict=True)):
            texts = (" and ".join(conditions[c].text for c in sorted(term)) for term in terms)
            self.rules_[name] = [text or "always" for text in texts]
            self.mistakes_[name] = int((holds(terms, truth).any(0) != (cases.labels == at)).sum())
        return self

    def predict_set(self, X: ArrayLike) -> Bools:
        """Return the classes that each case may have: booleans, shape (cases, `classes_`)."""
        met = self._met(X)
        return met | ~met.any(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class by the cheaper of the two sets of rules, which is always in the set."""
        is_met = self._met(X)[:, self._cheaper]
        return self.classes_[np.where(is_met, self._cheaper, 1 - self._cheaper)]

    def _met(self, X: ArrayLike) -> Bools:
        check_is_fitted(self, "classes_")
        truth = _truth(self._encoding, self._conditions, checked_table(self, X))
        return np.column_stack([holds(terms, truth).any(axis=0) for terms in self._formulas])

    def __sklearn_tags__(self) -> Tags:
        tags = accept_any_table(super().__sklearn_tags__())
        tags.classifier_tags.multi_class = False
        return tags


def _conditions(encoding: Encoding, rows: int) -> list[_Condition]:
    sizes = encoding.sizes
    if (tests := int(2 * sizes @ (rows + sizes))) > MAX_CONDITION_TESTS:
        raise LimitError(
            f"the {sizes.sum():,} states of the features make {tests:,} tests of a condition, and "
            f"the limit is {MAX_CONDITION_TESTS:,}; use fewer rows, columns or values"
        )
    return [
        _Condition(at, np.append(is_met, False), f"{feature.name} {text}")
        for at, feature in enumerate(encoding.features)
        for is_met, text in _tests_of(feature)
    ]


def _tests_of(feature: Feature) -> list[tuple[Bools, str]]:
    places, tests = np.arange(len(feature.states)), []
    if isinstance(feature, Intervals):
        for at, cut in enumerate(feature.cuts):
            tests += [(places <= at, f"<= {cut:.12g}"), (places > at, f"> {cut:.12g}")]
        return tests
    tests += [(places == at, f"= {state}") for at, state in enumerate(feature.states)]
    if len(places) > 2:
        tests += [(places != at, f"!= {state}") for at, state in enumerate(feature.states)]
    return tests


def _truth(encoding: Encoding, conditions: list[_Condition], table: Table) -> Bools:
    """Test each condition on each row, giving shape (conditions, rows)."""
    codes = encoding.code(table)
    marks = [condition.is_met[codes[:, condition.feature]] for condition in conditions]
    return np.array(marks, bool).reshape(len(conditions), len(codes))
