"""When ratio bounds are tried on a query, and for how long."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import clock
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.choices import Sets
from credalnet.inference.bounds.ratios.cuts import bounds_at_cuts
from credalnet.inference.bounds.ratios.dominance import narrow
from credalnet.inference.bounds.ratios.messages import CutShort
from credalnet.inference.bounds.ratios.tree import RatioTree
from credalnet.inference.bounds.tasks import Method, Slices, Task

SHARE = 8.0
"""These tasks come to an end and speed up the others, so they get most of the time."""

_TIME_SHARE, _MEMORY_SHARE = 0.4, 0.3
_LONGEST_PASS = 20.0

_WAIT, _WAIT_WITHOUT_LOOPS = 0.25, 5.0
"""A task starts behind by this share of its first step, since a cheaper method may soon end."""

_TIME_TO_WAIT = 2.0

_PASSES_TO_NARROW = 6
"""A pass outwards and the next one inwards cost about as much as so many passes."""

_WORTH_REPEATING = 0.02
"""Narrowing goes on while each round removes this share of the sets' width."""


def bound_ratios(brackets: Sequence[Bracket]) -> Slices:
    """Plan a pass, and leave the task that runs it."""
    engine = (yield).engine
    # Without evidence no scale is unknown, and the pass would only repeat the linear relaxation.
    if engine.relaxation_draft is None or not engine.problem.has_evidence:
        return None
    deadline, memory = engine.limits
    seconds = min(_TIME_SHARE * (deadline - clock()), _LONGEST_PASS)
    tree = RatioTree(engine.problem, engine.relaxation_draft.order, seconds, _MEMORY_SHARE * memory)
    if not tree.fits:
        return None
    links = sum(len(factor.scope) - 1 for factor in engine.problem.factors)
    has_loops = links >= len(tree.buckets)
    wait = _wait(tree.seconds, deadline) if has_loops else _WAIT_WITHOUT_LOOPS * tree.seconds
    return [Task(brackets, _bound(brackets, tree), SHARE, wait)]


def _wait(seconds: float, deadline: float) -> float:
    """With little time left there is none to wait, as one round of probes could use it all."""
    return _WAIT * seconds if deadline - clock() > _TIME_TO_WAIT else 0.0


def _bound(brackets: Sequence[Bracket], tree: RatioTree) -> Slices:
    """Bound all the brackets in one pass, and leave each a task to narrow its sets."""
    space = yield
    engine, deadline = space.engine, space.engine.limits.deadline
    brackets = [bracket for bracket in brackets if not bracket.is_settled] or brackets
    gambles = np.array([bracket.gamble for bracket in brackets])
    with suppress(CutShort):
        inward = tree.inwards(engine.root.sets, gambles, space.meter, deadline)
        _prove(brackets, [inward.least])
        _prove(brackets, bounds_at_cuts(inward))
    # The prices on constraints that were left out would not hold for narrowed sets.
    if engine.root.relaxed or (seconds := _PASSES_TO_NARROW * tree.seconds) > deadline - clock():
        return None
    return [Task([each], _narrow(each, tree), SHARE, _wait(seconds, deadline)) for each in brackets]


def _prove(brackets: Sequence[Bracket], bounds: Iterable[Floats]) -> None:
    for least in bounds:
        for bracket, value in zip(brackets, least.tolist(), strict=False):
            bracket.prove(value)
        if all(bracket.is_settled for bracket in brackets):
            return


def _narrow(bracket: Bracket, tree: RatioTree) -> Method:
    """Fix choices and bound again, for as long as that pays. The searches then start from there."""
    root = bracket.engine.root
    sets = root.sets.copy()
    with suppress(CutShort):
        while _one_round(bracket, tree, sets, (yield).meter):
            pass
    if _width(sets) < _width(root.sets):
        bracket.cell = root._replace(sets=sets)


def _one_round(bracket: Bracket, tree: RatioTree, sets: Sets, meter: Ints) -> bool:
    """Bound over the sets, narrow them in place, and return whether to go on."""
    gambles, before = np.array([bracket.gamble, -bracket.gamble]), _width(sets)
    inward = tree.inwards(sets, gambles, meter, bracket.engine.limits.deadline)
    _prove([bracket], [inward.least])
    if bracket.is_settled:
        return False
    narrow(tree, inward, sets, (bracket.guaranteed, bracket.attained))
    if _width(sets) < (1 - _WORTH_REPEATING) * before:
        return True
    _prove([bracket], bounds_at_cuts(inward))
    return False


def _width(sets: Sets) -> float:
    return float((sets.upper - sets.lower).sum())
