"""Ruling out states that no best assignment has, by a dual bound on the score.

Weight is passed from each factor f to the states of its variables, ``passed[f, v, state]``, and a
state's belief is the sum of what it was given. That only regroups the score of an assignment x:

    score(x) = sum_v belief[v, x_v] + sum_f (weight[f, x] - sum_v passed[f, v, x_v])

The update of one factor, known as MPLP, makes each of its brackets at most 0,
and no other factor's update touches them. So after a sweep ``score(x) <= sum of belief[v, x_v]``,
and a state can go if even the best states of all other variables leave it below a score that is
known to be reached. On many real models little or nothing is left to search.
"""

import numpy as np

from credalnet._arrays import Bools, Floats, Ints
from credalnet._jit import clock, kernel
from credalnet.inference.map.graph import FactorGraph

_SWEEPS_A_ROUND = 10
_LARGE = 2**18
"""With so many entries, the clock is read after every sweep."""

_MAX_ROUNDS = 100
_WORTHWHILE = 0.02
"""A round must close this share of the gap for another to follow."""


def surviving_states(
    graph: FactorGraph, weights: Floats, floor: float, other_than: Ints | None, deadline: float
) -> Bools | None:
    """Flag the states that a best assignment may have, or return None if none reaches `floor`.

    The assignment `other_than` does not count.
    """
    first = graph.state_start[:-1]
    variable_of = np.arange(len(first)).repeat(graph.sizes)
    beliefs = np.zeros(len(variable_of))
    passed = np.zeros(graph.sizes[graph.slot_variable].sum())
    constant = weights[graph.entry_start[:-1][np.diff(graph.slot_start) == 0]].sum()
    magnitude = np.abs(weights[np.isfinite(weights)]).max(initial=1.0)
    rounding = 1e-9 + 1e-13 * magnitude * len(graph.entry_start)
    arrays = (graph.state_start, graph.slot_start, graph.slot_variable, graph.entry_start)
    sweeps = _SWEEPS_A_ROUND if len(weights) < _LARGE else 1
    previous = np.inf
    for _ in range(_MAX_ROUNDS):
        for _ in range(0, _SWEEPS_A_ROUND, sweeps):
            _pass_weight(weights, *arrays, passed, beliefs, sweeps)
            if clock() > deadline:
                break
        peaks = np.maximum.reduceat(beliefs, first)
        bound = constant + peaks.sum()
        if bound == -np.inf or bound < floor - rounding:
            return None
        regrets = peaks[variable_of] - beliefs
        best_states = np.flatnonzero(regrets == 0)
        guess = best_states[np.searchsorted(best_states, first)] - first
        if other_than is None or not np.array_equal(guess, other_than):
            floor = max(floor, graph.score(weights, guess))
        gap = bound - floor + rounding
        beliefs[regrets > gap] = -np.inf
        settled = np.isfinite(beliefs).sum() == len(first)
        has_stalled = previous - bound < _WORTHWHILE * min(gap, 1.0 + abs(bound))
        if settled or has_stalled or clock() > deadline:
            break
        previous = bound
    return np.isfinite(beliefs)


@kernel
def _pass_weight(
    weights: Floats,
    state_start: Ints,
    slot_start: Ints,
    slot_variable: Ints,
    entry_start: Ints,
    passed: Floats,
    beliefs: Floats,
    sweeps: int,
) -> None:
    """Update `passed`, the weight given to each state of each slot, and its sums, `beliefs`."""
    best = np.empty(len(passed))
    # Where each slot of the current factor begins in `passed`, and the state that it stands at.
    first = np.zeros(64, np.int64)
    at = np.zeros(64, np.int64)
    for _ in range(sweeps):
        end = 0
        for factor in range(len(entry_start) - 1):
            scope = slot_variable[slot_start[factor] : slot_start[factor + 1]]
            for axis, variable in enumerate(scope):
                first[axis], at[axis] = end, 0
                for state in range(state_start[variable], state_start[variable + 1]):
                    # From here to the end of the update, `passed` holds what the others gave.
                    passed[end] = beliefs[state] - passed[end]
                    best[end] = -np.inf
                    end += 1
            first[len(scope)] = end
            for entry in range(entry_start[factor], entry_start[factor + 1]):
                total = weights[entry]
                for axis in range(len(scope)):
                    total += passed[first[axis] + at[axis]]
                for axis in range(len(scope)):
                    best[first[axis] + at[axis]] = max(best[first[axis] + at[axis]], total)
                for axis in range(len(scope) - 1, -1, -1):
                    at[axis] += 1
                    if first[axis] + at[axis] < first[axis + 1]:
                        break
                    at[axis] = 0
            for axis, variable in enumerate(scope):
                for place in range(first[axis], first[axis + 1]):
                    share = best[place] / len(scope)
                    beliefs[state_start[variable] + place - first[axis]] = share
                    passed[place] = share - passed[place] if share > -np.inf else 0.0
