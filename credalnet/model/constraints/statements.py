"""The linear constraints of a network, indexed by the rows that they mention."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arrays import Ints
from credalnet.errors import ModelError
from credalnet.model.constraints.system import Row, System
from credalnet.model.expressions import Constraint, Entry
from credalnet.model.tables import as_numbers
from credalnet.model.variables import Variable


class Statements:
    """Constraints in the order in which they came. An edit touches only those of its own block."""

    def __init__(self) -> None:
        self._added: list[Constraint | None] = []  # None marks one that was dropped.
        self._by_row: dict[Row, list[int]] = {}

    def __iter__(self) -> Iterator[Constraint]:
        return (constraint for constraint in self._added if constraint is not None)

    def copy(self) -> Statements:
        other = Statements()
        other._added = list(self._added)
        other._by_row = {row: list(numbers) for row, numbers in self._by_row.items()}
        return other

    def add(self, constraints: Sequence[Constraint], system: System) -> None:
        for constraint in constraints:
            for row in system.rows_of([constraint]):
                self._by_row.setdefault(row, []).append(len(self._added))
            self._added.append(constraint)

    def drop(self, name: str, rows: Ints) -> None:
        """Forget every constraint that mentions one of the rows."""
        for row in rows.tolist() if self._by_row else ():
            for number in self._by_row.pop((name, row), ()):
                self._added[number] = None

    def on(self, rows: Iterable[Row]) -> list[Constraint]:
        """Return the constraints that mention one of the rows."""
        numbers = sorted({number for row in rows for number in self._by_row.get(row, ())})
        return [found for number in numbers if (found := self._added[number]) is not None]

    def linked_to(self, constraints: Sequence[Constraint], system: System) -> list[Constraint]:
        """Return the constraints that a chain of shared rows links to the given ones."""
        pending = system.rows_of(constraints) if self._by_row else []
        seen = set(pending)
        found: dict[int, Constraint] = {}
        while pending:
            for number in self._by_row.get(pending.pop(), ()):
                if number not in found and (constraint := self._added[number]) is not None:
                    found[number] = constraint
                    fresh = set(system.rows_of([constraint])) - seen
                    seen |= fresh
                    pending += fresh
        return [found[number] for number in sorted(found)]


def from_inequalities(
    variable: Variable, rows: Ints, A: ArrayLike, b: ArrayLike
) -> list[Constraint]:
    """Turn ``A @ x <= b``, where x is the given rows of a table in turn, into constraints."""
    from scipy import sparse

    count = len(variable.states)
    given = A if sparse.issparse(A) else as_numbers(A, f"A for {variable.name!r}")
    limits = as_numbers(b, f"b for {variable.name!r}")
    if limits.ndim != 1 or np.shape(given) != (len(limits), len(rows) * count):
        raise ModelError(
            f"the constraints on {variable.name!r} need A of shape (n, {len(rows) * count}) and b "
            f"of shape (n,), not {np.shape(given)} and {limits.shape}"
        )
    matrix = sparse.csr_array(given, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (np.isfinite(matrix.data).all() and np.isfinite(limits).all()):
        raise ModelError(f"the constraints on {variable.name!r} hold a number that is not finite")
    positions = rows[matrix.indices // count] * count + matrix.indices % count
    terms = [
        (Entry(variable.name, position), coefficient)
        for position, coefficient in zip(positions.tolist(), matrix.data.tolist(), strict=True)
    ]
    return [
        Constraint(dict(terms[first:end]), upper=limit)
        for first, end, limit in zip(
            matrix.indptr, matrix.indptr[1:], limits.tolist(), strict=False
        )
    ]
