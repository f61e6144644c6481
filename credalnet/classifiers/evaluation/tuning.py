"""Setting a classifier's caution so that its sets have a wanted size."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, clone

from credalnet._arguments import check_between
from credalnet._parallel import Progress
from credalnet._results import Result, View
from credalnet.classifiers.base import CredalClassifier
from credalnet.classifiers.evaluation.cross_validation import Evaluation, evaluate
from credalnet.classifiers.evaluation.scoring import last_step
from credalnet.errors import CredalError

_STEPS = 14
_LOGIT_RANGE = 27.0


@dataclass(frozen=True, repr=False, eq=False)
class Tuning(Result):
    """The setting whose cross-validated output size came nearest to the target.

    Attributes
    ----------
    parameter, value
    target, output_size : float
        The size that was wanted, and the one that was reached.
    reached : bool
        Whether they are within the tolerance. Sizes change in steps and have a limited range.
    classifier
        With that setting, fitted on all the rows.
    evaluation : Evaluation
    """

    parameter: str
    value: float
    target: float
    output_size: float
    reached: bool
    classifier: BaseEstimator = field(repr=False)
    evaluation: Evaluation

    def to_frame(self) -> pd.DataFrame:
        """Return the setting and its scores as one row."""
        return pd.DataFrame([{self.parameter: self.value, **self.evaluation.scores}])

    def view(self) -> View:
        title = (
            f"{self.parameter} = {self.value:.6g} gives an output size of {self.output_size:.3f}"
        )
        remark = f"No value of {self.parameter} was found that comes nearer to {self.target:g}."
        return View(title, remarks=[] if self.reached else [remark])


def tune_output_size(
    classifier: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    target: float,
    *,
    parameter: str | None = None,
    sample_weight: ArrayLike | None = None,
    cv: Any = 5,
    seed: int | None = 0,
    tol: float = 0.005,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Find by bisection the alpha, epsilon or s whose mean output size is nearest to `target`.

    Parameters
    ----------
    classifier
        A credal classifier, or a pipeline that ends in one. It is not changed.
    parameter : {"alpha", "epsilon", "s"}, optional
        By default ``alpha`` if the classifier has it, and otherwise ``epsilon``. One that has
        neither is tuned by ``s``.
    sample_weight, cv, seed, n_jobs
        As in `evaluate`. Every step uses the same folds.
    tol
        The search stops within this distance of the target.
    """
    check_between(target, "target", 1)
    check_between(tol, "tol", 0)
    prefix, last = last_step(classifier)
    ranges = last._caution_ranges(np.shape(X)[-1]) if isinstance(last, CredalClassifier) else {}
    name = parameter or next(iter(ranges), "alpha or epsilon")
    if name not in ranges:
        raise CredalError(f"{type(last).__name__} has no {name} to tune")
    boldest, most_cautious = ranges[name]
    folds = cv if hasattr(cv, "split") or not np.iterable(cv) else list(cv)
    seed = int(np.random.default_rng().integers(2**32)) if seed is None else seed
    score = partial(evaluate, sample_weight=sample_weight, cv=folds, seed=seed, n_jobs=n_jobs)
    trials: dict[float, Evaluation] = {}

    def configured(value: float) -> BaseEstimator:
        return clone(classifier).set_params(**{prefix + name: value})

    def excess(value: float) -> float:
        if value not in trials:
            trials[value] = score(configured(value), X, y)
            if progress:
                progress(len(trials), _STEPS + 2)
        return trials[value].scores["output_size"] - target

    least, most = excess(boldest), excess(most_cautious)
    # Sizes change fastest near the ends of the range, which a logit scale spreads out.
    low, high = -_LOGIT_RANGE, _LOGIT_RANGE
    for _ in range(_STEPS if least < -tol and most > tol else 0):
        middle = (low + high) / 2
        found = excess(float(expit(-middle) * boldest + expit(middle) * most_cautious))
        if abs(found) <= tol:
            break
        low, high = (middle, high) if found < 0 else (low, middle)
    value = min(trials, key=lambda tried: abs(excess(tried)))
    size, reached = trials[value].scores["output_size"], abs(excess(value)) <= tol
    weights = {} if sample_weight is None else {f"{prefix}sample_weight": sample_weight}
    fitted = configured(value).fit(X, y, **weights)
    return Tuning(name, value, target, size, reached, fitted, trials[value])
