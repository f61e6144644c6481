"""Look for an order of elimination that costs more than the cheapest, and loses less.

The gamble gives the contexts their signs, and the findings give them a scale that can be very
uncertain. Each table that is summed out before these enter is spared their loss, since the contexts
that pick its rows for themselves then differ in neither. So the variables near the targets, and the
parents of findings, are put off to the end on trial. Every order gives valid bounds.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence

from credalnet._arrays import Floats
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.context import Engine
from credalnet.inference.bounds.linear.credit import least_sum
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.plan.pruning import Problem

_TRIED = 16
_MAX_VARIABLES = 300
"""With more, drafting the plans would take longer than running them."""

_WORTH_A_CHANGE = 0.1
"""A variable is put off if that removes this share of the bound's shortfall."""


class Reordered(Bracket):
    """A bracket on another plan, which passes all that it finds to the original."""

    def __init__(self, original: Bracket, engine: Engine) -> None:
        with original._lock:
            self.__dict__.update(original.__dict__)
        self.engine, self._original = engine, original

    def offer(self, space: Workspace, point: Floats) -> None:
        super().offer(space, point)
        self._original.offer(space, point)

    def prove(self, level: float) -> None:
        super().prove(level)
        self._original.prove(level)


def tighter_engine(bracket: Bracket) -> Generator[None, Workspace, Engine | None]:
    """Put variables off one at a time. Return the engine with the best order, if one is better."""
    engine, best = bracket.engine, None
    draft, problem = engine.relaxation_draft, engine.problem
    if not (len(problem.names) <= _MAX_VARIABLES and draft and engine.is_light(draft)):
        return None
    order, level = draft.order, bracket.level_for(bracket.gap / 2)
    shortfall = _shortfall(bracket, (yield), level)
    for variable in _candidates(problem):
        yield
        trial = _put_off(problem, order, variable)
        if trial != order and (other := engine.reordered(trial)):
            found = _shortfall(bracket, Workspace(other), level)
            if found < (1 - _WORTH_A_CHANGE) * shortfall:
                best, order, shortfall = other, trial, found
    return best


def _candidates(problem: Problem) -> list[int]:
    """List the variables nearest to the targets, and then the nearest parents of findings."""
    nearest = problem.nearest_first()
    parents = {each for table in problem.tables if table.child < 0 for each in table.scope}
    return nearest[:_TRIED] + [each for each in nearest[_TRIED:] if each in parents][:_TRIED]


def _put_off(problem: Problem, order: Sequence[int], variable: int) -> list[int]:
    """Move a variable to the end, with the ancestors that come after it."""
    parents = {table.child: table.scope for table in problem.tables}
    late = {variable}
    for each in order:
        if each in late:
            late.update(parents.get(each, ()))
    return sorted(order, key=late.__contains__)


def _shortfall(bracket: Bracket, space: Workspace, level: float) -> float:
    """Return how far the root's bound is from proving a level, in units that all plans share."""
    bound = least_sum(space.relaxation, space.load(bracket.cell, bracket.gamble, level), 0.0)
    evidence = space.evidence_at(bracket.engine.problem.centre)
    return max(-bound, 0.0) / evidence if evidence > 0 else math.inf
