"""Branch and bound on the ranges of a circuit's nodes, for the least value of a ratio."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.inference.bounds.bracket import exact_gap
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import heed_interruption
from credalnet.inference.statements.circuit import Box, evaluate, misses
from credalnet.inference.statements.descent import Objective, descend, is_admissible
from credalnet.inference.statements.programs import BoxProgram, Proof
from credalnet.inference.statements.relaxation import Relaxation

_ROUNDING = 1e-12
_FINEST, _NEGLIGIBLE = 1e-10, 1e-140
_POLL_SECONDS = 0.1
_NARROWEST = 1e-10
_CENTRING = 0.3


class Search:
    """The least value of an objective lies between `guaranteed` and `attained`.

    Parameters
    ----------
    floor : a bound that is known already
    tol, scale : the gap at which the search is over, and the size of a value that is not rare
    threshold : if given, the search is over once the least value is known to be on one side of it

    Attributes
    ----------
    best : the value of each node in the best network so far, or None
    """

    def __init__(
        self,
        relaxation: Relaxation,
        objective: Objective,
        floor: float,
        tol: float,
        scale: float = 1.0,
        threshold: float | None = None,
    ) -> None:
        self._relaxation, self._circuit, self.objective = relaxation, relaxation.circuit, objective
        self._sizes, self._scale = objective._replace(numerator=objective.sizes), scale
        self._tol, self._threshold = max(tol / scale, _FINEST), threshold
        self.attained, self.wanted_gap, self._order = np.inf, tol, itertools.count()
        self.best: Floats | None = None
        root, leaves = relaxation.root, self._circuit.leaves
        self._ranges = np.array([root.lower[leaves], root.upper[leaves]])
        self._widths = np.maximum(root.upper - root.lower, np.finfo(float).tiny)
        self._open: list[tuple[float, int, Box, Any]] = []
        self._closed = np.inf  # The least bound of all that has been set aside.
        self.steps, self._next_descent = 0, 0.0
        if not relaxation.is_empty:
            self._keep(floor, root.copy(), None)

    @property
    def guaranteed(self) -> float:
        return min(self._open[0][0] if self._open else np.inf, self._closed, self.attained)

    @property
    def witness(self) -> Floats:
        """`best`, once a network has been offered."""
        assert self.best is not None
        return self.best

    @property
    def is_over(self) -> bool:
        """Whether it is settled, or more steps would be of no use."""
        if not self._open or self.attained - self._open[0][0] <= self.wanted_gap:
            return True
        return (
            self._threshold is not None and not self.guaranteed <= self._threshold < self.attained
        )

    @property
    def urgency(self) -> float:
        """What a step promises: the gap, for the steps that it has taken so far."""
        return min(self.attained - self.guaranteed, 1.0) / self.wanted_gap / (self.steps + 1)

    @property
    def bytes(self) -> int:
        return len(self._open) * 24 * len(self._widths)

    def _level(self, share: float = 0.01) -> float:
        """Return the value above which a box can be set aside: a little below the best so far."""
        if self.best is None:
            return 1.0  # The objective is 0 in a search for any network.
        level = self.attained - share * self.wanted_gap
        return level if self._threshold is None else min(level, self._threshold + _ROUNDING)

    # Attained values

    def offer(self, values: Floats) -> None:
        """Keep a network that meets the demands, if it beats the best so far."""
        if (value := self.objective.at(values)) < self.attained:
            gap = exact_gap(self._sizes.at(values) / self._scale, self._tol)
            self.attained, self.best = value, values
            self.wanted_gap = max(0.99 * gap, _NEGLIGIBLE) * self._scale

    def descend_from(self, point: Floats, deadline: float) -> None:
        """Offer what local search finds from some values of the leaves."""
        point, circuit = point.clip(*self._ranges), self._circuit
        if self.objective.at(evaluate(circuit, point)) == np.inf:
            point += 1e-3 * (self._ranges.mean(axis=0) - point)
        if self.objective.at(evaluate(circuit, point)) < np.inf:
            task = circuit, self._ranges, self.objective, point, 0.05 * self.wanted_gap, deadline
            for values in descend(self._relaxation.solver, *task):
                self.offer(values)

    # Guaranteed values

    def step(self, deadline: float) -> None:
        """Bound the box with the least bound, and split it unless that settles it."""
        bound, _, box, basis = heapq.heappop(self._open)
        self.steps += 1
        if not self._relaxation.narrow(box):
            return
        level = self._level()
        program, cost = self._relaxation.program(box, basis), self.objective.less(level)
        point = program.argmin(cost, deadline)
        proof, duals = program.proof(cost), program.duals
        if self.best is not None:
            self._closed = min(self._closed, level)
        if proof.bound >= 0:
            return
        if point is not None:
            bound = max(bound, self._ratio_bound(program, box, point, level, proof, deadline))
        basis = self._relaxation.solver.basis()
        if point is not None:
            self._look_near(point[self._circuit.leaves], bound, deadline)
            _narrow_by_costs(box, proof)
        if (
            self.best is not None
            and self.attained - bound <= self.wanted_gap
            and self._threshold is None
        ):
            self._closed = min(self._closed, bound)
            return
        if clock() >= deadline:
            self._keep(bound, box, basis)
            return
        parts = list(
            self._split(box, (box.lower + box.upper) / 2 if point is None else point, duals)
        )
        for part in parts:
            self._keep(bound, part, basis)
        if not parts:
            self._closed = min(self._closed, bound)

    def _keep(self, bound: float, box: Box, basis: Any) -> None:
        heapq.heappush(self._open, (bound, next(self._order), box, basis))

    def _ratio_bound(
        self,
        program: BoxProgram,
        box: Box,
        point: Floats,
        level: float,
        proof: Proof,
        deadline: float,
    ) -> float:
        """Bound the objective in a box, given a proof that falls short of a level."""
        objective = self.objective
        least, most = (objective.unit * end[objective.whole] for end in (box.lower, box.upper))
        if self.best is None:
            return -np.inf
        if least > 0 and least > 0.99 * most:
            return level + proof.bound / least
        # One step of Dinkelbach's method: the relaxation's own ratio is about the best level.
        whole = objective.unit * point[objective.whole]
        level = min(level, objective.numerator @ point / whole) if whole > 0 else level
        if least == 0:
            return self._bound_through_zero(program, level, deadline)
        cost = objective.less(level)
        program.argmin(cost, deadline)
        return level + min(program.proof(cost).bound, 0.0) / least

    def _bound_through_zero(self, program: BoxProgram, level: float, deadline: float) -> float:
        """Prove a level where the denominator may vanish, so that no shortfall is small enough.

        The multipliers are found for a cost that is a little lower on every node that they use.
        The true cost then keeps a surplus on each, which outweighs the rounding.
        """
        margin = max(0.5 * self.wanted_gap, 0.05 * (self.attained - level))
        cost = self.objective.less(level := level - margin)
        if program.argmin(cost, deadline) is None:
            return -np.inf
        proof = program.proof(cost)
        if -_ROUNDING * 1e3 < proof.bound < 0:
            program.argmin(cost - 0.02 * margin * program.weight_on_nodes(), deadline)
            proof = program.proof(cost)
        return level if proof.bound >= 0 else -np.inf

    def _look_near(self, point: Floats, bound: float, deadline: float) -> None:
        """Try the relaxation's own network, and now and then search from it."""
        values = evaluate(self._circuit, point)
        if is_admissible(self._circuit, values):
            self.offer(values)
        is_due = self.steps >= self._next_descent and self.attained - bound > self.wanted_gap
        if is_due:
            self._next_descent = self.steps * 2 + 2
            self.descend_from(point, deadline)

    def _split(self, box: Box, point: Floats, duals: Floats) -> Iterator[Box]:
        """Yield two parts of a box, chosen to cut off the relaxation's point."""
        circuit, width = self._circuit, box.upper - box.lower
        first, second = box, box.copy()
        if circuit.guards.size:
            missed = misses(circuit, point) + misses(
                circuit, evaluate(circuit, point[circuit.leaves])
            )
            guards = circuit.guards[missed > 0].ravel()
            for guard in guards[
                ~box.assumed[guards] & (box.lower[guards] == 0) & (width[guards] > 0)
            ]:
                first.assumed[guard], second.upper[guard] = True, 0.0
                yield from (first, second)
                return
        z, x, y = circuit.triples.T
        prices = np.abs(duals[len(circuit.rows.at_most) :]).reshape(-1, 4).sum(axis=1)
        errors = np.abs(point[z] - point[x] * point[y]) + 1e-6 * width[x] * width[y]
        errors *= prices + 1e-6 * (prices.max(initial=0.0) or 1.0)
        scores = np.bincount(x, errors, len(width)) + np.bincount(y, errors, len(width))
        scores = scores * width / self._widths * (width > _NARROWEST * box.upper)
        if not scores[node := scores.argmax()] > 0:
            return
        cut = point[node] + _CENTRING * (box.lower[node] + width[node] / 2 - point[node])
        first.upper[node] = second.lower[node] = cut
        yield from (first, second)


def settle(searches: Sequence[Search], limits: Limits, progress: Progress | None = None) -> None:
    """Take the most urgent step, until all searches are over or a limit is reached."""
    reported, waiting = clock(), list(searches)
    while waiting := [search for search in waiting if not search.is_over]:
        if clock() >= limits.deadline or sum(each.bytes for each in waiting) > limits.memory:
            return
        heed_interruption()
        if progress and clock() > reported + _POLL_SECONDS:
            progress(len(searches) - len(waiting), len(searches))
            reported = clock()
        max(waiting, key=lambda each: each.urgency).step(limits.deadline)


def _narrow_by_costs(box: Box, proof: Proof) -> None:
    """Drop what lies so far from a proof's favoured ends that its bound would reach 0."""
    with np.errstate(divide="ignore", over="ignore"):
        reach = -proof.bound * (1 + 1e-9) / np.abs(proof.reduced)
    rises = proof.reduced > 0
    np.minimum(box.upper, (box.lower + reach) * (1 + _ROUNDING), out=box.upper, where=rises)
    np.maximum(box.lower, box.upper * (1 - _ROUNDING) - reach, out=box.lower, where=~rises)
