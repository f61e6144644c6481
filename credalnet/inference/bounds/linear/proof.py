"""An attempt to prove that no network's expectation lies below one level, a slice at a time."""

from __future__ import annotations

import enum

import numpy as np

from credalnet._arrays import Floats
from credalnet.inference.bounds.ascent import ascend, best_response, evaluate, gradient
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.choices import choose_all
from credalnet.inference.bounds.linear import branching
from credalnet.inference.bounds.linear.branching import (
    ATTAINED,
    LEVEL,
    MAX_CHILDREN,
    Goal,
    save_node,
)
from credalnet.inference.bounds.linear.narrowing import Narrowing
from credalnet.inference.bounds.meter import WORK
from credalnet.inference.bounds.workspace import Workspace

# Work in Python, counted as the multiplications that a kernel would do in that time.
_NODE_OVERHEAD = 100_000
_CELL_OVERHEAD = 500_000
_TIED_OVERHEAD = 20_000

_FIRST_EFFORT = 3e7
_PENALISED_DEPTH = 64
_THINNEST = 1e-9


class Outcome(enum.Enum):
    OPEN = enum.auto()
    PROVED = enum.auto()
    REFUTED = enum.auto()
    ABANDONED = enum.auto()


class Proof:
    """Branch and bound over the cells of a query, and over the vertices within each.

    The level is `gap` below the bracket's attained value. With `probing` a node costs far more
    and its bound is far tighter. That wins where the sets are small, and loses where they are wide.
    """

    def __init__(self, bracket: Bracket, gap: float, probing: bool = False) -> None:
        self._bracket, self._probing = bracket, probing
        marks = np.array([bracket.attained, bracket.level_for(gap)])
        self._goal = Goal(
            bracket.gamble, bracket.best.copy(), marks, gap, bracket.relative_gap(gap)
        )
        self._start = self._cell = bracket.cell
        self._cells = [self._cell]
        self._stack, self._depth = np.empty((0, 0)), 0
        self._at_root = True
        self._is_stalled = False  # Whether a point that is not quite compatible lowered the level.
        self._effort = _FIRST_EFFORT

    @property
    def level(self) -> float:
        return float(self._goal.marks[LEVEL])

    def advance(self, space: Workspace, budget: float) -> Outcome:
        """Do about so many multiplications."""
        end = space.work_done + budget
        while (self._depth or self._cells) and self._bracket.guaranteed < self.level:
            if self._bracket.attained < self.level or self._bracket.cell is not self._start:
                return Outcome.REFUTED
            if space.stopped or space.work_done > end:
                return Outcome.OPEN
            if not self._ready_stack():
                return Outcome.ABANDONED
            left = int(end - space.work_done)
            if not (self._probe_node(space) if self._probing else self._search(space, left)):
                return Outcome.ABANDONED
        self._bracket.prove(self.level)
        return Outcome.ABANDONED if self._is_stalled else Outcome.PROVED

    def _ready_stack(self) -> bool:
        """Open the next cell if need be, and make room to branch. Return False if there is none."""
        if not self._depth:
            self._cell = self._cells.pop()
        elif self._depth + MAX_CHILDREN <= len(self._stack):
            return True
        stack = self._bracket.engine.allot(2 * self._depth + 2 * MAX_CHILDREN, self._cell.node_size)
        if stack is None:
            return False
        if self._depth:
            stack[: self._depth] = self._stack[: self._depth]
        else:
            save_node(self._cell.sets, stack[0])
        self._stack, self._depth = stack, max(self._depth, 1)
        return True

    def _search(self, space: Workspace, budget: int) -> bool:
        """Run plain branch and bound. Return False if rounding keeps a node open."""
        goal, relaxed = self._goal, bool(self._cell.relaxed)
        before = goal.marks[ATTAINED] = min(goal.marks[ATTAINED], self._bracket.attained)
        sets = space.sets_for(self._cell)
        status, self._depth = branching.search(
            space.relaxation, sets, space.tape, goal, self._stack, self._depth, budget, relaxed
        )
        if status == branching.FOUND:
            return self._meet(space, goal.best.copy(), refuted=True)
        if goal.marks[ATTAINED] < before:
            self._bracket.offer(space, goal.best.copy())
            shortfall = self._bracket.attained - goal.marks[ATTAINED]
            self._is_stalled = shortfall > 0.1 * goal.gap + 1e-12 * abs(self._bracket.attained)
        return status != branching.STUCK

    def _probe_node(self, space: Workspace) -> bool:
        """Narrow the top node, then close it or branch. Return False if neither can be done."""
        bracket, work = self._bracket, space.relaxation

        def report(bound: float) -> None:
            if self._at_root:
                bracket.prove_from(space, self.level, bound)

        top = self._stack[self._depth - 1]
        node = Narrowing(bracket, space, self._cell, top, self.level, self._effort, report)
        closed = node.close()
        space.meter[WORK] += _NODE_OVERHEAD
        if node.better is not None and not self._meet(space, node.better, node.refuted):
            return False
        if closed:
            self._depth -= 1
        elif node.cut_short:
            self._effort *= 4
        elif not (node.refuted or space.stopped):
            node.restore()
            if (choice := branching.most_doubtful(node.sets, node.doubt)) < 0:
                return False
            work.cost[:] = node.guide
            choose_all(node.sets, work.cost, work.point)
            self._depth = branching.branch(
                work, node.sets, bracket.gamble, self.level, self._stack, self._depth, choice
            )
            self._at_root = False
        return True

    def _meet(self, space: Workspace, point: Floats, refuted: bool) -> bool:
        """Learn from a good point of the cell, which relaxed regions may make incompatible.

        If it `refuted` the level and no compatible network does, halve the cell to cut it off.
        Return False if that cannot be done.
        """
        bracket, cell = self._bracket, self._cell
        if not cell.relaxed:
            bracket.polish(space, cell, point)
            return not refuted or bracket.attained < self.level
        cost = gradient(space, bracket.gamble, evaluate(space, bracket.gamble, point)).copy()
        start = best_response(cell.sets, cell.relaxed, cost, point)
        _, compatible = ascend(space, cell, bracket.gamble, start, bracket.least_gain, rounds=2)
        if evaluate(space, bracket.gamble, compatible) < bracket.attained:
            bracket.polish(space, bracket.engine.root, compatible)
        if not refuted or bracket.attained < self.level:
            return True
        self._depth, self._at_root = 0, False
        tied = sum(len(region.tie.entries) for region in cell.relaxed)
        space.meter[WORK] += _CELL_OVERHEAD + _TIED_OVERHEAD * tied
        return self._closes_with_penalty(space, compatible) or self._halve(cost, point)

    def _closes_with_penalty(self, space: Workspace, compatible: Floats) -> bool:
        """Search the cell again, briefly, with the constraints left out priced at a good point.

        The relaxation then loses only the square of the regions' size.
        """
        cell, gamble = self._cell, self._bracket.gamble
        stack = self._bracket.engine.allot(_PENALISED_DEPTH, cell.node_size)
        if stack is None or evaluate(space, gamble, compatible) == np.inf:
            return False
        save_node(cell.sets, stack[0])
        cost = gradient(space, gamble, self.level) * space.evidence_at(compatible)
        penalty = np.zeros(len(cost) + 1)
        for region in cell.relaxed:
            penalty[region.tie.entries], constant = region.penalty(cost)
            penalty[-1] += constant
        fixed = cell.sets.choices.owner < 0
        penalty[-1] += penalty[:-1][fixed] @ cell.sets.lower[fixed]
        work = space.relaxation._replace(penalty=penalty)
        goal = self._goal._replace(marks=np.array([-np.inf, self.level]))
        budget = max(_CELL_OVERHEAD, 10 * self._bracket.engine.work)
        status, _ = branching.search(
            work, space.sets_for(cell), space.tape, goal, stack, 1, budget, False
        )
        return status == branching.PROVED

    def _halve(self, cost: Floats, point: Floats) -> bool:
        """Replace the cell by two, cutting where its relaxation gains most at a point."""
        cell = self._cell
        scores = [(region.blame(cost, point), region) for region in cell.relaxed]
        score, region = max(scores, key=lambda pair: pair[0].max())
        column, (lower, upper) = int(score.argmax()), region.ranges
        unit = region.tie.block.polytope.units[region.tie.positions[column]]
        if upper[column] - lower[column] < _THINNEST * unit:
            return False
        halves = region.halves(column)
        for half in halves:
            regions = [half if each is region else each for each in cell.regions]
            self._cells.append(self._bracket.engine.cell(regions, cell.ranges))
        return bool(halves)
