"""Reading XDSL. A noisy-MAX node keeps its strengths, and a deterministic one becomes a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress
from xml.etree.ElementTree import Element

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError
from credalnet.io.common import markup
from credalnet.io.common.outline import Kind, Outline, refuse_node
from credalnet.io.common.table_order import AGRUM_NOTE, ParentOrder, as_table, in_parent_order
from credalnet.io.common.text import as_floats
from credalnet.io.genie.nodes import GenieNode, nodes_of
from credalnet.model import CredalNetwork, Variable
from credalnet.model.constructs.gates import NOISY, Recipe

_KINDS: dict[str, Kind] = dict.fromkeys(["cpt", "deterministic", "noisymax"], "chance")
_KINDS |= {"decision": "decision", "utility": "utility"}


def read(path: PathLike, parent_order: ParentOrder | None = None) -> CredalNetwork:
    """Read a network or a diagram. Nodes and states go by their ids, not their display names."""
    with located(path):
        return outline_of(path, parent_order).network()


def outline_of(path: PathLike, parent_order: ParentOrder | None = None) -> Outline:
    root = markup.parse(path, "smile")
    by_agrum = any(genie.get("app", "").startswith("aGrUM") for genie in root.iter("genie"))
    outline, nodes = Outline(), nodes_of(root)
    if by_agrum and not parent_order and any(len(node.parents) > 1 for node in nodes):
        parent_order, outline.notes = "first-fastest", [AGRUM_NOTE]
    weights = _weights(nodes)
    nodes = [node for node in nodes if node.element.tag != "mau"]
    for node in nodes:
        with located(markup.line_of(node.element)):
            outline.add_variable(node.name, node.states, _kind(node))
    for node in nodes:
        line = markup.line(node.element)
        if node.element.tag == "noisymax" and node.parents and len(node.states) > 1:
            with located(f"line {line}"):
                strengths = _strengths(node, outline.states)
            outline.add_noisy(node.name, _recipe(node, strengths, outline.states), strengths, line)
        else:
            reader = partial(_table, node, parent_order, weights.get(node.name, 1.0))
            outline.add_table(node.name, node.parents, reader, line)
    _add_cases(outline, root)
    return outline


def _kind(node: GenieNode) -> Kind:
    if (tag := node.element.tag) == "equation":
        advice = "in GeNIe, discretize the network and save that, or make it a chance node"
        refuse_node(node.name, "an equation", advice)
    if tag not in _KINDS:
        refuse_node(
            node.name, f"a <{tag}> node", "in GeNIe, change its type to a general chance node"
        )
    return _KINDS[tag]


def _add_cases(outline: Outline, root: Element) -> None:
    """Keep the saved findings. One that names no state stays None, which no query accepts."""
    for number, case in enumerate(root.iterfind("cases/case")):
        for finding in case.iterfind("evidence"):
            outline.add_finding(finding.get("node", ""), finding.get("state"), number)


def _weights(nodes: Sequence[GenieNode]) -> dict[str, float]:
    """Return what each utility counts for in the total, if ``<mau>`` nodes take weighted sums."""
    weights: dict[str, float] = {}
    earlier = {node.name for node in nodes if node.element.tag in ("utility", "mau")}
    for node in reversed(nodes):  # GeNIe lists a node after its parents.
        earlier.discard(node.name)
        if node.element.tag != "mau":
            continue
        with located(markup.line_of(node.element)):
            if node.element.find("weights") is None or not earlier.issuperset(node.parents):
                advice = "in GeNIe, replace it and its parents by one utility node with a table"
                refuse_node(node.name, "more than a weighted sum of earlier utilities", advice)
            factors = as_floats(node.words("weights"), f"the list of weights of {node.name!r}")
            if len(factors) != len(node.parents):
                raise FormatError(f"{node.name!r} needs one weight for each of its parents")
        for parent, factor in zip(node.parents, factors.tolist(), strict=True):
            weights[parent] = weights.get(parent, 0.0) + factor * weights.get(node.name, 1.0)
    return weights


def _table(node: GenieNode, order: ParentOrder | None, weight: float, variable: Variable) -> Floats:
    if node.element.tag == "cpt":
        return in_parent_order(as_table(variable, node.words("probabilities")), order)
    if node.element.tag == "utility":
        with np.errstate(over="ignore", invalid="ignore"):
            return weight * in_parent_order(as_table(variable, node.words("utilities")), order)
    if node.element.tag == "noisymax":  # It has no causes, or no state but absence.
        return _parameters(node, sum(variable.shape[:-1]) + 1)[-1]
    results = node.words("resultingstates")
    if len(results) != variable.row_count:
        raise FormatError(
            f"{variable.name!r} has {len(results)} resulting states for {variable.row_count} rows"
        )
    chosen = np.array([variable.index(state) for state in results])
    table = np.reshape(chosen[:, None] == np.arange(len(variable.states)), variable.shape) * 1.0
    return in_parent_order(table, order)


def _strengths(node: GenieNode, states: Mapping[str, Sequence[str]]) -> list[Floats]:
    """Return what each state of each parent would cause alone, and last the leak.

    The file has a row of parameters for each state of each parent, in the order of its `strengths`.
    """
    for at, parent in enumerate(node.parents):
        if parent not in states or parent in node.parents[:at]:
            problem = "twice" if parent in states else "although it is not declared"
            raise FormatError(f"{node.name!r} lists the parent {parent!r} {problem}")
    rows = _parameters(node, sum(len(states[parent]) for parent in node.parents) + 1)
    rankings = [str(at) for parent in node.parents for at in range(len(states[parent]))]
    if node.element.find("strengths") is not None:
        rankings = node.words("strengths")
    if len(rankings) != len(rows) - 1:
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


def _recipe(
    node: GenieNode, strengths: Sequence[Floats], states: Mapping[str, Sequence[str]]
) -> Recipe:
    """Take the states that can cause anything as active. A parent with none keeps its first."""
    inputs = {}
    for parent, rows in zip(node.parents, strengths, strict=False):
        active = list(compress(states[parent], rows[:, :-1].sum(axis=1) > 0))
        inputs[parent] = active or states[parent][:1]
    return Recipe(NOISY, inputs)


def _parameters(node: GenieNode, count: int) -> Floats:
    what, levels = f"the parameters of {node.name!r}", len(node.states)
    numbers = as_floats(node.words("parameters"), f"the list of {what}")
    if len(numbers) != count * levels:
        raise FormatError(f"{what} are {len(numbers)} numbers, not {count} rows of {levels}")
    return numbers.reshape(count, levels)
