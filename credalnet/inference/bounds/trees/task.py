"""Set propagation as one of the methods that share the time of a query."""

from __future__ import annotations

from collections.abc import Generator, Sequence

from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.trees.messages import least_ratio
from credalnet.inference.bounds.trees.propagation import Propagation
from credalnet.inference.bounds.workspace import Workspace


def propagate(brackets: Sequence[Bracket]) -> Generator[None, Workspace, None]:
    """Narrow all the brackets of a query at once by set propagation, if the network allows it."""
    space = yield
    engine = brackets[0].engine
    tree = Propagation(engine.problem)
    # What is far from the target matters little, so a rough set often serves there.
    horizons = [2**power for power in range(1, 6) if 2 ** (power + 2) < tree.height]
    for horizon in [*horizons, tree.height] if tree.accepts else []:
        message = yield from tree.run(horizon)
        if message is None:
            return
        for bracket in brackets:
            space = yield
            if not bracket.is_settled:
                value, box, at_high = least_ratio(message, bracket.gamble)
                point = bracket.best.copy()
                message.trace(box, at_high, point)
                bracket.offer(space, point)
                if not tree.was_exact:
                    bracket.polish(space, engine.root, point)
                bracket.prove(value)
        if tree.was_exact:
            return
