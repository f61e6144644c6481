"""The buffers in which one thread runs a query's plans."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from credalnet._arrays import Floats
from credalnet.inference.bounds.choices import Sets
from credalnet.inference.bounds.context import Cell, Engine
from credalnet.inference.bounds.linear.branching import load_node
from credalnet.inference.bounds.linear.probing import Probe
from credalnet.inference.bounds.linear.relaxation import Relaxation, sweep_inwards
from credalnet.inference.bounds.meter import STOP, WORK
from credalnet.inference.plan.contraction import SMALL, Tape

_UNKNOWN_RANGE = (0.0, np.inf)


class Workspace:
    """The buffers in which one thread runs an engine's plans."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.tape = Tape.of(engine.joint)
        self.meter = engine.new_meter()
        self._evidence_range = _UNKNOWN_RANGE

    @property
    def stopped(self) -> bool:
        return bool(self.meter[STOP])

    @property
    def work_done(self) -> int:
        return int(self.meter[WORK])

    @cached_property
    def gradient(self) -> Floats:
        return np.empty(self.engine.joint.length)

    @cached_property
    def probe(self) -> Probe:
        return Probe.of(self.relaxation.plan, self.engine.problem.entry_count)

    @cached_property
    def relaxation(self) -> Relaxation:
        plan, problem = self.engine.relaxation, self.engine.problem
        assert plan is not None
        entries = problem.entry_count
        tiny = any(((ends > 0) & (ends < SMALL)).any() for ends in (problem.lower, problem.upper))
        return Relaxation(
            plan,
            scales=np.ones(len(plan.steps)),
            underflow=1e-315 if tiny else 0.0,
            low_weight=np.zeros(plan.length + entries),
            high_weight=np.zeros(plan.length + entries),
            cost=np.zeros(entries),
            paid=np.zeros(entries),
            point=np.zeros(entries),
            regret=np.zeros(entries),
            pick_cost=np.zeros(entries),
            pick=np.zeros(entries),
            meter=self.meter,
            penalty=np.empty(0),
        )

    @cached_property
    def _bounds(self) -> Floats:
        return np.zeros((2, len(self.relaxation.low_weight)))

    def _sets_like(self, sets: Sets) -> Sets:
        return Sets(sets.choices, self._bounds[0], self._bounds[1], np.empty(len(sets.points)))

    def sets_for(self, cell: Cell) -> Sets:
        """Return this workspace's sets, laid out for a cell's nodes."""
        _ = self.evidence_range  # Finding it sets the relaxation's scales.
        return self._sets_like(cell.sets)

    def load(self, cell: Cell, gamble: Floats, level: float) -> Sets:
        """Return this workspace's sets, holding a whole cell and the gamble less the level."""
        sets = self.sets_for(cell)
        load_node(sets, np.concatenate(cell.sets[1:]), gamble, level)
        return sets

    @property
    def evidence_range(self) -> tuple[float, float]:
        """Bounds on P(evidence), in the units of the relaxation's results."""
        if self._evidence_range == _UNKNOWN_RANGE:
            root = self.engine.root.sets
            self._evidence_range = self._bound_evidence(root.lower, root.upper, rescale=True)
        return self._evidence_range

    def evidence_at(self, point: Floats) -> float:
        """Return P(evidence) in one network, in the same units."""
        return self._bound_evidence(point, point, rescale=False)[0]

    def _bound_evidence(self, lower: Floats, upper: Floats, rescale: bool) -> tuple[float, float]:
        problem, work, root = self.engine.problem, self.relaxation, self.engine.root.sets
        sets = self._sets_like(root)
        ones = np.ones(problem.size_of(problem.gamble.scope))
        load_node(sets, np.concatenate([lower, upper, root.points]), ones, 0.0)
        least = max(sweep_inwards(work, sets, True, rescale), 0.0)
        return _UNKNOWN_RANGE if self.stopped else (least, float(sets.upper[work.plan.length - 1]))
