"""Which methods are tried on a query, in what order, and with what shares of the work."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence

import numpy as np

from credalnet.inference.bounds.ascent import best_response
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.linear.credit import least_sum
from credalnet.inference.bounds.linear.proof import Outcome, Proof
from credalnet.inference.bounds.ratios import task as ratios
from credalnet.inference.bounds.tasks import Method, Slices, Task
from credalnet.inference.bounds.trees.task import propagate
from credalnet.inference.bounds.workspace import Workspace

# Amounts of work are multiplications, of which a kernel does some 200,000 in a millisecond.
_QUICK_WORK = 2e5
_SLICE_WORK = 2e6
_QUICK_BRACKETS = 10

_HEAD_START = 0.15
"""The seconds for which closing the gap outright is tried before the ladder and the restarts."""

_OPENING_DELAY = 0.004
"""Where set propagation applies it often ends before a first slice of branching would."""

_RATIOS_DELAY = 0.01
"""A small query that the linear relaxation closes within this time needs no ratios."""

_LINKED_DELAY = 0.02
"""Where constraints are left out a linear node takes LPs, so ratio bounds narrow the sets first."""

_FINAL = 0.97
"""The last proof leaves this share of the wanted gap, so that rounding cannot undo it."""

_RUNG = 0.4
"""Each rung of the ladder tries to leave this share of the gap."""

_RESTARTS = 30


def first_tasks(brackets: Sequence[Bracket]) -> list[Task]:
    """Return the task from which all others follow."""
    return [Task(brackets, _begin(brackets), float(len(brackets)))]


def _begin(brackets: Sequence[Bracket]) -> Slices:
    """Try a short search, and then leave a task for each open bracket and those that serve all."""
    engine = (space := (yield)).engine
    if engine.relaxation is not None and engine.work < _QUICK_WORK / 20 and not engine.root.relaxed:
        # Most queries end here, and more digits than were asked for cost them nothing.
        for count, bracket in enumerate(brackets, 1):
            Proof(bracket, 1e-3 * bracket.wanted_gap).advance(space, _QUICK_WORK)
            space = space if count % _QUICK_BRACKETS else (yield)
    share = 4.0 * len(brackets)
    if not (brackets := [bracket for bracket in brackets if not bracket.is_settled]):
        return None
    # On a large query one slice of probes takes long, so the ratios are planned before any begins.
    delay = _RATIOS_DELAY if engine.work < _QUICK_WORK / 4 and not engine.root.relaxed else 0.0
    return [
        *(Task([bracket], _open(bracket), 1.0, _OPENING_DELAY) for bracket in brackets),
        Task(brackets, propagate(brackets), share),
        Task(brackets, ratios.bound_ratios(brackets), ratios.SHARE, delay),
    ]


def _open(bracket: Bracket) -> Slices:
    """Find a good network and a first bound, and hand over to the methods that run side by side."""
    engine = bracket.engine
    bracket.polish((yield), engine.root, bracket.best)
    restarts = Task([bracket], _restart(bracket), 0.05, _HEAD_START)
    if engine.relaxation is None:
        return [restarts]
    yield from _relax_root(bracket)
    share, delay = (1.0, _LINKED_DELAY) if engine.root.relaxed else (0.2, 0.0)
    return [
        Task([bracket], _prove(bracket, probing=False), share, delay),
        Task([bracket], _prove(bracket, probing=True), 1.0, delay),
        Task([bracket], _climb(bracket), 0.6, _HEAD_START),
        restarts,
    ]


def _attempt(proof: Proof) -> Generator[None, Workspace, Outcome]:
    while (outcome := proof.advance((yield), _SLICE_WORK)) is Outcome.OPEN:
        pass
    return outcome


def _prove(bracket: Bracket, probing: bool) -> Method:
    """Try to close the gap, anew whenever a better network turns up."""
    outcome = Outcome.OPEN
    while outcome is not Outcome.ABANDONED:
        outcome = yield from _attempt(Proof(bracket, _FINAL * bracket.wanted_gap, probing))


def _climb(bracket: Bracket) -> Method:
    """Prove ever higher levels, so that a search that runs out of time has something to show."""
    yield
    outcome = Outcome.OPEN
    while outcome is not Outcome.ABANDONED and bracket.gap > 4 * bracket.wanted_gap:
        outcome = yield from _attempt(Proof(bracket, _RUNG * bracket.gap, probing=True))


def _restart(bracket: Bracket) -> Method:
    """Start local search from random vertices."""
    cell, rng = bracket.engine.root, np.random.default_rng(0)
    for _ in range(_RESTARTS):
        space = yield
        cost = rng.normal(size=len(bracket.best))
        bracket.polish(space, cell, best_response(cell.sets, cell.relaxed, cost, bracket.best))


def _relax_root(bracket: Bracket) -> Method:
    """Find the highest level that the relaxation proves without branching, by false position."""
    level = high = bracket.level_for(_FINAL * bracket.wanted_gap)
    low, low_bound, high_bound = bracket.guaranteed, math.nan, math.nan
    for _ in range(8):
        space = yield
        sets = space.load(bracket.cell, bracket.gamble, level)
        bound = least_sum(space.relaxation, sets, 0.0)
        bracket.prove_from(space, level, bound)
        # Halving the other end's value keeps false position from creeping.
        if bound < 0:
            high, high_bound, low_bound = level, bound, low_bound / 2
        else:
            low, low_bound, high_bound = level, bound, high_bound / 2
        if high - bracket.guaranteed <= 0.03 * bracket.gap:
            return
        if math.isnan(low_bound):
            share = -2 * bound / sum(space.evidence_range) / (high - bracket.guaranteed)
            level = high - min(max(share, 0.25), 0.75) * (high - bracket.guaranteed)
        else:
            level = low + (high - low) * low_bound / (low_bound - high_bound)
