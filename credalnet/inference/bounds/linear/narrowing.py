"""Work on one node with probes: drop what is dominated, then bound what is left."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet.inference.bounds.ascent import ascend, evaluate, gradient
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.context import Cell
from credalnet.inference.bounds.linear.branching import load_node, save_node
from credalnet.inference.bounds.linear.credit import least_sum, survey
from credalnet.inference.bounds.linear.probing import probe_choices
from credalnet.inference.bounds.linear.relaxation import STEP_OVERHEAD
from credalnet.inference.bounds.workspace import Workspace

_NEGLIGIBLE = 0.02
"""The least important choices are not probed, up to this share of the bound's shortfall."""

_SWEEPS = 2
"""A probe runs the plan inwards and outwards."""

_WORTH_REPEATING = 0.1
"""Probing is repeated while it removes this share of the shortfall, or pins as many entries
for each choice probed."""


class Narrowing:
    """One node of a proof, loaded into a workspace.

    Parameters
    ----------
    effort : about the most multiplications for one round of probes
    report : called with each bound found on the node

    Attributes
    ----------
    guide : shape (entries,)
        The gradient near the node's best network, which says where each choice should go.
    doubt : shape (choices,)
        How much each choice keeps the node from closing.
    better : shape (entries,), or None
        A point of the node that beats the best network known.
    refuted : whether `better` lies below the level, so that the node cannot close
    cut_short : whether more effort would have probed more choices
    """

    def __init__(
        self,
        bracket: Bracket,
        space: Workspace,
        cell: Cell,
        node: Floats,
        level: float,
        effort: float,
        report: Callable[[float], None],
    ) -> None:
        self._bracket, self._space, self._node, self._level = bracket, space, node, level
        self._effort, self._report = effort, report
        self._cell, self.sets = cell, space.sets_for(cell)
        self._firsts = self.sets.choices.records["first"]
        self.guide = self.doubt = np.empty(0)
        self.better: Floats | None = None
        self.refuted = self.cut_short = False
        self.restore()

    def restore(self) -> None:
        """Load the node, as narrowed so far."""
        load_node(self.sets, self._node, self._bracket.gamble, self._level)

    def close(self) -> bool:
        """Narrow the node for as long as that pays, and return whether it is proved."""
        previous, was_cut, cascading = -np.inf, False, False
        while (bound := self._bound()) < 0:
            regret, spread = self._survey()
            if self.refuted or self._space.stopped:
                return False
            gained = bound > (1 - _WORTH_REPEATING) * previous
            if was_cut or not (gained or cascading):
                self.cut_short = was_cut and gained
                return self._close_with_debts(bound, regret, spread)
            queue, was_cut = self._queue(regret + spread, -bound * _NEGLIGIBLE)
            previous, before = bound, self._open_entries()
            # Pinning the choices that move most sharpens the probes of all the others.
            self._probe(
                queue[np.argsort(-spread[queue], kind="stable")], bound, np.zeros(len(regret))
            )
            if self._space.stopped:
                return False
            save_node(self.sets, self._node)
            cascading = before - self._open_entries() > _WORTH_REPEATING * len(queue)
        return True

    def _close_with_debts(self, bound: float, regret: Floats, spread: Floats) -> bool:
        """Fix the choices in doubt at their best points, and see if their debts leave a proof."""
        slack = self._bracket.wanted_gap * self._space.evidence_range[0]
        queue, was_cut = self._queue(regret, regret.sum() * min(0.3 * slack / -bound, _NEGLIGIBLE))
        self.cut_short |= was_cut
        # A debt far above the choice's share of the relaxation's loss is a bad trade.
        allowed = 10 * (slack - bound) * regret / (regret.sum() or 1.0)
        debts = self._probe(queue, bound, allowed)
        self.doubt = np.cbrt(debts * regret * spread) + 1e-3 * regret
        return self._bound(debts[debts <= allowed].sum()) >= 0

    def _open_entries(self) -> int:
        entries = self.sets.choices.entries
        return int(np.count_nonzero(self.sets.lower[entries] < self.sets.upper[entries]))

    def _bound(self, debt: float = 0.0) -> float:
        bound = least_sum(self._space.relaxation, self.sets, debt)
        self._report(bound)
        return bound

    def _survey(self) -> tuple[Floats, Floats]:
        """Survey the choices, and try the network of their cheapest points."""
        work = self._space.relaxation
        found = survey(work, self.sets)
        if self._space.stopped:
            return found
        if not len(self.guide):
            self.guide = self._find_guide(work.point.copy())
        self._consider(evaluate(self._space, self._bracket.gamble, work.point), work.point.copy())
        return found

    def _find_guide(self, start: Floats) -> Floats:
        bracket, space, entries = self._bracket, self._space, self.sets.choices.entries
        point = bracket.best
        holds_best = (point[entries] >= self.sets.lower[entries] - 1e-12).all() and (
            point[entries] <= self.sets.upper[entries] + 1e-12
        ).all()
        if not holds_best or bracket.engine.root.relaxed:
            enough = bracket.least_gain
            relaxed = self._cell._replace(regions=(), sets=self.sets)
            value, point = ascend(space, relaxed, bracket.gamble, start, enough)
            self._consider(value, point)
        # A little of the centre gives a direction to rows that the best network never reaches.
        evaluate(space, bracket.gamble, 0.99 * point + 0.01 * bracket.engine.problem.centre)
        return gradient(space, bracket.gamble, self._level).copy()

    def _consider(self, value: float, point: Floats) -> None:
        if value < self._bracket.attained and not self.refuted:
            self.better, self.refuted = point, value < self._level

    def _queue(self, importance: Floats, negligible: float) -> tuple[Ints, bool]:
        """Return the most important choices that the effort allows, in the plan's order."""
        choices = self.sets.choices
        ranked = np.argsort(importance)
        worthwhile = ranked[np.cumsum(importance[ranked]) > negligible][::-1]
        # On a long chain the steps are tiny, and their number is what counts.
        steps = len(self._space.relaxation.plan.steps)
        work = max(self._space.engine.work / 2, _SWEEPS * STEP_OVERHEAD * steps)
        cost = np.cumsum(choices.records["width"][worthwhile]) * work
        queue = worthwhile[: max(int(np.searchsorted(cost, self._effort)), 1)]
        readers = self._space.probe.consumer[choices.entries[self._firsts[queue]]]
        return queue[np.argsort(readers, kind="stable")], len(queue) < len(worthwhile)

    def _probe(self, queue: Ints, bound: float, allowed: Floats) -> Floats:
        space, debts = self._space, np.zeros(len(self._firsts))
        probe = space.probe._replace(negligible=-bound / 1000)
        probe_choices(space.relaxation, self.sets, probe, queue, self.guide, allowed, debts)
        return debts
