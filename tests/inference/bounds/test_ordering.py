import math
from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from credalnet.inference.plan.annealing import anneal
from credalnet.inference.plan.ordering import greedy_order


def total_entries(order, scopes, sizes):
    scopes, total = [set(scope) for scope in scopes], 0
    for variable in order:
        joined = set().union(*(scope for scope in scopes if variable in scope))
        scopes = [scope for scope in scopes if variable not in scope] + [joined - {variable}]
        total += math.prod(sizes[each] for each in joined)
    return total


@given(st.integers(0, 10**6))
def test_annealing_finds_the_best_order_with_children_first(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 9, 6).tolist()
    scopes = [(*rng.permutation(child)[: rng.integers(3)].tolist(), child) for child in range(6)]
    waits_for = [(parent, scope[-1]) for scope in scopes for parent in scope[:-1]]

    def allowed(order):
        return all(order.index(later) > order.index(earlier) for later, earlier in waits_for)

    greedy = greedy_order(scopes, sizes, waits_for=waits_for)
    annealed = anneal(greedy, scopes, sizes, waits_for, moves=3000)
    for order in (greedy, annealed):
        assert allowed(order.variables)
        assert order.total == total_entries(order.variables, scopes, sizes)
    orders = filter(allowed, permutations(range(6)))
    assert annealed.total == min(total_entries(order, scopes, sizes) for order in orders)
