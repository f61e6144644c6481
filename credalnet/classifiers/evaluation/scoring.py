"""Sets from pipelines and searches, and the metrics as scikit-learn scorers."""

from __future__ import annotations

from functools import partial
from typing import Any, Protocol

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from credalnet._arrays import Bools
from credalnet.classifiers.evaluation.metrics import METRICS
from credalnet.errors import CredalError, suggest

_SIZES = ("output_size", "indeterminate_output_size")


class Scorer(Protocol):
    """What scikit-learn takes for ``scoring``."""

    def __call__(self, estimator: Any, X: ArrayLike, y: ArrayLike) -> float: ...


def predict_set(estimator: BaseEstimator, X: ArrayLike) -> Bools:
    """Call ``predict_set`` through fitted pipelines and searches, which do not pass it on.

    Returns
    -------
    booleans, shape (rows, classes), in the order of ``estimator.classes_``
    """
    if hasattr(estimator, "predict_set"):
        return estimator.predict_set(X)
    if isinstance(estimator, Pipeline):
        transformers = [
            step for _, step in estimator.steps[:-1] if step not in (None, "passthrough")
        ]
        for transformer in transformers:
            X = transformer.transform(X)
        return predict_set(estimator[-1], X)
    if hasattr(estimator, "best_estimator_"):
        return predict_set(estimator.best_estimator_, X)
    raise CredalError(
        f"{type(estimator).__name__} is not a credal classifier, "
        "nor a fitted pipeline or search that ends in one"
    )


def last_step(estimator: BaseEstimator) -> tuple[str, BaseEstimator]:
    """Return the prefix of the parameters of the estimator that ends a pipeline, and that one."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        prefix, estimator = f"{prefix}{estimator.steps[-1][0]}__", estimator[-1]
    return prefix, estimator


def set_scorer(metric: str) -> Scorer:
    """Make a scorer for ``GridSearchCV`` or ``cross_validate`` from the name of a metric.

    Scorers are maximised, so the two sizes are ``neg_output_size`` and
    ``neg_indeterminate_output_size``.
    """
    names = {f"neg_{name}" if name in _SIZES else name: name for name in METRICS}
    if metric not in names:
        raise CredalError(f"there is no scorer {metric!r}; {suggest(metric, names)}")
    return partial(_score, names[metric])


def _score(metric: str, estimator: Any, X: ArrayLike, y: ArrayLike) -> float:
    value = METRICS[metric](y, predict_set(estimator, X), estimator.classes_)
    return -value if metric in _SIZES else value
