"""The best assignment from a general solver: an integer program, or toulbar2.

These functions run in a worker process, which starts quickly because this module needs no numba.
"""

from __future__ import annotations

import math
import time
from typing import Any, NamedTuple

import numpy as np

from credalnet._arrays import Floats, Ints


class SolverInput(NamedTuple):
    """A problem for a solver. `stop_at` is a reading of ``time.time``, which processes share."""

    sizes: list[int]
    scopes: list[list[int]]
    weights: list[Floats]
    other_than: Ints | None
    stop_at: float


def by_integer_program(tables: SolverInput, solver: Any) -> tuple[Ints | None, bool]:
    """Solve with a binary for each state and a column for each allowed entry of a larger factor."""
    from credalnet.inference.milp.integer import IntegerProgram

    sizes, scopes, weights, other_than, stop_at = tables
    started = time.time()
    program = IntegerProgram("mode")
    unary = {variable: np.zeros(size) for variable, size in enumerate(sizes) if size > 1}
    picks = {v: [program.binary(f"x_{v}_{state}") for state in range(sizes[v])] for v in unary}
    objective: list[tuple[Any, float]] = []
    for factor, (scope, table) in enumerate(zip(scopes, weights, strict=True)):
        if time.time() > stop_at:
            return None, False
        if len(scope) == 1:
            unary[scope[0]] += table
        elif scope:
            entries = np.flatnonzero(np.isfinite(table))
            columns = [program.continuous(f"f_{factor}_{entry}") for entry in entries]
            objective += zip(columns, (table[entries] - table.max()).tolist(), strict=True)
            axes = np.unravel_index(entries, [sizes[variable] for variable in scope])
            for variable, states in zip(scope, axes, strict=True):
                marginals = [[(pick, -1.0)] for pick in picks[variable]]
                for column, state in zip(columns, states.tolist(), strict=True):
                    marginals[state].append((column, 1.0))
                for terms in marginals:
                    program.require(terms, "==", 0.0)
    for variable, table in unary.items():
        program.require([(pick, 1.0) for pick in picks[variable]], "==", 1.0)
        for pick, weight in zip(picks[variable], table.tolist(), strict=True):
            if weight > -math.inf:
                objective.append((pick, weight))
            else:
                program.require([(pick, 1.0)], "==", 0.0)
    if other_than is not None:
        program.require([(picks[v][other_than[v]], 1.0) for v in picks], "<=", len(picks) - 1)
    program.optimise(objective, maximise=True)
    # PuLP takes about as long to hand the program over and read the answer as to build it.
    now = time.time()
    found, proved = program.solve(solver, max(stop_at - now - (now - started), 0.0))
    if not found:
        return None, proved
    assignment = np.zeros(len(sizes), np.int64)
    for variable, columns in picks.items():
        assignment[variable] = np.argmax([column.value() for column in columns])
    return assignment, proved


def by_toulbar2(tables: SolverInput) -> tuple[Ints | None, bool]:
    """Solve as a cost function network, with costs to nine decimals and time in whole seconds."""
    import pytoulbar2

    sizes, scopes, weights, other_than, stop_at = tables
    network = pytoulbar2.CFN(resolution=9, vac=1)
    try:
        for variable, size in enumerate(sizes):
            network.AddVariable(f"x{variable}", range(size))
        for scope, table in zip(scopes, weights, strict=True):
            if scope:
                network.AddFunction(scope, (table.max() - table).tolist())
        if other_than is not None:
            same = [(v, int(other_than[v]), 1) for v, size in enumerate(sizes) if size > 1]
            network.AddGeneralizedLinearConstraint(same, "<=", len(same) - 1)
        seconds = stop_at - time.time()
        solution = network.Solve(timeLimit=max(math.floor(seconds), 1) if seconds < 2**30 else 0)
    except network.Contradiction:
        return None, True
    finally:
        network.CFN.timerStop()
    # After a time-out the solution looks like any other; only this option tells.
    return solution and np.array(solution[0], np.int64), not network.Option.limited
