"""The methods that share the time of a query with shared parameters."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.shared.descent import descend
from credalnet.inference.bounds.shared.domain import Domain
from credalnet.inference.bounds.shared.slopes import all_parameters, search_by_slopes
from credalnet.inference.bounds.shared.untied import WholeUntied, search_untied
from credalnet.inference.bounds.strategy import first_task
from credalnet.inference.bounds.tasks import Method, Slices, Task

_RESTARTS = 20
_HEAD_START = 0.02
_FEW_GATES = 8


def tied_tasks(brackets: Sequence[Bracket]) -> list[Task]:
    """Return the tasks for a problem with parameters."""
    return [Task(brackets, _open(brackets))]


def _open(brackets: Sequence[Bracket]) -> Slices:
    space = yield
    engine = brackets[0].engine
    problem = engine.problem
    assert problem.parameters is not None
    domain, centre = Domain(problem.parameters), space.tape.distribution(problem.centre)
    assert centre is not None
    untied = engine.untied(*domain.whole, problem.centre[problem.theta])
    wholes = [WholeUntied(bracket, untied, centre) for bracket in brackets]
    tasks = [first_task(wholes)]
    # Each search has buffers of its own, about as large as those of a workspace.
    has_room = engine.has_room_for(2 + 2 * len(brackets))
    parameters = all_parameters(problem) if has_room else None
    # Among gates the slopes settle a query early or not at all.
    for_slopes = (
        1.0 if len(problem.snapshot.gates.intersection(problem.names)) > _FEW_GATES else 6.0
    )
    for bracket, whole in zip(brackets, wholes, strict=True):
        descend(space, bracket, domain, bracket.best)
        tasks.append(Task([bracket], _restart(bracket), 0.2, _HEAD_START))
        if has_room:
            tasks.append(Task([bracket], search_untied(bracket, whole), 3.0, _HEAD_START))
        if parameters:
            tasks.append(Task([bracket], search_by_slopes(bracket, parameters), for_slopes))
    return tasks


def _restart(bracket: Bracket) -> Method:
    """Start local search from random corners."""
    problem, rng = bracket.engine.problem, np.random.default_rng(0)
    assert problem.parameters is not None
    domain = Domain(problem.parameters)
    for _ in range(_RESTARTS):
        space = yield
        if corner := domain.minimize(domain.whole, rng.normal(size=len(domain.whole.lower))):
            descend(space, bracket, domain, problem.with_theta(bracket.best, corner[0]))
