"""Laying one network's sets out on another's graph, whose variables are matched by name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from credalnet._arrays import Ints
from credalnet.errors import ModelError, list_names
from credalnet.model.constructs.gates import Rule
from credalnet.model.expressions import Entry
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Variable


def shared_graph(experts: Mapping[str, CredalNetwork]) -> CredalNetwork:
    """Return the first expert's graph with vacuous tables, and the notes of all."""
    networks = list(experts.values()) if isinstance(experts, Mapping) else []
    if not networks or not all(isinstance(network, CredalNetwork) for network in networks):
        raise ModelError("give the experts as a mapping from each one's name to a network")
    (first_expert, first), *others = experts.items()
    for expert, network in others:
        pairs = [("variables", first.variables, network.variables)]
        for name in filter(network.__contains__, first.variables):
            pairs.append((f"states of {name!r}", first.states(name), network.states(name)))
            pairs.append((f"parents of {name!r}", first.parents(name), network.parents(name)))
        pairs.append(("parameters", tuple(first.parameters), tuple(network.parameters)))
        for what, ours, theirs in pairs:
            if odd := sorted(set(ours) ^ set(theirs)):
                raise ModelError(
                    f"{first_expert} and {expert} differ on the {what}: "
                    f"only one of them has {list_names(odd)}"
                )
        for name in first.variables:
            if not _have_one_rule(first.variable(name), network.variable(name)):
                raise ModelError(f"{first_expert} and {expert} differ on the rule of {name!r}")
    graph = first.blank()
    graph.notes = tuple(dict.fromkeys(note for network in networks for note in network.notes))
    return graph


def _have_one_rule(first: Variable, second: Variable) -> bool:
    if isinstance(first, Rule) and isinstance(second, Rule):
        return first.is_like(second)
    return not isinstance(first, Rule) and not isinstance(second, Rule)


def aligned(network: CredalNetwork, graph: CredalNetwork) -> CredalNetwork:
    """Return the network with its parents and states in the order of the graph's."""
    origins = {n: _origins(network.heading(n), graph.heading(n)) for n in graph.system().tables}
    if all((np.diff(origin) > 0).all() for origin in origins.values()):
        return network
    result, tables = graph.copy(), network.system().tables
    for name, origin in origins.items():
        table, old = tables[name], network.heading(name)
        lower, upper = (
            b.ravel()[origin].reshape(graph.heading(name).shape) for b in (table.lower, table.upper)
        )
        result.set_intervals(name, lower, upper)
        columns = [old.index(state) for state in graph.heading(name).states]
        for row, points in table.vertices.items():
            result.set_vertices(name, points[:, columns], old.given(row))
    moved = {name: origin.argsort().tolist() for name, origin in origins.items()}
    result.constrain(
        *(
            replace(
                c, terms={Entry(n, moved[n][at]): weight for (n, at), weight in c.terms.items()}
            )
            for c in network.statements
        )
    )
    return result


def _origins(old: Variable, new: Variable) -> Ints:
    """Return where the old table holds each entry of the new one."""
    old_axes = {variable.name: variable for variable in (*old.parents, old)}
    new_axes = (*new.parents, new)
    positions = np.arange(old.size).reshape(old.shape)
    positions = positions.transpose([list(old_axes).index(axis.name) for axis in new_axes])
    states = ([old_axes[axis.name].index(state) for state in axis.states] for axis in new_axes)
    return positions[np.ix_(*states)].ravel()
