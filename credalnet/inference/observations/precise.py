"""All the candidates of a precise network at once, from one pass back for each target state."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from credalnet._arrays import Floats
from credalnet._jit import clock
from credalnet.errors import LimitError
from credalnet.inference.bounds.context import Limits
from credalnet.inference.plan.contraction import contract, differentiate
from credalnet.inference.results import Question
from credalnet.inference.solver import Options, Solver

_MEMORY = 2e8
"""Bytes. A network that needs more is quicker in parts, each pruned for one candidate."""


def joint_posteriors(question: Question, names: Sequence[str], limits: Limits) -> dict[str, Floats]:
    """Return P(targets, name | evidence), shape (states, outcomes), for the names that this serves.

    Observing that a variable has any of its states gives it a factor of ones. The slope of
    P(state, evidence) in that factor's entry for an outcome is P(state, outcome, evidence).
    """
    snapshot = question.snapshot
    anything = {name: range(len(snapshot.variables[name].states)) for name in names}
    whole = question._replace(observed={**anything, **question.observed})
    try:
        solver = Solver(whole, Options(), limits._replace(memory=min(limits.memory, _MEMORY)))
    except LimitError:
        return {}
    problem, space = solver.engine.problem, solver.space
    if not contract(space.tape, problem.centre):
        return {}
    first, rows = len(problem.source), []
    for state in range(len(solver.centre)):
        if clock() > limits.deadline:
            return {}
        differentiate(space.tape, np.eye(1, len(solver.centre), state)[0], space.gradient)
        rows.append((space.gradient[: problem.entry_count] * problem.centre)[first:].copy())
    joints = np.array(rows)
    return {
        name: joints[:, factor.start - first :][:, : problem.size_of(factor.scope)]
        for factor in problem.factors[len(problem.names) :]
        if (name := problem.names[factor.scope[0]]) in anything
    }
