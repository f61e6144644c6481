"""Branch and bound with planes, always on the node whose proved level is least.

Depth-first search proves one level or nothing. Here each node has a level of its own, so the least
of them is guaranteed at every moment. That narrows a bracket which no search could close.
"""

from __future__ import annotations

import heapq
import itertools

from credalnet._arrays import Floats
from credalnet.inference.bounds.bracket import Bracket, moved
from credalnet.inference.bounds.choices import Sets
from credalnet.inference.bounds.linear import branching
from credalnet.inference.bounds.linear.branching import MAX_CHILDREN
from credalnet.inference.bounds.linear.credit import survey
from credalnet.inference.bounds.linear.planes import Planes
from credalnet.inference.bounds.linear.relaxation import sweep_inwards
from credalnet.inference.bounds.tasks import Method
from credalnet.inference.bounds.workspace import Workspace

_MAX_NODES, _MEMORY_SHARE = 20_000, 0.03

_AIM = 0.2
"""A node is bounded at the level that would remove this share of its gap."""

_CATCH_UP = 0.3
"""No search begins if the planes lag behind another method by more than this share of the gap."""


def split_least_nodes(bracket: Bracket, planes: Planes) -> Method:
    """Raise the guaranteed bound for as long as there is room for nodes."""
    engine, cell = bracket.engine, bracket.cell
    rows = int(min(_MAX_NODES, _MEMORY_SHARE * engine.limits.memory / 8 / cell.node_size))
    if rows < 4 * MAX_CHILDREN or (nodes := engine.allot(rows, cell.node_size, spare=True)) is None:
        return
    branching.save_node(cell.sets, nodes[0])
    space, start = (yield), bracket.guaranteed - _CATCH_UP * bracket.gap
    if (level := _level_of(bracket, planes, space, space.sets_for(cell), nodes[0], start)) == start:
        return
    waiting, count = [(level, 0)], 1
    for turn in itertools.count():
        level, row = heapq.heappop(waiting)
        bracket.prove(level)
        if bracket.is_settled or count + MAX_CHILDREN > rows:
            return
        space = yield
        work, sets, aim = space.relaxation, space.sets_for(cell), _aim(bracket, level)
        branching.load_node(sets, nodes[row], bracket.gamble, aim)
        sweep_inwards(work, sets, True, False)
        regret, spread = survey(work, sets)
        # Fixing a choice that moves the sum far also narrows the ranges of all the later steps.
        choice = branching.most_doubtful(sets, regret * spread if turn % 2 else regret)
        if choice < 0 or space.stopped:
            return
        nodes[count], first = nodes[row], count
        count = branching.branch(work, sets, bracket.gamble, aim, nodes, count + 1, choice)
        for row in range(first, count):
            own = _level_of(bracket, planes, space, sets, nodes[row], level)
            heapq.heappush(waiting, (own, row))


def _aim(bracket: Bracket, level: float) -> float:
    return level + _AIM * (bracket.attained - level)


def _level_of(
    bracket: Bracket, planes: Planes, space: Workspace, sets: Sets, node: Floats, level: float
) -> float:
    """Return a higher level that holds in a node, or else the one given.

    The least sum is the least of functions that are linear in the level. So it is concave, and
    lies above the chord between its bounds at two levels.
    """
    work, aim = space.relaxation, _aim(bracket, level)
    branching.load_node(sets, node, bracket.gamble, aim)
    planes.least_sum(work, sets)
    planes.tilt(work, sets)
    if (at_aim := planes.least_sum(work, sets)) >= 0:
        return moved(aim, at_aim / space.evidence_range[1])
    branching.load_node(sets, node, bracket.gamble, level)
    at_level = planes.least_sum(work, sets)
    return moved(level, at_level / (at_level - at_aim) * (aim - level)) if at_level > 0 else level
