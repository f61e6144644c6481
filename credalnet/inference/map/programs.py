"""The best assignment from a general solver: an integer program, or toulbar2."""

from __future__ import annotations

import ctypes
import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from credalnet._arrays import Floats, Ints
from credalnet._jit import clock
from credalnet.inference.map.graph import FactorGraph, Found

_TOULBAR2 = threading.Lock()  # Its options and its timer are global.


def by_integer_program(
    graph: FactorGraph, weights: Floats, other_than: Ints | None, deadline: float, solver: Any
) -> Found:
    """Solve with a binary for each state and a column for each allowed entry of a larger factor."""
    from credalnet.inference.milp.integer import IntegerProgram

    program = IntegerProgram("mode")
    sizes = graph.sizes.tolist()
    unary = {variable: np.zeros(size) for variable, size in enumerate(sizes) if size > 1}
    picks = {v: [program.binary(f"x_{v}_{state}") for state in range(sizes[v])] for v in unary}
    objective: list[tuple[Any, float]] = []
    for factor, (scope, table) in enumerate(zip(graph.scopes, graph.tables(weights), strict=True)):
        if clock() > deadline:
            return Found(None, False)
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
    found, proved = program.solve(solver, deadline - clock())
    if not found:
        return Found(None, proved)
    assignment = np.zeros(len(sizes), np.int64)
    for variable, columns in picks.items():
        assignment[variable] = np.argmax([column.value() for column in columns])
    return Found(assignment, proved)


def by_toulbar2(
    graph: FactorGraph, weights: Floats, other_than: Ints | None, deadline: float
) -> Found:
    """Solve as a cost function network, with costs to nine decimals and time in whole seconds."""
    import pytoulbar2

    with _TOULBAR2, _signals_restored():
        if (seconds := deadline - clock()) <= 0:
            return Found(None, False)
        network = pytoulbar2.CFN(resolution=9, vac=1)
        try:
            for variable, size in enumerate(graph.sizes.tolist()):
                network.AddVariable(f"x{variable}", range(size))
            for scope, table in zip(graph.scopes, graph.tables(weights), strict=True):
                if scope:
                    network.AddFunction(scope, (table.max() - table).tolist())
            if other_than is not None:
                same = [
                    (v, int(other_than[v]), 1) for v in np.flatnonzero(graph.sizes > 1).tolist()
                ]
                network.AddGeneralizedLinearConstraint(same, "<=", len(same) - 1)
            solution = network.Solve(timeLimit=math.ceil(seconds) if seconds < 2**30 else 0)
        except network.Contradiction:
            return Found(None, True)
        finally:
            network.CFN.timerStop()
        # After a time-out the solution looks like any other; only this option tells.
        return Found(solution and np.array(solution[0], np.int64), not network.Option.limited)


@contextmanager
def _signals_restored() -> Iterator[None]:
    """Undo toulbar2's signal handlers, which would swallow Ctrl-C for the rest of the process.

    ``signal.signal`` cannot do it, since it works only in the main thread.
    """
    handler = ctypes.c_void_p
    get = ctypes.PYFUNCTYPE(handler, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
    put = ctypes.PYFUNCTYPE(handler, ctypes.c_int, handler)(("PyOS_setsig", ctypes.pythonapi))
    saved = {number: get(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, previous in saved.items():
            put(number, previous)
