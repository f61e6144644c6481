"""Reject whole branches of joint states, so that a criterion meets only a few contenders.

The *leader* is a joint state that is likely to beat many others. A branch is beaten if its best
completion at the upper entries is below the leader at the lower entries, which costs microseconds,
or else if the engine proves the whole branch less probable than the leader.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from credalnet._jit import clock
from credalnet.inference.budget import Budget
from credalnet.inference.decisions.criteria import TIE
from credalnet.inference.decisions.signs import PatternSigns
from credalnet.inference.map.marginal.frontier import MAX_OPEN, Frontier
from credalnet.inference.map.marginal.weighing import FREE, Pattern, Weigher
from credalnet.inference.targets import MAX_TARGET_STATES

_TURNS = 25
"""A branch may take one part in so many of the time. If that fails it is split."""

_LEVELS = (0.9, 0.6, 0.3, 0.1)
_FAR_SAFER = 2.0


class Screening(NamedTuple):
    """Patterns that together cover the joint states that the evidence allows.

    Attributes
    ----------
    contenders : full patterns, of which the first is the leader
    beaten : patterns in all of whose completions the leader wins
    unexplored : the patterns that were left when the time or the room ran out
    """

    contenders: list[Pattern]
    beaten: list[Pattern]
    unexplored: list[Pattern]


def choose_leader(signs: PatternSigns, deadline: float) -> Pattern:
    """Return the most probable joint state at the centre, unless another is far safer.

    A state that some network makes impossible beats nothing, however probable it is elsewhere.
    """
    (likeliest,), _ = signs.likeliest(1, deadline)
    safest, _ = Frontier(signs.plan, signs.question.snapshot.lower).best(1, deadline)
    needed = signs.lowest.logs([likeliest])[0] + math.log(_FAR_SAFER)
    return safest[0][0] if safest and safest[0][1] > needed else likeliest


def screen(
    signs: PatternSigns, leader: Pattern, budget: Budget, by_intervals: bool = False
) -> Screening:
    """Split the joint states. `by_intervals`, a beaten one is below the leader's lower bound."""
    plan, snapshot = signs.plan, signs.question.snapshot
    # Whatever stays below `weight` times the probability of the `bar` is beaten.
    bar, weight = (plan.root, _level(signs, leader, budget)) if by_intervals else (leader, 1.0)
    weight *= 1 - 2 * TIE
    log_weight = math.log(weight) if weight else -math.inf
    central, frontier = Weigher(plan, snapshot.centre), Frontier(plan, snapshot.upper)
    floor, usual = (each.logs([bar])[0] + log_weight for each in (signs.lowest, central))
    found = Screening([leader], [], [])
    for_proofs, seconds = Budget(budget.left / 2), budget.left / _TURNS
    while frontier and frontier.bound >= floor:
        if len(found.contenders) >= MAX_TARGET_STATES or len(frontier) > MAX_OPEN:
            break
        if not budget.left:
            break
        pattern, _ = frontier.pop()
        if FREE not in pattern:
            found.contenders.extend([] if pattern == leader else [pattern])
        elif (
            for_proofs.left
            and central.logs([pattern])[0] < usual
            and signs.search({bar: weight, pattern: -1.0}, clock() + seconds).guaranteed > 0
        ):
            found.beaten.append(pattern)
        else:
            frontier.expand(pattern)
    for pattern, bound in frontier:
        (found.beaten if bound < floor else found.unexplored).append(pattern)
    return found


def _level(signs: PatternSigns, leader: Pattern, budget: Budget) -> float:
    """Return a number that the leader's posterior is proved to exceed, or else 0."""
    (central,) = signs.posteriors(signs.question.snapshot.centre, [leader]).tolist()
    for share in _LEVELS if leader != signs.plan.root else ():
        terms = {leader: 1.0, signs.plan.root: -share * central}
        if signs.search(terms, clock() + budget.left / 8).guaranteed > 0:
            return share * central
    return 0.0
