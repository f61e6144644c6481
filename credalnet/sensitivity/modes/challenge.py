"""The search for the assignment that first overtakes the mode as the sets around a model grow.

The test is that of De Bock, de Campos and Antonucci (2014). Since the factors vary independently,
the greatest ratio of an assignment to the mode is the product of each factor's greatest ratio, so
one mode solve on tables of ratios finds the strongest challenger. Each challenger's own critical
epsilon is a root in one unknown, and the next solve asks for one that is earlier still. As in
Dinkelbach's method, a handful of solves is enough.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._parallel import Progress
from credalnet.inference.map.queries import ModeProblem
from credalnet.model import Snapshot
from credalnet.model.perturbations import Neighbourhood
from credalnet.sensitivity.modes.ratios import Ratios
from credalnet.sensitivity.roots import first_root

TIE = 1e-9
"""Two assignments whose log values are this close are tied."""

_ROUNDING = 1e-12
_JUST_BELOW = 1 - 1e-8
_USUAL_SOLVES = 6


class Challenge(NamedTuple):
    """The mode, and the earliest challenger found with its epsilon: the limit if there is none."""

    mode: Ints
    challenger: Ints | None
    epsilon: float
    proved: bool


def earliest_challenge(
    problem: ModeProblem,
    neighbourhood: Neighbourhood,
    deadline: float,
    progress: Progress | None = None,
) -> Challenge:
    """Find the mode and the least epsilon at which it is not the only one."""
    mode = problem.proved_mode(deadline)
    while True:
        challenge = _challenge(problem, neighbourhood, mode, deadline, progress)
        rival = challenge.challenger
        if rival is None or problem.log_value(rival) <= problem.log_value(mode) + TIE:
            return challenge
        mode = rival  # The solver's tolerance had hidden a better assignment.


def _challenge(
    problem: ModeProblem,
    neighbourhood: Neighbourhood,
    mode: Ints,
    deadline: float,
    progress: Progress | None,
) -> Challenge:
    challenger, epsilon = _best_single_change(problem, neighbourhood, mode)
    # If every ratio grows, an earlier challenger scores above the mode's 0. Otherwise it may only
    # draw, and the mode must be excluded, which integer programs find harder.
    excluded = None if neighbourhood.moves_every_entry else mode
    proved = True
    while epsilon > 0 and proved:
        if progress:
            progress(problem.search.solves, max(problem.search.solves + 1, _USUAL_SOLVES))
        probe = epsilon * _JUST_BELOW
        weights = ratio_weights(problem, neighbourhood.at(probe), mode)
        rival, proved = problem.search.best(weights, deadline, excluded, floor=-_ROUNDING)
        if rival is None or np.array_equal(rival, mode):
            break
        lead = _lead(neighbourhood, problem.picked(rival), problem.picked(mode))
        challenger, epsilon = rival, _critical(lead, probe)
    return Challenge(mode, challenger, epsilon, proved or epsilon == 0)


def ratio_weights(problem: ModeProblem, sets: Snapshot, mode: Ints) -> Floats:
    """Return weights under which an assignment scores the log of its greatest ratio to the mode."""
    graph = problem.search.graph
    anchors = problem.picked(mode).repeat(np.diff(graph.entry_start))
    weights = Ratios(sets).greatest_logs(problem.entries, anchors)
    if (unbounded := weights == np.inf).any():
        # Any weight that outweighs all finite losses does the work of an infinite one.
        losses = np.where(np.isfinite(weights), weights, 0.0)
        weights[unbounded] = 1 - np.minimum.reduceat(losses, graph.entry_start[:-1]).sum()
    return weights


def _best_single_change(
    problem: ModeProblem, neighbourhood: Neighbourhood, mode: Ints
) -> tuple[Ints | None, float]:
    """Return the earliest challenger that differs in one variable, without any solve."""
    graph = problem.search.graph
    states, entries, anchors = graph.single_changes(mode)
    entries, anchors = problem.entries[entries], problem.entries[anchors]
    sets_at = neighbourhood.growth(np.concatenate([entries, anchors]))

    @cache
    def leads(epsilon: float) -> Floats:
        ratios = Ratios(sets_at(epsilon)).greatest_logs(entries, anchors)
        totals = np.bincount(states, ratios, graph.state_start[-1]).astype(float)
        totals[graph.state_start[:-1] + mode] = -np.inf
        return np.where(np.isnan(totals), -np.inf, totals)

    if not len(mode) or leads(neighbourhood.limit).max() < -_ROUNDING:
        return None, neighbourhood.limit
    epsilon = _critical(lambda epsilon: leads(epsilon).max(), neighbourhood.limit)
    state = leads(epsilon).argmax()
    variable = np.searchsorted(graph.state_start, state, side="right") - 1
    challenger = mode.copy()
    challenger[variable] = state - graph.state_start[variable]
    return challenger, epsilon


def _lead(neighbourhood: Neighbourhood, entries: Ints, anchors: Ints) -> Callable[[float], float]:
    """Return the log of one assignment's greatest ratio to another, as a function of epsilon."""
    entries, anchors = entries[entries != anchors], anchors[entries != anchors]
    sets_at = neighbourhood.growth(np.concatenate([entries, anchors]))

    @cache
    def lead(epsilon: float) -> float:
        ratios = Ratios(sets_at(epsilon)).greatest_logs(entries, anchors)
        return -math.inf if (ratios == -np.inf).any() else float(ratios.sum())

    return lead


def _critical(lead: Callable[[float], float], high: float) -> float:
    """Return the least epsilon, up to `high`, at which a lead that grows with it reaches 0."""
    if lead(0.0) >= -TIE:
        return 0.0
    return first_root(lambda epsilon: math.atan(lead(epsilon) + _ROUNDING), high)
