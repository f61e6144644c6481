"""Branch and bound over zeros and ones, held to enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from credalnet.inference.budget import Budget, Interrupted, interruptible
from credalnet.inference.milp.boxed import Rows
from credalnet.inference.milp.whole import whole_argmin


def rows_of(weights, at_least, at_most):
    matrix = sparse.csr_array(weights)
    return Rows(
        matrix.indptr.astype(int), matrix.indices.astype(int), matrix.data, at_least, at_most
    )


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([0.0, 0.3]))
def test_the_least_cost_is_that_of_enumeration(seed, gap):
    rng = np.random.default_rng(seed)
    weights = rng.integers(-4, 5, (3, 8)) * 10.0 ** rng.integers(-3, 1, 8)
    floors, cost = rng.normal(size=3) * 2 + 1, rng.normal(size=8) * (seed % 2)
    points = np.array([*itertools.product([0, 1], repeat=8)])
    rises = (points @ weights.T - floors).min(axis=1).clip(max=5)
    least = (points @ cost - rises)[rises >= 0].min(initial=np.inf)
    rows = rows_of(np.c_[weights, -np.ones(3)], floors, np.full(3, np.inf))
    point, bound = whole_argmin(rows, cost := np.append(cost, -1), 5.0, gap, Budget(None))
    attained = np.inf if point is None else cost @ point
    assert attained - gap - 1e-8 <= bound <= least <= attained + 1e-8


def test_a_search_without_a_time_limit_can_be_ended():
    """Branching would take hours to settle this program."""
    weights, calls = np.random.default_rng(0).integers(1, 100, (8, 70)) * 1.0, itertools.count()
    halves = weights.sum(axis=1) // 2
    with pytest.raises(Interrupted), interruptible(lambda: next(calls) > 20):
        whole_argmin(rows_of(weights, halves, halves), np.ones(70), 0.0, 0.0, Budget(None))
