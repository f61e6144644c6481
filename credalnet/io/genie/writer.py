"""Writing XDSL: a precise network or an influence diagram, with its noisy effects as they are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from html import escape

import numpy as np

from credalnet.errors import FormatError
from credalnet.io.common import capacity, listing
from credalnet.io.common.listing import Node, identifiers, spelt
from credalnet.model import CredalNetwork, Variable
from credalnet.model.constructs.gates import NoisyMax, Rule, table_names


def dumps(network: CredalNetwork) -> str:
    """Write a file. A node is shown under its name, also where its id cannot be that."""
    nodes = {node.name: node for node in listing.nodes_of(network, "XDSL")}
    capacity.require_names(network, "XDSL")
    ids, places = identifiers(list(nodes)), listing.places(network)
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<smile version="1.0" id="network">']
    lines.append("\t<nodes>")
    for name in places:
        lines += _element(network, nodes[name], ids)
    lines += ["\t</nodes>", "\t<extensions>"]
    lines.append('\t\t<genie version="1.0" app="credalnet" name="network">')
    for name, (x, y) in places.items():
        lines.append(
            f'\t\t\t<node id="{ids[name]}"><name>{escape(name)}</name><interior color="e5f6f7" />'
            '<outline color="000080" /><font color="000000" name="Arial" size="8" />'
            f"<position>{x - 50} {y - 20} {x + 50} {y + 20}</position></node>"
        )
    return "\n".join([*lines, "\t\t</genie>", "\t</extensions>", "</smile>"]) + "\n"


def _element(network: CredalNetwork, node: Node, ids: Mapping[str, str]) -> Iterator[str]:
    if len(node.states) == 1:
        raise FormatError(f"GeNIe needs two states or more, and {node.name!r} has one")
    parts = {"parents": " ".join(ids[parent] for parent in node.parents)}
    if node.kind == "decision":
        tag = "decision"
    elif node.kind == "utility":
        tag, parts["utilities"] = "utility", spelt(listing.rows_of(network, node))
    elif noisy := _noisy_parts(network, network.variable(node.name)):
        tag, parts = "noisymax", parts | noisy
    else:
        tag, parts["probabilities"] = "cpt", spelt(listing.rows_of(network, node))
    yield f'\t\t<{tag} id="{ids[node.name]}">'
    yield from (f'\t\t\t<state id="{state}" />' for state in identifiers(node.states).values())
    yield from (f"\t\t\t<{key}>{text}</{key}>" for key, text in parts.items() if text)
    yield f"\t\t</{tag}>"


def _noisy_parts(network: CredalNetwork, variable: Variable) -> dict[str, str]:
    """Return the parts of a ``<noisymax>``, if each cause has a state that does nothing.

    GeNIe needs such a state, and ranks it last.
    """
    if not isinstance(variable, NoisyMax):
        return {}
    sets = network.expanded().snapshot()
    *causes, leak = (sets.table(sets.lower, name) for name in table_names(variable))
    are_idle = [~strengths[:, :-1].any(axis=1) for strengths in causes]
    if not all(is_idle.any() for is_idle in are_idle):
        return {}
    rankings = [is_idle.argsort(kind="stable") for is_idle in are_idle]
    rows = [strengths[ranking] for strengths, ranking in zip(causes, rankings, strict=True)]
    return {"strengths": spelt(np.hstack(rankings)), "parameters": spelt(np.vstack([*rows, leak]))}


def caveats(network: CredalNetwork) -> Iterator[str]:
    variables = list(map(network.variable, network.variables))
    if network.parameters or any(
        isinstance(variable, Rule) and not _noisy_parts(network, variable) for variable in variables
    ):
        yield (
            "The format has no gates or parameters, nor causes that are active in every state; "
            "they became full tables."
        )
    lists = [[*network.variables, *network.utilities], *(each.states for each in variables)]
    yield from listing.renamings(
        "GeNIe", (p for names in lists for p in identifiers(names).items())
    )
