"""The constraints of a model. The linear ones are indexed by the rows that they mention."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credalnet._arrays import Ints
from credalnet.errors import ModelError
from credalnet.model.constraints.system import Row, System, connected
from credalnet.model.expressions import Constraint, Entry, EventConstraint
from credalnet.model.labels import as_numbers, by_label
from credalnet.model.variables import Heading, Variable


class Statements:
    """Constraints in the order in which they came. An edit touches only those of its own block."""

    def __init__(self) -> None:
        self._added: list[Constraint | None] = []  # None marks one that was dropped.
        self._by_row: dict[Row, list[int]] = {}
        # Statements on events, each with the rows of any entries among its terms.
        self._events: dict[int, tuple[EventConstraint, list[Row]]] = {}

    @property
    def on_events(self) -> tuple[EventConstraint, ...]:
        return tuple(constraint for constraint, _ in self._events.values())

    def __iter__(self) -> Iterator[Constraint]:
        return (constraint for constraint in self._added if constraint is not None)

    def copy(self) -> Statements:
        other = Statements()
        other._added, other._events = list(self._added), dict(self._events)
        other._by_row = {row: list(numbers) for row, numbers in self._by_row.items()}
        return other

    def add(self, constraints: Sequence[Constraint], system: System) -> None:
        for constraint in constraints:
            if isinstance(constraint, EventConstraint):
                rows = system.rows_of([constraint.on_entries()])
                self._events[len(self._added)] = constraint, rows
            else:
                for row in system.rows_of([constraint]):
                    self._by_row.setdefault(row, []).append(len(self._added))
            self._added.append(constraint)

    def drop(self, name: str, rows: Ints) -> None:
        """Forget every constraint that mentions one of the rows."""
        for row in rows.tolist() if self._by_row else ():
            for number in self._by_row.pop((name, row), ()):
                self._added[number] = None
        for number, (_, mentioned) in list(self._events.items()):
            if any(table == name and row in rows for table, row in mentioned):
                self._added[number] = None
                del self._events[number]

    def drop_events(self) -> None:
        """Forget the statements on events."""
        for number in self._events:
            self._added[number] = None
        self._events = {}

    def mention(self, heading: Heading) -> bool:
        """Whether a constraint may bear on a table. One that was dropped can still count."""
        rows = range(heading.row_count if self._by_row else 0)
        return any((heading.name, row) in self._by_row for row in rows)

    def on(self, rows: Iterable[Row]) -> list[Constraint]:
        """Return the constraints that mention one of the rows."""
        return self._standing(sorted({at for row in rows for at in self._by_row.get(row, ())}))

    def linked_to(self, constraints: Sequence[Constraint], system: System) -> list[Constraint]:
        """Return the constraints that a chain of shared rows links to the given ones."""
        start = system.rows_of(constraints) if self._by_row else []
        numbers = connected(start, self._by_row, lambda at: system.rows_of(self._standing([at])))
        return self._standing(numbers)

    def _standing(self, numbers: Iterable[int]) -> list[Constraint]:
        return [found for number in numbers if (found := self._added[number]) is not None]


def from_inequalities(
    heading: Heading, rows: Ints, axes: Sequence[Variable], A: ArrayLike, b: ArrayLike
) -> list[Constraint]:
    """Turn ``A @ x <= b``, where x is the given rows of a table in turn, into constraints.

    Those rows span the `axes`, by whose states the columns of `A` may be labelled.
    """
    from scipy import sparse

    count = heading.row_length
    A, b = _in_order(A, b, axes)
    given = A if sparse.issparse(A) else as_numbers(A, f"A for {heading.name!r}")
    limits = as_numbers(b, f"b for {heading.name!r}")
    if limits.ndim != 1 or np.shape(given) != (len(limits), len(rows) * count):
        raise ModelError(
            f"the constraints on {heading.name!r} need A of shape (n, {len(rows) * count}) and b "
            f"of shape (n,), not {np.shape(given)} and {limits.shape}"
        )
    matrix = sparse.csr_array(given, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (np.isfinite(matrix.data).all() and np.isfinite(limits).all()):
        raise ModelError(f"the constraints on {heading.name!r} hold a number that is not finite")
    positions = rows[matrix.indices // count] * count + matrix.indices % count
    terms = [
        (Entry(heading.name, position), coefficient)
        for position, coefficient in zip(positions.tolist(), matrix.data.tolist(), strict=True)
    ]
    return [
        Constraint(dict(terms[first:end]), upper=limit)
        for first, end, limit in zip(
            matrix.indptr, matrix.indptr[1:], limits.tolist(), strict=False
        )
    ]


def _in_order(A: Any, b: Any, axes: Sequence[Variable]) -> tuple[Any, Any]:
    """Put labelled columns of A in the order of the entries, and a Series b in that of A's rows."""
    if hasattr(A, "columns"):
        if hasattr(b, "axes") and not b.index.equals(A.index):
            if not (b.index.is_unique and A.index.is_unique and set(b.index) == set(A.index)):
                raise ModelError("the rows of A and of b have different labels")
            b = b.loc[A.index]
        A = [row for _, row in A.iterrows()]
    if isinstance(A, list | tuple):
        A = [np.ravel(by_label(row, axes)) if hasattr(row, "items") else row for row in A]
    return A, b
