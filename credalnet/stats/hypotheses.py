"""Set-valued learners: a case gets each class that some consistent hypothesis gives it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from credalnet._arrays import Bools, Floats
from credalnet._estimators import all_or_nothing
from credalnet._jit import kernel
from credalnet.errors import DataError, list_names
from credalnet.stats.generalisation import error_bound
from credalnet.stats.parameters import Interval

_PAIRS_AT_ONCE = 2**21


class _ConsistentLearner(ClassifierMixin, BaseEstimator):
    """A case is positive inside the minimal hypothesis and negative outside every maximal one."""

    _family: str

    def __init__(self, pos_label: Any = None) -> None:
        self.pos_label = pos_label

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the minimal and maximal hypotheses.

        Raises
        ------
        DataError
            If no hypothesis of the family gets every case right.
        """
        points, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        classes = np.unique(labels).tolist()
        positive = classes[-1] if self.pos_label is None else self.pos_label
        if len(classes) != 2 or positive not in classes:
            raise DataError(
                f"y must have two classes, of which {positive!r} is one, not {list_names(classes)}"
            )
        is_positive = labels == positive
        self._learn(points[is_positive], points[~is_positive])
        if (wrong := self._must_be_positive(points) & ~is_positive).any():
            raise DataError(
                f"no {self._family} fits: any that holds the cases of class {positive!r} "
                f"also holds case {wrong.argmax()}, which is of the other class"
            )
        self._size, self._positive = len(points), classes.index(positive)
        self.classes_ = np.unique(labels)
        return self

    def predict_set(self, X: ArrayLike) -> Bools:
        """Return the classes that each case may have: booleans, shape (cases, `classes_`)."""
        points = self._checked(X)
        possible = np.empty((len(points), 2), bool)
        possible[:, self._positive] = self._may_be_positive(points)
        possible[:, 1 - self._positive] = ~self._must_be_positive(points)
        return possible

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class under the minimal hypothesis, which is always in the set."""
        is_positive = self._must_be_positive(self._checked(X))
        return self.classes_[np.where(is_positive, self._positive, 1 - self._positive)]

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "classes_")
        return validate_data(self, X, dtype=float, reset=False)

    def _learn(self, positives: Floats, negatives: Floats) -> None:
        raise NotImplementedError

    def _must_be_positive(self, points: Floats) -> Bools:
        raise NotImplementedError

    def _may_be_positive(self, points: Floats) -> Bools:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class RectangleClassifier(_ConsistentLearner):
    """The positive class is a closed box with sides along the axes.

    Parameters
    ----------
    pos_label : optional
        The class inside the box; by default the greater of the two.

    Attributes
    ----------
    lower_, upper_ : shape (features,)
        The corners of the minimal box.

    Examples
    --------
    >>> model = RectangleClassifier().fit([[1], [3], [6]], ["yes", "yes", "no"])
    >>> model.predict_set([[2], [4], [7]]).tolist()
    [[False, True], [True, True], [True, False]]
    """

    _family = "rectangle"

    def error_bound(self, level: float = 0.95) -> Interval:
        """Bound the error of `predict`, if the true class is a box. Each side has one sentry."""
        check_is_fitted(self, "classes_")
        return error_bound(self._size, 2 * len(self.lower_), level=level, method="published")

    def _learn(self, positives: Floats, negatives: Floats) -> None:
        self.lower_, self.upper_ = positives.min(axis=0), positives.max(axis=0)
        self._negatives = negatives

    def _must_be_positive(self, points: Floats) -> Bools:
        return ((self.lower_ <= points) & (points <= self.upper_)).all(axis=1)

    def _may_be_positive(self, points: Floats) -> Bools:
        """Tell whether the box can be stretched over each point without holding a negative."""
        boxes = np.minimum(points, self.lower_), np.maximum(points, self.upper_)
        return _are_empty(*map(np.ascontiguousarray, (*boxes, self._negatives)))


@kernel
def _are_empty(lower: Floats, upper: Floats, points: Floats) -> Bools:
    """Tell whether each box holds none of the points."""
    are_empty = np.ones(len(lower), np.bool_)
    for box in range(len(lower)):
        for point in range(len(points)):
            for axis in range(points.shape[1]):
                if not lower[box, axis] <= points[point, axis] <= upper[box, axis]:
                    break
            else:
                are_empty[box] = False
                break
    return are_empty


class MonotoneClassifier(_ConsistentLearner):
    """The positive class is a monotone formula of features that are 0 or 1.

    Parameters
    ----------
    pos_label : optional
        The class for which the formula is true; by default the greater of the two.

    Attributes
    ----------
    dnf_ : booleans, shape (terms, features)
        The minimal formula: an OR of terms, each the AND of the features marked.
    cnf_ : booleans, shape (clauses, features)
        The maximal formula: an AND of clauses, each the OR of the features marked.

    Examples
    --------
    >>> model = MonotoneClassifier().fit([[1, 1, 0], [1, 0, 0]], [1, 0])
    >>> model.formulas()
    ('(x0 and x1)', '(x1 or x2)')
    """

    _family = "monotone formula"

    def error_bound(self, level: float = 0.95) -> Interval:
        """Bound the error of `predict`, if the true class is monotone. Each term has one sentry."""
        check_is_fitted(self, "classes_")
        return error_bound(self._size, len(self.dnf_), level=level, method="support")

    def formulas(self) -> tuple[str, str]:
        """Write out the minimal DNF and the maximal CNF."""
        check_is_fitted(self, "classes_")
        numbered = np.array([f"x{at}" for at in range(self.n_features_in_)])
        names = getattr(self, "feature_names_in_", numbered)
        return (
            " or ".join(f"({' and '.join(names[term]) or 'true'})" for term in self.dnf_),
            " and ".join(f"({' or '.join(names[clause]) or 'false'})" for clause in self.cnf_),
        )

    def _learn(self, positives: Floats, negatives: Floats) -> None:
        self.dnf_, self.cnf_ = _minimal(_as_bits(positives)), _minimal(~_as_bits(negatives))

    def _must_be_positive(self, points: Floats) -> Bools:
        return _count_subsets(self.dnf_, _as_bits(points)) > 0

    def _may_be_positive(self, points: Floats) -> Bools:
        return _count_subsets(self.cnf_, ~_as_bits(points)) == 0


def _as_bits(points: Floats) -> Bools:
    if (other := (points != 0) & (points != 1)).any():
        case, feature = np.argwhere(other)[0]
        raise DataError(f"feature {feature} must be 0 or 1, not {points[case, feature]:g}")
    return points == 1


def _minimal(sets: Bools) -> Bools:
    """Keep the sets that hold no other, by taking the smallest and dropping their supersets."""
    rest, kept = np.unique(sets, axis=0)[::-1], []
    while len(rest):
        sizes = rest.sum(axis=1)
        kept.append(rest[sizes == sizes.min()])
        rest = rest[sizes > sizes.min()]
        rest = rest[_count_subsets(kept[-1], rest) == 0]
    return np.concatenate(kept)


def _count_subsets(sets: Bools, of: Bools) -> NDArray[np.intp]:
    members = sets.T.astype(np.float32)
    return _count_by_parts(lambda part: (~part).astype(np.float32) @ members == 0, of, len(sets))


def _count_by_parts(
    relation: Callable[[Any], Bools], rows: NDArray[Any], others: int
) -> NDArray[np.intp]:
    """Count the others to which each row is related, without holding all the pairs at once."""
    parts = np.array_split(rows, 1 + len(rows) * others // _PAIRS_AT_ONCE)
    return np.concatenate([np.count_nonzero(relation(part), axis=1) for part in parts])
