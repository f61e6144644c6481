"""The highest levels that the linear bounds prove at the root, before any branching."""

from __future__ import annotations

import math
from collections.abc import Callable

from credalnet.inference.bounds.ascent import best_response
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.choices import Sets
from credalnet.inference.bounds.linear.credit import least_sum
from credalnet.inference.bounds.linear.planes import Planes
from credalnet.inference.bounds.linear.relaxation import Relaxation
from credalnet.inference.bounds.linear.splitting import split_least_nodes
from credalnet.inference.bounds.tasks import Method

_TRIALS, _CLOSE_ENOUGH = 8, 0.03
"""A level is sought in so many trials, or to within this share of the gap."""

_TILTS = 10
_TILTED_AT = 0.8
"""The planes are tilted at the level that would leave this share of the gap."""

_WORTH_REPEATING = 0.01
"""Tilting ends once two rounds together remove less than this share of the gap."""


def bound_by_credit(bracket: Bracket) -> Method:
    """Prove what the relaxation and its credit can."""
    return _raise_level(bracket, lambda work, sets: least_sum(work, sets, 0.0))


def bound_by_planes(bracket: Bracket) -> Method:
    """Tilt the planes while that raises the bound, trying their least points, and then branch."""
    engine = (yield).engine
    assert engine.relaxation is not None
    if (room := engine.allot(1, engine.relaxation.length, spare=True)) is None:
        return
    planes, root, gaps = Planes(room[0]), engine.root, [bracket.gap]
    while len(gaps) < 3 or gaps[-1] < (1 - _WORTH_REPEATING) * gaps[-3]:
        level = bracket.level_for(_TILTED_AT * bracket.gap)
        for _ in range(_TILTS):
            space = yield
            sets = space.load(bracket.cell, bracket.gamble, level)
            bracket.prove_from(space, level, planes.least_sum(space.relaxation, sets))
            planes.tilt(space.relaxation, sets)
        cost = planes.slopes(space.relaxation)
        bracket.polish(space, root, best_response(root.sets, root.relaxed, cost, bracket.best))
        yield from _raise_level(bracket, planes.least_sum)
        gaps.append(bracket.gap)
    yield from split_least_nodes(bracket, planes)


def _raise_level(bracket: Bracket, bound_on: Callable[[Relaxation, Sets], float]) -> Method:
    """Find the highest level at which a bound on the sum is not negative, by false position."""
    level = high = bracket.level_for(bracket.final_gap)
    low, low_bound, high_bound = bracket.guaranteed, math.nan, math.nan
    for _ in range(_TRIALS):
        space = yield
        sets = space.load(bracket.cell, bracket.gamble, level)
        bound = bound_on(space.relaxation, sets)
        bracket.prove_from(space, level, bound)
        # Halving the other end's value keeps false position from creeping.
        if bound < 0:
            high, high_bound, low_bound = level, bound, low_bound / 2
        else:
            low, low_bound, high_bound = level, bound, high_bound / 2
        # Another thread may raise the guarantee at any time, so it is read once.
        if (unproved := high - bracket.guaranteed) <= _CLOSE_ENOUGH * bracket.gap:
            return
        if math.isnan(low_bound):
            share = -2 * bound / sum(space.evidence_range) / unproved
            level = high - min(max(share, 0.25), 0.75) * unproved
        else:
            level = low + (high - low) * low_bound / (low_bound - high_bound)
