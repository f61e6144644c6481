"""XMLBIF: version 0.3, read and written, and JavaBayes's earlier tags, read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from html import escape
from xml.etree.ElementTree import Element

import numpy as np

from credalnet._arrays import Floats
from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError
from credalnet.io.common import capacity, listing, markup
from credalnet.io.common.outline import Kind, Outline, refuse_node
from credalnet.io.common.properties import add_property
from credalnet.io.common.table_order import as_table
from credalnet.io.open_psa import reader as open_psa
from credalnet.model import CredalNetwork, Variable

_KINDS: dict[str, Kind] = {"nature": "chance", "chance": "chance", "discrete": "chance"}
_KINDS |= {"decision": "decision", "utility": "utility"}


def read(path: PathLike) -> CredalNetwork:
    """Read a network or a diagram. Fault trees have the same extension, and are passed on."""
    with located(path):
        root = markup.parse(path, "bif", open_psa.ROOT_TAG)
        if root.tag == open_psa.ROOT_TAG:
            return open_psa.network_of(root)
        return _outline(root).network()


def outline_of(path: PathLike) -> Outline:
    return _outline(markup.parse(path, "bif"))


def _outline(root: Element) -> Outline:
    networks = root.findall("network")
    if len(networks) != 1:
        raise FormatError(f"the file must hold one <network>, not {len(networks)}")
    outline = Outline()
    for element in networks[0]:
        with located(markup.line_of(element)):
            if element.tag == "variable":
                _add_variable(outline, element)
            elif element.tag in ("definition", "probability"):
                _add_table(outline, element)
            elif element.tag == "property":
                add_property(outline, element.text or "")
    return outline


def _add_variable(outline: Outline, element: Element) -> None:
    name = markup.text(element, "name", f"variable {len(outline.states) + 1}")
    written = [
        kind.lower() for kind in (element.get("type", "nature"), *markup.texts(element, "type"))
    ]
    for kind in written:
        if kind not in _KINDS:
            refuse_node(name, f"a {kind} node", "cut it into ranges, and list them as outcomes")
    states = markup.texts(element, "outcome") + markup.texts(element, "value")
    # Of an attribute and an element, the one that says more than "chance" counts.
    outline.add_variable(name, states, max(_KINDS[kind] for kind in written))
    for text in markup.texts(element, "property"):
        add_property(outline, text, name)


def _add_table(outline: Outline, element: Element) -> None:
    name = markup.text(element, "for", f"table {len(outline.parents) + 1}")
    if element.find("entry") is not None or element.find("default") is not None:
        raise FormatError(f"the table of {name!r} has <entry> or <default>; give one whole <table>")
    reader = partial(_table, outline, element)
    outline.add_table(name, markup.texts(element, "given"), reader, markup.line(element))


def _table(outline: Outline, element: Element, variable: Variable) -> Floats:
    words = markup.text(element, "table", f"the definition of {variable.name!r}").split()
    # Before version 0.3 the element was <probability>, and the child changed slowest.
    table = as_table(variable, words, child_slowest=element.tag == "probability")
    is_chance = outline.kinds[variable.name] == "chance"
    return table / 100 if is_chance and _is_in_percent(table) else table


def _is_in_percent(table: Floats) -> bool:
    """Whether every row sums to 100, as far as rounding to whole numbers allows."""
    misses = np.abs(table.clip(0, 100).sum(axis=-1) - 100)
    return bool((misses <= min(table.shape[-1] / 2, 10)).all())


def dumps(network: CredalNetwork) -> str:
    """Write a precise network or diagram."""
    capacity.require_names(network, "XMLBIF", strips=True)
    return "\n".join(_lines(network, listing.nodes_of(network, "XMLBIF"))) + "\n"


def _lines(network: CredalNetwork, nodes: Sequence[listing.Node]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield from ('<BIF VERSION="0.3">', "<NETWORK>", _element("NAME", "unknown"))
    for node in nodes:
        yield f'<VARIABLE TYPE="{"nature" if node.kind == "chance" else node.kind}">'
        yield _element("NAME", node.name)
        yield from (_element("OUTCOME", state) for state in node.states or ["0"])
        yield "</VARIABLE>"
    for node in nodes:
        yield from ("<DEFINITION>", _element("FOR", node.name))
        yield from (_element("GIVEN", parent) for parent in node.parents)
        if node.kind != "decision":
            yield _element("TABLE", listing.spelt(listing.rows_of(network, node)))
        yield "</DEFINITION>"
    yield from ("</NETWORK>", "</BIF>")


def caveats(network: CredalNetwork) -> Iterator[str]:
    return listing.forgetting(network, "pyAgrum")


def _element(tag: str, text: str) -> str:
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"
