"""The decision criteria. Each rules on one option, by sign tests that stop as soon as they can."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats
from credalnet.inference.decisions.dominance import DominanceTests, Unsettled
from credalnet.inference.decisions.games import solve_game

TIE = 1e-9
"""An advantage must survive a change of the utilities by this share of their size."""

SMALLEST_ADVANTAGE = 1e-12
_ROUNDING = 1e-15
_MAX_ROUNDS = 500


class Utilities(NamedTuple):
    """The utilities, shape (options, states), moved down and up by more than rounding can.

    A rival plays with its `worse` and an option with its `better`, so a tie beats nobody.
    """

    worse: Floats
    better: Floats

    @classmethod
    def of(cls, table: Floats) -> Utilities:
        table = table / (np.abs(table).max() or 1.0)
        # No criterion minds a shift. Unlike a mean, the median ignores a rare, enormous loss.
        centred = table - np.median(table)
        size = np.abs(centred)
        slack = TIE * size + SMALLEST_ADVANTAGE * size.max(axis=1, keepdims=True)
        slack += _ROUNDING * np.abs(table) + np.finfo(float).tiny
        return cls(centred - slack, centred + slack)

    @classmethod
    def of_contenders(cls, posterior: Floats, criterion: str) -> Utilities:
        """Reward naming the true state, of all but the last, which stands for many.

        Where options meet each other and not a level, zeros stay zeros, so that the test of two
        states is a sum of two terms.
        """
        table = np.eye(len(posterior) - 1, len(posterior))
        slack = TIE * table
        if criterion not in ("maximality", "e_admissibility"):
            slack += SMALLEST_ADVANTAGE * posterior[0]
        return cls(table - slack, table + slack)


class Ruling(NamedTuple):
    """Whether an option is kept, and why.

    Attributes
    ----------
    weights : mapping from position to weight
        For a rejected option, the rival or the mixture of rivals that beats it. For an
        E-admissible one, the mixture of witnesses under which it is best.
    """

    is_kept: bool
    weights: dict[int, float]


def maximality(option: int, utilities: Utilities, tests: DominanceTests) -> Ruling:
    """Reject an option if one rival is better in every compatible network."""
    rival = tests.first_dominator(option, *utilities)
    return Ruling(True, {}) if rival is None else Ruling(False, {rival: 1.0})


def interval_dominance(option: int, utilities: Utilities, tests: DominanceTests) -> Ruling:
    """Reject an option if its upper expectation is below a rival's lower one.

    Some level then parts the two. A witness against the level tried halves the room for it.
    """
    own = utilities.better[option]
    for _ in range(_MAX_ROUNDS):
        lows, high = tests.attained(utilities.worse), -tests.attained(-own)
        rival = int(lows.argmax())
        if lows[rival] <= high:
            return Ruling(True, {})
        level = (lows[rival] + high) / 2
        if tests.is_positive(utilities.worse[rival] - level) and tests.is_positive(level - own):
            return Ruling(False, {rival: 1.0})
    raise Unsettled


def maximin(option: int, utilities: Utilities, tests: DominanceTests) -> Ruling:
    """Reject an option if its lower expectation is below a rival's."""
    own, rivals = utilities.better[option], np.delete(utilities.worse, option, axis=0)
    for _ in range(_MAX_ROUNDS):
        if not len(rivals) or tests.is_positive(own - tests.attained(rivals).max()):
            return Ruling(True, {})
        rival = tests.first_positive(utilities.worse - tests.attained(own))
        if rival is not None:
            return Ruling(False, {rival: 1.0})
    raise Unsettled


def maximax(option: int, utilities: Utilities, tests: DominanceTests) -> Ruling:
    """Reject an option if its upper expectation is below a rival's."""
    own, rivals = utilities.better[option], np.delete(np.arange(len(utilities.worse)), option)
    for _ in range(_MAX_ROUNDS):
        highs, reached = -tests.attained(-utilities.worse[rivals]), -tests.attained(-own)
        if len(rivals) and tests.is_positive(highs.max() - own):
            return Ruling(False, {int(rivals[highs.argmax()]): 1.0})
        closest_first = utilities.worse[rivals[np.argsort(-highs)]]
        if all(tests.is_positive(reached - rival) for rival in closest_first):
            return Ruling(True, {})
    raise Unsettled


def e_admissibility(option: int, utilities: Utilities, tests: DominanceTests) -> Ruling:
    """Keep an option if it is best under some mixture of the compatible posteriors.

    This is a zero-sum game, solved by column generation. Either a mixture of the witnesses so far
    makes the option best, or a mixture of rivals beats it under all of them. That mixture then
    beats it in every network, or else the search for a proof returns a new witness.
    """
    rivals = np.delete(np.arange(len(utilities.worse)), option)
    margins = utilities.worse[rivals] - utilities.better[option]
    for _ in range(_MAX_ROUNDS):
        payoffs = margins @ tests.posteriors.T
        if (defends := (payoffs <= 0).all(axis=0)).any():
            return Ruling(True, {int(defends.argmax()): 1.0})
        # The solver's tolerances are absolute, and scaling a rival's row changes no sign.
        scales = np.abs(payoffs).max(axis=1).clip(min=np.finfo(float).tiny)
        payoffs /= scales[:, None]
        mixture, belief = solve_game(payoffs)
        if (payoffs @ belief).max() <= 0:
            return Ruling(True, {int(at): float(belief[at]) for at in np.flatnonzero(belief)})
        mixture *= scales.min() / scales
        mixture /= mixture.sum()
        if tests.is_positive(mixture @ margins):
            used = np.flatnonzero(mixture)
            return Ruling(False, {int(rivals[at]): float(mixture[at]) for at in used})
        if len(tests.posteriors) == payoffs.shape[1]:
            break
    raise Unsettled


CRITERIA: dict[str, Callable[[int, Utilities, DominanceTests], Ruling]] = {
    rule.__name__: rule
    for rule in (maximality, interval_dominance, maximin, maximax, e_admissibility)
}
