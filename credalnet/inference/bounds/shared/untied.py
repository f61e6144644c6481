"""Bounds from the network with its ties cut, in which each row has its own copy of a parameter.

That network holds all the tied ones, so whatever the ordinary methods prove of it is guaranteed.
The loss is of first order in a box's size, and it vanishes where all the copies pull the same way.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from credalnet._arrays import Floats
from credalnet.inference.bounds.ascent import evaluate, gradient
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.context import Engine
from credalnet.inference.bounds.shared.boxes import OpenBoxes
from credalnet.inference.bounds.shared.descent import descend
from credalnet.inference.bounds.shared.domain import Box, Domain
from credalnet.inference.bounds.strategy import first_task
from credalnet.inference.bounds.tasks import Method, Task
from credalnet.inference.bounds.trees.task import propagate
from credalnet.inference.bounds.turns import Turns
from credalnet.inference.bounds.workspace import Workspace

_LONG = 40

_PRECISION = 0.15
"""A box is solved to this share of what separates it from the best tied value."""


class WholeUntied(Bracket):
    """The bracket of the whole untied network, which hands every proof to the tied one."""

    def __init__(self, tied: Bracket, engine: Engine, centre: Floats) -> None:
        super().__init__(engine, tied.gamble, centre, tied.tol, tied.threshold)
        self._tied = tied

    @property
    def is_settled(self) -> bool:
        is_beaten = self._tied.guaranteed >= self.attained
        return is_beaten or self._tied.is_settled or super().is_settled

    def prove(self, level: float) -> None:
        super().prove(level)
        self._tied.prove(self.guaranteed)


class _PartUntied(Bracket):
    """The bracket of the untied network within one box."""

    def __init__(self, tied: Bracket, engine: Engine, centre: Floats, boxes: OpenBoxes) -> None:
        super().__init__(engine, tied.gamble, centre, tied.tol)
        self._tied, self._boxes = tied, boxes

    @property
    def wanted_gap(self) -> float:
        return max(_PRECISION * (self._tied.attained - self.attained), self._tied.wanted_gap / 2)

    def relative_gap(self, gap: float) -> float:
        return 0.0

    @property
    def is_settled(self) -> bool:
        return self.guaranteed >= self._boxes.level or super().is_settled


def search_untied(tied: Bracket, whole: WholeUntied) -> Method:
    """Halve the parameters whose copies disagree, and run the ordinary methods in each box."""
    space = yield
    assert tied.engine.problem.parameters is not None
    domain = Domain(tied.engine.problem.parameters)
    boxes = OpenBoxes(tied, domain)
    _branch(space, tied, domain, boxes, domain.whole, whole.guaranteed, whole.best)
    while (taken := boxes.take()) is not None:
        space = yield
        bound, box = taken
        if (theta := domain.middle(box)) is None:
            continue
        engine = tied.engine.untied(*box, theta)
        point = engine.problem.centre
        if (centre := space.tape.distribution(point)) is not None:
            part, own = _PartUntied(tied, engine, centre, boxes), Workspace(engine)
            for turns in _stages(part):
                while not part.is_settled and turns.take_one(own):
                    space = yield
            bound, point = max(bound, part.guaranteed), part.best
        _branch(space, tied, domain, boxes, box, bound, point)


def _stages(part: Bracket) -> Iterator[Turns]:
    """On a long chain with few states, set propagation is so much quicker that it goes first."""
    problem = part.engine.problem
    if len(problem.names) > _LONG and max(problem.sizes) <= 3 and not problem.snapshot.gates:
        yield Turns([Task([part], propagate([part]))])
    if not part.is_settled:
        yield Turns([first_task([part])])


def _branch(
    space: Workspace,
    tied: Bracket,
    domain: Domain,
    boxes: OpenBoxes,
    box: Box,
    bound: float,
    loose: Floats,
) -> None:
    """Tie a good untied network up again, and halve the parameter for which that costs most."""
    problem, width = tied.engine.problem, box.upper - box.lower
    parameters = problem.parameters
    assert parameters is not None
    doubt = 1e-30 * box.relative_widths
    if bound < boxes.level and (value := evaluate(space, tied.gamble, loose)) < np.inf:
        cost = np.nan_to_num(gradient(space, tied.gamble, value), posinf=0, neginf=0)
        if (cheapest := domain.minimize(box, parameters.slopes(cost))) is None:
            return
        point = problem.with_theta(loose, cheapest[0])
        if evaluate(space, tied.gamble, point) < tied.attained:
            descend(space, tied, domain, point)
        # An entry's loss is shared among its parameters by how far each can move it.
        entries, owners = parameters.entries[parameters.follower], parameters.parameter
        moves = np.abs(parameters.weight) * width[owners]
        shares = moves / np.maximum(np.bincount(entries, moves)[entries], 1e-300)
        losses = np.bincount(owners, shares * (cost * (point - loose))[entries], len(width))
        pulls = np.bincount(owners, moves * np.abs(cost[entries]), len(width))
        doubt += np.abs(losses) + 1e-3 * pulls
    doubt *= box.can_be_cut
    if bound >= boxes.level or not doubt.any():
        boxes.close(bound)
    else:
        boxes.add(bound, box.halves(int(doubt.argmax())))
