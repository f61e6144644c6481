"""Sets from pipelines and searches, and the metrics as scikit-learn scorers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from credalnet._arguments import check_choice
from credalnet._arrays import Bools
from credalnet.classifiers.evaluation.metrics import COST_METRICS, METRICS, Metric
from credalnet.errors import CredalError

_METRICS = METRICS | COST_METRICS
_LOSSES = ("output_size", "indeterminate_output_size", *COST_METRICS)


class Scorer(Protocol):
    """What scikit-learn takes for ``scoring``."""

    def __call__(self, estimator: Any, X: ArrayLike, y: ArrayLike) -> float: ...


def predict_set(estimator: BaseEstimator, X: ArrayLike) -> Bools:
    """Call ``predict_set`` through fitted pipelines and searches, which do not pass it on.

    Returns
    -------
    booleans, shape (rows, classes), in the order of ``estimator.classes_``
    """
    classifier, X = reached(estimator, X)
    return classifier.predict_set(X)


def reached(estimator: BaseEstimator, X: ArrayLike) -> tuple[Any, ArrayLike]:
    """Return the fitted credal classifier in an estimator, and the rows as they arrive there."""
    if hasattr(estimator, "predict_set"):
        return estimator, X
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps[:-1]:
            if step not in (None, "passthrough"):
                X = step.transform(X)
        return reached(estimator[-1], X)
    if isinstance(estimator, FrozenEstimator):
        return reached(estimator.estimator, X)
    if hasattr(estimator, "best_estimator_"):
        return reached(estimator.best_estimator_, X)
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


def set_scorer(
    metric: str | Callable[..., float], *, greater_is_better: bool = True, **settings: Any
) -> Scorer:
    """Make a scorer for ``GridSearchCV`` or ``cross_validate``.

    Parameters
    ----------
    metric
        The name of a metric. Scorers are maximised, so those of sizes and costs begin with
        ``neg_``, as in ``neg_output_size``. Or a function of the true classes, the sets as
        booleans, and the classes of their columns.
    greater_is_better
        False for a function whose value is to be minimised.
    settings
        Passed on to the metric, as ``costs`` is to ``neg_cost65``.
    """
    if callable(metric):
        is_loss = getattr(metric, "__name__", None) in _LOSSES and metric in _METRICS.values()
        if is_loss and greater_is_better:
            raise CredalError(f"less {metric.__name__} is better; set `greater_is_better` to False")
        return partial(_score, partial(metric, **settings), 1 if greater_is_better else -1)
    names = {f"neg_{name}" if name in _LOSSES else name: name for name in _METRICS}
    check_choice(metric, "scorer", names)
    needed = {"costs"} if names[metric] in COST_METRICS else set()
    if not greater_is_better or set(settings) != needed:
        wanted = "`costs` and nothing else" if needed else "no settings"
        raise CredalError(f"the scorer {metric!r} takes {wanted}")
    return set_scorer(_METRICS[names[metric]], greater_is_better=metric in _METRICS, **settings)


def _score(metric: Metric, sign: int, estimator: Any, X: ArrayLike, y: ArrayLike) -> float:
    return sign * metric(y, predict_set(estimator, X), estimator.classes_)
