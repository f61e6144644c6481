"""Cross-validation of a credal classifier against its precise counterpart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import check_cv
from sklearn.utils.validation import has_fit_parameter

from credalnet._arguments import as_count
from credalnet._arrays import Bools, Floats, Ints
from credalnet._estimators import setting_of
from credalnet._parallel import Progress, run_batch
from credalnet._results import Result, View, figure, plain
from credalnet.classifiers.costs import checked_costs
from credalnet.classifiers.evaluation.metrics import COST_METRICS, METRICS, mean
from credalnet.classifiers.evaluation.scoring import last_step, reached
from credalnet.classifiers.inputs import (
    as_table,
    categorical_target,
    class_positions,
    coded_classes,
    labelled_rows,
    row_weights,
)
from credalnet.data.cases import MISSING
from credalnet.data.encoding import Labelled, take_rows
from credalnet.errors import DataError

_MEANINGS = {
    "determinacy": "rows that get one class",
    "single_accuracy": "accuracy on those",
    "set_accuracy": "the other rows, whose set holds the true class",
    "coverage": "all the rows, whose set holds the true class",
    "output_size": "classes in a set",
    "indeterminate_output_size": "classes in a set of several",
    "discounted_accuracy": "a right pair counts 0.5",
    "u65": "a right pair counts 0.65",
    "u80": "a right pair counts 0.8",
    "precise_accuracy": "the precise counterpart, on all rows",
    "precise_determinate_accuracy": "on the rows that get one class",
    "precise_indeterminate_accuracy": "on the rows that get several",
    "accepted_accuracy": "on the rows that the rejection rule accepts",
    "rejected_accuracy": "on the rows that it rejects",
    "rejection_overlap": "indeterminate rows that it rejects too",
    "average_cost": "of a pick from the set at random",
    "cost65": "a pair costs 0.65 of its cheaper answer and 0.35 of the dearer",
    "cost80": "the same, with 0.8 and 0.2",
    "precise_cost": "of the precise counterpart's cheapest answer",
}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Result):
    """Predictions for held-out rows, and their `scores`.

    The rejection rule makes the precise counterpart abstain on as many rows as the credal
    classifier leaves indeterminate: those whose best posterior is lowest.

    Attributes
    ----------
    classes : shape (classes,)
    truth : shape (rows,)
    sets, probabilities : shape (rows, classes)
        The credal classifier's sets, and its precise counterpart's posteriors. Rows are in the
        order of the data, without those that have no class.
    notes : tuple of str
        What the classifier left out in every fold.
    weights : shape (rows,), optional
    costs : shape (classes, classes), optional
        The classifier's, if it has any. The scores then include the costs.
    """

    classes: NDArray[Any]
    truth: NDArray[Any]
    sets: Bools
    probabilities: Floats
    notes: tuple[str, ...] = ()
    weights: Floats | None = None
    costs: Floats | None = None

    @cached_property
    def scores(self) -> dict[str, float]:
        """Every metric, and the precise counterpart's accuracy on each kind of row."""
        truth = class_positions(self.truth, self.classes)
        is_right = self.probabilities.argmax(axis=1) == truth
        weights = np.ones(len(truth)) if self.weights is None else self.weights
        is_indeterminate = self.sets.sum(axis=1) > 1
        indeterminate, rejected = weights * is_indeterminate, np.empty(len(truth))
        order = np.argsort(self.probabilities.max(axis=1), kind="stable")
        still_to_reject = indeterminate.sum() - (weights[order].cumsum() - weights[order])
        rejected[order] = np.clip(still_to_reject, 0, weights[order])
        answers = self.truth, self.sets, self.classes
        scores = {
            **{name: f(*answers, sample_weight=weights) for name, f in METRICS.items()},
            "precise_accuracy": mean(is_right, weights),
            "precise_determinate_accuracy": mean(is_right, weights - indeterminate),
            "precise_indeterminate_accuracy": mean(is_right, indeterminate),
            "accepted_accuracy": mean(is_right, weights - rejected),
            "rejected_accuracy": mean(is_right, rejected),
            "rejection_overlap": mean(is_indeterminate, rejected),
        }
        if self.costs is not None:
            for name, f in COST_METRICS.items():
                scores[name] = f(*answers, costs=self.costs, sample_weight=weights)
            cheapest = (self.probabilities @ self.costs).argmin(axis=1)
            scores["precise_cost"] = mean(self.costs[truth, cheapest], weights)
        return scores

    def to_dict(self) -> dict[str, Any]:
        """Return the classes, the number of rows, the scores and the notes."""
        rows = len(self.truth)
        return plain(
            {"classes": self.classes, "rows": rows, "scores": self.scores, "notes": self.notes}
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the scores as one row, so that several evaluations can be concatenated."""
        return pd.DataFrame([self.scores])

    def view(self) -> View:
        rows = [
            (name, "-" if np.isnan(value) else figure(value, 3), _MEANINGS[name])
            for name, value in self.scores.items()
        ]
        title = f"{len(self.truth):,} held-out rows, {len(self.classes)} classes"
        return View(title, (), rows, self.notes)


def evaluate(
    classifier: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    cv: Any = 10,
    seed: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Cross-validate a credal classifier, its precise counterpart and a rejection rule.

    Each fold is fitted afresh, discretisation included, and the scores pool all held-out rows.

    Parameters
    ----------
    classifier
        A credal classifier, or a pipeline or search that ends in one.
    X, y
        Rows without a class are left out.
    sample_weight : shape (rows,), optional
        How many cases each row stands for, in training and in the scores. A row is held out whole.
    cv : int, scikit-learn splitter, or pairs of arrays of row positions
        A number gives that many shuffled, stratified folds, or one a row if there are fewer rows.
    seed
        Of the shuffle.
    """
    cases, folds = split(classifier, X, y, cv, seed, sample_weight)
    return held_out(classifier, cases, y, folds, n_jobs, progress)


def held_out(
    classifier: BaseEstimator,
    cases: Labelled,
    y: ArrayLike,
    folds: list[tuple[Ints, Ints]],
    n_jobs: int | None,
    progress: Progress | None = None,
) -> Evaluation:
    """Fit on each fold's training rows, and pool the predictions for its test rows."""
    target, (prefix, last) = categorical_target(cases, y), last_step(classifier)
    if cases.weights is not None and not has_fit_parameter(last, "sample_weight"):
        raise DataError(f"{type(last).__name__} cannot be fitted with `sample_weight`")
    costs = setting_of(classifier, "costs")

    def hold_out(fold: tuple[Ints, Ints]) -> tuple[NDArray[Any], Bools, Floats, tuple[str, ...]]:
        train, test = fold
        weights = {} if cases.weights is None else {f"{prefix}sample_weight": cases.weights[train]}
        fitted = clone(classifier).fit(take_rows(cases.table, train), target.iloc[train], **weights)
        inner, rows = reached(fitted, take_rows(cases.table, test))
        if not hasattr(inner, "predict_proba"):
            raise DataError(f"{type(inner).__name__} has no posteriors; score it with set_scorer")
        notes = getattr(inner, "notes_", ())
        return inner.classes_, inner.predict_set(rows), inner.predict_proba(rows), notes

    answers = run_batch(hold_out, folds, n_jobs, progress)
    # Every fold has the same classes, of which a given network may have more than `y`.
    (classes, *_), sets, probabilities, notes = zip(*answers, strict=True)
    rows = np.concatenate([test for _, test in folds])
    order = np.argsort(rows, kind="stable")
    truth = cases.classes[cases.labels[rows[order]]]
    return Evaluation(
        classes,
        truth,
        np.concatenate(sets)[order],
        np.concatenate(probabilities)[order],
        tuple(note for note in notes[0] if all(note in others for others in notes)),
        None if cases.weights is None else cases.weights[rows[order]],
        None if costs is None else checked_costs(costs, classes),
    )


def split(
    classifier: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    cv: Any,
    seed: int | None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Labelled, list[tuple[Ints, Ints]]]:
    """Return the rows that have a class, and folds of positions among those."""
    table, letter_case = as_table(X), setting_of(classifier, "letter_case")
    cases = labelled_rows(table, y, letter_case, sample_weight)
    if len(cases.labels) < 2:
        raise DataError("cross-validation needs at least 2 rows that have a class")
    if hasattr(cv, "split") and not isinstance(cv, str):
        return cases, list(check_cv(cv).split(cases.table, cases.labels))
    if np.iterable(cv) and not isinstance(cv, str):
        # These positions count every row, with a class or not.
        known = coded_classes(y, letter_case)[0] != MISSING
        if (weights := row_weights(table, sample_weight)) is not None:
            known &= weights > 0
        places = np.cumsum(known) - 1
        if not (folds := [(places[a][known[a]], places[b][known[b]]) for a, b in cv]):
            raise DataError("`cv` has no folds; a generator of them serves only once")
        return cases, folds
    cv = as_count(cv, "cv", 2)
    # Dealing the rows out class by class stratifies even the classes with fewer rows than folds.
    shuffled = np.random.default_rng(seed).permutation(len(cases.labels))
    dealt = shuffled[np.argsort(cases.labels[shuffled], kind="stable")]
    fold_of_row = np.argsort(dealt) % cv
    return cases, [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(min(cv, len(dealt)))
    ]
