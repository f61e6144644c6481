"""The order of the numbers in a table, on which tools disagree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

from credalnet._arrays import Floats
from credalnet.errors import FormatError
from credalnet.io.common.text import as_floats
from credalnet.model import Variable

ParentOrder: TypeAlias = Literal["last-fastest", "first-fastest"]

AGRUM_NOTE = (
    "The file bears aGrUM's marks, so its tables were read in aGrUM's order, "
    "with the first listed variable or parent changing fastest."
)


def as_table(variable: Variable, words: Sequence[str], *, child_slowest: bool = False) -> Floats:
    """Read a whole table that lists the last parent fastest, and the child fastest or slowest."""
    what = f"the table of {variable.name!r}"
    numbers = as_floats(words, what)
    if len(numbers) != variable.size:
        sizes = " x ".join(map(str, variable.shape))
        raise FormatError(f"{what} has {len(numbers)} numbers, not {variable.size} ({sizes})")
    if child_slowest:
        numbers = numbers.reshape(len(variable.states), -1).T
    return numbers.reshape(variable.shape)


def in_parent_order(table: Floats, order: ParentOrder | None) -> Floats:
    """Put right a table that was filled row by row from a file that has the given order."""
    if order != "first-fastest":
        return table
    return table.reshape(-1, table.shape[-1]).reshape(table.shape, order="F")
