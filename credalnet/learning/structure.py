"""A graph for a table of cases, when the user has none."""

from __future__ import annotations

import pandas as pd

from credalnet.data.cases import code_cases, find_columns
from credalnet.data.weights import Weights, checked_weights, weight_column
from credalnet.errors import DataError, LimitError
from credalnet.learning.inputs import states_in
from credalnet.learning.measurements import Binning, chosen_columns, interval_states
from credalnet.learning.trees import NO_PARENT, tree_parents
from credalnet.model import CredalNetwork

MAX_VARIABLES = 5_000

_FEWEST_NAMES = 20
"""With this many cases, a column in which no value repeats is a name or a measurement."""


def chow_liu(
    frame: pd.DataFrame,
    target: str | None = None,
    *,
    root: str | None = None,
    weights: Weights = None,
    discretize: Binning = False,
    letter_case: str | None = None,
) -> CredalNetwork:
    """Find the tree over a table's columns that gives the data the greatest likelihood.

    Each pair of columns is scored on the cases that have both. The time grows as the number of
    cases times the square of the number of columns.

    Parameters
    ----------
    frame : DataFrame
    target : str, optional
        A column that becomes a parent of all others, which gives tree-augmented naive Bayes.
    root : str, optional
        The column from which the tree's arcs lead away; by default the first.
    weights : a column's name, or shape (cases,), optional
    discretize : bool, int or mapping
        As in `learn`. With a `target`, True cuts the other columns where the target changes.
    letter_case : "ignore" or "keep", optional
        Whether values such as Yes and yes, or AA and aa, are one state or several. It is needed
        only if states are taken from a column that has such values.

    Returns
    -------
    CredalNetwork
        With vacuous tables, to give to `learn`.

    Examples
    --------
    >>> frame = pd.DataFrame({"a": [0, 0, 0, 1, 1], "b": [0, 0, 1, 1, 1], "c": [0, 1, 1, 1, 1]})
    >>> list(chow_liu(frame).graph().edges)
    [('a', 'b'), ('b', 'c')]
    """
    labels = find_columns(frame, [name for name in (target, root) if name is not None])
    skipped = weight_column(frame, weights)
    if target is not None and labels[target] == skipped:
        raise DataError(f"the target {target!r} cannot be the weights")
    names = [str(label) for label in frame.columns if label != skipped]
    if len(names) > MAX_VARIABLES:
        raise LimitError(f"the table has {len(names):,} columns; the limit is {MAX_VARIABLES:,}")
    ways = chosen_columns(frame, names, discretize)
    states, notes = states_in(frame, [name for name in names if name not in ways], letter_case)
    columns, case_weights = find_columns(frame, names), checked_weights(frame, weights)
    for name, found in states.items():
        if len(found) == len(frame) >= _FEWEST_NAMES:
            raise DataError(
                f"column {name!r} has another value in every case, so it would seem to explain "
                "all the others; cut it with `discretize`, or leave it out"
            )
        is_declared = isinstance(frame[columns[name]].dtype, pd.CategoricalDtype)
        if (
            case_weights is None
            and not is_declared
            and len(found) >= max(_FEWEST_NAMES, len(frame) / 2)
        ):
            raise DataError(
                f"column {name!r} has {len(found):,} values in {len(frame):,} cases, as "
                "measurements do; cut it with `discretize`, leave it out, or declare its states"
            )
    common = [] if target is None else [str(labels[target])]
    states |= interval_states(frame, {n: ways.pop(n) for n in common if n in ways}, case_weights)
    classes = code_cases(frame, {name: states[name] for name in common})[:, 0] if common else None
    states |= interval_states(frame, ways, case_weights, classes)
    states = {name: states[name] for name in names}
    features = {name: found for name, found in states.items() if name not in common}
    order = list(features)
    if root is not None and str(labels[root]) not in features:
        raise DataError(f"the root {root!r} cannot be the target or the weights")
    parents = tree_parents(
        code_cases(frame, features),
        [len(found) for found in features.values()],
        classes,
        weights=case_weights,
        root=0 if root is None else order.index(str(labels[root])),
    )
    arcs = {
        name: common if parent == NO_PARENT else [*common, order[parent]]
        for name, parent in zip(order, parents, strict=True)
    }
    network = CredalNetwork(states, arcs)
    network.notes = notes
    return network
