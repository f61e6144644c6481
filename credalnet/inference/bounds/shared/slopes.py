"""Search the parameters' boxes with bounds on the derivatives, whose loss is of second order.

With g the gamble, E[g | e] rises with the *score* log E[g - min g | e] - log E[max g - g | e].
Let the score's derivative in each parameter j lie in [l_j, h_j] throughout a box. Then:

- If l_j >= 0, no point is better than one with parameter j at its lower end, so it is fixed there.
- By the mean value theorem, for any two compatible points x and c of the box,
  score(x) >= score(c) + the sum over j of min(l_j (x_j - c_j), h_j (x_j - c_j)).

Ordinary rows of intervals take part as parameters that no other row shares.
"""

from __future__ import annotations

import math

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats, Ints
from credalnet._jit import clock
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.shared import elasticities
from credalnet.inference.bounds.shared.boxes import OpenBoxes
from credalnet.inference.bounds.shared.descent import descend
from credalnet.inference.bounds.shared.domain import Box, Domain
from credalnet.inference.bounds.tasks import Method
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.plan.parameters import Parameters
from credalnet.inference.plan.pruning import Problem

_SLICE_SECONDS = 0.004
_MAX_LONG_ROWS = 24
_SURE = 1e-9
"""A change in the score that rounding cannot account for."""

_STEEPEST = 1e150
_GREATEST_LOSS = 300.0


def all_parameters(problem: Problem) -> Parameters | None:
    """Add a parameter for each free entry of the other rows, unless some set needs more."""
    first, width = problem.rows
    is_free = problem.lower < problem.upper
    parts = [problem.parameters] if problem.parameters else []
    for part in parts:
        is_free[part.entries] = False
    rows = np.logical_or.reduceat(is_free[: len(problem.source)], first)
    first, width = first[rows], width[rows]
    long_rows = first[width > 2]
    has_vertices = not problem.snapshot.vertices_at.keys().isdisjoint(problem.source[long_rows])
    if problem.ties or has_vertices or len(long_rows) > _MAX_LONG_ROWS:
        return None
    parts.append(_short_rows(problem, first[width == 1], first[width == 2]))
    parts += [_long_row(problem, entry, n) for entry, n in zip(first, width, strict=True) if n > 2]
    return Parameters.joined(parts)


def _short_rows(problem: Problem, single: Ints, pairs: Ints) -> Parameters:
    """Make a parameter of each observed entry, and of the smaller entry of each row of two."""
    is_second = problem.upper[pairs + 1] < problem.upper[pairs]
    own = np.concatenate([single, pairs + is_second])
    entries = np.concatenate([own, pairs + ~is_second])
    is_rest = np.arange(len(entries)) >= len(own)
    return Parameters(
        entries,
        is_rest.astype(float),
        np.arange(len(entries)),
        np.concatenate([np.arange(len(own)), np.arange(len(single), len(own))]),
        np.where(is_rest, -1.0, 1.0),
        problem.lower[own],
        problem.upper[own],
        np.empty((0, len(own))),
        *np.empty((2, 0)),
    )


def _long_row(problem: Problem, first: int, width: int) -> Parameters:
    """Make a parameter of each entry but a wide one, which is what the others leave of 1.

    That difference is blurred by rounding. So it is no tiny entry, and its range limits the others
    only where it does so by more than that.
    """
    row, lower, upper = np.arange(first, first + width), problem.lower, problem.upper
    rest = row[np.where(upper[row] > polytopes.NARROW, upper[row] - lower[row], -1).argmax()]
    own, each = row[row != rest], np.arange(width - 1)
    least, most = 1 - upper[rest], 1 - lower[rest]
    at_least = least if least > lower[own].sum() + polytopes.ROUNDING else -np.inf
    at_most = most if most < upper[own].sum() - polytopes.ROUNDING else np.inf
    limits = int(at_least > -np.inf or at_most < np.inf)
    return Parameters(
        np.append(own, rest),
        np.append(np.zeros(width - 1), 1.0),
        np.concatenate([each, np.full(width - 1, width - 1)]),
        np.tile(each, 2),
        np.repeat([1.0, -1.0], width - 1),
        lower[own],
        upper[own],
        np.ones((limits, width - 1)),
        np.full(limits, at_least),
        np.full(limits, at_most),
    )


def search_by_slopes(bracket: Bracket, parameters: Parameters) -> Method:
    """Narrow a bracket until it is settled. `parameters` describes every imprecise entry."""
    space = yield
    search, pause = _SlopeSearch(bracket, parameters), clock() + _SLICE_SECONDS
    while (taken := search.boxes.take()) is not None:
        while not search.examine(space, *taken):
            space = yield
        if clock() > pause:
            space = yield
            pause = clock() + _SLICE_SECONDS


class _SlopeSearch:
    def __init__(self, bracket: Bracket, parameters: Parameters) -> None:
        self._bracket, self._parameters = bracket, parameters
        self._problem = problem = bracket.engine.problem
        self._domain = Domain(parameters)
        self._shared_domain = problem.parameters and Domain(problem.parameters)
        self._shared_count = problem.theta.stop - problem.theta.start
        self._work = elasticities.Enclosure.of(bracket.engine.joint)
        self._term_entries = parameters.entries[parameters.follower]
        self._least, self._most = float(bracket.gamble.min()), float(bracket.gamble.max())
        self._above, self._below = bracket.gamble - self._least, self._most - bracket.gamble
        # Without evidence the two expectations have a fixed sum, so the smaller one is enough.
        self._total = 0.0
        if not problem.has_evidence:
            self._total = 1.0 if 2 * bracket.attained < self._least + self._most else -1.0
        self.boxes = OpenBoxes(bracket, self._domain)
        self.boxes.add(bracket.guaranteed, [self._domain.whole])

    def examine(self, space: Workspace, bound: float, box: Box) -> bool:
        """Close a box, or put back what is left of it. Return False if interrupted."""
        above, below = self._enclose(space, box)
        if space.stopped:
            return False
        if above[1] == below[1] == 0:
            return True  # The evidence is impossible in this box.
        bound = max(bound, self._mean(above[0], below[1]))
        if bound >= self.boxes.level:
            self.boxes.close(bound)
            return True
        if (above[0] > 0 or self._total < 0) and (below[0] > 0 or self._total > 0):
            least, most = self._slopes(space)
            if space.stopped:
                return False
            self._use_slopes(space, bound, box, least, most)
        elif (middle := self._domain.middle(box)) is not None:
            # The score may be infinite here, so it has no slopes to go by.
            self._evaluate(space, middle)
            self._branch(bound, box, box.relative_widths)
        return True

    def _use_slopes(
        self, space: Workspace, bound: float, box: Box, least: Floats, most: Floats
    ) -> None:
        face = self._face(box, least, most)
        if face is None or (around := self._mean_value_bound(space, face, least, most)) is None:
            return
        bound, width, is_open = max(bound, around), box.upper - box.lower, face.lower < face.upper
        change = np.maximum(most, -least) * width
        if bound < self.boxes.level and change[~is_open].sum() > 0.1 * change[is_open].sum():
            self.boxes.add(bound, [face])  # Its slopes will be much sharper.
        elif change.max() < _GREATEST_LOSS:
            self._branch(bound, face, (most - least) * width + 1e-3 * change)
        else:
            self._branch(bound, face, face.relative_widths)

    def _mean(self, above: float, below: float) -> float:
        """Return the gamble's expectation, given multiples of the two in the score."""
        if below == 0:
            return self._most
        return float((self._least * below + self._most * above) / (above + below))

    def _enclose(self, space: Workspace, box: Box) -> tuple[Floats, Floats]:
        """Return the ranges of the two expectations in the score, up to a common factor."""
        lower, upper = self._problem.entry_ranges(self._parameters, *box)
        elasticities.enclose(self._work, lower, upper, space.meter)
        joint = np.array(
            [self._work.low[-len(self._above) :], self._work.high[-len(self._above) :]]
        )
        return joint @ self._above, joint @ self._below

    def _slopes(self, space: Workspace) -> tuple[Floats, Floats]:
        work, parameters, tables = self._work, self._parameters, self._problem.table_starts
        elasticities.bound_elasticities(
            work, self._above, self._below, self._total, tables, space.meter
        )
        slopes = np.zeros((2, len(parameters.lower)))
        elasticities.add_slopes(
            work, self._term_entries, parameters.parameter, parameters.weight, *slopes
        )
        least, most = slopes.clip(-_STEEPEST, _STEEPEST)
        return least, most

    def _face(self, box: Box, least: Floats, most: Floats) -> Box | None:
        """Fix the parameters whose slope has one sign, if no constraint stands in the way.

        Return None if the score goes on falling into another box, as the least value is not here.
        """
        whole, width = self._domain.whole, box.upper - box.lower
        falls_on = (least * width > _SURE) & (box.lower > whole.lower)
        falls_on |= (most * width < -_SURE) & (box.upper < whole.upper)
        if (falls_on & ~self._domain.is_constrained).any():
            return None
        can_fall, can_rise = self._domain.freedom(box)
        upper = np.where((least >= 0) & can_fall, box.lower, box.upper)
        return Box(np.where((most <= 0) & can_rise, upper, box.lower), upper)

    def _mean_value_bound(
        self, space: Workspace, box: Box, least: Floats, most: Floats
    ) -> float | None:
        """Evaluate one point, and return the bound of the mean value theorem around it.

        The point is that at which both ends of each range lose alike (Baumann, 1988). Return None
        if the box holds no compatible point.
        """
        rise, fall, width = most.clip(min=0), -least.clip(max=0), box.upper - box.lower
        wanted = box.lower + width * (fall / np.maximum(rise + fall, 1e-300))
        if (centre := self._domain.near(box, wanted, least + most)) is None:
            return None
        posterior = self._evaluate(space, centre)
        # Each term is concave in its parameter, and so lies above its chord.
        at_lower, at_upper = most * (box.lower - centre), least * (box.upper - centre)
        if posterior is None or min(at_lower.min(), at_upper.min()) < -_GREATEST_LOSS:
            return -math.inf
        if self._domain.holds(box):
            loss = -np.minimum(at_lower, at_upper).sum()
        else:
            chord = (at_upper - at_lower) / np.where(width > 0, width, 1.0)
            if (cheapest := self._domain.minimize(box, chord)) is None:
                return None
            loss = chord @ box.lower - at_lower.sum() - cheapest[1]
        if loss > _GREATEST_LOSS:
            return -math.inf
        factor = math.exp(max(loss, 0.0))
        above, below = float(posterior @ self._above), float(posterior @ self._below)
        if self._total:
            return self._least + above / factor if self._total > 0 else self._most - below * factor
        return self._mean(above / factor, below)

    def _evaluate(self, space: Workspace, theta: Floats) -> Floats | None:
        """Return the posterior at a point, and tell the bracket if it is the best so far."""
        bracket, problem = self._bracket, self._problem
        point = problem.entry_ranges(self._parameters, theta, theta)[0]
        point[problem.theta] = theta[: self._shared_count]
        posterior = space.tape.distribution(point)
        if posterior is not None and posterior @ bracket.gamble < bracket.attained:
            bracket.offer(space, point)
            if self._shared_domain:
                descend(space, bracket, self._shared_domain, point)
        return posterior

    def _branch(self, bound: float, box: Box, doubt: Floats) -> None:
        doubt = doubt * box.can_be_cut
        at = int(doubt.argmax())
        if bound >= self.boxes.level or doubt[at] == 0:
            self.boxes.close(bound)
        elif at < self._shared_count or self._domain.is_constrained[at]:
            self.boxes.add(bound, box.halves(at))
        else:
            # The value is monotone in an entry that no other table shares.
            self.boxes.add(bound, [box.with_range(at, ends[at], ends[at]) for ends in box])
