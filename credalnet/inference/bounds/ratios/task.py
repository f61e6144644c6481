"""When ratio bounds are tried on a query, and for how long."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.ratios.cuts import bounds_at_cuts
from credalnet.inference.bounds.ratios.links import links_of
from credalnet.inference.bounds.ratios.messages import CutShort
from credalnet.inference.bounds.ratios.parts import Part
from credalnet.inference.bounds.ratios.search import Search
from credalnet.inference.bounds.ratios.tree import RatioTree
from credalnet.inference.bounds.tasks import Method, Slices, Task, shared_delay
from credalnet.inference.bounds.trees.messages import POLYGON_STATES
from credalnet.inference.bounds.workspace import Workspace

SHARE = 8.0
"""These tasks come to an end and speed up the others, so they get most of the time."""

_TIME_SHARE, _MEMORY_SHARE = 0.4, 0.3
_LONGEST_PASS = 20.0

_WAIT, _WAIT_FOR_POLYGONS = 0.25, 5.0
"""A task starts behind by this share of its first step, since a cheaper method may soon end."""

_TIME_TO_WAIT = 2.0

_PASSES_TO_NARROW = 6
"""A pass outwards and the next one inwards cost about as much as so many passes."""

_LINKED_SHARE = 16.0
"""The share of branching with ratios, where the linear searches leave out a table's own links."""


def bound_ratios(brackets: Sequence[Bracket]) -> Slices:
    """Plan a pass, and leave the task that runs it."""
    engine = (yield).engine
    # Without evidence or links, the pass would only repeat the linear relaxation.
    if engine.relaxation_draft is None or not (engine.problem.has_evidence or engine.root.relaxed):
        return None
    deadline, memory = engine.limits
    seconds = min(_TIME_SHARE * (deadline - clock()), _LONGEST_PASS)
    tree = RatioTree(engine.problem, engine.relaxation_draft.order, seconds, _MEMORY_SHARE * memory)
    if not tree.fits:
        return None
    links = sum(len(factor.scope) - 1 for factor in engine.problem.factors)
    has_polygons = links < len(tree.buckets) and max(engine.problem.sizes) <= POLYGON_STATES
    wait = _WAIT_FOR_POLYGONS * tree.seconds if has_polygons else _wait(tree.seconds, deadline)
    return [Task(brackets, _bound(brackets, tree), SHARE, shared_delay(wait, brackets))]


def _wait(seconds: float, deadline: float) -> float:
    """With little time left there is none to wait, as one round of probes could use it all."""
    return _WAIT * seconds if deadline - clock() > _TIME_TO_WAIT else 0.0


def _bound(brackets: Sequence[Bracket], tree: RatioTree) -> Slices:
    """Bound all the brackets in one pass, and leave each a task to narrow its sets."""
    space = yield
    engine, deadline = space.engine, space.engine.limits.deadline
    brackets = [bracket for bracket in brackets if not bracket.is_settled] or brackets
    gambles = np.array([bracket.gamble for bracket in brackets])
    # With links, branching gains more than cuts do in the same time.
    whole = Part(engine.root.sets, links_of(engine.problem))
    with suppress(CutShort):
        inward = tree.inwards(whole, gambles, space.meter, deadline)
        _prove(brackets, [inward.least])
        if not whole.links:
            yield
            _prove(brackets, bounds_at_cuts(inward))
    if (seconds := _PASSES_TO_NARROW * tree.seconds) > deadline - clock():
        return None
    return [
        Task([each], _narrow(each, tree, whole.copy()), SHARE, _wait(seconds, deadline))
        for each in brackets
    ]


def _prove(brackets: Sequence[Bracket], bounds: Iterable[Floats]) -> None:
    for least in bounds:
        for bracket, value in zip(brackets, least.tolist(), strict=False):
            bracket.prove(value)
        if all(bracket.is_settled for bracket in brackets):
            return


def _narrow(bracket: Bracket, tree: RatioTree, part: Part) -> Slices:
    """Fix choices and bound again, for as long as that pays. The searches then start from there."""
    search, width = Search(bracket, tree), part.width
    with suppress(CutShort):
        while _one_round(bracket, search, part, (yield)):
            pass
    if part.width < width and not bracket.is_settled:
        bracket.cell = part.as_cell(bracket.engine)
    # Without links, branching with ratios gains less than the linear searches do in its time.
    if not (part.links and tree.is_small):
        return None
    share = _LINKED_SHARE if any(not region.tie.crosses for region in bracket.cell.relaxed) else 1.0
    return [Task([bracket], _branch(search, part), share)]


def _one_round(bracket: Bracket, search: Search, part: Part, space: Workspace) -> bool:
    """Bound a part, narrow it in place, and return whether to go on."""
    inward = search.bound(part, space)
    _prove([bracket], [inward.least])
    if bracket.is_settled:
        return False
    if not (goes_on := search.narrow(part, inward)) and not part.links:
        _prove([bracket], bounds_at_cuts(inward))
    return goes_on


def _branch(search: Search, part: Part) -> Method:
    with suppress(CutShort):
        yield from search.branch(part)
