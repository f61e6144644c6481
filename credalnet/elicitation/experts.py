"""Joining the networks of several experts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from credalnet._arguments import check_choice
from credalnet.elicitation.alignment import aligned, shared_graph
from credalnet.elicitation.assessment import constrained
from credalnet.elicitation.language.rewording import worded
from credalnet.elicitation.language.wording import stated_constraints
from credalnet.model.expressions import Constraint
from credalnet.model.network import CredalNetwork


def combine(
    experts: Mapping[str, CredalNetwork], how: Literal["conjunction", "hull"] = "conjunction"
) -> CredalNetwork:
    """Join networks that have the same graph and states, in whatever order.

    Parameters
    ----------
    experts : mapping from each expert's name to a network
    how : {"conjunction", "hull"}
        The conjunction keeps what every expert allows, and keeps the sentences. The hull allows
        any mixture of the experts, for each row or group of linked rows, so it never conflicts.
        Where a group's hull is too large to write, a set around it is used, and `notes` says so.

    Raises
    ------
    ConflictError
        If the conjunction is empty. It names each sentence's expert.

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
    if how == "conjunction":
        return constrained(*conjoined(experts))
    from credalnet.elicitation.hull import convex_hull

    graph = shared_graph(experts)
    return convex_hull(graph, [aligned(network, graph) for network in experts.values()])


def conjoined(experts: Mapping[str, CredalNetwork]) -> tuple[CredalNetwork, list[Constraint]]:
    """Return a vacuous network, and all that the experts say of it, under their names."""
    graph, constraints = shared_graph(experts), []
    for expert, network in experts.items():
        network = aligned(network, graph)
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
    return graph, constraints
