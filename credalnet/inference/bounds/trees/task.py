"""Set propagation as one of the methods that share the time of a query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.tasks import Method, Slices, Task
from credalnet.inference.bounds.trees.boxes import Boxes
from credalnet.inference.bounds.trees.messages import POLYGON_STATES, GambleBatch, TooLarge
from credalnet.inference.bounds.trees.propagation import Propagation, accuracies
from credalnet.inference.bounds.trees.steps import Tree
from credalnet.inference.bounds.workspace import Workspace

_SHARE = 4.0
"""Its share of the time for each bracket."""

_AT_CUT = 1e-2
"""The accuracy at the edge of a window, where a box is rougher still."""

_FADING = 0.2
"""A hopeful guess at the share of an error that passes one table. No guarantee rests on it."""


def propagate(brackets: Sequence[Bracket]) -> Slices:
    """Leave a task that narrows all the brackets by set propagation, if the network allows it.

    Where the sets are dear, boxes first give a rough bound.
    """
    yield
    engine = brackets[0].engine
    targets = engine.problem.gamble.scope
    if len(targets) != 1 or engine.problem.ties:
        return None
    tree = Tree(engine.problem, targets)
    if (last := tree.posterior.get(targets[0])) is None:
        return None
    boxes, gambles = Boxes(tree), GambleBatch(np.array([bracket.gamble for bracket in brackets]))
    if is_dear := tree.steps[last].most_states > POLYGON_STATES:
        yield from boxes.reach(last)
        for bracket, level in zip(brackets, gambles.least_means(boxes.outer(last))[0], strict=True):
            bracket.prove(float(level))
    sets = _send_sets(brackets, tree, last, boxes, gambles)
    return [Task(brackets, sets, _SHARE * len(brackets), has_long_slices=is_dear)]


def _send_sets(
    brackets: Sequence[Bracket], tree: Tree, last: int, boxes: Boxes, gambles: GambleBatch
) -> Method:
    space = yield
    for run in _attempts(tree, last, boxes, space, min(bracket.tol for bracket in brackets)):
        for _ in run.reach(last):
            yield
        try:
            guaranteed, _, corners = run.least_means(last, gambles)
        except TooLarge:
            return
        for bracket, level, box, at_high in zip(brackets, guaranteed, *corners, strict=True):
            space = yield
            if not bracket.is_settled:
                point = run.origins.entries(last, box, at_high)
                bracket.offer(space, point)
                bracket.prove(float(level))
                if not bracket.is_settled:
                    bracket.polish(space, bracket.engine.root, point)
        if run.is_exact(last):
            return


def _attempts(
    tree: Tree, last: int, boxes: Boxes, space: Workspace, tol: float
) -> Iterator[Propagation]:
    """Yield ever larger windows, since what is far matters little, and then ever finer sets."""
    step, memory = tree.steps[last], space.engine.limits.memory / 4
    ladder, radius = accuracies(tol), 2 if step.most_states <= 4 else 1
    while radius < step.height - 1:
        depths, cuts = tree.window(last, radius)
        # Sets over many states are dear, so they are only as fine as their depth calls for.
        finest = max(ladder[0], _AT_CUT * _FADING**radius)
        coarser = {
            number: finest * (_AT_CUT / finest) ** (depth / radius)
            for number, depth in depths.items()
            if tree.steps[number].most_states > POLYGON_STATES
        }
        yield Propagation(tree, boxes, ladder[0], cuts, memory, coarser, space.meter)
        radius += (radius + 1) // 2 if coarser else radius
    for accuracy in ladder if step.most_states > 2 else ladder[:1]:
        yield Propagation(tree, boxes, accuracy, (), memory, meter=space.meter)
