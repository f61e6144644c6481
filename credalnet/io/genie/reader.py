"""Reading XDSL. A noisy-MAX node keeps its strengths, and a deterministic one becomes a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError
from credalnet.io.common import markup
from credalnet.io.common.outline import Outline
from credalnet.io.common.table_order import (
    AGRUM_NOTE,
    ParentOrder,
    as_table,
    in_parent_order,
    order_matters,
)
from credalnet.io.common.text import as_floats
from credalnet.io.genie.nodes import Node, nodes_of
from credalnet.model import CredalNetwork, Variable
from credalnet.model.constructs.gates import NOISY, Recipe, table_names

_TAGS = ("cpt", "deterministic", "noisymax")


def read(path: PathLike, parent_order: ParentOrder | None = None) -> CredalNetwork:
    """Read a precise network. Variables and states go by their ids, not their display names."""
    with located(path):
        root = markup.parse(path, "smile")
        by_agrum = any(genie.get("app", "").startswith("aGrUM") for genie in root.iter("genie"))
        order = parent_order or ("first-fastest" if by_agrum else "last-fastest")
        outline, nodes, noisy = Outline(), nodes_of(root), {}
        for node in nodes:
            if node.element.tag not in _TAGS:
                raise FormatError(
                    f"{node.name!r} is a <{node.element.tag}> node; "
                    f"only {', '.join(_TAGS)} nodes are read"
                )
            outline.add_variable(node.name, node.states)
        for node in nodes:
            if node.element.tag == "noisymax" and node.parents and len(node.states) > 1:
                noisy[node.name] = _strengths(node, outline.states)
                outline.add_rule(node.name, _recipe(node, noisy[node.name], outline.states))
            else:
                outline.add_table(node.name, node.parents, partial(_table, node, order))
        network = outline.network()
        for name, strengths in noisy.items():
            for table, rows in zip(table_names(network.variable(name)), strengths, strict=True):
                network.set_table(table, rows)
        if by_agrum and not parent_order and order_matters(network):
            network.notes += (AGRUM_NOTE,)
        return network


def _table(node: Node, order: ParentOrder, variable: Variable) -> Floats:
    if node.element.tag == "cpt":
        return in_parent_order(as_table(variable, node.words("probabilities")), order)
    if node.element.tag == "noisymax":  # It has no causes, or no state but absence.
        return _parameters(node, sum(variable.shape[:-1]) + 1)[-1]
    results = node.words("resultingstates")
    if len(results) != variable.row_count:
        raise FormatError(
            f"{variable.name!r} has {len(results)} resulting states for {variable.row_count} rows"
        )
    chosen = np.array([variable.index(state) for state in results])
    return np.reshape(chosen[:, None] == np.arange(len(variable.states)), variable.shape) * 1.0


def _strengths(node: Node, states: Mapping[str, Sequence[str]]) -> list[Floats]:
    """Return what each state of each parent would cause alone, and last the leak.

    The file has a row of parameters for each state of each parent, in the order of its `strengths`.
    """
    for at, parent in enumerate(node.parents):
        if parent not in states or parent in node.parents[:at]:
            problem = "twice" if parent in states else "although it is not declared"
            raise FormatError(f"{node.name!r} lists the parent {parent!r} {problem}")
    rows = _parameters(node, sum(len(states[parent]) for parent in node.parents) + 1)
    if len(rankings := node.words("strengths")) != len(rows) - 1:
        raise FormatError(f"{node.name!r} needs a strength for each state of each parent")
    tables, first = [], 0
    for parent in node.parents:
        ranking = rankings[first : first + len(states[parent])]
        if set(ranking) != set(map(str, range(len(ranking)))):
            raise FormatError(
                f"the strengths of {node.name!r} must number each state of {parent!r} once"
            )
        tables.append(rows[first + np.argsort(np.array(ranking, int))])
        first += len(ranking)
    return [*tables, rows[-1]]


def _recipe(node: Node, strengths: Sequence[Floats], states: Mapping[str, Sequence[str]]) -> Recipe:
    """Take the states that can cause anything as active. A parent with none keeps its first."""
    inputs = {}
    for parent, rows in zip(node.parents, strengths, strict=False):
        active = list(compress(states[parent], rows[:, :-1].sum(axis=1) > 0))
        inputs[parent] = active or states[parent][:1]
    return Recipe(NOISY, inputs)


def _parameters(node: Node, count: int) -> Floats:
    what, levels = f"the parameters of {node.name!r}", len(node.states)
    numbers = as_floats(node.words("parameters"), f"the list of {what}")
    if len(numbers) != count * levels:
        raise FormatError(f"{what} are {len(numbers)} numbers, not {count} rows of {levels}")
    return numbers.reshape(count, levels)
