"""A fitted classifier's answers for the rows of a table, and their scores if it has classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from credalnet._arrays import Bools
from credalnet._estimators import setting_of
from credalnet._results import Result, View, plain
from credalnet.classifiers.base import named_sets
from credalnet.classifiers.costs import checked_costs
from credalnet.classifiers.evaluation.cross_validation import Evaluation
from credalnet.data.cases import code_column, find_columns, observed_states, unused_name
from credalnet.data.weights import checked_weights

_SET_SEPARATOR = " | "


@dataclass(frozen=True, repr=False, eq=False)
class Labelling(Result):
    """The classes of each row of a table.

    Attributes
    ----------
    rows : DataFrame
    target : the name of the class
    classes : shape (classes,)
    sets : shape (rows, classes)
    predicted : shape (rows,)
    evaluation : of the rows whose class the table gives, if there are any
    notes : those of the classifier
    reasons : the classifier's explanation of each row, if it was asked for
    """

    rows: pd.DataFrame
    target: str
    classes: NDArray[Any]
    sets: Bools
    predicted: NDArray[Any]
    evaluation: Evaluation | None
    notes: tuple[str, ...]
    reasons: pd.DataFrame | None

    @classmethod
    def of(
        cls,
        classifier: Any,
        rows: pd.DataFrame,
        target: str,
        explain: bool = False,
        weights: str | None = None,
    ) -> Labelling:
        """Classify rows whose columns are found by name, in any order and among others.

        The scores use the column of `weights`, if the table has it.
        """
        columns = find_columns(rows, classifier.feature_names_in_)
        X = rows[list(columns.values())].set_axis(list(columns), axis=1)
        sets, predicted = classifier.predict_set(X), classifier.predict(X)
        classes, evaluation = classifier.classes_, None
        if found := find_columns(rows, [target], required=False):
            truth = rows[found[target]]
            # A word for a gap is a class if the classifier knows it as one.
            known = code_column(truth, [*observed_states(truth, "keep"), *map(str, classes)]) >= 0
            if known.any():
                posteriors = classifier.predict_proba(X)[known]
                given = setting_of(classifier, "costs")
                has_weights = weights and find_columns(rows, [weights], required=False)
                cases = checked_weights(rows, weights if has_weights else None)
                evaluation = Evaluation(
                    classes,
                    truth.to_numpy()[known],
                    sets[known],
                    posteriors,
                    weights=None if cases is None else cases[known],
                    costs=None if given is None else checked_costs(given, classes),
                )
        reasons = classifier.explain(X).drop(columns="classes") if explain else None
        return cls(rows, target, classes, sets, predicted, evaluation, classifier.notes_, reasons)

    def to_frame(self) -> pd.DataFrame:
        """Return the rows, with a column for their sets and one for their best classes."""
        added: dict[str, Any] = {
            f"{self.target}_set": self._joined(),
            f"{self.target}_predicted": self.predicted,
        }
        added |= self._reasons_as_text()
        return self.rows.assign(**{unused_name(n, self.rows.columns): v for n, v in added.items()})

    def to_dict(self) -> dict[str, Any]:
        answers = zip(
            self.rows.index, named_sets(self.sets, self.classes), self.predicted, strict=True
        )
        scores = {"scores": self.evaluation.scores} if self.evaluation else {}
        predictions = [{"line": at, "classes": each, "predicted": one} for at, each, one in answers]
        if self.reasons is not None:
            reasons = self.reasons.to_dict("records")
            predictions = [each | why for each, why in zip(predictions, reasons, strict=True)]
        sizes = {"classes": self.classes, "rows": len(self.rows)}
        return plain(sizes | {"predictions": predictions, **scores, "notes": self.notes})

    def view(self) -> View:
        reasons = self._reasons_as_text()
        lines = list(
            zip(self.rows.index, self._joined(), self.predicted, *reasons.values(), strict=True)
        )
        single = (self.sets.sum(axis=1) == 1).sum()
        remarks = [f"{single:,} of {len(self.rows):,} rows get a single class.", *self.notes]
        scores = [str(self.evaluation)] if self.evaluation else []
        return View("", ("line", "classes", "predicted", *reasons), lines, remarks + scores)

    def _reasons_as_text(self) -> dict[str, list[Any]]:
        columns = {} if self.reasons is None else self.reasons
        return {
            name: ["; ".join(map(str, cell)) if isinstance(cell, tuple) else cell for cell in cells]
            for name, cells in columns.items()
        }

    def _joined(self) -> list[str]:
        return [
            _SET_SEPARATOR.join(map(str, names)) for names in named_sets(self.sets, self.classes)
        ]
