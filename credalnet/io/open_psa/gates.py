"""The formulas of an Open-PSA file, as gates of a network."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element

from credalnet.data.files import located
from credalnet.io.common.markup import fault, line_of
from credalnet.io.open_psa.definitions import (
    GATE,
    check_nesting,
    only_part,
    parts_of,
    referent,
    truth_of,
)
from credalnet.io.unread import DYNAMIC_ADVICE, DYNAMIC_GATES
from credalnet.model import CredalNetwork

FAIL, OK = STATES = ("fail", "ok")

_REFERENCES = ("event", "gate", "basic-event", "house-event")
_OPPOSITE = {FAIL: OK, OK: FAIL}
_DUALS = {"nand": "or", "nor": "and"}
_FORMULAS = "use <and>, <or>, <not>, <xor>, <nand>, <nor>, <atleast>, an event or a constant"


def add_constant(network: CredalNetwork, name: str, is_true: bool) -> None:
    network.add_variable(name, STATES)
    network.set_table(name, [float(is_true), float(not is_true)])


def add_gates(network: CredalNetwork, events: dict[str, Element]) -> None:
    """Add the gates among the events, each after its inputs. The other events are there already."""
    gates = {name: element for name, element in events.items() if element.tag == GATE}
    inputs = {
        name: [referent(events, part) for part in gate.iter() if part.tag in _REFERENCES]
        for name, gate in gates.items()
    }
    below = {name: [each for each in names if each in gates] for name, names in inputs.items()}
    try:
        order = list(TopologicalSorter(below).static_order())
    except CycleError as error:
        loop = error.args[1]
        through = " -> ".join(loop if len(loop) < 12 else [*loop[:10], "..."])
        raise fault(gates[loop[0]], f"the gate {loop[0]!r} is its own input: {through}") from None
    for name in order:
        with located(line_of(gates[name])):
            _Formula(network, events, name).add(name, only_part(gates[name], "formula"), 0)


class _Formula:
    """Adds one gate. A formula nested in that of ``top`` becomes a gate ``top/1``, and so on."""

    def __init__(self, network: CredalNetwork, events: dict[str, Element], gate: str) -> None:
        self._network, self._events, self._gate = network, events, gate
        self._parts = 0

    def add(self, name: str, formula: Element, depth: int) -> None:
        if formula.tag == "constant":
            add_constant(self._network, name, truth_of(formula))
            return
        kind, arguments = _kind_of(formula, self._gate)
        inputs: dict[str, str] = {}
        for argument in arguments:
            source, state = self._literal(argument, depth + 1)
            state = _OPPOSITE[state] if formula.tag in _DUALS else state
            if source in inputs and not (kind in ("and", "or") and inputs[source] == state):
                # A gate takes each variable once, so a second mention needs a copy.
                original, source = source, self._next_name()
                self._network.add_gate(source, "or", {original: FAIL}, states=STATES)
            inputs[source] = state
        self._network.add_gate(name, kind, inputs, states=STATES)

    def _literal(self, formula: Element, depth: int) -> tuple[str, str]:
        """Return a variable, and the state in which it makes the formula true."""
        if formula.tag in _REFERENCES:
            return referent(self._events, formula), FAIL
        check_nesting(formula, depth)
        if formula.tag == "not":
            name, state = self._literal(only_part(formula, "input"), depth + 1)
            return name, _OPPOSITE[state]
        name = self._next_name()
        self.add(name, formula, depth)
        return name, FAIL

    def _next_name(self) -> str:
        self._parts += 1
        return f"{self._gate}/{self._parts}"


def _kind_of(formula: Element, gate: str) -> tuple[str | int, list[Element]]:
    """Return the kind of gate that a formula is, and its arguments."""
    if formula.tag in _REFERENCES:
        return "or", [formula]
    if formula.tag == "not":
        return "not", [only_part(formula, "input")]
    if formula.tag in ("and", "or", "xor", *_DUALS):
        return _DUALS.get(formula.tag, formula.tag), parts_of(formula)
    if formula.tag != "atleast":
        advice = DYNAMIC_ADVICE if formula.tag in DYNAMIC_GATES else _FORMULAS
        raise fault(formula, f"in the gate {gate!r}, <{formula.tag}> is not read; {advice}")
    if not ((least := formula.get("min", "").strip()).isdecimal() and len(least) < 10):
        raise fault(formula, f"<atleast> needs a whole number as its min, not {least[:40]!r}")
    return int(least), parts_of(formula)
