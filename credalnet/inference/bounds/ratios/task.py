"""When ratio bounds are tried on a query, and for how long."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.ratios.cuts import bounds_at_cuts
from credalnet.inference.bounds.ratios.dominance import narrow
from credalnet.inference.bounds.ratios.messages import CutShort
from credalnet.inference.bounds.ratios.tree import RatioTree
from credalnet.inference.bounds.tasks import Method, Slices, Task

SHARE = 8.0
"""These tasks come to an end and speed up the others, so they get most of the time."""

_TIME_SHARE, _MEMORY_SHARE = 0.4, 0.3
_LONGEST_PASS, _WAIT = 20.0, 0.25
_PASSES_TO_NARROW = 6
"""A pass outwards and the next one inwards cost about as much as so many passes."""

_WORTH_REPEATING = 0.02


def bound_ratios(brackets: Sequence[Bracket]) -> Slices:
    """Plan a pass. It waits until the linear relaxation has had a fair part of as much time."""
    engine = (yield).engine
    # Without evidence no scale is unknown, and the pass would only repeat the linear relaxation.
    if engine.relaxation_draft is None or not engine.problem.has_evidence:
        return None
    deadline, memory = engine.limits
    seconds = min(_TIME_SHARE * (deadline - clock()), _LONGEST_PASS)
    tree = RatioTree(engine.problem, engine.relaxation_draft.order, seconds, _MEMORY_SHARE * memory)
    if not tree.fits:
        return None
    return [Task(brackets, _bound(brackets, tree), SHARE, _WAIT * tree.seconds)]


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
    if engine.root.relaxed or _PASSES_TO_NARROW * tree.seconds > deadline - clock():
        return None
    return [Task([bracket], _narrow(bracket, tree), SHARE) for bracket in brackets]


def _prove(brackets: Sequence[Bracket], bounds: Iterable[Floats]) -> None:
    for least in bounds:
        for bracket, value in zip(brackets, least.tolist(), strict=False):
            bracket.prove(value)
        if all(bracket.is_settled for bracket in brackets):
            return


def _narrow(bracket: Bracket, tree: RatioTree) -> Method:
    """Fix choices and bound again, for as long as that pays. The searches then start from there."""
    root, gambles = bracket.engine.root, np.array([bracket.gamble, -bracket.gamble])
    sets = root.sets.copy()
    first = width = float((sets.upper - sets.lower).sum())
    before = np.inf
    with suppress(CutShort):
        while width < (1 - _WORTH_REPEATING) * before:
            space = yield
            inward = tree.inwards(sets, gambles, space.meter, bracket.engine.limits.deadline)
            _prove([bracket], [inward.least])
            if bracket.is_settled:
                return
            narrow(tree, inward, sets, (bracket.guaranteed, bracket.attained))
            before, width = width, float((sets.upper - sets.lower).sum())
        if before < first:
            _prove([bracket], bounds_at_cuts(inward))
    if width < first:
        bracket.cell = root._replace(sets=sets)
