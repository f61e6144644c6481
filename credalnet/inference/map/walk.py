"""A good assignment without a proof, by a random walk that changes one variable at a time.

While some factor forbids the assignment, the walk changes a variable of one such factor, and
prefers a change that leaves few others broken, much as WalkSAT and probSAT do.
Otherwise it redraws a random variable from its conditional distribution, at a falling temperature.
Exact solvers can spend minutes on hard constraints that this meets in milliseconds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints, starts
from credalnet._jit import clock, inner_kernel, lean_kernel
from credalnet.inference.map.graph import Attempt, FactorGraph

_BREAK_EXPONENT = 2.4
_STEPS_PER_VARIABLE = 20
_STEPS_BETWEEN_CLOCKS = 20_000
_HOTTEST, _COLDEST = 1.0, 0.05

_PATIENCE = 5
"""The rounds without a gain after which the walk ends."""

_PATIENCE_WITH_CONSTRAINTS_ONLY = 500
"""The same where every allowed assignment is a best one, so that finding any is a proof."""


class _Incidence(NamedTuple):
    """The slots of a `FactorGraph`, also listed by variable."""

    sizes: Ints
    slot_start: Ints
    slot_variable: Ints
    slot_factor: Ints
    slot_stride: Ints
    own_start: Ints
    own_slots: Ints


class _Walker(NamedTuple):
    """An assignment, the entry that it picks in each factor, and the factors that forbid it.

    Those are the first ``broken_count[0]`` of `broken`, and `place` is each factor's index there.
    """

    assignment: Ints
    entries: Ints
    broken: Ints
    place: Ints
    broken_count: Ints
    best: Ints
    odds: Floats  # Room for a number for each change of one factor.


def walk(graph: FactorGraph, weights: Floats, other_than: Ints | None, deadline: float) -> Attempt:
    """Return the best assignment met. It is proved only if it has every factor's best entry.

    The first round is made even if the time is up.
    """
    peaks = np.maximum.reduceat(weights, graph.entry_start[:-1])
    is_flat = ((weights == peaks.repeat(np.diff(graph.entry_start))) | np.isinf(weights)).all()
    patience = _PATIENCE_WITH_CONSTRAINTS_ONLY if is_flat else _PATIENCE
    rng = np.random.default_rng(0)
    links, walker = _links_of(graph), _walker_at(graph, weights, rng.integers(graph.sizes))
    steps = _STEPS_PER_VARIABLE * len(graph.sizes)
    best, record, idle = None, (-np.inf, -np.inf), 0
    while idle < patience:
        for heats in np.array_split(
            np.geomspace(_HOTTEST, _COLDEST, steps), 1 + steps // _STEPS_BETWEEN_CLOCKS
        ):
            fewest = _wander(links, weights, walker, heats, rng.random((len(heats), 2)))
            if is_late := clock() > deadline:
                break
        picked = weights[graph.entries(walker.best)]
        is_excluded = other_than is not None and np.array_equal(walker.best, other_than)
        standing = (-fewest, -np.inf if is_excluded else picked.sum())
        record, idle, gains = max(record, standing), idle + 1, standing > record
        if gains and standing[1] > -np.inf:
            best = walker.best.copy()
            if np.array_equal(picked, peaks):
                return Attempt(best, True)
        if is_late or is_excluded:
            break
        if gains:
            idle = 0
    return Attempt(best, False)


def _links_of(graph: FactorGraph) -> _Incidence:
    return _Incidence(
        graph.sizes,
        graph.slot_start,
        graph.slot_variable,
        graph.slot_factor,
        graph.slot_stride,
        starts(np.bincount(graph.slot_variable, minlength=len(graph.sizes))),
        np.argsort(graph.slot_variable, kind="stable"),
    )


def _walker_at(graph: FactorGraph, weights: Floats, assignment: Ints) -> _Walker:
    entries = graph.entries(assignment)
    allows = np.isfinite(weights[entries])
    broken = np.argsort(allows, kind="stable")
    changes = np.bincount(graph.slot_factor, graph.sizes[graph.slot_variable]).max(initial=0)
    odds = np.empty(max(int(changes), graph.sizes.max()))
    count = np.array([np.count_nonzero(~allows)])
    return _Walker(assignment, entries, broken, np.argsort(broken), count, assignment.copy(), odds)


@lean_kernel
def _wander(
    links: _Incidence, weights: Floats, walker: _Walker, heats: Floats, dice: Floats
) -> int:
    """Take a step at each heat, and return the fewest factors that were broken on the way.

    `walker.best` is left as the last assignment that no factor forbade, if there was one.
    """
    fewest = walker.broken_count[0]
    for step in range(len(heats)):
        if walker.broken_count[0]:
            factor = walker.broken[int(dice[step, 0] * walker.broken_count[0])]
            _repair(links, weights, walker, factor, dice[step, 1])
        else:
            variable = int(dice[step, 0] * len(links.sizes))
            _redraw(links, weights, walker, variable, heats[step], dice[step, 1])
        fewest = min(fewest, walker.broken_count[0])
    if fewest == 0:  # A redrawing breaks nothing, so the walk is still allowed.
        for variable in range(len(links.sizes)):
            walker.best[variable] = walker.assignment[variable]
    return int(fewest)


@inner_kernel
def _repair(links: _Incidence, weights: Floats, walker: _Walker, factor: int, die: float) -> None:
    """Change one variable of a broken factor, with odds that fall with what the change breaks."""
    count = 0
    for slot in range(links.slot_start[factor], links.slot_start[factor + 1]):
        variable = links.slot_variable[slot]
        for state in range(links.sizes[variable]):
            breaks, _ = _outcome(links, weights, walker, variable, state)
            is_change = state != walker.assignment[variable]
            walker.odds[count] = is_change * (1.0 + breaks) ** -_BREAK_EXPONENT
            count += 1
    chosen = _draw(walker.odds, count, die)
    for slot in range(links.slot_start[factor], links.slot_start[factor + 1]):
        variable = links.slot_variable[slot]
        if chosen < links.sizes[variable]:
            _move(links, weights, walker, variable, chosen)
            return
        chosen -= links.sizes[variable]


@inner_kernel
def _redraw(
    links: _Incidence, weights: Floats, walker: _Walker, variable: int, heat: float, die: float
) -> None:
    highest = -np.inf
    for state in range(links.sizes[variable]):
        _, walker.odds[state] = _outcome(links, weights, walker, variable, state)
        highest = max(highest, walker.odds[state])
    for state in range(links.sizes[variable]):
        walker.odds[state] = np.exp((walker.odds[state] - highest) / heat)
    _move(links, weights, walker, variable, _draw(walker.odds, links.sizes[variable], die))


@inner_kernel
def _outcome(
    links: _Incidence, weights: Floats, walker: _Walker, variable: int, state: int
) -> tuple[int, float]:
    """Return how many of a variable's factors would forbid a state, and their score for it."""
    breaks, score = 0, 0.0
    for at in range(links.own_start[variable], links.own_start[variable + 1]):
        slot = links.own_slots[at]
        shift = (state - walker.assignment[variable]) * links.slot_stride[slot]
        weight = weights[walker.entries[links.slot_factor[slot]] + shift]
        breaks += weight == -np.inf
        score += weight
    return breaks, score


@inner_kernel
def _draw(odds: Floats, count: int, die: float) -> int:
    total = 0.0
    for at in range(count):
        total += odds[at]
    left, chosen = die * total, 0
    for at in range(count):
        if odds[at] > 0 and left >= 0:
            chosen = at
        left -= odds[at]
    return chosen


@inner_kernel
def _move(links: _Incidence, weights: Floats, walker: _Walker, variable: int, state: int) -> None:
    for at in range(links.own_start[variable], links.own_start[variable + 1]):
        slot = links.own_slots[at]
        factor, count = links.slot_factor[slot], walker.broken_count[0]
        walker.entries[factor] += (state - walker.assignment[variable]) * links.slot_stride[slot]
        is_broken = weights[walker.entries[factor]] == -np.inf
        if is_broken != (walker.place[factor] < count):
            # Swap the factor to the edge of the broken ones, and move the edge past it.
            edge = count if is_broken else count - 1
            other, place = walker.broken[edge], walker.place[factor]
            walker.broken[edge], walker.broken[place] = factor, other
            walker.place[other], walker.place[factor] = place, edge
            walker.broken_count[0] += 1 if is_broken else -1
    walker.assignment[variable] = state
