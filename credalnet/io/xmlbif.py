"""XMLBIF: version 0.3, read and written, and JavaBayes's earlier tags, read."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from html import escape
from xml.etree.ElementTree import Element

from credalnet.data.files import PathLike, located
from credalnet.errors import FormatError
from credalnet.io.common import capacity, markup
from credalnet.io.common.outline import Outline
from credalnet.io.common.table_order import as_table
from credalnet.io.open_psa import reader as open_psa
from credalnet.model import CredalNetwork


def read(path: PathLike) -> CredalNetwork:
    """Read a precise network. Fault trees have the same extension, and are passed on."""
    with located(path):
        root = markup.parse(path, "bif", open_psa.ROOT_TAG)
        if root.tag == open_psa.ROOT_TAG:
            return open_psa.network_of(root)
        networks = root.findall("network")
        if len(networks) != 1:
            raise FormatError(f"the file must hold one <network>, not {len(networks)}")
        outline = Outline()
        for element in networks[0]:
            if element.tag == "variable":
                _add_variable(outline, element)
            elif element.tag in ("definition", "probability"):
                _add_table(outline, element)
        return outline.network()


def _add_variable(outline: Outline, element: Element) -> None:
    name = markup.text(element, "name", f"variable {len(outline.states) + 1}")
    for kind in [element.get("type", "nature"), *markup.texts(element, "type")]:
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise FormatError(f"{name!r} is a {kind} node; only discrete chance nodes are read")
    outline.add_variable(name, markup.texts(element, "outcome") + markup.texts(element, "value"))


def _add_table(outline: Outline, element: Element) -> None:
    name = markup.text(element, "for", f"table {len(outline.parents) + 1}")
    if element.find("entry") is not None or element.find("default") is not None:
        raise FormatError(f"the table of {name!r} has <entry> or <default>; give one whole <table>")
    words = markup.text(element, "table", f"the definition of {name!r}").split()
    # Before version 0.3 the element was <probability>, and the child changed slowest.
    reader = partial(as_table, words=words, child_slowest=element.tag == "probability")
    outline.add_table(name, markup.texts(element, "given"), reader)


def dumps(network: CredalNetwork) -> str:
    """Write a precise network."""
    capacity.require_precise(network, "XMLBIF")
    capacity.require_names(
        network,
        "XMLBIF",
        lambda name: name == name.strip() and not capacity.UNPRINTABLE.search(name),
    )
    return "\n".join(_lines(network)) + "\n"


def _lines(network: CredalNetwork) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield from ('<BIF VERSION="0.3">', "<NETWORK>", _element("NAME", "unknown"))
    for name in network.variables:
        yield from ('<VARIABLE TYPE="nature">', _element("NAME", name))
        yield from (_element("OUTCOME", state) for state in network.states(name))
        yield "</VARIABLE>"
    for name in network.variables:
        yield from ("<DEFINITION>", _element("FOR", name))
        yield from (_element("GIVEN", parent) for parent in network.parents(name))
        yield _element("TABLE", " ".join(map(repr, network.intervals(name)[0].ravel().tolist())))
        yield "</DEFINITION>"
    yield from ("</NETWORK>", "</BIF>")


def _element(tag: str, text: str) -> str:
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"
