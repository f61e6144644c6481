"""Bracket the least and the greatest value of information of one variable.

Let p be one network's posterior, b an action, and d a rule that gives an action for each outcome.
The value in that network is V(p) = max over d of min over b of p (u_d - u_b). So

    least V  = min over b of [min over p of max over d of p (u_d - u_b)]
    least -V = min over d of [min over p of max over b of p (u_b - u_d)].

Each square bracket is a *case*, with a fixed *base* u_b or u_d, in which a network is met by its
best *reply*. No mixture of replies does better than the best one. So the least expectation of
(any mixture of replies) - base, which the engine bounds, is a guarantee for the case. The mixture
is the best against the networks met so far, and each search either proves it or meets a new one.

The rules are too many to list. A case may therefore allow several actions after an outcome. Its
base is then their greatest utility in each cell, which no rule among them exceeds.

A mixture of networks is no network, so the guarantee may stop short of every true value. The
search then looks between the mixed networks, and after that halves the sets in which they differ.
"""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Bools, Floats
from credalnet._jit import clock
from credalnet.inference.bounds.bracket import exact_gap
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.games import solve_game
from credalnet.inference.observations.stakes import Cells, Reversal
from credalnet.inference.observations.subsets import Met, Subset

MAX_HALVINGS = 64

_BATCH = 32
"""So many cases of an end are proved side by side, and share the engine's passes."""

_RUNG = 0.05
"""A proof tries to leave this share of a case's gap, or less once that is small."""

_SHORTEST_PROOF = 0.05
"""Seconds. With less, the engine has no time for its ratio bounds."""

_ROUNDING, _TINY = 1e-12, 1e-140


@dataclass(order=True)
class Case:
    """A guarantee for some networks and some actions, which have shape (actions, outcomes)."""

    bound: float
    subset: Subset = field(compare=False)
    allowed: Bools = field(compare=False)


class End:
    """The least of `sign` * V, which lies between `guaranteed` and `attained`.

    Attributes
    ----------
    cases : a heap of those that more work may improve
    stuck : the weakest guarantee of the others
    best : the network that gives `attained`
    """

    def __init__(self, cells: Cells, sign: int, cases: list[Case], first: Met) -> None:
        self.sign, self.cases, self.stuck = sign, cases, math.inf
        self._reply = cells.informed if sign > 0 else cells.blind
        self.replies = self._reply(first.posterior)[None]
        self.best, self.attained = first, math.inf

    @property
    def guaranteed(self) -> float:
        return min(self.attained, self.stuck, *(case.bound for case in self.cases[:1]))

    def is_open(self, wanted: float) -> bool:
        return bool(self.cases) and self.cases[0].bound < self.attained - wanted

    def play(self, posteriors: Floats, base: Floats, wanted: float) -> tuple[Floats, Floats]:
        """Return the gamble that is best against all of some posteriors, and their worst mix."""
        while True:
            mixture, belief = solve_game((self.replies - base) @ posteriors.T)
            reply = self._reply(mean := belief @ posteriors)
            if ((reply - self.replies) @ mean).min() <= wanted / 10:
                return mixture @ (self.replies - base), belief
            self.replies = np.vstack([self.replies, reply])


class Lemma(NamedTuple):
    """What is to be proved for a case: that a gamble's expectation stays above a level."""

    end: End
    case: Case
    gamble: Floats
    level: float


class ValueSearch:
    """The search for both ends of one candidate's value.

    Parameters
    ----------
    before : shape (actions,)
        The actions that may be best without the outcome.
    cap : a number that the value is known not to exceed

    Attributes
    ----------
    after : shape (actions, outcomes)
        The actions that may be best after each outcome. The caller narrows it.
    change : a network in which an outcome changes the decision, and how, once one is met
    """

    def __init__(self, cells: Cells, whole: Subset, before: Bools, cap: float, tol: float) -> None:
        self._cells, self._tol, self._halvings = cells, tol, 0
        self.after = np.ones((len(before), cells.outcomes), bool)
        self.change: tuple[Met, Reversal] | None = None
        actions, centre = np.arange(len(before))[:, None], whole.met[0]
        blind = [Case(0.0, whole, self.after & (actions == b)) for b in np.flatnonzero(before)]
        informed = [Case(-cap, whole, self.after.copy())]
        if whole.is_precise:
            blind, informed = [], []
        self.ends = End(cells, 1, blind, centre), End(cells, -1, informed, centre)
        self._regret = -float(cells.gains(centre.posterior).sum(axis=1).max())
        self._offer(centre)

    @property
    def exact_gap(self) -> float:
        """The gap at which an end counts as exact."""
        return exact_gap(self._size, self._tol)

    @property
    def _size(self) -> float:
        """The central network's expected regret, or else the greatest value that was met."""
        return max(self._regret, -self.ends[1].attained)

    @property
    def _wanted(self) -> float:
        """The gap to pursue. The least of values would show that the decision can change."""
        return max(self.exact_gap if self.change else 0.0, _ROUNDING * self._size, _TINY)

    @property
    def is_open(self) -> bool:
        return any(end.is_open(self._wanted) for end in self.ends)

    def meet(self, subset: Subset, network: Met) -> None:
        subset.met.append(network)
        self._offer(network)

    def _offer(self, network: Met) -> None:
        stakes, joint = self._cells.stakes, self._cells.joint(network.posterior)
        value, (low, high) = stakes.value(joint), self.ends
        if value < low.attained:
            low.best, low.attained = network, value
        if is_greatest := -value < high.attained:
            high.best, high.attained = network, -value
        if (is_greatest or not self.change) and (change := stakes.change(joint)):
            self.change = network, change

    def explore(self, deadline: float) -> list[Lemma]:
        """Look for networks in the weakest cases, and return what would be worth proving."""
        goals: list[Lemma] = []
        for end in self.ends:
            own: list[Lemma] = []
            while end.is_open(self._wanted) and len(own) < _BATCH and clock() < deadline:
                own += self._examine(end, heapq.heappop(end.cases), len(own), deadline)
            for goal in own:
                heapq.heappush(end.cases, goal.case)
            goals += own
        return goals

    def advance(self, budget: Budget) -> None:
        """Explore and prove in turn, until the time is up or would be of no use."""
        while budget.left and self.is_open:
            goals = self.explore(budget.deadline)
            for subset in dict.fromkeys(goal.case.subset for goal in goals):
                own = [goal for goal in goals if goal.case.subset is subset]
                if left := budget.left:
                    self._prove(subset, own, min(max(left / 2, _SHORTEST_PROOF), left))

    def _prove(self, subset: Subset, goals: list[Lemma], seconds: float) -> None:
        until = clock() + seconds
        proofs = subset.prove([goal.gamble - goal.level for goal in goals], until)
        for (end, case, gamble, level), (margin, network) in zip(goals, proofs, strict=True):
            is_new = gamble @ network.posterior < (subset.posteriors @ gamble).min()
            if is_new:
                self.meet(subset, network)
            if is_new or level + margin > case.bound or clock() >= until:
                case.bound = max(case.bound, level + margin)
            else:  # The engine has given up.
                end.stuck, case.bound = min(end.stuck, case.bound), math.inf
            heapq.heapify(end.cases)

    def _examine(self, end: End, case: Case, waiting: int, deadline: float) -> list[Lemma]:
        """Return a case's next goal, or else put its parts on the heap, or give it up."""
        if end.sign < 0:
            case.allowed = case.allowed & self.after
            # A rule with one action for all outcomes gains nothing.
            if not case.allowed.any(axis=0).all() or case.allowed.any(axis=1).sum() == 1:
                return []
        subset, base, wanted = case.subset, self._cells.ceiling(case.allowed), self._wanted
        is_one_rule = case.allowed.sum() == self._cells.outcomes
        while True:
            posteriors = subset.posteriors
            gamble, belief = end.play(posteriors, base, wanted)
            mixed = float((posteriors @ gamble).min())
            # Many cases would take long to get any guarantee, so a loose one is then proved first.
            looseness = 0 if waiting + len(end.cases) < _BATCH / 2 else mixed - case.bound
            if not is_one_rule and end.attained - mixed > max(wanted / 4, looseness):
                return self._split(end, self._by_action(case, belief @ posteriors))
            network = subset.sketch(gamble)
            if gamble @ network.posterior >= mixed - wanted / 4 or clock() >= deadline:
                break
            self.meet(subset, network)
        # The shortfall parts the mixture from a real network, and the room parts it from a proof.
        shortfall, room = end.attained - mixed, mixed - case.bound
        is_due = not (waiting and self.change) or 4 * shortfall > room
        if is_due and shortfall > wanted / 4 and np.count_nonzero(belief) > 1:
            self.meet(subset, subset.blend(belief, (end.replies - base) / shortfall))
        aim = min(mixed, end.attained)
        shortfall, room = end.attained - aim, aim - case.bound
        is_proved = room <= 0.75 * wanted
        is_mixed = shortfall > max(wanted / 4, 0 if is_proved else room)
        if is_mixed and (halves := self._by_network(case, belief)):
            return self._split(end, halves)
        if not is_proved:
            return [Lemma(end, case, gamble, aim - max(0.7 * wanted, min(_RUNG, room) * room))]
        end.stuck = min(end.stuck, case.bound)
        return []

    def _split(self, end: End, cases: list[Case]) -> list[Lemma]:
        """Put the parts of a case on the heap. That leaves nothing to prove yet."""
        for case in cases:
            heapq.heappush(end.cases, case)
        return []

    def _by_action(self, case: Case, posterior: Floats) -> list[Case]:
        """Fix the best action after the outcome where the base is loosest, or else forbid it."""
        cells = self._cells
        gains = np.where(case.allowed, cells.gains(posterior), -np.inf)
        excess = cells.joint(posterior * cells.ceiling(case.allowed)).sum(axis=0) - gains.max(0)
        outcome = np.where(case.allowed.sum(axis=0) > 1, excess, -np.inf).argmax()
        fixed, rest = case.allowed.copy(), case.allowed.copy()
        rest[gains[:, outcome].argmax(), outcome] = False
        fixed[:, outcome] &= ~rest[:, outcome]
        return [replace(case, allowed=fixed), replace(case, allowed=rest)]

    def _by_network(self, case: Case, belief: Floats) -> list[Case]:
        self._halvings += 1
        halves = case.subset.halves(belief) if self._halvings <= MAX_HALVINGS else []
        for half in halves:
            self._offer(half.met[0])
        return [replace(case, subset=half) for half in halves]
