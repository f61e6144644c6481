"""A precise network or diagram as other tools list one: nodes with identifiers and places."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from credalnet._arrays import Floats
from credalnet.io.common import capacity
from credalnet.io.common.outline import Kind
from credalnet.model import CredalNetwork
from credalnet.model.constructs.expansion import full_table
from credalnet.model.constructs.gates import Rule

_SIGNS = str.maketrans({"<": "lt_", ">": "gt_", "=": "eq_", "+": "_plus"})
_RENAMINGS_SHOWN = 6
_COLUMN, _ROW = 160, 100


class Node(NamedTuple):
    """A variable, a decision or a utility."""

    name: str
    kind: Kind
    states: Sequence[str]
    parents: Sequence[str]


def nodes_of(network: CredalNetwork, target: str) -> list[Node]:
    """List the variables in their order and then the utilities, or refuse any imprecision."""
    capacity.require_precise(network.expanded().with_diagram(network.diagram), target)
    decisions = set(network.decisions)
    return [
        Node(v.name, "decision" if v.name in decisions else "chance", v.states, v.parent_names)
        for v in map(network.variable, network.variables)
    ] + [Node(name, "utility", (), each.parents) for name, each in network.utilities.items()]


def rows_of(network: CredalNetwork, node: Node) -> Floats:
    """Return a node's numbers, with a row for each state of its parents, the last fastest."""
    if node.kind == "utility":
        return np.reshape(network.utilities[node.name].lower, (-1, 1))
    variable, sets = network.variable(node.name), network.expanded().snapshot()
    if isinstance(variable, Rule):
        return full_table(variable, sets).lower
    return sets.table(sets.lower, node.name).reshape(-1, len(node.states))


def spelt(numbers: Floats) -> str:
    """Write numbers with all the digits that reading them back needs."""
    return " ".join(map(repr, numbers.ravel().tolist()))


def places(network: CredalNetwork) -> dict[str, tuple[int, int]]:
    """Put each node below its parents. The nodes come parents first, and y grows downwards."""
    families = {v.name: v.parent_names for v in network.parents_first()}
    families |= {name: each.parents for name, each in network.utilities.items()}
    depths: dict[str, int] = {}
    widths: Counter[int] = Counter()
    placed = {}
    for name, parents in families.items():
        depth = depths[name] = max((depths[parent] + 1 for parent in parents), default=0)
        widths[depth] += 1
        placed[name] = (widths[depth] * _COLUMN, (depth + 1) * _ROW)
    return placed


def identifiers(
    names: Sequence[str], reserved: Collection[str] = (), flags: int = 0
) -> dict[str, str]:
    """Give names distinct identifiers of letters, digits and `_`. Those that are one keep it.

    >>> list(identifiers(["x[0]", "x_0", "<5", "2", "node"], ["node"]).values())
    ['x_0_2', 'x_0', 'lt_5', 'x2', 'node_2']
    """
    fits = re.compile(r"[^\W\d_]\w*", flags).fullmatch
    chosen = {name: name for name in names if fits(name) and name not in reserved}
    taken, repeats = {*chosen, *reserved}, Counter[str]()
    for name in names:
        if name not in chosen:
            stem = re.sub(r"\W+", "_", name.translate(_SIGNS), flags=flags).strip("_")
            new = stem = stem if fits(stem) else f"x{stem}"
            while new in taken:
                repeats[stem] += 1
                new = f"{stem}_{repeats[stem] + 1}"
            taken.add(chosen.setdefault(name, new))
    return {name: chosen[name] for name in names}


def renamings(tool: str, pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Say which names had to change."""
    changed = [f"{old!r} is {new}" for old, new in dict.fromkeys(pairs) if old != new]
    if len(changed) > _RENAMINGS_SHOWN:
        changed[_RENAMINGS_SHOWN:] = ["and so on"]
    if changed:
        yield f"{tool} takes only plain identifiers, so in this file {', '.join(changed)}."


def forgetting(network: CredalNetwork, tool: str) -> Iterator[str]:
    """Say if a tool whose decisions remember nothing would solve a diagram differently."""
    decisions = set(network.decisions)
    past: dict[str, frozenset[str]] = {}
    for variable in network.parents_first() if len(decisions) > 1 else ():
        known = frozenset().union(*(past[parent] for parent in variable.parent_names))
        if variable.name in decisions:
            if forgotten := known.difference(variable.parent_names):
                yield (
                    f"In {tool} the decision {variable.name!r} sees only its parents, as with "
                    f"`remember=False`. By default credalnet lets it remember {min(forgotten)!r}."
                )
                return
            known = frozenset([variable.name, *variable.parent_names])
        past[variable.name] = known
