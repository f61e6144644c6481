"""The convex hull of several networks' sets, for each row or group of linked rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from credalnet import polytopes
from credalnet._arrays import Floats
from credalnet.errors import LimitError
from credalnet.model.constraints.system import Row, System
from credalnet.model.expressions import Constraint
from credalnet.model.network import CredalNetwork

MAX_DIMENSIONS = 6
MAX_VERTICES = MAX_FACETS = 300

_NOISE = 1e-11


def convex_hull(graph: CredalNetwork, networks: Sequence[CredalNetwork]) -> CredalNetwork:
    """Fill a vacuous network with the hull of others whose tables are laid out like its own."""
    system = graph.system()
    linking = [
        [constraint]
        for network in networks
        for constraint in network.statements
        if len(system.rows_of([constraint])) > 1
    ]
    inexact = [row for name in system.tables for row in _hull_rows(graph, networks, name)]
    constraints = []
    for group in system.linked(linking):
        directions = [constraint for (constraint,) in group]
        rows = system.rows_of(directions)
        sets = [_polytope(network, rows) for network in networks]
        facets = _facets(system, rows, sets)
        if facets is None:
            inexact.append(rows[0])
        constraints += _supports(system, rows, sets, directions) if facets is None else facets
    graph.constrain(*constraints)
    if inexact:
        name, row = inexact[0]
        others = f" and {len(inexact) - 1} more" if len(inexact) > 1 else ""
        graph.notes += (
            f"The experts' hull is too large to write at {graph.heading(name).row_label(row)}"
            f"{others}, so a set around it is used: bounds hold, but may be wider than need be.",
        )
    return graph


def _hull_rows(graph: CredalNetwork, networks: Sequence[CredalNetwork], name: str) -> list[Row]:
    """Set each row to its own hull, and return the rows that have to make do with intervals."""
    variable, count = graph.heading(name), graph.heading(name).row_length
    bounds = np.array([network.intervals(name) for network in networks])
    lower, upper = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
    graph.set_intervals(name, lower, upper)
    inexact = []
    # On a segment, and with a vacuous expert, the intervals say it all.
    is_wide = (upper > lower).reshape(-1, count).sum(axis=1) > 2
    is_vacuous = (bounds[:, 1] == 1).all(axis=-1).any(axis=0).ravel()
    for row in np.flatnonzero(is_wide & ~is_vacuous).tolist():
        corners = [
            n.expanded().snapshot().row_vertices((name, row), MAX_VERTICES) for n in networks
        ]
        listed = [points for points in corners if points is not None]
        if len(listed) < len(networks):
            inexact.append((name, row))
            continue
        points = np.vstack(listed)
        graph.set_vertices(name, points[polytopes.extreme_points(points)], variable.given(row))
    return inexact


def _polytope(network: CredalNetwork, rows: list[Row]) -> polytopes.Polytope:
    return network.system().polytope(rows, network.statements_on(rows))


def _facets(
    system: System, rows: list[Row], sets: list[polytopes.Polytope]
) -> list[Constraint] | None:
    """Return the hull's own constraints, or None if it is too large."""
    entries = system.entries_of(rows)
    if len(entries) - len(rows) > MAX_DIMENSIONS:
        return None
    corners = [polytopes.vertices_of(polytope, MAX_VERTICES) for polytope in sets]
    listed = [points for points in corners if points is not None]
    if len(listed) < len(sets):
        return None
    # Each row's last entry follows from the others. One shared remainder takes their place, which
    # makes the points sum to 1, as the conversion expects.
    free = np.delete(np.arange(len(entries)), np.cumsum(sets[0].sizes) - 1)
    points = np.vstack(listed)[:, free]
    try:
        normals, at_least, _ = polytopes.constraints_of(np.c_[points, 1 - points.sum(axis=1)])
    except LimitError:
        return None
    if len(normals) > MAX_FACETS:
        return None
    normals = normals[:, :-1] - normals[:, -1:]
    normals[np.abs(normals) <= _NOISE] = 0.0
    return [
        Constraint(
            {
                entries[at]: weight
                for at, weight in zip(free, normal.tolist(), strict=True)
                if weight
            },
            float(values.min()) if is_flat else -math.inf,
            float(values.max()),
        )
        for normal, values, is_flat in zip(
            normals, normals @ points.T, at_least > -math.inf, strict=True
        )
    ]


def _supports(
    system: System, rows: list[Row], sets: list[polytopes.Polytope], directions: list[Constraint]
) -> list[Constraint]:
    """Widen each expert's linking constraints until they hold for all the experts."""
    column = {entry: number for number, entry in enumerate(system.entries_of(rows))}
    programs = [polytope.program() for polytope in sets]

    def least(cost: Floats) -> float:
        return min(found.bound for program in programs if (found := program.minimize(cost)))

    widened = []
    for constraint in {tuple(c.terms.items()): c for c in directions}.values():
        cost = np.zeros(len(column))
        cost[[column[entry] for entry in constraint.terms]] = list(constraint.terms.values())
        widened.append(replace(constraint, lower=least(cost), upper=-least(-cost), source=None))
    return widened
