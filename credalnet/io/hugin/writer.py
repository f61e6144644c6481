"""Writing NET: a precise network or an influence diagram."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from credalnet._arrays import Floats
from credalnet.io.common import capacity, listing
from credalnet.io.common.braces import quoted
from credalnet.model import CredalNetwork

_KEYWORDS = {"class", "continuous", "decision", "discrete", "function", "instance", "net", "node"}
_KEYWORDS |= {"potential", "temporal", "utility", "data", "states"}


def dumps(network: CredalNetwork) -> str:
    """Write a file. A node's label is its name, also where its identifier cannot be."""
    nodes = listing.nodes_of(network, "NET")
    capacity.require_names(network, "NET")
    ids, places = _identifiers(network), listing.places(network)
    top = max(y for _, y in places.values())
    lines = ["net", "{", "    node_size = (100 40);", "}"]
    for node in nodes:
        x, y = places[node.name]
        lines += ["", f"{'node' if node.kind == 'chance' else node.kind} {ids[node.name]}", "{"]
        if node.states:
            lines.append(f"    states = ({' '.join(map(quoted, node.states))});")
        lines += [f"    label = {quoted(node.name)};", f"    position = ({x} {top - y});", "}"]
    for node in nodes:
        lines += ["", *_potential(network, node, ids)]
    return "\n".join(lines) + "\n"


def _potential(network: CredalNetwork, node: listing.Node, ids: Mapping[str, str]) -> Iterator[str]:
    given = f" | {' '.join(ids[parent] for parent in node.parents)}" if node.parents else ""
    yield from (f"potential ({ids[node.name]}{given})", "{")
    if node.kind != "decision":
        shape = [len(network.states(parent)) for parent in node.parents]
        shape += [len(node.states)] if node.states else []
        yield f"    data = {_nested(listing.rows_of(network, node), shape or [1])};"
    yield "}"


def _nested(numbers: Floats, shape: Sequence[int]) -> str:
    """Write a table with a pair of brackets for each axis."""
    lists = [f"({listing.spelt(row)})" for row in np.reshape(numbers, (-1, shape[-1]))]
    for size in reversed(shape[:-1]):
        groups = (lists[at : at + size] for at in range(0, len(lists), size))
        lists = ["(" + "\n        ".join(group) + ")" for group in groups]
    return lists[0]


def _identifiers(network: CredalNetwork) -> dict[str, str]:
    return listing.identifiers([*network.variables, *network.utilities], _KEYWORDS, re.ASCII)


def caveats(network: CredalNetwork) -> Iterator[str]:
    yield from listing.renamings("Hugin", _identifiers(network).items())
    yield from listing.forgetting(network, "Hugin")
