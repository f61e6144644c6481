"""Zero-sum games on a small matrix."""

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats


def solve_game(payoffs: Floats) -> tuple[Floats, Floats]:
    """Return the rows' mixture with the greatest least payoff, and the columns' best against it.

    They are as good as the solver finds, so a caller checks whatever it concludes from them.

    >>> [each.round(2).tolist() for each in solve_game(np.array([[3.0, 0.0], [0.0, 1.0]]))]
    [[0.25, 0.75], [0.25, 0.75]]
    """
    rows, columns = payoffs.shape
    floors, ceilings = payoffs.min(axis=1), payoffs.max(axis=0)
    if floors.max() == ceilings.min():
        return np.eye(1, rows, floors.argmax())[0], np.eye(1, columns, ceilings.argmin())[0]
    # With positive payoffs, the unknowns are the columns' mixture divided by the game's value.
    least, most = floors.min(), ceilings.max()
    program = polytopes.LinearProgram(1 + (payoffs - least) / (most - least), -np.inf, 1.0)
    against, own = program.vertex(-1.0), np.maximum(-program.duals(), 0.0)
    return own / own.sum(), against / against.sum()
