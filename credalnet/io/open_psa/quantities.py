"""The numbers of an Open-PSA file, with the ranges that a user gives them."""

from __future__ import annotations

import itertools
import math
import operator
from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping, MutableMapping
from types import MappingProxyType
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element

from credalnet.io.common.markup import fault
from credalnet.io.common.text import is_number
from credalnet.io.open_psa.definitions import (
    check_nesting,
    only_part,
    parts_of,
    referent,
    truth_of,
)

_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "exponential": lambda rate, hours: -math.expm1(-rate * hours),
}
_MOST_REPEATED = 6
"""An expression is evaluated at every corner of the ranges of up to so many parameters."""

_Degrees: TypeAlias = Mapping[str, tuple[float, float]]


class Quantity(NamedTuple):
    """The range of an expression.

    Attributes
    ----------
    formula : equal for two expressions that are written alike, and so are one number
    sources : the parameters that it depends on. A precise length of time is not among them.
    repeated : the uncertain ones that it mentions more than once, which may have widened the range
    degrees : for each uncertain one, its degree in the numerator and the denominator, at most
    """

    lower: float
    upper: float
    formula: Hashable
    sources: frozenset[str] = frozenset()
    repeated: frozenset[str] = frozenset()
    degrees: _Degrees = MappingProxyType({})

    @property
    def is_precise(self) -> bool:
        return self.lower == self.upper


class Evaluator:
    """Evaluates expressions, in which each parameter of `ranges` stands for its range."""

    def __init__(
        self,
        parameters: dict[str, Element],
        ranges: MutableMapping[str, tuple[float, float]],
        mission_time: float | None,
    ) -> None:
        self._parameters, self._ranges, self._mission_time = parameters, ranges, mission_time
        self._known: dict[str, Quantity] = {}
        self._pending: set[str] = set()
        self.has_used_mission_time = False

    def value(self, element: Element, owner: str) -> Quantity:
        """Find the range of an expression that belongs to an event or a group.

        Interval arithmetic lets each mention of a parameter vary alone, as both rates would in
        ``rate / (rate + repair)``. But a ratio of linear functions of the parameter is monotone, so
        it is extreme at an end of that parameter's range.
        """
        outer = self._enclosure(element, owner, 0)
        if not 0 < len(names := sorted(outer.repeated)) <= _MOST_REPEATED:
            return outer
        ends: list[float] = []
        for corner in itertools.product(*(self._ranges[name] for name in names)):
            pinned = {name: (end, end) for name, end in zip(names, corner, strict=True)}
            there = Evaluator(self._parameters, ChainMap(pinned, self._ranges), self._mission_time)
            ends += there._enclosure(element, owner, 0)[:2]
        is_monotone = all(max(outer.degrees[name]) <= 1 for name in names)
        if is_monotone or (min(ends), max(ends)) == outer[:2]:
            return outer._replace(lower=min(ends), upper=max(ends), repeated=frozenset())
        return outer

    def _enclosure(self, element: Element, owner: str, depth: int) -> Quantity:
        check_nesting(element, depth)
        if element.tag in ("float", "int", "bool"):
            number = _number(element)
            return Quantity(number, number, number)
        if element.tag == "parameter":
            return self._parameter(element, depth)
        if element.tag in ("system-mission-time", "mission-time"):
            if self._mission_time is None:
                raise fault(
                    element,
                    "the file leaves the mission time open; "
                    "read it as a fault tree, and give `mission_time`",
                )
            self.has_used_mission_time = True
            return Quantity(self._mission_time, self._mission_time, self._mission_time)
        if element.tag not in _OPERATIONS:
            raise fault(
                element,
                f"in {owner!r}, <{element.tag}> is not read; give its range in `ranges`, or use "
                "constants, parameters, <exponential>, <add>, <sub>, <mul> and <div>",
            )
        operands = [self._enclosure(part, owner, depth + 1) for part in parts_of(element)]
        if len(operands) < 2 or (element.tag == "exponential" and len(operands) > 2):
            raise fault(element, f"<{element.tag}> needs two numbers, and has {len(operands)}")
        result = operands[0]
        for operand in operands[1:]:
            result = _applied(element, result, operand)
        return result._replace(formula=(element.tag, *(each.formula for each in operands)))

    def _parameter(self, reference: Element, depth: int) -> Quantity:
        name = referent(self._parameters, reference)
        if name in self._ranges:
            lower, upper = self._ranges[name]
            degrees = {name: (1, 0)} if lower < upper else {}
            return Quantity(lower, upper, name, frozenset([name]), degrees=degrees)
        if name not in self._known:
            if name in self._pending:
                raise fault(reference, f"the parameter {name!r} is defined by itself")
            self._pending.add(name)
            value = self._enclosure(only_part(self._parameters[name], "number"), name, depth + 1)
            self._known[name] = value._replace(formula=name, sources=value.sources | {name})
        return self._known[name]


def _number(element: Element) -> float:
    if element.tag == "bool":
        return float(truth_of(element))
    word = element.get("value", "")
    if not (is_number(word) and math.isfinite(float(word))):
        hint = "; write it with a decimal point" if is_number(word.replace(",", ".", 1)) else ""
        raise fault(element, f"{word[:40]!r} is not a number{hint if ',' in word else ''}")
    return float(word)


def _applied(element: Element, first: Quantity, second: Quantity) -> Quantity:
    """Each operation is monotone in each operand, so its range is spanned by the corners."""
    sources = first.sources | second.sources
    if element.tag == "div" and second.lower <= 0 <= second.upper:
        raise fault(element, "this divides by 0")
    if element.tag == "exponential":
        if min(first.lower, second.lower) < 0:
            raise fault(element, "neither a rate nor a time can be negative")
        sources = first.sources if second.is_precise else sources
    corners = list(
        itertools.starmap(_OPERATIONS[element.tag], itertools.product(first[:2], second[:2]))
    )
    if not all(map(math.isfinite, corners)):
        raise fault(element, f"the result of <{element.tag}> is too large")
    repeated = first.repeated | second.repeated | (first.degrees.keys() & second.degrees.keys())
    degrees = _degrees(element.tag, first.degrees, second.degrees)
    return Quantity(min(corners), max(corners), None, sources, repeated, degrees)


def _degrees(tag: str, first: _Degrees, second: _Degrees) -> _Degrees:
    """Combine the fractions a / b and c / d, without cancelling."""
    degrees: dict[str, tuple[float, float]] = {}
    for name in {*first, *second}:
        (a, b), (c, d) = first.get(name, (0, 0)), second.get(name, (0, 0))
        of_sum = max(a + d, c + b), b + d
        others = {"mul": (a + c, b + d), "div": (a + d, b + c), "exponential": (math.inf, 0)}
        degrees[name] = others.get(tag, of_sum)
    return degrees
