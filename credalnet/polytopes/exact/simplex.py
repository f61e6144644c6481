"""The simplex method in exact fractions, for the programs that HiGHS cannot settle.

Every variable has bounds, and a tableau gives each basic one as a combination of the others. A
point is found as in Dutertre and de Moura (2006), and then improved. Both steps take the first
variable that serves, which is Bland's rule, so neither can cycle.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import CredalError, LimitError
from credalnet.polytopes.exact.rational import Inequality, RationalSet
from credalnet.polytopes.lp import Solution

Form: TypeAlias = dict[int, Fraction]
"""A linear combination of variables."""

_MAX_STEPS = 1_000_000
"""The operations on fractions that one solve may take, which is some seconds."""

_COST = -1
_NOTHING, _UNIT = Fraction(0), Fraction(1)


class ExactProgram:
    """Minimises costs over a set, each from the vertex at which the last one ended.

    Attributes
    ----------
    conflict : list of int, or None
        If the set is empty, constraints that suffice to empty it.
    """

    def __init__(self, stated: RationalSet, constraints: int) -> None:
        self._lower: list[Fraction | None] = []
        self._upper: list[Fraction | None] = []
        self._values: list[Fraction] = []
        self._tableau: dict[int, Form] = {}
        self._slacks: dict[int, Inequality] = {}
        self._constraints, self._steps = constraints, 0
        for row in stated.rows:
            for low, high in zip(row.lower, row.upper, strict=True):
                self._add_variable(low.value, high.value if high else None, {})
        self._entries = len(self._values)
        for row in stated.rows:
            if row.total is not None:
                self._add_variable(row.total, row.total, dict.fromkeys(row.entries, _UNIT))
            if row.vertices:
                weights = [self._add_variable(_NOTHING, None, {}) for _ in row.vertices]
                self._add_variable(_UNIT, _UNIT, dict.fromkeys(weights, _UNIT))
                for entry, column in zip(row.entries, zip(*row.vertices, strict=True), strict=True):
                    mixture = {w: x for w, x in zip(weights, column, strict=True) if x}
                    self._add_variable(_NOTHING, _NOTHING, mixture | {entry: -_UNIT})
        for inequality in stated.inequalities:
            form = {entry: term.value for entry, term in inequality.terms.items()}
            self._slacks[self._add_variable(None, inequality.limit.value, form)] = inequality
        self._moved = set(range(len(self._values)))  # Those that may lie outside their bounds.
        self.conflict = self._find_point()

    def _add_variable(self, lower: Fraction | None, upper: Fraction | None, form: Form) -> int:
        """Add one that equals a form in the nonbasic variables, or else starts at `lower`."""
        variable = len(self._values)
        self._lower.append(lower)
        self._upper.append(upper)
        if form or lower is None:
            self._tableau[variable] = form
            self._values.append(sum((a * self._values[j] for j, a in form.items()), _NOTHING))
        else:
            self._values.append(lower)
        return variable

    def _find_point(self) -> list[int] | None:
        """Bring each variable within its bounds, or return the constraints that forbid it."""
        while (found := self._first_outside()) is not None:
            basic, bound = found
            form, is_low = self._tableau.get(basic, {}), bound > self._values[basic]
            free = [j for j, a in form.items() if self._can_move(j, up=(a > 0) == is_low)]
            if not free:
                # Every variable of the form is at the bound that helps most, and it is not enough.
                return [self._slacks[j].constraint for j in (basic, *form) if j in self._slacks]
            self._move(min(free), (bound - self._values[basic]) / form[min(free)])
            self._pivot(basic, min(free))
        return None

    def _first_outside(self) -> tuple[int, Fraction] | None:
        for variable in sorted(self._moved):
            low, high, value = self._lower[variable], self._upper[variable], self._values[variable]
            if low is not None and value < low:
                return variable, low
            if high is not None and value > high:
                return variable, high
            self._moved.remove(variable)
        return None

    def minimize(self, cost: Floats) -> Solution:
        """Return the optimum, rounded to floats. The set must not be empty."""
        self._steps = 0
        wanted = {j: Fraction(a) for j, a in enumerate(cost.tolist()) if a}
        reduced = self._tableau[_COST] = {}
        for entry, weight in wanted.items():
            _add_multiple(reduced, weight, self._tableau.get(entry, {entry: _UNIT}))
        while useful := [j for j, a in reduced.items() if self._can_move(j, up=a < 0)]:
            self._advance(min(useful), 1 if reduced[min(useful)] < 0 else -1)
        duals = [_NOTHING] * self._constraints
        for slack in reduced.keys() & self._slacks.keys():
            duals[self._slacks[slack].constraint] += self._slacks[slack].sign * reduced[slack]
        value = float(sum(weight * self._values[entry] for entry, weight in wanted.items()))
        point = np.array(self._values[: self._entries], float)
        return Solution(point, value, value, np.array(duals, float))

    def _advance(self, entering: int, direction: int) -> None:
        """Move a nonbasic variable until it, or a basic one, meets a bound."""
        rates = {j: form[entering] for j, form in self._tableau.items() if entering in form}
        del rates[_COST]
        stops = []
        for variable, rate in (rates | {entering: _UNIT}).items():
            bound = (self._upper if (rate > 0) == (direction > 0) else self._lower)[variable]
            if bound is not None:
                stops.append((abs((bound - self._values[variable]) / rate), variable))
        if not stops:
            raise CredalError("the linear constraints leave a cost unbounded")
        distance, leaving = min(stops)
        self._move(entering, direction * distance)
        if leaving != entering:
            self._pivot(leaving, entering)

    def _can_move(self, variable: int, up: bool) -> bool:
        return self._values[variable] != (self._upper if up else self._lower)[variable]

    def _move(self, nonbasic: int, step: Fraction) -> None:
        self._spend(len(self._tableau) // 50)
        self._values[nonbasic] += step
        self._moved.add(nonbasic)
        for basic, form in self._tableau.items():
            if nonbasic in form and basic != _COST:
                self._values[basic] += step * form[nonbasic]
                self._moved.add(basic)

    def _pivot(self, leaving: int, entering: int) -> None:
        old = self._tableau.pop(leaving)
        pivot = old.pop(entering)
        new = {j: -a / pivot for j, a in old.items()} | {leaving: 1 / pivot}
        size = 1 + pivot.denominator.bit_length() // 256
        for form in self._tableau.values():
            if entering in form:
                _add_multiple(form, form.pop(entering), new)
                self._spend(len(new) * size)
        self._tableau[entering] = new

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise LimitError(
                f"constraints link {self._entries:,} entries in a way that floating point cannot "
                "resolve, and they are too many for exact arithmetic"
            )


def _add_multiple(form: Form, factor: Fraction, other: Mapping[int, Fraction]) -> None:
    for variable, weight in other.items():
        if total := form.get(variable, 0) + factor * weight:
            form[variable] = total
        else:
            del form[variable]
