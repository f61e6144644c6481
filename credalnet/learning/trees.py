"""The tree of greatest likelihood over coded columns (Chow and Liu 1968)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import kernel
from credalnet.errors import LimitError
from credalnet.model.variables import MAX_TABLE_ENTRIES

if TYPE_CHECKING:
    from credalnet.data.cases import Codes

NO_PARENT = -1

_TIE_DECIMALS = 12


def tree_parents(
    codes: Codes,
    sizes: Sequence[int] | Ints,
    classes: Codes | None = None,
    *,
    weights: Floats | None = None,
    root: int = 0,
) -> Ints:
    """Return each column's parent in the Chow-Liu tree, or with `classes` in the augmenting tree.

    The arguments are those of `mutual_information`. The root's parent is `NO_PARENT`.

    >>> codes = np.array([[0, 0, 0], [0, 1, 0], [1, 1, 1], [1, 0, 1], [1, 1, -1]])
    >>> tree_parents(codes, [2, 2, 2]).tolist()
    [-1, 0, 0]
    """
    return spanning_tree(mutual_information(codes, sizes, classes, weights=weights), root)


def mutual_information(
    codes: Codes,
    sizes: Sequence[int] | Ints,
    classes: Codes | None = None,
    *,
    weights: Floats | None = None,
) -> Floats:
    """Return the mutual information of each pair of columns, in nats, given the class if any.

    Each pair uses the cases in which both columns and the class are observed.

    Parameters
    ----------
    codes : shape (cases, columns)
        Positions of states, below `sizes`, and negative for a gap.
    sizes : shape (columns,)
    classes, weights : shape (cases,), optional

    Returns
    -------
    shape (columns, columns), with a zero diagonal
    """
    sizes = np.asarray(sizes, np.int64)
    classes = np.zeros(len(codes), np.int64) if classes is None else classes.astype(np.int64)
    class_count = int(classes.max(initial=0)) + 1
    if (entries := class_count * int(np.sort(sizes)[-2:].prod())) > MAX_TABLE_ENTRIES:
        raise LimitError(
            f"two columns have so many states that their table would have {entries:,} entries; "
            f"the limit is {MAX_TABLE_ENTRIES:,}"
        )
    weights = np.ones(len(codes)) if weights is None else np.array(weights, float)
    columns = np.array(codes.T, np.int32, order="C")
    information = np.zeros((len(sizes), len(sizes)))
    _fill_information(columns, sizes, classes, class_count, weights, information)
    return information + information.T


def spanning_tree(gains: Floats, root: int = 0) -> Ints:
    """Return the parents in a spanning tree of greatest gain, by Prim's method.

    Ties go to the earlier column. The matrix is dense, which a graph library would make slow.
    """
    gains = gains.round(_TIE_DECIMALS)
    parents = np.full(len(gains), NO_PARENT, np.int64)
    best = np.full(len(gains), -np.inf)
    outside = np.ones(len(gains), bool)
    newest = root
    for _ in range(len(gains) - 1):
        outside[newest] = False
        better = outside & (gains[newest] > best)
        best[better], parents[better] = gains[newest, better], newest
        newest = int(np.where(outside, best, -np.inf).argmax())
    return parents


@kernel
def _fill_information(
    columns: Codes, sizes: Ints, classes: Ints, class_count: int, weights: Floats, result: Floats
) -> None:
    for i in range(len(columns)):
        for j in range(i):
            counts = np.zeros((class_count, sizes[i], sizes[j]))
            for case in range(len(classes)):
                label, first, second = classes[case], columns[i, case], columns[j, case]
                if min(label, first, second) >= 0:
                    counts[label, first, second] += weights[case]
            result[i, j] = _information(counts)


@kernel
def _information(counts: Floats) -> float:
    """Return the mutual information of the last two axes given the first."""
    information = total = 0.0
    for table in counts:
        by_row, by_column = np.zeros(table.shape[0]), np.zeros(table.shape[1])
        in_class = 0.0
        for (row, column), count in np.ndenumerate(table):
            by_row[row] += count
            by_column[column] += count
            in_class += count
        for (row, column), count in np.ndenumerate(table):
            if count > 0:
                information += count * np.log(count * in_class / (by_row[row] * by_column[column]))
        total += in_class
    return information / total if total > 0 else 0.0
