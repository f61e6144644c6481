"""The tree of greatest likelihood over coded columns (Chow and Liu 1968)."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from credalnet._arrays import Codes, Floats, Ints
from credalnet._jit import kernel
from credalnet.data.slots import CaseSets, Slots, joint_groups
from credalnet.errors import LimitError
from credalnet.model.variables import MAX_TABLE_ENTRIES

NO_PARENT = -1

_TIE_DECIMALS = 12
_COUNTS_AT_A_TIME = 2**20
_CELLS_FOR_SETS, _PAIRS_FOR_SETS = 20_000_000, 128
"""Sets of cases count quicker if there is so much to count, and two columns have so few cells."""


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
    sets = None
    is_large = weights is None and codes.size * len(sizes) > _CELLS_FOR_SETS
    if is_large and class_count * sizes.mean() * sizes.max() < _PAIRS_FOR_SETS:
        sets, codes = CaseSets.of(codes, sizes), np.asfortranarray(codes)
    else:
        weights = np.ones(len(codes)) if weights is None else np.array(weights, float)
        codes = np.ascontiguousarray(codes, np.int32)
    information = np.zeros((len(sizes), len(sizes)))
    for column, size in enumerate(sizes.tolist()):
        groups = joint_groups(codes[:, column], classes, class_count)
        group_count = size * class_count
        step = 1 + _COUNTS_AT_A_TIME // (group_count * (int(sizes.max()) + 1))
        for first in range(0, column, step):
            others = slice(first, min(first + step, column))
            slots = Slots(sizes[others])
            if sets:
                counts = sets.count(others, groups, group_count)
            else:
                counts = slots.count(codes, groups, group_count, weights, first)
            by_state = counts.reshape(-1, size, class_count)
            _fill_information(by_state, slots.gaps, slots.sizes, information[column, others])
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
def _fill_information(counts: Floats, gaps: Ints, sizes: Ints, result: Floats) -> None:
    """Score each column of `counts`, whose axes are (slots, the other column's states, classes)."""
    for column in range(len(sizes)):
        result[column] = _information(counts[gaps[column] + 1 : gaps[column] + 1 + sizes[column]])


@kernel
def _information(counts: Floats) -> float:
    """Return the mutual information of the first two axes given the last."""
    rows, columns, class_count = counts.shape
    by_row, by_column = np.zeros((rows, class_count)), np.zeros((columns, class_count))
    by_class = np.zeros(class_count)
    for (row, column, label), count in np.ndenumerate(counts):
        by_row[row, label] += count
        by_column[column, label] += count
        by_class[label] += count
    information, total = 0.0, by_class.sum()
    for (row, column, label), count in np.ndenumerate(counts):
        if count > 0:
            expected = by_row[row, label] * by_column[column, label] / by_class[label]
            information += count * math.log(count / expected)
    return information / total if total > 0 else 0.0
