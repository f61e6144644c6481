"""Branch and bound on the ranges of a circuit's nodes, for the least value of a ratio."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.inference.bounds.bracket import exact_gap
from credalnet.inference.bounds.context import Limits
from credalnet.inference.budget import heed_interruption
from credalnet.inference.milp.boxed import BoxProgram, CostBound
from credalnet.inference.statements.circuit import NodeBox, evaluate, misses
from credalnet.inference.statements.descent import Objective, descend, is_admissible
from credalnet.inference.statements.relaxation import CircuitRelaxation

_ROUNDING, _FINEST, _NEGLIGIBLE = 1e-12, 1e-10, 1e-140
_MAGNIFIED = 1e-7
_POLL_SECONDS = 0.1
_BYTES_PER_NODE = 32
_PROBINGS = 2

_RATIO_STEPS, _SLACK = 3, 0.1
"""A box's program is solved again while its bound lags its ratio by this share of the gap."""

_CENTRING = 0.3
"""A range is split this share of the way from the relaxation's point to its middle."""


class OpenBox(NamedTuple):
    """A box that is still open, with what its parent found.

    Attributes
    ----------
    order : breaks ties between equal bounds
    ratio : the least value in the parent's relaxation
    basis, prices : of the parent's linear program
    """

    bound: float
    order: int
    box: NodeBox
    ratio: float = np.inf
    basis: Any = None
    prices: Floats | None = None


class CircuitSearch:
    """The least value of an objective lies between `guaranteed` and `attained`.

    Until a network is offered, it only looks for one, and the objective must be 0.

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
        relaxation: CircuitRelaxation,
        objective: Objective,
        floor: float,
        tol: float,
        scale: float = 1.0,
        threshold: float | None = None,
    ) -> None:
        self._relaxation, self._circuit, self._objective = relaxation, relaxation.circuit, objective
        self._sizes, self._scale = objective._replace(numerator=objective.sizes), scale
        self._tol, self._threshold = max(tol / scale, _FINEST), threshold
        self.attained, self._wanted_gap = np.inf, self._tol * scale
        self.best: Floats | None = None
        root, leaves = relaxation.root, self._circuit.leaves
        self._ranges = np.array([root.lower[leaves], root.upper[leaves]])
        self._widths = np.maximum(root.upper - root.lower, _NEGLIGIBLE)
        self._open = [] if relaxation.is_empty else [OpenBox(floor, 0, root.copy())]
        self._floor, self._closed = floor, np.inf  # The least bound of all that was set aside.
        self.steps, self._next_descent, self._order = 0, 0, itertools.count(1)
        self._next_probe = _PROBINGS * (int(relaxation.is_close.sum()) + 10)

    @property
    def guaranteed(self) -> float:
        least = min(self._open[0].bound if self._open else np.inf, self._closed)
        return min(max(least, self._floor), self.attained)

    @property
    def witness(self) -> Floats:
        """`best`, once a network has been offered."""
        assert self.best is not None
        return self.best

    @property
    def is_over(self) -> bool:
        """Whether it is settled, or more steps would be of no use."""
        if not self._open or self.attained - self._open[0].bound <= self._wanted_gap:
            return True
        threshold = self._threshold
        return threshold is not None and not self.guaranteed <= threshold < self.attained

    @property
    def urgency(self) -> float:
        """What a step promises: the gap for the steps so far. That of a rare value counts more."""
        gap = min(self.attained - self.guaranteed, self._scale)
        return gap / math.sqrt(self._wanted_gap * self._scale) / (self.steps + 1)

    @property
    def bytes(self) -> int:
        return len(self._open) * len(self._widths) * _BYTES_PER_NODE

    @property
    def _level(self) -> float:
        """The value above which a box can be set aside: a little below the best so far."""
        if self.best is None:
            return 1.0
        level = self.attained - 0.01 * self._wanted_gap
        return level if self._threshold is None else min(level, self._threshold + _ROUNDING)

    # Attained values

    def offer(self, values: Floats) -> None:
        """Keep a network that meets the demands, if it beats the best so far."""
        value = self._objective.at(values)
        if value < self.attained and (self.best is None or self._is_trusted(values)):
            gap = exact_gap(self._sizes.at(values) / self._scale, self._tol)
            self.attained, self.best = value, values
            self._wanted_gap = max((1 - 1e-6) * gap, _NEGLIGIBLE) * self._scale

    def _is_trusted(self, values: Floats) -> bool:
        """Whether a ratio owes nothing to the hair by which a network may miss the demands.

        That hair is magnified where some entry, and with it the denominator, nearly vanishes.
        """
        (lower, upper, _), whole = self._relaxation.root, self._objective.whole
        entries = self._relaxation.entries
        inside = entries[values[entries] > 1.001 * lower[entries]]
        least = (values[inside] / upper[inside].clip(min=_NEGLIGIBLE)).min(initial=1.0)
        miss = misses(self._circuit, values).max(initial=np.finfo(float).eps)
        return bool(miss <= _MAGNIFIED * max(least, values[whole] / upper[whole]))

    def descend_from(self, point: Floats, deadline: float) -> None:
        """Offer what local search finds from some values of the leaves."""
        point, circuit = point.clip(*self._ranges), self._circuit
        if self._objective.at(evaluate(circuit, point)) == np.inf:
            point += 1e-3 * (self._ranges.mean(axis=0) - point)
        if self._objective.at(evaluate(circuit, point)) < np.inf:
            problem = self._relaxation.solver, circuit, self._ranges, self._objective
            for values in descend(*problem, point, 0.05 * self._wanted_gap, deadline):
                self.offer(values)

    def _look_near(self, point: Floats, bound: float, deadline: float) -> None:
        """Try the relaxation's own network, and ever less often search from it."""
        if is_admissible(self._circuit, values := evaluate(self._circuit, point)):
            self.offer(values)
        if self.steps >= self._next_descent and self.attained - bound > self._wanted_gap:
            self._next_descent = self.steps * 3 // 2 + 2
            self.descend_from(point, deadline)

    # Guaranteed values

    def step(self, deadline: float) -> None:
        """Bound the box with the least bound, and split it unless that settles it."""
        self.steps += 1
        if self.best is not None and self.steps >= self._next_probe:
            self._probe(deadline)
            return
        branch, relaxation = heapq.heappop(self._open), self._relaxation
        if not relaxation.narrow(box := branch.box):
            return
        # The families' planes are padded, which would spoil a proof through a denominator of 0.
        prices = branch.prices if box.lower[self._objective.whole] > 0 else None
        program = relaxation.program(box, branch.basis, prices)
        bound, ratio, point = self._bound(program, branch, deadline)
        basis, prices = relaxation.solver.basis(), relaxation.prices(program.duals, prices)
        if point is not None and bound < self._level:
            self._look_near(point[self._circuit.leaves], bound, deadline)
        proof = program.proof(self._objective.less(level := self._level))
        if self.best is not None:
            self._closed = min(self._closed, level)
        if bound >= level or proof.bound >= 0:
            return
        if point is not None:
            _narrow_by_costs(box, proof)
        if self._threshold is None and self.attained - bound <= self._wanted_gap:
            parts = []
        elif clock() >= deadline:
            parts = [box]
        else:
            parts = self._split(
                box, (box.lower + box.upper) / 2 if point is None else point, prices
            )
        for part in parts:
            heapq.heappush(
                self._open, OpenBox(bound, next(self._order), part, ratio, basis, prices)
            )
        if not parts:
            self._closed = min(self._closed, bound)

    def _probe(self, deadline: float) -> None:
        """Narrow all open boxes to where the relaxation of their hull can beat the best so far."""
        boxes, relaxation = [branch.box for branch in self._open], self._relaxation
        hull, cutoff = relaxation.root.copy(), self._objective.less(self._level)
        hull.lower[:] = reduce(np.minimum, (box.lower for box in boxes))
        hull.upper[:] = reduce(np.maximum, (box.upper for box in boxes))
        self._next_probe, self._closed = 2 * self.steps, min(self._closed, self._level)
        if not all(relaxation.probe(hull, deadline, cutoff) for _ in range(_PROBINGS)):
            self._open.clear()
        for box in boxes:
            np.maximum(box.lower, hull.lower, out=box.lower)
            np.minimum(box.upper, hull.upper, out=box.upper)

    def _bound(
        self, program: BoxProgram, branch: OpenBox, deadline: float
    ) -> tuple[float, float, Floats | None]:
        """Return a box's bound, the least ratio in its relaxation, and the point that has it.

        A bound on ``numerator - guess * denominator`` bounds the ratio, the better the nearer the
        guess is. The parent's ratio is mostly near enough, and else Dinkelbach's method goes on.
        """
        objective, level, (bound, _, box, ratio, *_) = self._objective, self._level, branch
        if self.best is None:
            return bound, np.inf, program.argmin(objective.less(level), deadline)
        least, most = (objective.unit * end[objective.whole] for end in (box.lower, box.upper))
        for _ in range(_RATIO_STEPS):
            cost = objective.less(guess := min(ratio, level))
            point, surplus = program.argmin(cost, deadline), program.proof(cost).bound
            if surplus >= 0 or least > 0:
                bound = max(bound, guess + surplus / (most if surplus >= 0 else least))
            if point is None or bound >= level:
                break
            whole = objective.unit * point[objective.whole]
            ratio = objective.numerator @ point / whole if whole > 0 else guess
            if least == 0:
                proved = self._bound_through_zero(program, min(ratio, level), deadline)
                return max(bound, proved), level, point
            if min(ratio, level) - bound <= _SLACK * max(level - ratio, 0.0):
                break
        return bound, ratio, point

    def _bound_through_zero(self, program: BoxProgram, ratio: float, deadline: float) -> float:
        """Prove nearly a ratio where the denominator may vanish, so that no shortfall is harmless.

        The multipliers are found for a cost that is a little lower on every node that they use.
        The true cost then keeps a surplus on each, which outweighs the rounding.
        """
        margin = max(0.5 * self._wanted_gap, _SLACK * (self.attained - ratio))
        cost = self._objective.less(ratio - margin)
        if program.argmin(cost, deadline) is None:
            return -np.inf
        if -1e3 * _ROUNDING * self._scale < program.proof(cost).bound < 0:
            program.argmin(cost - 0.02 * margin / self._scale * program.weight_on_nodes(), deadline)
        return ratio - margin if program.proof(cost).bound >= 0 else -np.inf

    def _split(self, box: NodeBox, point: Floats, prices: Floats) -> list[NodeBox]:
        """Return two parts of a box that cut off the relaxation's point, unless it is too small."""
        circuit, width, other = self._circuit, box.upper - box.lower, box.copy()
        if circuit.guards.size:
            network = evaluate(circuit, point[circuit.leaves])
            missed = misses(circuit, point) + misses(circuit, network)
            guards = circuit.guards[missed > 0].ravel()
            for guard in guards[(~box.assumed & (box.lower == 0) & (width > 0))[guards]][:1]:
                box.assumed[guard], other.upper[guard] = True, 0.0
                return [box, other]
        z, x, y = circuit.triples.T
        errors = point[x] * point[y] - point[z]
        least_price = 1e-6 * (abs(prices).max(initial=0) or 1)
        # A node's score is what its products' errors cost together. Without prices, sizes decide.
        costs = prices * errors + least_price * (abs(errors) + 1e-6 * width[x] * width[y])
        shared = abs(np.bincount(x, costs, len(width)) + np.bincount(y, costs, len(width)))
        scores = shared * width / self._widths * (width > _FINEST * box.upper + _NEGLIGIBLE)
        if not scores[node := scores.argmax()] > 0:
            return []
        inside = np.clip(point[node], box.lower[node], box.upper[node])
        middle = box.lower[node] + width[node] / 2
        box.upper[node] = other.lower[node] = inside + _CENTRING * (middle - inside)
        return [box, other]


def settle(
    searches: Sequence[CircuitSearch], limits: Limits, progress: Progress | None = None
) -> None:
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


def _narrow_by_costs(box: NodeBox, proof: CostBound) -> None:
    """Drop what lies so far from a proof's favoured ends that its bound would reach 0."""
    with np.errstate(divide="ignore", over="ignore"):
        reach = -proof.bound * (1 + 1e-9) / np.abs(proof.reduced)
    rises = proof.reduced > 0
    np.minimum(box.upper, (box.lower + reach) * (1 + _ROUNDING), out=box.upper, where=rises)
    np.maximum(box.lower, box.upper * (1 - _ROUNDING) - reach, out=box.lower, where=~rises)
