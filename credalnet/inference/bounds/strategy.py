"""Which methods are tried on a query, in what order, and with what shares of the work."""

from __future__ import annotations

from collections.abc import Generator, Sequence

import numpy as np

from credalnet._jit import clock
from credalnet.inference.bounds.ascent import best_response, drift
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.linear.proof import Outcome, Proof
from credalnet.inference.bounds.linear.root import bound_by_credit, bound_by_planes
from credalnet.inference.bounds.ratios import task as ratios
from credalnet.inference.bounds.reordering import Reordered, tighter_engine
from credalnet.inference.bounds.tasks import Method, Slices, Task, shared_delay
from credalnet.inference.bounds.trees.task import propagate
from credalnet.inference.bounds.turns import Turns
from credalnet.inference.bounds.workspace import Workspace

# Amounts of work are multiplications, of which a kernel does some 200,000 in a millisecond.
_QUICK_WORK = 2e5
_SLICE_WORK = 2e6
_QUICK_BRACKETS, _QUICK_SHARE = 10, 0.25

_HEAD_START = 0.15
"""The seconds for which closing the gap outright is tried before the methods that narrow it."""

_OPENING_DELAY = 0.004
"""Where set propagation applies it often ends before a first slice of branching would."""

_RATIOS_DELAY = 0.01
"""A small query that the linear relaxation closes within this time needs no ratios."""

_LINKED_DELAY = 0.02
"""Where constraints are left out a linear node takes LPs, so ratio bounds narrow the sets first."""

_RUNG = 0.7
"""Each rung of the ladder tries to leave this share of the gap."""

_RESTARTS, _DRIFTS = 10, 12


def first_task(brackets: Sequence[Bracket]) -> Task:
    """Return the task from which all others follow."""
    return Task(brackets, _begin(brackets), float(len(brackets)))


def _begin(brackets: Sequence[Bracket]) -> Slices:
    """Try a short search, and then leave a task for each open bracket and those that serve all."""
    engine = (space := (yield)).engine
    if engine.relaxation is not None and engine.work < _QUICK_WORK / 20 and not engine.root.relaxed:
        # Most queries end here, and more digits than were asked for cost them nothing.
        until = clock() + _QUICK_SHARE * (engine.limits.deadline - clock())
        for count, bracket in enumerate(brackets, 1):
            Proof(bracket, 1e-3 * bracket.wanted_gap).advance(space, _QUICK_WORK)
            if clock() > until:
                break
            space = space if count % _QUICK_BRACKETS else (yield)
    if not (brackets := [bracket for bracket in brackets if not bracket.is_settled]):
        return None
    # On a large query one slice of probes takes long, so the ratios are planned before any begins.
    is_small = engine.work < _QUICK_WORK / 4 and not engine.root.relaxed
    delay, share = shared_delay(_RATIOS_DELAY, brackets) if is_small else 0.0, float(len(brackets))
    tasks = [Task([bracket], _open(bracket), 1.0, _OPENING_DELAY) for bracket in brackets]
    if not isinstance(brackets[0], Reordered):
        tasks.append(Task(brackets, propagate(brackets), share))
        if not engine.root.relaxed:
            tasks.append(Task(brackets, _reorder(brackets), share, 2 * _HEAD_START))
    return [*tasks, Task(brackets, ratios.bound_ratios(brackets), ratios.SHARE, delay)]


def _open(bracket: Bracket) -> Slices:
    """Find a good network and a first bound, and hand over to the methods that run side by side."""
    engine = bracket.engine
    bracket.polish((yield), engine.root, bracket.best)
    restarts = Task([bracket], _restart(bracket), 0.1, _HEAD_START)
    if engine.relaxation is None:
        return [restarts]
    yield from bound_by_credit(bracket)
    # Constraints that are left out cause most of the gap, and the planes do not see them.
    plain, planes, delay = (1.0, 0.1, _LINKED_DELAY) if engine.root.relaxed else (0.2, 1.5, 0.0)
    return [
        Task([bracket], _prove(bracket, probing=False), plain, delay),
        Task([bracket], _prove(bracket, probing=True), 1.0, delay),
        Task([bracket], _climb(bracket), 0.6, _HEAD_START),
        Task([bracket], bound_by_planes(bracket), planes, _HEAD_START),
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
        outcome = yield from _attempt(Proof(bracket, bracket.final_gap, probing))


def _climb(bracket: Bracket) -> Method:
    """Prove ever higher levels, so that a search that runs out of time has something to show."""
    yield
    outcome = Outcome.OPEN
    while outcome is not Outcome.ABANDONED and bracket.gap > 2 * bracket.wanted_gap:
        outcome = yield from _attempt(Proof(bracket, _RUNG * bracket.gap, probing=True))


def _restart(bracket: Bracket) -> Method:
    """Start local search with short steps, from the centre and then from random networks."""
    cell, rng = bracket.engine.root, np.random.default_rng(0)
    point = centre = bracket.engine.problem.centre
    for _ in range(_RESTARTS):
        for _ in range(_DRIFTS):
            point = drift((yield), cell, bracket.gamble, point)
        bracket.polish((yield), cell, point)
        cost = rng.normal(size=len(centre))
        point = (centre + best_response(cell.sets, cell.relaxed, cost, centre)) / 2


def _reorder(brackets: Sequence[Bracket]) -> Method:
    """Run the methods once more, if another order suits the widest bracket better."""
    yield
    brackets = [bracket for bracket in brackets if not bracket.is_settled] or brackets
    if engine := (yield from tighter_engine(max(brackets, key=lambda bracket: bracket.gap))):
        turns = Turns([first_task([Reordered(bracket, engine) for bracket in brackets])])
        own = Workspace(engine)
        while turns.take_one(own):
            yield
