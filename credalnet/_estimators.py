"""What the scikit-learn estimators of the classifiers and the statistics share."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

Fit = TypeVar("Fit", bound=Callable[..., Any])


def all_or_nothing(fit: Fit) -> Fit:
    """Let a fit that fails leave its estimator as it was."""

    @wraps(fit)
    def guarded(estimator: BaseEstimator, *arguments: Any, **named: Any) -> Any:
        before = dict(estimator.__dict__)
        try:
            return fit(estimator, *arguments, **named)
        except BaseException:
            estimator.__dict__ = before
            raise

    return cast(Fit, guarded)


def accept_any_table(tags: Tags) -> Tags:
    """Tell scikit-learn that text and gaps are welcome."""
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags


def setting_of(estimator: BaseEstimator, name: str) -> Any:
    """Return a parameter of an estimator or of one inside it, or None if there is none."""
    for path, value in estimator.get_params().items():
        if path.split("__")[-1] == name:
            return value
        # A frozen estimator does not list the parameters of the one that it holds.
        if isinstance(value, BaseEstimator) and (found := setting_of(value, name)) is not None:
            return found
    return None
