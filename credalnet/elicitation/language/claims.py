"""What a sentence claims: linear forms in probabilities that lie within a range."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

from credalnet.elicitation.language.numbers import Number, numeral
from credalnet.model.constraints.chances import simplest
from credalnet.model.constructs.parameters import is_parameter
from credalnet.model.events import Chance, Proposition
from credalnet.model.expressions import Constraint, Entry, Expression, Source
from credalnet.model.network import CredalNetwork
from credalnet.model.variables import Variable
from credalnet.polytopes.intervals import ROUNDING

MAX_TERMS = 1_000_000
_TERMS_IN_CHANCE = 100


Terms: TypeAlias = Iterable[Entry | Chance]
"""What adds up to one probability, once its wildcards have states."""


class Slot(NamedTuple):
    """A table entry in which some parents may be wildcards.

    `position` is the entry with each wildcard at its first state, and `wild` pairs each such
    parent with the step from one of its states to the next.
    """

    variable: str
    position: int
    wild: tuple[tuple[Variable, int], ...] = ()

    @property
    def wildcards(self) -> tuple[Variable, ...]:
        return tuple([parent for parent, _ in self.wild]) if self.wild else ()

    def filled(self, states: Mapping[Variable, int]) -> Terms:
        position = self.position
        for parent, step in self.wild:
            position += step * states[parent]
        return [Entry(self.variable, position)]


class OpenChance(NamedTuple):
    """The probability or the odds of any event, given some others and a state of each wildcard."""

    network: CredalNetwork
    event: Proposition
    given: tuple[Proposition, ...]
    wildcards: tuple[Variable, ...]
    is_odds: bool

    def filled(self, states: Mapping[Variable, int]) -> Terms:
        cases = (Proposition.of(each.name, [each.states[states[each]]]) for each in self.wildcards)
        parts = [*self.given, *cases]
        quantity = self.network.odds if self.is_odds else self.network.p
        return quantity(self.event, given=Proposition.all_of(parts)).terms


Form: TypeAlias = dict[Slot | OpenChance | None, float]
"""A linear form. The key None holds its constant."""


_Key = TypeVar("_Key")


def weighted_sum(*parts: tuple[float, Form]) -> Form:
    """Add up multiples of forms."""
    return _total(
        (slot, factor * weight) for factor, form in parts for slot, weight in form.items()
    )


def _total(terms: Iterable[tuple[_Key, float]]) -> dict[_Key, float]:
    """Add up like terms. What cancels is left out, lest its rounding error become a constraint."""
    total: dict[_Key, float] = {}
    for key, weight in terms:
        total[key] = added = total.get(key, 0.0) + weight
        if abs(added) <= ROUNDING * abs(weight):
            del total[key]
    return total


def is_constant(form: Form) -> bool:
    return not any(form)


class Dial(NamedTuple):
    """The part of a sentence that states a claim's range, and how to state another there.

    The range may not start below `floor`.
    """

    start: int
    end: int
    reword: Callable[[float, float], str]
    floor: float = -math.inf


def number_dial(number: Number) -> Dial:
    """Return the dial of a range that has one end, which is the given number."""

    def reword(low: float, high: float) -> str:
        return numeral(low if math.isfinite(low) else high, number.percent)

    return Dial(number.start, number.end, reword)


class Claim(NamedTuple):
    """The claim ``low * unit <= subject <= high * unit``, for every state of its wildcards.

    Attributes
    ----------
    unit : Form or None
        A form that is never negative, for a ratio. None stands for 1.
    dial : Dial or None
        None if the sentence has no number that a repair could change.
    """

    subject: Form
    low: float
    high: float
    unit: Form | None = None
    dial: Dial | None = None

    @property
    def wildcards(self) -> list[Variable]:
        return list({parent: None for key in self._keys for parent in key.wildcards})

    @property
    def _keys(self) -> list[Slot | OpenChance]:
        return [key for key in (*self.subject, *(self.unit or ())) if key]

    @property
    def size(self) -> int:
        """The number of terms in all its cases."""
        cases = math.prod([len(parent.states) for parent in self.wildcards])
        keys = [*self.subject, *(self.unit or ())]
        return cases * sum([_TERMS_IN_CHANCE if isinstance(key, OpenChance) else 1 for key in keys])

    @property
    def _has_parameter(self) -> bool:
        return any(isinstance(key, Slot) and is_parameter(key.variable) for key in self._keys)

    def cases(self, *forms: Form) -> Iterator[list[Expression]]:
        """Yield the forms with the wildcards filled in, for each of their joint states."""
        for states in _joint_states(self.wildcards):
            yield [Expression(_filled(form, states), form.get(None, 0.0)) for form in forms]

    def constraints(self, source: Source | None = None) -> list[Constraint]:
        """Write the claim as constraints that remember their sentence."""
        if self.unit is None:
            forms, ranges = [self.subject], [(self.low, self.high)]
        elif self.low == self.high and self._has_parameter:
            # As one equation, it can make its entry follow the parameters.
            forms, ranges = (
                [weighted_sum((1.0, self.subject), (-self.low, self.unit))],
                [(0.0, 0.0)],
            )
        else:
            sides = [(self.low, (0.0, math.inf)), (self.high, (-math.inf, 0.0))]
            sides = [side for side in sides if math.isfinite(side[0])]
            forms = [weighted_sum((1.0, self.subject), (-ratio, self.unit)) for ratio, _ in sides]
            ranges = [limits for _, limits in sides]
        if chances := [key for key in self._keys if isinstance(key, OpenChance)]:
            cases = (pair for case in self.cases(*forms) for pair in zip(case, ranges, strict=True))
            said = (replace(form.between(*limits), source=source) for form, limits in cases)
            return [simplest(each, chances[0].network.variable) for each in said]
        return [
            Constraint(
                _filled(form, states), low - form.get(None, 0), high - form.get(None, 0), source
            )
            for states in _joint_states(self.wildcards)
            for form, (low, high) in zip(forms, ranges, strict=True)
        ]

    def with_linear_odds(self) -> Claim:
        """Turn a range for the odds of table entries into a ratio of those, which is linear.

        `simplest` would bound the probability instead, and a repair could then name no odds.
        """
        if self.unit or len(self._keys) != 1:
            return self
        (key,) = self._keys
        if not (isinstance(key, OpenChance) and key.is_odds):
            return self
        chance = key._replace(is_odds=False)
        if Chance in map(type, chance.filled(dict.fromkeys(key.wildcards, 0))):
            return self
        against = chance._replace(event=~key.event)
        subject: Form = {chance: self.subject[key], against: self.subject.get(None, 0.0)}
        return self._replace(subject=subject, unit={against: 1.0})


def _joint_states(wildcards: list[Variable]) -> Iterable[dict[Variable, int]]:
    if not wildcards:
        return [{}]
    joint = itertools.product(*(range(len(parent.states)) for parent in wildcards))
    return (dict(zip(wildcards, states, strict=True)) for states in joint)


def _filled(form: Form, states: dict[Variable, int]) -> dict[Any, float]:
    return _total([(term, w) for key, w in form.items() if key for term in key.filled(states)])
