"""Numbers in the text of a model file."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import FormatError

MAX_STATES = 1_000_000
"""The most states that a file may declare in all, if it need not list them."""


def as_floats(words: Sequence[str], what: str) -> Floats:
    """Read numbers, or name the first word that is not one."""
    try:
        return np.array(words, float)
    except ValueError:
        word = next(word for word in words if not is_number(word))
        raise FormatError(f"{what} holds {word[:40]!r}, which is not a number") from None


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def range_names(ends: Sequence[str]) -> list[str]:
    """Name the states of a quantity that is cut into ranges.

    >>> range_names(["0", "5", "inf"])
    ['0 - 5', '5 - inf']
    """
    return [f"{low} - {high}" for low, high in itertools.pairwise(ends)]
