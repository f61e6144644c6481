"""Zero-sum games on a small matrix."""

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats


def solve_game(payoffs: Floats) -> tuple[Floats, Floats]:
    """Return the rows' mixture with the greatest least payoff, and the columns' best against it.

    >>> [each.round(2).tolist() for each in solve_game(np.array([[3.0, 0.0], [0.0, 1.0]]))]
    [[0.25, 0.75], [0.25, 0.75]]
    """
    rows, columns = payoffs.shape
    floors, ceilings = payoffs.min(axis=1), payoffs.max(axis=0)
    if floors.max() == ceilings.min():
        return np.eye(1, rows, floors.argmax())[0], np.eye(1, columns, ceilings.argmin())[0]
    scaled = payoffs / np.abs(payoffs).max()
    program = polytopes.LinearProgram(
        np.block([[scaled.T, -np.ones((columns, 1))], [np.ones(rows), 0.0]]),
        row_lower=np.append(np.zeros(columns), 1.0),
        row_upper=np.append(np.full(columns, np.inf), 1.0),
        lower=np.append(np.zeros(rows), -np.inf),
    )
    own = program.vertex(np.append(np.zeros(rows), -1.0))[:rows]
    against = program.duals()[:columns].clip(0)
    return own / own.sum(), against / against.sum()
