"""The classifiers' discretisation, as a transformer of its own."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from credalnet._estimators import accept_any_table, all_or_nothing
from credalnet.classifiers.inputs import checked_table, labelled_rows
from credalnet.data.cases import MISSING
from credalnet.data.encoding import Discretize, Table, column_of, learn_measurements


class MDLDiscretizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Cut measurements where the class changes, by minimum description length.

    The rule is that of Fayyad and Irani (1993). Columns that are not measurements pass through.

    Parameters
    ----------
    discretize : "auto", bool or mapping from column to bool
        Which columns are measurements; see `CredalClassifier`.

    Attributes
    ----------
    cuts_ : dict
        The sorted cuts of each such column, by name. A value that equals a cut belongs below it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> MDLDiscretizer().fit(X, y).cuts_["petal length (cm)"].round(2).tolist()
    [2.45, 4.75]
    """

    def __init__(self, discretize: Discretize = "auto") -> None:
        self.discretize = discretize

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the cuts, from the rows that have a class."""
        # Whether Yes and yes are one class is for the classifier that follows to ask.
        cases = labelled_rows(checked_table(self, X, fitting=True), y, "keep", sample_weight)
        columns = {at: column_of(cases.table, at) for at in range(self.n_features_in_)}
        self._intervals = learn_measurements(cases, self.discretize, columns)
        self.cuts_ = {feature.name: feature.cuts for feature in self._intervals.values()}
        return self

    def transform(self, X: ArrayLike) -> Table:
        """Replace each measurement by the number of its interval, from 0. Gaps stay gaps.

        Returns
        -------
        DataFrame or array, as `X` is
            In a DataFrame the new columns are ordered categoricals.
        """
        check_is_fitted(self)
        table = checked_table(self, X)
        coded = {at: feature.code(column_of(table, at)) for at, feature in self._intervals.items()}
        if isinstance(table, pd.DataFrame):
            frame = table.copy()
            for at, codes in coded.items():
                numbers = range(len(self._intervals[at].states))
                frame.isetitem(at, pd.Categorical.from_codes(codes, numbers, ordered=True))
            return frame
        if table.dtype.kind in "iuf":
            # Integer codes that pass through must not become floats, which may not count as codes.
            array = table.astype(float if table.dtype.kind == "f" else np.int64)
        else:
            array = np.empty(table.shape) if len(coded) == table.shape[1] else table.astype(object)
        for at, codes in coded.items():
            array[:, at] = np.where(codes == MISSING, np.nan, codes)
        return array

    def __sklearn_tags__(self) -> Tags:
        tags = accept_any_table(super().__sklearn_tags__())
        tags.target_tags.required = True
        return tags
