"""Joining the networks of several experts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from credalnet._arguments import as_amount, check_choice
from credalnet._parallel import Progress
from credalnet.elicitation.alignment import Experts, on_one_graph
from credalnet.elicitation.assessment import constrained
from credalnet.elicitation.language.rewording import worded
from credalnet.elicitation.language.wording import stated_constraints
from credalnet.errors import ConflictError, ModelError
from credalnet.model.expressions import Constraint
from credalnet.model.network import CredalNetwork


def combine(
    experts: Mapping[str, CredalNetwork],
    how: Literal["conjunction", "hull"] = "conjunction",
    *,
    time_limit: float | None = 10.0,
    progress: Progress | None = None,
) -> CredalNetwork:
    """Join networks that have the same variables and states, in whatever order.

    The result has every expert's arcs. One who lacks an arc says that the parent has no effect.

    Parameters
    ----------
    experts : mapping from each expert's name to a network
    how : {"conjunction", "hull"}
        The conjunction keeps what every expert allows, and keeps the sentences. The hull allows
        any mixture of the experts, for each row or group of linked rows, so it never conflicts.
        Where a group's hull is too large to write, a set around it is used, and `notes` says so.
    time_limit : seconds, or None for no limit
        When it is up, the rest of a hull is replaced by a set around it, and `notes` says so. A
        conjunction is one step, which is never cut short.
    progress : callable, optional
        It is called now and then with the work done and the work in all.

    Raises
    ------
    ConflictError
        If the conjunction is empty. It names each sentence's expert.
    ModelError
        If the arcs together form a cycle, or if a hull meets a statement that is not linear.

    Examples
    --------
    >>> from credalnet import assess
    >>> net = CredalNetwork({"rain": ["yes", "no"]})
    >>> experts = {
    ...     "forecaster": assess(net, "P(rain=yes) is 20-50%"),
    ...     "farmer": assess(net, "P(rain=yes) is 40-75%"),
    ... }
    >>> combine(experts).intervals("rain")
    (array([0.4, 0.5]), array([0.5, 0.6]))
    >>> combine(experts, "hull").intervals("rain")
    (array([0.2 , 0.25]), array([0.75, 0.8 ]))
    """
    check_choice(how, "way to combine", ("conjunction", "hull"))
    if time_limit is not None:
        as_amount(time_limit, "time_limit")
    progress = progress or (lambda done, total: None)
    if how == "conjunction":
        network = constrained(*conjoined(experts))
        progress(1, 1)
        return network
    from credalnet.elicitation.hull import convex_hull

    graph, networks = on_one_graph(experts)
    for expert, network in networks.items():
        for statement in network.event_statements:
            raise ModelError(
                f"a hull is one of tables, and {expert} says something that is not linear in "
                f"them; retract it, or use the conjunction: {network.system().describe(statement)}"
            )
    graph = _with_utilities(graph, networks, how)
    return convex_hull(graph, list(networks.values()), time_limit, progress)


def conjoined(experts: Mapping[str, CredalNetwork]) -> tuple[CredalNetwork, list[Constraint]]:
    """Return a network with vacuous tables, and all that the experts say, under their names."""
    (graph, networks), constraints = on_one_graph(experts), []
    for expert, network in networks.items():
        system = network.system()
        ranges = [
            each.value.between(*(bounds.item(0) for bounds in (table.lower, table.upper)))
            for each in system.parameters()
            if (table := system.tables[each.name]).lower.item(0) > 0 or table.upper.item(0) < 1
        ]
        stated = [*ranges, *stated_constraints(system), *network.statements]
        for constraint in worded(system, stated):
            assert constraint.source is not None
            said_by = constraint.source.expert or str(expert)
            constraints.append(constraint.said(replace(constraint.source, expert=said_by)))
    return _with_utilities(graph, networks, "conjunction"), constraints


def _with_utilities(graph: CredalNetwork, networks: Experts, how: str) -> CredalNetwork:
    """Give each utility the values that all the experts allow, or for a hull that any does."""
    diagram, names = graph.diagram, list(networks)
    for name, utility in graph.utilities.items():
        stated = [network.utilities[name] for network in networks.values()]
        lows, highs = np.array([u.lower for u in stated]), np.array([u.upper for u in stated])
        if how == "hull":
            lower, upper = lows.min(axis=0), highs.max(axis=0)
        else:
            lower, upper = np.fmax.reduce(lows), np.fmin.reduce(highs)  # Unstated values yield.
        for cell in np.argwhere(lower > upper)[:1].tolist():
            label = utility.label(cell, graph.system().variables)
            most, least = np.nanargmax(lows[:, *cell]), np.nanargmin(highs[:, *cell])
            raise ConflictError(
                f"these cannot all hold:\n  {label} >= {lower[*cell]:g}  ({names[most]})"
                f"\n  {label} <= {upper[*cell]:g}  ({names[least]})",
                [],
            )
        diagram = diagram.with_utility(replace(utility, lower=lower, upper=upper))
    return graph.with_diagram(diagram)
