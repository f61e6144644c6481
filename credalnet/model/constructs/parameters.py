"""Parameters: named numbers that any number of entries and constraints may share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from credalnet.errors import ModelError
from credalnet.model.expressions import Entry, Expression
from credalnet.model.tables import StatedTable
from credalnet.model.variables import PARAMETER, Variable


@dataclass(frozen=True, eq=False)
class Parameter(Variable):
    """The heading of a parameter's table, which has one row: its value, and 1 less that.

    As a table, a parameter takes part in constraints, conflicts and witnesses like any entry. In
    the plain network it is a root without children.
    """

    title: str = ""

    @staticmethod
    def key(title: object) -> str:
        """Return the name of a parameter's table."""
        return f"{PARAMETER}{title}"

    @classmethod
    def named(cls, title: str) -> Parameter:
        return cls(cls.key(title), ("value", "rest"), title=title)

    @property
    def value(self) -> Expression:
        return Expression({Entry(self.name, 0): 1.0})

    @property
    def label(self) -> str:
        return self.title

    def row_label(self, row: int) -> str:
        return self.title

    def entry_label(self, index: int) -> str:
        return f"(1 - {self.title})" if index else self.title

    def between(self, lower: float | None, upper: float | None) -> StatedTable:
        """Return the table for a range that a user gave."""
        if lower is None or upper is None:
            raise ModelError(
                f"the parameter {self.title!r} needs both `lower` and `upper`, as two numbers; "
                "give the same number twice for a value that is known"
            )
        try:
            low, high = float(lower), float(upper)
        except (TypeError, ValueError):
            low = high = np.nan
        if not 0 <= low <= high <= 1:
            raise ModelError(
                f"the parameter {self.title!r} needs bounds with 0 <= lower <= upper <= 1, "
                f"not {lower!r} and {upper!r}; multiply it where a larger number is meant"
            )
        rest = (1 - low, 1 - low) if low == high else (0.0, 1.0)
        return StatedTable(self, np.array([[low, rest[0]]]), np.array([[high, rest[1]]]))


def is_parameter(table: str) -> bool:
    """Whether the table of that name is a parameter's."""
    return table.startswith(PARAMETER)
