"""Stating the sets of a network's tables, and reading them back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from credalnet import polytopes
from credalnet._arrays import Floats, Ints
from credalnet.errors import LimitError, ModelError
from credalnet.model import tables
from credalnet.model.constraints.conflicts import refuse_conflict
from credalnet.model.constraints.sharing import is_implied
from credalnet.model.constraints.statements import from_inequalities
from credalnet.model.constraints.system import ConstraintSystem, System
from credalnet.model.constructs import expansion, uncertain
from credalnet.model.constructs.gates import Rule
from credalnet.model.constructs.uncertain import StatedRows
from credalnet.model.labels import Numbers, as_numbers, by_label
from credalnet.model.network_parts.graph import NetworkGraph
from credalnet.model.variables import Variable

MAX_LISTED_VERTICES = 5_000

Given = Mapping[str, str] | None


class NetworkSets(NetworkGraph):
    """The part of `CredalNetwork` that states and reads tables."""

    def set_table(self, name: str, table: Numbers, given: Given = None) -> None:
        """Give each entry of some rows. A row that misses 1 by rounding is rescaled.

        An entry is a number, a tuple (lower, upper), an expression in parameters, or None for
        whatever is left. A mapping from the states of a binary variable may leave one out.
        """
        variable = self.heading(name)
        if uncertain.is_uncertain(variable, given, table):
            self._set_rows(variable, uncertain.stated_table(variable, given, table))
            return
        rows = variable.rows(given)
        values = tables.normalised(
            variable, rows.ravel(), tables.as_rows(variable, given, table, "table")
        )
        self._clear(variable.name, rows).set_intervals(rows.ravel(), values, values)

    def _set_rows(self, variable: Variable, stated: StatedRows) -> None:
        self._check_parameters([stated], (variable.name, stated.rows))
        table = self._clear(variable.name, stated.rows)
        table.set_intervals(stated.rows, stated.lower, stated.upper)
        self._state(stated.formulas)

    def _check_parameters(
        self, stated: Sequence[StatedRows], replaced: tuple[str, Ints] | None = None
    ) -> None:
        """Refuse new rows that are distributions for no values of their parameters."""
        asked = [constraint for rows in stated for constraint in rows.must_hold]
        for constraint in asked:
            self.check_constraint(constraint)
        if not all(is_implied(self.system(), constraint) for constraint in asked):
            trial = self.copy()
            if replaced:
                trial._clear(*replaced).set_intervals(replaced[1], 0.0, 1.0)
            trial.constrain(*asked)

    def set_intervals(self, name: str, lower: Numbers, upper: Numbers, given: Given = None) -> None:
        """Let rows be any distributions between a lower and an upper bound on each entry.

        For a binary variable, two numbers bound its first state, and two mappings may bound either.
        """
        variable = self.heading(name)
        rows = variable.rows(given)
        lower, upper = (
            uncertain.completed(variable, lower, 0),
            uncertain.completed(variable, upper, 1),
        )
        least = tables.as_rows(variable, given, lower, "lower bounds")
        most = tables.as_rows(variable, given, upper, "upper bounds")
        uncertain.settle_complements(least, most)
        bounds = tables.checked_intervals(variable, rows.ravel(), least, most)
        self._clear(variable.name, rows).set_intervals(rows.ravel(), *bounds)

    def set_vertices(self, name: str, vertices: Numbers, given: Given = None) -> None:
        """Let each row that agrees with `given` be any mixture of `vertices`, shape (n, states)."""
        variable = self.heading(name)
        rows = variable.rows(given)
        vertices = by_label(vertices, [None, variable])
        points = as_numbers(vertices, f"the vertices of {name!r}")
        if points.shape[1:] != (len(variable.states),) or not len(points):
            raise ModelError(
                f"the vertices of {name!r} must have shape (n, {len(variable.states)}) "
                f"with n >= 1, not {points.shape}"
            )
        row_of_point = np.full(len(points), rows.item(0))
        tables.check_probabilities(variable, row_of_point, points)
        points = tables.normalised(variable, row_of_point, points, "a vertex of ")
        self._clear(variable.name, rows).set_vertices(rows.ravel(), points)

    def set_constraints(self, name: str, A: ArrayLike, b: ArrayLike, given: Given = None) -> None:
        """Let rows be any distributions with ``A @ table.ravel() <= b``. `A` may be sparse."""
        variable = self.heading(name)
        rows = variable.rows(given)
        constraints = from_inequalities(variable, rows.ravel(), variable.free_axes(given), A, b)
        vacuous = {variable.name: tables.StatedTable.vacuous(variable)}
        refuse_conflict(System(self._variables, vacuous), constraints)
        self._clear(variable.name, rows).set_intervals(rows.ravel(), 0.0, 1.0)
        self._state(constraints)

    # Reading the sets

    def intervals(self, name: str) -> tuple[Floats, Floats]:
        """Return the least and greatest value of each entry of a table, given all constraints.

        Statements on events take a search. Where that is cut short, the bounds are wider.
        """
        if self.is_plain and not self.event_statements:
            return super().intervals(name)
        if not isinstance(heading := self.heading(name), Rule):
            lower, upper = self._sets_of(heading.name)
            return lower.reshape(heading.shape).copy(), upper.reshape(heading.shape).copy()
        sets = self.without_event_statements().expanded().snapshot()
        table = expansion.full_table(heading, sets).lower.reshape(heading.shape)
        return table, table.copy()

    def _sets_of(self, name: str) -> tuple[Floats, Floats]:
        """Return the flat bounds of one table of the expanded network."""
        sets = self.expanded().snapshot()
        return sets.lower[sets.entries(name)], sets.upper[sets.entries(name)]

    def vertices(self, name: str, given: Given = None) -> Floats:
        """Return the extreme distributions of one row, shape (vertices, states).

        For a row that constraints link to others, these span all the values that it can take.
        """
        variable = self.heading(name)
        row = Variable.row(variable, given)
        if isinstance(variable, Rule):
            return self.table(name).reshape(-1, variable.row_length)[[row]]
        points = self.expanded().snapshot().row_vertices((variable.name, row), MAX_LISTED_VERTICES)
        if points is None:
            raise LimitError(
                f"listing the vertices of {variable.row_label(row)} takes over "
                f"{MAX_LISTED_VERTICES:,} points"
            )
        return points[polytopes.extreme_points(points)]

    def constraints(self) -> ConstraintSystem:
        """Return the whole network as one sparse system ``A @ x <= b``, with labelled columns."""
        plain = self._tabulated()
        return plain.system().whole(plain.statements)
