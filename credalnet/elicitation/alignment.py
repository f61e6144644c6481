"""Laying several experts' networks out on one graph, whose variables are matched by name."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from credalnet._arrays import Ints
from credalnet.elicitation.language.documents import compile_lines
from credalnet.elicitation.language.scanner import quote
from credalnet.errors import ModelError, list_names
from credalnet.model.constructs.gates import NoisyMax, Rule
from credalnet.model.expressions import Constraint, Entry, EventConstraint, Source
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Variable

Experts = Mapping[str, CredalNetwork]
_Arc = tuple[str, str]


def on_one_graph(experts: Experts) -> tuple[CredalNetwork, dict[str, CredalNetwork]]:
    """Return a vacuous network with every expert's arcs and notes, and each expert's like it.

    It has the first expert's order of variables, states and parents, and their decisions.
    """
    networks = list(experts.values()) if isinstance(experts, Mapping) else []
    if not networks or not all(isinstance(network, CredalNetwork) for network in networks):
        raise ModelError("give the experts as a mapping from each one's name to a network")
    _check_names(experts)
    arcs = _all_arcs(experts)
    widened = {expert: _with_arcs(experts, expert, arcs) for expert in experts}
    (first_expert, first), *others = widened.items()
    for expert, network in others:
        for name in first.variables:
            if not _have_one_rule(first.variable(name), network.variable(name)):
                raise ModelError(f"{first_expert} and {expert} differ on the rule of {name!r}")
    graph = first.blank()
    graph.notes = tuple(dict.fromkeys(note for network in networks for note in network.notes))
    return graph, {expert: _aligned(network, graph) for expert, network in widened.items()}


def _check_names(experts: Experts) -> None:
    (first_expert, first), *others = experts.items()
    for expert, network in others:
        pairs: list[tuple[str, Iterable[str], Iterable[str]]] = [
            ("variables", first.variables, network.variables),
            ("parameters", _parameters(first), _parameters(network)),
            ("decisions", first.decisions, network.decisions),
            ("utilities", first.utilities, network.utilities),
        ]
        for name in filter(network.__contains__, first.variables):
            pairs.append((f"states of {name!r}", first.states(name), network.states(name)))
            if name in first.decisions:  # Its arcs are what may be seen, not a matter of opinion.
                pairs.append((f"parents of {name!r}", first.parents(name), network.parents(name)))
        for what, ours, theirs in pairs:
            for owner, odd in (first_expert, {*ours} - {*theirs}), (expert, {*theirs} - {*ours}):
                if odd:
                    raise ModelError(
                        f"{first_expert} and {expert} differ on the {what}: only {owner} has "
                        f"{list_names(sorted(odd))}; give both the same {what}"
                    )


def _parameters(network: CredalNetwork) -> list[str]:
    return [parameter.title for parameter in network.system().parameters()]


def _arcs(network: CredalNetwork) -> list[_Arc]:
    into_variables = [(p, name) for name in network.variables for p in network.parents(name)]
    return into_variables + [(p, u.name) for u in network.utilities.values() for p in u.parents]


def _all_arcs(experts: Experts) -> dict[_Arc, list[str]]:
    """Return each arc with the experts who have it, unless the arcs form a cycle."""
    arcs: dict[_Arc, list[str]] = {}
    order = graphlib.TopologicalSorter[str]()
    for expert, network in experts.items():
        for parent, child in _arcs(network):
            arcs.setdefault((parent, child), []).append(expert)
            order.add(child, parent)
    try:
        order.prepare()
    except graphlib.CycleError as error:
        cycle = list(pairwise(error.args[1]))
        lines = [f"{a} -> {b}  ({', '.join(map(str, arcs[a, b]))})" for a, b in cycle]
        fault = "point opposite ways" if len(cycle) == 2 else "form a cycle"
        raise ModelError("\n  ".join([f"these arcs {fault}, so one must go:", *lines])) from None
    return arcs


def _with_arcs(experts: Experts, expert: str, arcs: Mapping[_Arc, list[str]]) -> CredalNetwork:
    """Give an expert's network the arcs that it lacks, along which nothing then changes."""
    network, sentences = experts[expert].copy(), []
    for (parent, child), holders in arcs.items():
        if expert in holders:
            continue
        try:
            if _add_idle_arc(network, parent, child, experts[holders[0]]):
                sentences.append(Source(f"{quote(parent)} has no effect on {quote(child)}"))
        except ModelError as error:
            raise ModelError(
                f"{expert} lacks the arc {parent} -> {child}, which {holders[0]} has, and {error}"
            ) from None
    if not sentences:
        return network
    return network.with_statements(compile_lines(network, sentences, "default", None).constraints)


def _add_idle_arc(network: CredalNetwork, parent: str, child: str, holder: CredalNetwork) -> bool:
    """Add an arc. Return whether a sentence must still say that the rows along it are equal."""
    if utility := network.utilities.get(child):
        if (utility.lower < utility.upper).any():
            raise ModelError("uncertain utilities cannot be tied to each other")
        network.add_arc(parent, child)
        return False
    ours, theirs = network.variable(child), holder.variable(child)
    if isinstance(ours, NoisyMax) and isinstance(theirs, NoisyMax):
        network.add_arc(parent, child, theirs.inputs[parent])
        absent = [0.0] * (len(ours.states) - 1) + [1.0]
        for state in theirs.inputs[parent]:
            network.set_strength(child, absent, {parent: state})
        return False
    if isinstance(ours, Rule) or isinstance(theirs, Rule):
        raise ModelError(f"so they differ on the rule of {child!r}")
    network.add_arc(parent, child)
    table = network.system().tables[child]
    has_choices = min(len(network.states(parent)), len(ours.states)) > 1
    return has_choices and bool((table.lower < table.upper).any())


def _have_one_rule(first: Variable, second: Variable) -> bool:
    if isinstance(first, Rule) and isinstance(second, Rule):
        return first.is_like(second)
    return not isinstance(first, Rule) and not isinstance(second, Rule)


def _aligned(network: CredalNetwork, graph: CredalNetwork) -> CredalNetwork:
    """Return the network with its parents and states in the order of the graph's."""
    origins = {n: _origins(network.heading(n), graph.heading(n)) for n in graph.system().tables}
    diagram = network.diagram
    for name, utility in network.utilities.items():
        parents = graph.utilities[name].parents
        axes = [*map(network.variable, utility.parents)], [*map(graph.variable, parents)]
        lower, upper = (ends.take(_positions(*axes)) for ends in (utility.lower, utility.upper))
        diagram = diagram.with_utility(replace(utility, parents=parents, lower=lower, upper=upper))
    if all((origin[1:] > origin[:-1]).all() for origin in origins.values()):
        return network.with_diagram(diagram)
    result, tables = graph.copy(), network.system().tables
    for name in (name for name in origins if name not in graph.decisions):
        table, old = tables[name], network.heading(name)
        origin = origins[name].reshape(graph.heading(name).shape)
        result.set_intervals(name, table.lower.take(origin), table.upper.take(origin))
        columns = [old.index(state) for state in graph.heading(name).states]
        for row, points in table.vertices.items():
            result.set_vertices(name, points[:, columns], old.given(row))
    places = {name: origin.argsort().tolist() for name, origin in origins.items()}
    moved = [_moved(statement, places) for statement in network.statements]
    return result.with_statements(moved).with_diagram(diagram)


def _moved(statement: Constraint, places: Mapping[str, list[int]]) -> Constraint:
    terms: dict[Any, float] = {
        Entry(term[0], places[term[0]][term[1]]) if isinstance(term, tuple) else term: weight
        for term, weight in statement.quantity.terms.items()
    }
    if isinstance(statement, EventConstraint):
        return replace(statement, weights=terms)
    return replace(statement, terms=terms)


def _origins(old: Variable, new: Variable) -> Ints:
    """Return where the old table holds each entry of the new one."""
    if [(a.name, a.states) for a in old.axes] == [(a.name, a.states) for a in new.axes]:
        return np.arange(old.size)
    return _positions([*old.parents, old], [*new.parents, new]).ravel()


def _positions(old: list[Variable], new: list[Variable]) -> Ints:
    """Return, for an array over the new axes, each cell's flat position in one over the old."""
    old_axes, shape = {axis.name: axis for axis in old}, [len(axis.states) for axis in old]
    positions = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    positions = positions.transpose([list(old_axes).index(axis.name) for axis in new])
    return positions[np.ix_(*([old_axes[a.name].index(s) for s in a.states] for a in new))]
