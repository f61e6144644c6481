"""How a classifier's scores change with the number of training rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from credalnet._arguments import as_count
from credalnet._parallel import Progress
from credalnet._results import Result, View
from credalnet.classifiers.evaluation.cross_validation import Evaluation, held_out, split

_POINTS, _FEWEST_ROWS = 6, 10
_SHOWN = ("determinacy", "single_accuracy", "coverage", "u65", "precise_accuracy")


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve(Result):
    """An evaluation on the same held-out rows for each number of training rows.

    Attributes
    ----------
    sizes : tuple of int
    evaluations : tuple of Evaluation
    """

    sizes: tuple[int, ...]
    evaluations: tuple[Evaluation, ...]

    def to_frame(self) -> pd.DataFrame:
        """Return a line of scores for each size."""
        index = pd.Index(self.sizes, name="training_rows")
        return pd.DataFrame([evaluation.scores for evaluation in self.evaluations], index)

    def view(self) -> View:
        lines = self.to_frame()[list(_SHOWN)].round(3).itertuples()
        return View("Scores on held-out rows", ("training rows", *_SHOWN), list(lines))


def learning_curve(
    classifier: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    sizes: Iterable[int] | None = None,
    *,
    cv: Any = 5,
    seed: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> LearningCurve:
    """Cross-validate a classifier that is trained on ever more of each fold's training rows.

    Parameters
    ----------
    classifier, X, y, cv, seed, n_jobs
        As in `evaluate`.
    sizes : numbers of rows, optional
        By default six, evenly spaced on a log scale from 10 to all.
    """
    cases, folds = split(classifier, X, y, cv, seed)
    most, random = min(len(train) for train, _ in folds), np.random.default_rng(seed)
    if sizes is None:
        sizes = np.geomspace(min(_FEWEST_ROWS, most), most, _POINTS).round().tolist()
    chosen = sorted({as_count(size, "each of `sizes`", 1, most) for size in sizes})
    shuffled = [(random.permutation(train), test) for train, test in folds]
    evaluations = []
    for size in chosen:
        smaller = [(train[:size], test) for train, test in shuffled]
        evaluations.append(held_out(classifier, cases, y, smaller, n_jobs))
        if progress:
            progress(len(evaluations), len(chosen))
    return LearningCurve(tuple(chosen), tuple(evaluations))
