"""The set of the parameters, as a search sees it through a box."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from credalnet import polytopes
from credalnet._arrays import Bools, Floats
from credalnet.inference.plan.parameters import Parameters

_ROUNDING = 1e-14
_THINNEST = 1e-12
_WIDE_RATIO = 8.0


class Box(NamedTuple):
    """A range for each parameter."""

    lower: Floats
    upper: Floats

    @property
    def can_be_cut(self) -> Bools:
        return self.upper - self.lower > _THINNEST * np.maximum(self.upper, 1e-100)

    @property
    def relative_widths(self) -> Floats:
        return (self.upper - self.lower) / np.maximum(self.upper, 1e-300)

    def with_range(self, parameter: int, least: float, most: float) -> Box:
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[parameter], upper[parameter] = least, most
        return Box(lower, upper)

    def halves(self, parameter: int) -> list[Box]:
        """Cut one range in its middle, on a logarithmic scale if it spans magnitudes."""
        least, most = self.lower[parameter], self.upper[parameter]
        is_wide = 0 < _WIDE_RATIO * least < most
        middle = np.sqrt(least) * np.sqrt(most) if is_wide else (least + most) / 2
        return [self.with_range(parameter, least, middle), self.with_range(parameter, middle, most)]


class Domain:
    """Answers linear questions on the parameters within a box. It belongs to one search.

    Attributes
    ----------
    whole : the box of all the parameters
    is_constrained : whether some constraint mentions each parameter
    """

    def __init__(self, parameters: Parameters) -> None:
        self.whole = Box(parameters.lower, parameters.upper)
        self.is_constrained: Bools = np.abs(parameters.constraints).sum(axis=0) > 0
        # Every constraint is kept as rows @ theta <= limits.
        rows = np.concatenate([parameters.constraints, -parameters.constraints])
        limits = np.concatenate([parameters.at_most, -parameters.at_least])
        self._rows, self._limits = rows[limits < np.inf], limits[limits < np.inf]
        self._rises, self._falls = self._rows.clip(min=0), self._rows.clip(max=0)
        self._parameters = parameters

    @cached_property
    def _program(self) -> polytopes.CheckedProgram:
        parameters, count = self._parameters, len(self.whole.lower)
        sides = parameters.at_least, parameters.at_most
        matrix, totals = sparse.csr_array(parameters.constraints), np.full(count, np.nan)
        sizes = np.ones(count, np.int64)
        return polytopes.Polytope(sizes, matrix, *sides, *self.whole, totals=totals).program()

    def _binding(self, box: Box) -> Bools:
        """Mark the constraints that some point of a box breaks."""
        return self._rises @ box.upper + self._falls @ box.lower > self._limits

    def holds(self, box: Box) -> bool:
        """Whether every point of a box meets the constraints."""
        return not (len(self._limits) and self._binding(box).any())

    def freedom(self, box: Box) -> tuple[Bools, Bools]:
        """Mark the parameters that can fall, and those that can rise, anywhere within a box."""
        if not len(self._limits):
            return ~self.is_constrained, ~self.is_constrained
        binding = self._binding(box)
        return binding @ self._falls == 0, binding @ self._rises == 0

    def shrunk(self, box: Box) -> Box | None:
        """Cut from a box what single constraints rule out, or return None if that is all."""
        if self.holds(box):
            return box
        terms = self._rises * box.lower + self._falls * box.upper
        size = np.abs(self._limits) + np.abs(terms).sum(axis=1)
        room = (self._limits - terms.sum(axis=1) + _ROUNDING * size)[:, None]
        if (room < 0).any():
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = room / self._rows
        upper = box.lower + reach.min(axis=0, where=self._rows > 0, initial=np.inf)
        lower = box.upper + reach.max(axis=0, where=self._rows < 0, initial=-np.inf)
        lower, upper = np.maximum(lower, box.lower), np.minimum(upper, box.upper)
        return Box(lower, upper) if (lower <= upper).all() else None

    def minimize(self, box: Box, cost: Floats) -> tuple[Floats, float] | None:
        """Return a cheapest point in a box and a proved bound on its cost, if there is a point."""
        if self.holds(box):
            corner = np.where(cost < 0, box.upper, box.lower)
            return corner, float(cost @ corner)
        self._program.set_bounds(*box)
        solution = self._program.minimize(cost)
        return None if solution is None else (solution.point.clip(*box), solution.bound)

    def middle(self, box: Box) -> Floats | None:
        """Return a point near the middle of a box, if it has one."""
        return self.near(box, (box.lower + box.upper) / 2, np.zeros(len(box.lower)))

    def near(self, box: Box, wanted: Floats, cost: Floats) -> Floats | None:
        """Go from a cheapest point of a box towards `wanted`, as far as the constraints allow."""
        if self.holds(Box(wanted, wanted)):
            return wanted
        if (cheapest := self.minimize(box, cost)) is None:
            return None
        start, move = cheapest[0], wanted - cheapest[0]
        room, needed = (self._limits - self._rows @ start).clip(min=0), self._rows @ move
        return start + move * (room[needed > 0] / needed[needed > 0]).min(initial=1.0)
