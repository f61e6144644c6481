"""What an Open-PSA file defines, gathered by name."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from credalnet.errors import LimitError, suggest
from credalnet.io.common.markup import fault, line_of

MAX_DEFINITIONS = 100_000
MAX_NESTING = 100

GATE, BASIC_EVENT, HOUSE_EVENT = "define-gate", "define-basic-event", "define-house-event"

_CONTAINERS = ("define-fault-tree", "define-component", "model-data")
_REMARKS = ("label", "attributes")


class Definitions:
    """The elements that define each name, in the order of the file.

    Attributes
    ----------
    events : gates, basic events and house events. A member of a group has its mention there.
    parameters : named numbers
    groups : common-cause groups
    """

    def __init__(self, root: Element) -> None:
        self.events: dict[str, Element] = {}
        self.parameters: dict[str, Element] = {}
        self.groups: dict[str, Element] = {}
        self._gather(root, 0)

    def _gather(self, container: Element, depth: int) -> None:
        check_nesting(container, depth)
        for element in parts_of(container):
            if element.tag in (GATE, BASIC_EVENT, HOUSE_EVENT):
                _define(self.events, element)
            elif element.tag == "define-parameter":
                _define(self.parameters, element)
            elif element.tag == "define-ccf-group":
                _define(self.groups, element)
                for member in element.iterfind("members/*"):
                    _define(self.events, member)
            elif element.tag in _CONTAINERS:
                self._gather(element, depth + 1)
            else:
                raise fault(
                    element,
                    f"<{element.tag}> is not read; a file may define fault trees with their gates, "
                    "basic events, house events, parameters and beta-factor groups",
                )


def _define(known: dict[str, Element], element: Element) -> None:
    name = name_of(element)
    if name in known:
        raise fault(
            element,
            f"{name!r} is already defined on {line_of(known[name])}; "
            "even a private name must be the only one in its file",
        )
    if len(known) == MAX_DEFINITIONS:
        raise LimitError(f"a file may define at most {MAX_DEFINITIONS:,} events")
    known[name] = element


def name_of(element: Element) -> str:
    if not (name := element.get("name", "").strip()):
        raise fault(element, f"<{element.tag}> has no name")
    return name


def referent(known: dict[str, Element], reference: Element) -> str:
    """Return the name that a reference means. It may begin with a path, as in ``tree.pump``."""
    if (name := name_of(reference)) in known or (name := name.rpartition(".")[2]) in known:
        return name
    raise fault(reference, f"the {reference.tag} {name!r} is not defined; {suggest(name, known)}")


def parts_of(element: Element) -> list[Element]:
    """Return an element's children, less the labels and attributes that only describe it."""
    return [child for child in element if child.tag not in _REMARKS]


def only_part(element: Element, what: str) -> Element:
    if len(parts := parts_of(element)) != 1:
        owner = repr(element.get("name")) if element.get("name") else f"<{element.tag}>"
        raise fault(element, f"{owner} needs one {what}, and has {len(parts)}")
    return parts[0]


def check_nesting(element: Element, depth: int) -> None:
    if depth > MAX_NESTING:
        raise LimitError(f"{line_of(element)}: this is nested over {MAX_NESTING} deep")


def truth_of(constant: Element) -> bool:
    word = constant.get("value", "").strip().lower()
    if constant.tag not in ("constant", "bool") or word not in ("true", "false", "1", "0"):
        raise fault(constant, 'expected <constant value="true"/> or <constant value="false"/>')
    return word in ("true", "1")
