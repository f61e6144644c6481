"""Conversion from and to the live objects of pgmpy and pyAgrum, which are optional."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from credalnet._arrays import Floats
from credalnet.errors import ModelError, list_names
from credalnet.io.common import capacity, listing
from credalnet.io.common.listing import Node
from credalnet.io.common.outline import Kind, Outline
from credalnet.model import CredalNetwork, Variable


def from_pgmpy(model: Any) -> CredalNetwork:
    """Convert a pgmpy ``DiscreteBayesianNetwork``. Names that are not text become text.

    A node's states keep the order of its own table; its children's tables are matched by name.
    """
    if not isinstance(model, _optional("pgmpy.models").DiscreteBayesianNetwork):
        raise ModelError(f"expected a DiscreteBayesianNetwork, not {type(model).__name__}")
    by_node = {cpd.variable: cpd for cpd in model.get_cpds()}
    if missing := [node for node in model.nodes if node not in by_node]:
        raise ModelError(f"the pgmpy model has no table for {list_names(missing)}")
    if len(set(map(str, model.nodes))) < len(model.nodes):
        raise ModelError("two nodes of the pgmpy model have the same name as text")
    network = CredalNetwork(
        {node: by_node[node].state_names[node] for node in model.nodes},
        {node: by_node[node].variables[1:] for node in model.nodes},
    )
    for node in model.nodes:
        cpd, variable = by_node[node], network.variable(node)
        if set(cpd.variables[1:]) != set(model.predecessors(node)):
            raise ModelError(f"the table of {node!r} has other parents than the graph gives it")
        table = np.moveaxis(np.asarray(cpd.values, float), 0, -1)
        for axis, parent in enumerate(variable.parents):
            listed = cpd.state_names[cpd.variables[axis + 1]]
            table = table.take(_positions(parent, listed, variable), axis)
        network.set_table(node, table)
    return network


def _positions(parent: Variable, listed: list[object], child: Variable) -> list[int]:
    """Return where a child's table holds each state of a parent."""
    positions = {str(state): position for position, state in enumerate(listed)}
    if positions.keys() == set(parent.states):
        return [positions[state] for state in parent.states]
    raise ModelError(
        f"the table of {child.name!r} gives {parent.name!r} the states {list_names(positions)}, "
        f"not {list_names(parent.states)}"
    )


def to_pgmpy(network: CredalNetwork) -> Any:
    """Convert a precise network, such as a witness, to a pgmpy ``DiscreteBayesianNetwork``."""
    capacity.require_chance_alone(network, "pgmpy")
    capacity.require_linear(network, "pgmpy")
    capacity.require_precise(network, "pgmpy")
    model = _optional("pgmpy.models").DiscreteBayesianNetwork()
    tabular = _optional("pgmpy.factors.discrete").TabularCPD
    model.add_nodes_from(network.variables)
    for variable in map(network.variable, network.variables):
        model.add_edges_from([(parent, variable.name) for parent in variable.parent_names])
        table = network.intervals(variable.name)[0].reshape(-1, len(variable.states))
        model.add_cpds(
            tabular(
                variable.name,
                len(variable.states),
                table.T,
                evidence=list(variable.parent_names) or None,
                evidence_card=list(variable.shape[:-1]) or None,
                state_names={v.name: list(v.states) for v in (variable, *variable.parents)},
            )
        )
    return model


def from_pyagrum(model: Any) -> CredalNetwork:
    """Convert a pyAgrum ``BayesNet``, an ``InfluenceDiagram``, or a ``CredalNet`` with vertices."""
    gum = _optional("pyagrum")
    if isinstance(model, gum.CredalNet):
        return _from_credal_net(model)
    if not isinstance(model, gum.BayesNet | gum.InfluenceDiagram):
        raise ModelError(
            f"expected a BayesNet, an InfluenceDiagram or a CredalNet, not {type(model).__name__}"
        )
    return _outline(model).network()


def _outline(model: Any) -> Outline:
    outline, is_diagram = Outline(), hasattr(model, "utility")
    for node in sorted(model.nodes()):
        name = model.variable(node).name()
        if is_diagram and model.isDecisionNode(node):
            outline.add_variable(name, model.variable(node).labels(), "decision")
            outline.parents[name] = [model.variable(p).name() for p in sorted(model.parents(node))]
        else:
            is_utility = is_diagram and model.isUtilityNode(node)
            table = model.utility(node) if is_utility else model.cpt(node)
            kind: Kind = "utility" if is_utility else "chance"
            outline.add_variable(name, model.variable(node).labels(), kind)
            # aGrUM's first variable changes fastest, so its parents in reverse are our axes.
            outline.add_table(name, table.names[:0:-1], partial(_numbers, table))
    return outline


def _numbers(table: Any, variable: Variable) -> Floats:
    # A gate or a noisy node stores no table, and `toarray` can return stray memory for it.
    return np.reshape(table.tolist(), variable.shape)


def _from_credal_net(model: Any) -> CredalNetwork:
    bayes_net, vertices = model.current_bn(), model.credalNet_currentCpt()
    network = _outline(bayes_net).graph()
    for variable in map(network.variable, network.variables):
        sets = vertices.get(bayes_net.idFromName(variable.name), ())
        if len(sets) != variable.row_count or not all(sets):
            raise ModelError(
                f"the CredalNet has no vertices for {variable.name!r} yet; call its "
                "intervalToCredal(), bnToCredal() or idmLearning() first"
            )
        for row, points in enumerate(sets):
            network.set_vertices(variable.name, points, variable.given(row))
    return network


def to_pyagrum(network: CredalNetwork) -> Any:
    """Convert a precise network to a pyAgrum ``BayesNet``, and any other to a ``CredalNet``.

    The ``CredalNet`` has the vertices of each row, so no constraint may link rows. A diagram must
    be precise, and becomes an ``InfluenceDiagram``.
    """
    capacity.require_linear(network, "pyAgrum")
    gum = _optional("pyagrum")
    if network.is_diagram:
        nodes = listing.nodes_of(network, "pyAgrum's InfluenceDiagram")
        return _filled(gum.InfluenceDiagram(), nodes, partial(listing.rows_of, network))
    network = network.tabulated()
    sets = network.snapshot()
    nodes = [Node(n, "chance", network.states(n), network.parents(n)) for n in network.variables]
    lower = _filled(gum.BayesNet(), nodes, lambda node: sets.table(sets.lower, node.name))
    if network.is_precise:
        return lower
    capacity.require_separate_rows(network, "pyAgrum")
    upper = _filled(gum.BayesNet(), nodes, lambda node: sets.table(sets.upper, node.name))
    model = gum.CredalNet(lower, upper)
    for name in network.variables:
        rows = range(network.variable(name).row_count)
        vertices = [capacity.row_vertices(network, (name, row)).tolist() for row in rows]
        model.setCPTs(lower.idFromName(name), vertices)
    return model


def _filled(model: Any, nodes: Sequence[Node], numbers: Callable[[Node], Floats]) -> Any:
    """Put nodes into an empty ``BayesNet`` or ``InfluenceDiagram``."""
    for name, kind, states, _ in nodes:
        add = model.add if kind == "chance" else getattr(model, f"add{kind.title()}Node")
        add(_optional("pyagrum").LabelizedVariable(name, name, list(states or ["0"])))
    for node in nodes:
        for parent in reversed(node.parents):
            model.addArc(parent, node.name)
        if node.kind != "decision":
            table = model.cpt(node.name) if node.kind == "chance" else model.utility(node.name)
            table.fillWith(numbers(node).ravel().tolist())
    return model


def _optional(module: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ImportError(f"this conversion needs {package}: pip install {package}") from error
