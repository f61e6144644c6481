"""A model's stated sets and constraints as one linear system, and its independent groups."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, starts
from credalnet.model.constructs.gates import NoisyMax, Rule
from credalnet.model.constructs.parameters import Parameter
from credalnet.model.expressions import Constraint, Entry, Source
from credalnet.model.tables import StatedTable
from credalnet.model.variables import Variable, entry_labels

if TYPE_CHECKING:
    from scipy import sparse

Row: TypeAlias = tuple[str, int]
"""A table's name and the number of one of its rows."""

Sentence: TypeAlias = list[Constraint]
"""All the constraints with one source, or one constraint that has none."""

Group: TypeAlias = list[Sentence]
"""Sentences that shared rows link to each other, and to no others."""

_Part = TypeVar("_Part")

# Small programs spend their time on overhead, and large ones on parts that are already done.
_BATCH_SIZE = 200


def sentences_of(constraints: Iterable[Constraint]) -> list[Sentence]:
    """Gather constraints into their sentences, in the order in which those begin."""
    sentences: dict[object, Sentence] = {}
    for constraint in constraints:
        sentences.setdefault(constraint.sentence_key, []).append(constraint)
    return list(sentences.values())


def flatten(sentences: Iterable[Sentence]) -> list[Constraint]:
    return [constraint for sentence in sentences for constraint in sentence]


def connected(
    start: Iterable[Row],
    mentions: Mapping[Row, Sequence[int]],
    rows_of: Callable[[int], Iterable[Row]],
) -> list[int]:
    """Return the sorted numbers of the statements that a chain of shared rows links to `start`.

    `mentions` lists the statements on each row, and `rows_of` the rows of each statement.
    """
    pending = list(start)
    seen, found = set(pending), set()
    while pending:
        for number in mentions.get(pending.pop(), ()):
            if number not in found:
                found.add(number)
                fresh = set(rows_of(number)) - seen
                seen |= fresh
                pending += fresh
    return sorted(found)


def batches(parts: Iterable[_Part], size: Callable[[_Part], int]) -> Iterator[list[_Part]]:
    """Pack independent parts of like size together, so that one linear program serves several."""
    batch: list[_Part] = []
    total = 0
    for part in sorted(parts, key=size):
        batch.append(part)
        total += size(part)
        if total >= _BATCH_SIZE:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


@dataclass(frozen=True, eq=False)
class ConstraintSystem:
    """A whole network as ``A @ x <= b``, where x holds every table, flattened, in turn.

    That each row of each table is a distribution is implied.

    Attributes
    ----------
    A : sparse, shape (inequalities, entries)
    b : shape (inequalities,)
    labels : tuple of str
        The entry of each column, as in ``P(lung=yes | smoke=yes)``.
    """

    A: sparse.csr_array
    b: Floats
    labels: tuple[str, ...]


@dataclass(frozen=True)
class System:
    """A view of a model's stated tables, from which polytopes over any rows are built."""

    variables: Mapping[str, Variable]
    tables: Mapping[str, StatedTable]
    decisions: tuple[str, ...] = ()

    def parameters(self) -> list[Parameter]:
        """List the headings of the parameters."""
        return [t.heading for t in self.tables.values() if isinstance(t.heading, Parameter)]

    def stated_rows(self) -> Iterator[tuple[Variable, list[int]]]:
        """Yield a network's tables, each with its rows that users may state, and parameters last.

        A noisy effect has tables of strengths in the place of its own, and a gate or a decision
        has none.
        """
        for variable in (*self.variables.values(), *self.parameters()):
            if isinstance(variable, NoisyMax):
                yield from variable.stated_rows()
            elif not isinstance(variable, Rule) and variable.name not in self.decisions:
                yield variable, list(range(variable.row_count))

    def rows_of(self, constraints: Iterable[Constraint]) -> list[Row]:
        """List the rows that the constraints mention, each once."""
        rows = (
            (name, position // self.tables[name].heading.row_length)
            for constraint in constraints
            for name, position in constraint.terms
        )
        return list(dict.fromkeys(rows))

    def entries_of(self, rows: Iterable[Row]) -> list[Entry]:
        """List the entries of some rows, in the order in which a polytope holds them."""
        counts = ((name, row, self.tables[name].heading.row_length) for name, row in rows)
        return [Entry(name, row * n + state) for name, row, n in counts for state in range(n)]

    def hull_constraints(self, rows: Iterable[Row]) -> list[Constraint]:
        """Write those of the rows that were given by vertices as constraints."""
        constraints = []
        for name, row in rows:
            if (vertices := self.tables[name].vertices.get(row)) is not None:
                entries = self.entries_of([(name, row)])
                source = Source(f"the vertices of {self.tables[name].heading.row_label(row)}")
                for normal, at_least, at_most in zip(
                    *polytopes.constraints_of(vertices), strict=True
                ):
                    terms = dict(zip(entries, normal.tolist(), strict=True))
                    constraints.append(Constraint(terms, float(at_least), float(at_most), source))
        return constraints

    def polytope(
        self, rows: Sequence[Row], constraints: Sequence[Constraint]
    ) -> polytopes.Polytope:
        """Return the set of the rows under the constraints, which are those of its matrix."""
        from scipy import sparse

        sizes = np.array([self.tables[name].heading.row_length for name, _ in rows], np.int64)
        first_column = dict(zip(rows, starts(sizes).tolist(), strict=False))
        columns, coefficients = [], []
        for constraint in constraints:
            for (name, position), coefficient in constraint.terms.items():
                row, state = divmod(position, self.tables[name].heading.row_length)
                columns.append(first_column[name, row] + state)
                coefficients.append(coefficient)
        lengths = np.array([len(constraint.terms) for constraint in constraints], np.int64)
        matrix = sparse.csr_array(
            (
                np.array(coefficients, float),
                np.array(columns, np.int64),
                starts(lengths),
            ),
            shape=(len(constraints), sizes.sum()),
        )
        return polytopes.Polytope(
            sizes,
            matrix,
            np.array([constraint.lower for constraint in constraints], float),
            np.array([constraint.upper for constraint in constraints], float),
            np.concatenate([self.tables[name].lower[row] for name, row in rows]),
            np.concatenate([self.tables[name].upper[row] for name, row in rows]),
            {
                number: self.tables[name].vertices[row]
                for number, (name, row) in enumerate(rows)
                if row in self.tables[name].vertices
            },
            totals=np.array([self.tables[name].heading.row_total for name, _ in rows]),
        )

    def whole(self, constraints: Sequence[Constraint]) -> ConstraintSystem:
        """Return every table and the constraints as one system of inequalities."""
        variables = self.variables.values()
        rows = [(v.name, row) for v in variables for row in range(v.row_count)]
        labels = tuple(entry_labels(variables))
        return ConstraintSystem(*self.polytope(rows, constraints).inequalities(), labels)

    def blocks(self, constraints: Sequence[Constraint]) -> list[list[Constraint]]:
        """Split constraints into the groups that share no row."""
        groups = self.linked([[constraint] for constraint in constraints])
        return [[constraint for (constraint,) in group] for group in groups]

    def linked(self, sentences: Sequence[Sentence]) -> list[Group]:
        """Split sentences into the groups that share no row, keeping their order."""
        rows = [self.rows_of(sentence) for sentence in sentences]
        mentions: dict[Row, list[int]] = {}
        for number, mentioned in enumerate(rows):
            for row in mentioned:
                mentions.setdefault(row, []).append(number)
        groups, grouped = [], set[int]()
        for first in range(len(sentences)):
            if first not in grouped:
                members = connected(rows[first], mentions, rows.__getitem__) or [first]
                grouped.update(members)
                groups.append([sentences[number] for number in members])
        return groups

    def describe(self, constraint: Constraint) -> str:
        """Return a constraint's sentence, or write one for it."""
        return constraint.describe(lambda name, at: self.tables[name].heading.entry_label(at))
