"""Zero-sum games on a small matrix."""

from __future__ import annotations

import threading
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from credalnet._arrays import Floats

if TYPE_CHECKING:
    from credalnet.polytopes.lp import WarmSolver

_NOISE = 1e-12


class _OwnSolver(threading.local):
    """Making a solver takes several times as long as a game does."""

    @cached_property
    def solver(self) -> WarmSolver:
        from credalnet.polytopes.lp import WarmSolver

        return WarmSolver()


_EACH_THREAD = _OwnSolver()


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
    # The unknowns are the mixture, and the least payoff plus 1.
    matrix = np.ones((columns + 1, rows + 1))
    matrix[:-1, :-1], matrix[:-1, -1], matrix[-1, -1] = payoffs.T / np.abs(payoffs).max(), -1, 0
    sides = np.full((2, columns + 1), [[-1.0], [np.inf]])
    sides[:, -1], at = 1.0, np.arange(matrix.size + 1)
    cells = at[:: rows + 1], at[:-1] % (rows + 1), matrix.ravel()
    _EACH_THREAD.solver.load(*cells, sides[0], sides[1], np.full(rows + 1, np.inf), None)
    point, duals = _EACH_THREAD.solver.solve(-np.eye(1, rows + 1, rows)[0], np.inf)
    mixtures = np.ones(rows) if point is None else point[:-1], duals[:-1]
    own, against = (np.where(each > _NOISE, each, 0.0) for each in mixtures)
    against += not against.any()
    return own / own.sum(), against / against.sum()
