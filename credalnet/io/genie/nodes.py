"""The nodes of an XDSL file. Those of a dynamic network are listed once for each time slice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from credalnet.errors import FormatError, LimitError
from credalnet.io.common import markup
from credalnet.io.common.markup import fault
from credalnet.io.common.text import range_names

MAX_UNROLLED = 1_000_000

_KINDS = ("", "plate", "anchor", "terminal")
_UNROLL = "unroll the network in GeNIe"


class GenieNode(NamedTuple):
    """A variable, and the element that holds its numbers."""

    name: str
    states: list[str]
    parents: list[str]
    element: Element

    def words(self, tag: str) -> list[str]:
        return markup.text(self.element, tag, repr(self.name)).split()


def nodes_of(root: Element) -> list[GenieNode]:
    """List a file's variables. One on the temporal plate becomes ``x[0]``, ``x[1]`` and so on."""
    nodes = [
        GenieNode(_id(each), _states(each), _parents(each), each)
        for each in root.iterfind("nodes/*")
    ]
    kinds = {node.name: node.element.get("dynamic", "") for node in nodes}
    for name, *_, element in nodes:
        if kinds[name] not in _KINDS:
            raise fault(
                element, f"{name!r} has the unknown temporal type {kinds[name]!r}; {_UNROLL}"
            )
    if (dynamic := root.find("dynamic")) is None:
        if "plate" in kinds.values():
            raise FormatError("the file has a temporal plate, but no <dynamic> element")
        return nodes
    slices = _count(dynamic, "numslices", "<dynamic>")
    if slices * len(nodes) > MAX_UNROLLED:
        raise LimitError(f"with {slices:,} slices there would be over {MAX_UNROLLED:,} variables")
    later = _temporal_definitions(dynamic, kinds)
    return [each for node in nodes for each in _unrolled(node, later.get(node.name), kinds, slices)]


def _temporal_definitions(dynamic: Element, kinds: Mapping[str, str]) -> dict[str, Element]:
    definitions: dict[str, Element] = {}
    for element in dynamic:
        for name in (_id(element), *_parents(element)):
            if kinds.get(name) != "plate":
                raise fault(
                    element, f"a temporal arc has {name!r} at one end, which is no plate node"
                )
        if definitions.setdefault(_id(element), element) is not element:
            raise fault(element, f"{_id(element)!r} has temporal arcs of several orders; {_UNROLL}")
    return definitions


def _unrolled(
    node: GenieNode, later: Element | None, kinds: Mapping[str, str], slices: int
) -> Iterator[GenieNode]:
    """Yield a node's copies. In a `later` table the temporal parents follow the ordinary ones."""

    def at(name: str, time: int) -> str:
        return f"{name}[{time}]" if kinds.get(name) == "plate" else name

    if kinds[node.name] != "plate":
        if kinds[node.name] != "terminal" and any(at(p, 0) != p for p in node.parents):
            raise fault(
                node.element, f"{node.name!r} has a parent on the plate, but is no terminal node"
            )
        yield node._replace(parents=[at(parent, slices - 1) for parent in node.parents])
        return
    order = slices if later is None else _count(later, "order", repr(node.name))
    lasting = [parent for parent in node.parents if kinds.get(parent) != "anchor"]
    if lasting != node.parents and order > 1:
        raise fault(
            node.element, f"{node.name!r} has an anchor for a parent, but no table of order 1"
        )
    for time in range(slices):
        if later is None or time < order:
            parents, element = [at(parent, time) for parent in node.parents], node.element
        else:
            earlier = [at(parent, time - order) for parent in _parents(later)]
            parents, element = [at(parent, time) for parent in lasting] + earlier, later
        yield GenieNode(at(node.name, time), node.states, parents, element)


def _id(element: Element) -> str:
    if "id" not in element.attrib:
        raise fault(element, f"a <{element.tag}> has no id")
    return element.attrib["id"]


def _states(element: Element) -> list[str]:
    """Return a node's states. Those that have no ids go by their ranges or their values."""
    states = element.findall("state")
    if not any(state.get("id") for state in states):
        ends, values = (element.findtext(tag, "").split() for tag in ("intervals", "pointvalues"))
        if len(names := range_names(ends) or values) == len(states):
            return names
    return list(map(_id, states))


def _parents(element: Element) -> list[str]:
    return " ".join(markup.texts(element, "parents")).split()


def _count(element: Element, attribute: str, owner: str) -> int:
    text = element.get(attribute, "").strip()
    if not (text.isdecimal() and len(text) < 10 and int(text)):
        raise fault(element, f"{owner} needs a positive whole number as {attribute}, not {text!r}")
    return int(text)
