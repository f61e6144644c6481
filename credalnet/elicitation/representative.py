"""One precise network out of a credal one: that of most entropy, or that nearest to another."""

from __future__ import annotations

import warnings
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from credalnet._arguments import check_choice
from credalnet._arrays import Floats, Ints, starts
from credalnet.elicitation.alignment import on_one_graph
from credalnet.errors import CredalError, ModelError
from credalnet.model.constraints.system import batches
from credalnet.model.network import CredalNetwork, as_network
from credalnet.polytopes import Polytope
from credalnet.polytopes.intervals import FINE, ROUNDING

Distance: TypeAlias = Literal["euclidean", "kl"]

_BISECTIONS = 70
_INWARDS = 1e-8
_SUM_ROUNDING = 1e-15
_SMALLEST = 1e-300
_NARROW = 1e-4
"""Over a range within this share of its values, a parabola gives an entry's divergence."""

_LEAST_TARGET = 1e-12
"""Stands in for a target's 0 in a divergence, which would else be infinite."""


def maximum_entropy(network: CredalNetwork) -> CredalNetwork:
    """Return the compatible network whose tables have the most entropy, summed over their rows.

    Tables that a constraint links are chosen together. A parameter p counts as a row (p, 1 - p).
    Decisions stay open, and utilities stay as they are.

    Examples
    --------
    >>> from credalnet import assess
    >>> net = CredalNetwork({"result": ["win", "draw", "loss"]})
    >>> maximum_entropy(assess(net, "P(result=win) >= 50%")).table("result").round(6)
    array([0.5 , 0.25, 0.25])
    """
    return _project(network, np.ones(len(network.expanded().snapshot().lower)), "kl")


def closest(
    network: CredalNetwork, reference: CredalNetwork, distance: Distance = "euclidean"
) -> CredalNetwork:
    """Return the network compatible with `network` whose tables are nearest to `reference`'s.

    Parameters
    ----------
    network : CredalNetwork
        Its gates stay. The distance is one of tables, so strengths and parameters must be precise.
    reference : CredalNetwork
        A precise network with the same variables and states, such as one learnt from data. It may
        lack some arcs.
    distance : {"euclidean", "kl"}
        The sum of the entries' squared differences, or the rows' sum of KL(row || reference).

    Examples
    --------
    >>> from credalnet import assess
    >>> net = CredalNetwork({"result": ["win", "draw", "loss"]})
    >>> data = net.copy()
    >>> data.set_table("result", [0.2, 0.5, 0.3])
    >>> closest(assess(net, "P(result=win) >= P(result=draw)"), data).table("result").round(6)
    array([0.35, 0.35, 0.3 ])
    """
    check_choice(distance, "distance", ("euclidean", "kl"))
    full, reference = (as_network(n).tabulated().chance_alone() for n in (network, reference))
    pair = {"the network": full, "the reference": reference}
    graph, aligned = on_one_graph(pair)
    for name in network.variables:
        for parent in graph.parents(name)[len(network.parents(name)) :]:
            raise ModelError(
                f"the reference has the arc {parent} -> {name}, which the network lacks"
            )
    sets = network.expanded().snapshot()
    target = sets.centre.copy()  # Rules and parameters are precise, and stay as they are.
    for name in network.system().tables.keys() & network.variables:
        target[sets.entries(name)] = aligned["the reference"].table(name).ravel()
    return _project(network, target, distance)


def _project(network: CredalNetwork, target: Floats, distance: Distance) -> CredalNetwork:
    snapshot, system = network.expanded().snapshot(), network.system()
    if distance == "kl":
        target = np.where(target > 0, target, _LEAST_TARGET)
    chosen = np.empty(len(target))
    for name, variable in snapshot.variables.items():
        entries, shape = snapshot.entries(name), (variable.row_count, len(variable.states))
        aim, lower, upper = (
            values[entries].reshape(shape) for values in (target, snapshot.lower, snapshot.upper)
        )
        chosen[entries] = _project_intervals(aim, lower, upper, distance).ravel()
    # The intervals enclose each set, so their answer stands wherever it lies in the set.
    lone = [(row,) for row in snapshot.vertices if row not in snapshot.block_of]
    for batch in batches([*(block.rows for block in snapshot.blocks), *lone], len):
        rows = [row for group in batch for row in group]
        polytope = system.polytope(rows, network.statements_on(rows)).with_facets()
        at = snapshot.entries_of(rows)
        if not _contains(polytope, chosen[at]):
            width = snapshot.upper[at] - snapshot.lower[at] + ROUNDING * snapshot.upper[at]
            point = _solve(polytope, chosen[at], width, target[at], distance)
            chosen[at] = _nudged_inside(polytope, point, snapshot.centre[at], width)
    return network.with_entries(chosen).with_diagram(network.diagram)


def _project_intervals(target: Floats, lower: Floats, upper: Floats, distance: Distance) -> Floats:
    """Shift or scale each row of the target, and clip it, until it sums to 1."""
    if ((lower <= target) & (target <= upper)).all() and abs(target.sum(axis=1) - 1).max() <= 1e-12:
        return target
    reach = 1.0 if distance == "euclidean" else 100.0
    low, high = np.full((len(target), 1), -reach), np.full((len(target), 1), reach)
    for _ in range(_BISECTIONS):
        step = (low + high) / 2
        moved = target + step if distance == "euclidean" else target * np.exp(step)
        rows = moved.clip(lower, upper)
        is_short = rows.sum(axis=1, keepdims=True) < 1
        low, high = np.where(is_short, step, low), np.where(is_short, high, step)
    return rows


def _contains(polytope: Polytope, point: Floats) -> bool:
    values, rounding = polytope.matrix @ point, ROUNDING * (abs(polytope.matrix) @ point)
    return bool(
        np.all((values >= polytope.at_least - rounding) & (values <= polytope.at_most + rounding))
    )


def _solve(
    polytope: Polytope, start: Floats, width: Floats, target: Floats, distance: Distance
) -> Floats:
    """Find the nearest point as ``start + width * move``, where each move lies within ±1.

    The solver's tolerances are absolute, so in the entries themselves it would lose a rare event.
    """
    import cvxpy as cp

    move = cp.Variable(len(target))
    inequalities, limits = polytope.inequalities()
    room = limits - inequalities @ start + ROUNDING * (abs(inequalities) @ start)
    matrix, reach = _in_moves(inequalities, width)
    sums, _ = _in_moves(polytope.row_sums(), width)
    # No move reaches a limit beyond 1, and a huge one would upset the solver, so each is cut at 2.
    least = -np.minimum(start, 2 * width) / np.maximum(width, _SMALLEST)  # Keeps an entry >= 0.
    rules = [matrix @ move <= np.minimum(room, 2 * reach) / reach, sums @ move == 0, move >= least]
    group = polytope.components()[0].repeat(polytope.sizes)
    problem = cp.Problem(cp.Minimize(_cost(move, group, start, width, target, distance)), rules)
    with warnings.catch_warnings(), suppress(cp.SolverError):
        # Flat sets often stop the solver just short of these tolerances, at a point that serves.
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
    if move.value is None:
        raise CredalError(f"the convex solver found no representative ({problem.status})")
    return start + width * np.asarray(move.value)


def _in_moves(matrix: sparse.csr_array, width: Floats) -> tuple[sparse.csr_array, Floats]:
    """Return the matrix as it acts on the moves, each row divided by its reach, and the reaches."""
    reach = np.maximum(abs(matrix) @ width, _SMALLEST)
    weights = matrix.data * width[matrix.indices] / reach.repeat(np.diff(matrix.indptr))
    return sparse.csr_array((weights, matrix.indices, matrix.indptr), matrix.shape), reach


def _cost(
    move: Any, group: Ints, start: Floats, width: Floats, target: Floats, distance: Distance
) -> Any:
    """Write the distance in the moves, up to a constant and a factor for each independent group."""
    import cvxpy as cp

    if distance == "euclidean":
        linear, square, entropy = 2 * (start - target) * width, width**2, np.zeros(len(width))
    else:
        # With z = x / width, x log(x / target) = width (z log z + z log(width / target)).
        is_wide = width > _NARROW * start
        size = np.maximum(np.where(is_wide, width, start), _SMALLEST)
        linear = width * (np.log(size / target) + ~is_wide)
        square, entropy = ~is_wide * width**2 / (2 * size), is_wide * width
    largest = np.full(group.max() + 1, _SMALLEST)
    np.maximum.at(largest, group, np.abs(linear) + square + entropy)
    linear, square, entropy = np.array([linear, square, entropy]) / largest[group]
    cost = linear @ move
    if square.any():
        cost += square @ cp.square(move)
    if (wide := np.flatnonzero(entropy)).size:
        cost -= entropy[wide] @ cp.entr(start[wide] / width[wide] + move[wide])
    return cost


def _nudged_inside(polytope: Polytope, point: Floats, centre: Floats, width: Floats) -> Floats:
    """Move an interior-point solver's answer the little way into the set that it may need."""
    first, inner = starts(polytope.sizes)[:-1], point + _INWARDS * (centre - point)
    inner /= np.add.reduceat(inner, first).repeat(polytope.sizes)
    inner = inner.clip(polytope.lower, polytope.upper)
    miss = np.abs(np.add.reduceat(inner, first) - 1).max()
    # A tiny entry could hide in the rounding of the others, so it takes a checked program.
    if miss < _SUM_ROUNDING and not inner[inner < FINE].any() and _contains(polytope, inner):
        return inner
    program = polytope.program()
    for share in 10.0 ** np.arange(-8, 2):
        radius = share * width + ROUNDING * np.abs(point)
        bounds = (np.clip(point + s * radius, polytope.lower, polytope.upper) for s in (-1, 1))
        program.set_bounds(*bounds)
        if (inside := program.argmin()) is not None:
            return inside
    raise AssertionError("a model never holds an empty set")
