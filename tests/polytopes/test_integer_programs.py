"""The search for whole numbers can be ended, and leaves its solver fit for other work."""

import itertools

import numpy as np
import pytest

from credalnet.polytopes import lp


class Unwanted(Exception):
    pass


def market_split():
    """Return a program that branching would take hours to settle."""
    weights = np.random.default_rng(0).integers(0, 100, (8, 70)).astype(float)
    halves = weights.sum(axis=1) // 2
    return lp.LinearProgram(weights, halves, halves, 0.0, 1.0)


@pytest.mark.parametrize("solver", ["new", "used"])
def test_a_search_without_a_time_limit_can_be_ended(solver):
    lp._spare_solvers.clear()
    if solver == "used":
        lp.LinearProgram([[1.0]], 0.0, 1.0).argmin(1.0)
    calls, program = itertools.count(), market_split()

    def poll():
        if next(calls) == 3:
            raise Unwanted

    with pytest.raises(Unwanted):
        program.whole_argmin(np.ones(70), np.ones(70, bool), 0.0, np.inf, poll)
    del program
    after = lp.LinearProgram([[2.0, 2.0]], 1.0, 3.0, 0.0, 1.0)
    point, bound = after.whole_argmin(np.array([1.0, 2.0]), np.ones(2, bool), 0.0, 60, lambda: None)
    assert (point.tolist(), bound) == ([1, 0], 1)
