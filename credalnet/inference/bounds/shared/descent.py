"""Local search over the parameters and the other rows together. It proves nothing."""

from __future__ import annotations

import math

import numpy as np

from credalnet._arrays import Floats
from credalnet.inference.bounds.ascent import best_response, evaluate, gradient
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.shared.domain import Box, Domain
from credalnet.inference.bounds.workspace import Workspace

_MAX_ROUNDS = 80


def descend(space: Workspace, bracket: Bracket, domain: Domain, point: Floats) -> None:
    """Offer the best network that linear steps reach from a compatible one.

    The best value of a parameter is often inside its range. So each has a reach, which starts as
    its whole range and is halved whenever it overshoots.
    """
    problem, root, whole = bracket.engine.problem, bracket.engine.root, domain.whole
    assert problem.parameters is not None
    value = evaluate(space, bracket.gamble, point)
    reach, earlier = whole.upper - whole.lower, np.zeros(len(whole.lower))
    for _ in range(_MAX_ROUNDS):
        if value == math.inf or space.stopped:
            break
        cost = np.nan_to_num(gradient(space, bracket.gamble, value), posinf=0, neginf=0)
        theta, slopes = point[problem.theta], problem.parameters.slopes(cost)
        reach = np.where(np.sign(slopes) * earlier < 0, reach / 2, reach)
        earlier = np.sign(slopes)
        box = Box(np.maximum(theta - reach, whole.lower), np.minimum(theta + reach, whole.upper))
        goal, _ = domain.minimize(box, slopes) or (theta, 0.0)
        rows_moved = best_response(root.sets, root.relaxed, cost, point)
        target = problem.with_theta(rows_moved, goal)
        if cost @ (point - target) <= bracket.least_gain:
            break
        for rows, moved in ((rows_moved, goal), (rows_moved, theta), (point, goal)):
            trial = problem.with_theta(rows, moved)
            if (trial_value := evaluate(space, bracket.gamble, trial)) < value:
                value, point = trial_value, trial
                break
        else:
            reach = reach / 2
            evaluate(space, bracket.gamble, point)
    if value < bracket.attained:
        bracket.offer(space, point)
