"""Gambles on rows in which some features have options, of which all the classes share one.

A gap that may hide any state is such a feature, and so is a weight that lies at either end of its
range. Finding the worst choices is hard in general, so they are searched by branch and bound.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from credalnet._arrays import Bools, Codes, Floats, Ints
from credalnet.classifiers.contest import Contest, Gambles

MAX_BRANCHES = 2**15
_BRANCHES_AT_ONCE = 2**10


def favoured_by_every_option(
    gambles: Gambles,
    slots: Codes,
    options: Ints,
    widths: Floats,
    contest_of: Callable[[Codes], Contest],
    settle: Callable[[Any, Gambles], Bools] | None = None,
) -> Bools:
    """Tell whether each gamble gains under every choice. Past `MAX_BRANCHES`, the answer is no.

    Parameters
    ----------
    slots : shape (rows, features)
    options : shape (slots, 2)
        The range of the slots that may replace a slot.
    widths : shape (slots,)
        Positive for a slot that has options. The widest is replaced first.
    contest_of
        Gives the contest of some rows of slots, whose envelope covers all their options.
    settle
        Answers for rows that have no options left, unless their envelope is exact.
    """
    count = len(gambles.rows)
    holds, branches = np.ones(count, bool), np.zeros(count, np.int64)
    stack = [(np.arange(count), slots[gambles.rows])]
    while stack:
        asked, rows = stack.pop()
        asked, rows = asked[holds[asked]], rows[holds[asked]]
        contest, here = contest_of(rows), Gambles(np.arange(len(rows)), gambles.gains[asked])
        is_sure, is_possible = contest.screen(here)
        is_leaf = ~widths[rows].any(axis=1)
        if settle and (is_open := is_leaf & is_possible & ~is_sure).any():
            is_sure[is_open] = settle(contest, here.take(is_open))
        branches += np.bincount(asked, minlength=count)
        holds[asked[~is_sure & (is_leaf | ~is_possible | (branches[asked] > MAX_BRANCHES))]] = False
        if (goes_on := ~is_sure & holds[asked]).any():
            parents, children = _branch(rows[goes_on], options, widths)
            asked = asked[goes_on][parents]
            for start in range(0, len(asked), _BRANCHES_AT_ONCE):
                part = slice(start, start + _BRANCHES_AT_ONCE)
                stack.append((asked[part], children[part]))
    return holds


def _branch(rows: Codes, options: Ints, widths: Floats) -> tuple[Ints, Codes]:
    """Replace each row's widest slot by each of its options. Also return the row of each result."""
    features = widths[rows].argmax(axis=1)
    first, stop = options[rows[np.arange(len(rows)), features]].T
    parents, offsets = np.nonzero(np.arange((stop - first).max()) < (stop - first)[:, None])
    children = rows[parents]
    children[np.arange(len(parents)), features[parents]] = first[parents] + offsets
    return parents, children
