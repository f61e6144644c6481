"""Sums of table entries and other probabilities, and the constraints that comparing them gives."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple, NoReturn

from credalnet.errors import LimitError, ModelError
from credalnet.model.events import Chance
from credalnet.model.variables import HELPER, PARAMETER

MAX_ODDS = 6

_CANCELLED = 2.5e-16
_NOT_LINEAR = (
    "entries and constraints must be linear, so probabilities and parameters can only be added, "
    "and multiplied by plain numbers; write a ratio p / q >= 2 as p >= 2 * q, and a product as an "
    "AND gate of two variables"
)


class Entry(NamedTuple):
    """One number of a model: a variable's name, and a position in its flattened table."""

    variable: str
    position: int


@dataclass(frozen=True)
class Source:
    """The sentence that a constraint came from, where it stands, and who said it.

    A sentence of the judgement language also carries the `reworder` that keeps its text true
    through edits of its network. Any other text is a remark, and stays as it is.
    """

    text: str
    line: int | None = None
    file: str | None = None
    expert: str | None = None
    reworder: Callable[..., Any] | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        place = [self.expert, self.file, self.line and f"line {self.line}"]
        where = ", ".join(part for part in place if part)
        return f"{self.text}  ({where})" if where else self.text


@dataclass(frozen=True, repr=False)
class Constraint:
    """The statement ``lower <= sum(coefficient * entry) <= upper``.

    Constraints with the same `source` are one sentence, and a conflict names them together.
    """

    terms: Mapping[Entry, float]
    lower: float = -math.inf
    upper: float = math.inf
    source: Source | None = None

    def said(self, source: Source | str) -> Constraint:
        """Return the same constraint, remembering the sentence that it came from."""
        return replace(self, source=Source(source) if isinstance(source, str) else source)

    @property
    def quantity(self) -> Expression:
        """The sum that it bounds."""
        return Expression(self.terms)

    @property
    def sentence_key(self) -> object:
        """What the constraints of one sentence share. One without a source stands alone."""
        return self.source or id(self)

    def describe(self, label: Callable[[str, int], str]) -> str:
        """Return the sentence, or write one in which `label` names each entry."""
        if self.source:
            return str(self.source)
        text = self.quantity.written(label)
        lower, upper = self.lower + 0.0, self.upper + 0.0
        if lower == upper:
            terms = list(self.quantity.terms.items())
            if len(terms) > 1 and terms[0][1] == 1 and all(weight < 0 for _, weight in terms[1:]):
                first, formula = Expression(dict(terms[:1])), upper - Expression(dict(terms[1:]))
                return f"{first.written(label)} = {formula.written(label)}"
            return f"{text} = {upper:g}"
        if upper == math.inf:
            return f"{text} >= {lower:g}"
        return f"{text} <= {upper:g}" if lower == -math.inf else f"{lower:g} <= {text} <= {upper:g}"

    def __repr__(self) -> str:
        return f"<Constraint: {self.describe(_bare_label)}>"

    def __bool__(self) -> NoReturn:
        raise ModelError(
            "a constraint is neither true nor false; write a range as two constraints, "
            "net.constrain(a <= p, p <= b), since Python would keep only half of a <= p <= b"
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class EventConstraint(Constraint):
    """A constraint on probabilities or odds that are not entries, and so not linear in the tables.

    It has no `terms`. Asking for them is an error that names the statement, so whatever treats
    linear constraints alone refuses it. Read its `quantity` instead.
    """

    terms: Mapping[Entry, float] = field(init=False, compare=False)
    weights: Mapping[Entry | Chance, float]

    def __getattr__(self, name: str) -> NoReturn:
        raise self.refusal() if name == "terms" else AttributeError(name)

    def refusal(self) -> ModelError:
        """Return the error of a function that cannot honour it."""
        text = self.source or f"the one on {self.chances[0]}"
        return ModelError(
            f"this needs linear constraints on the tables, and a statement is not one: {text}; "
            "retract it, or pass the witness of a query"
        )

    @property
    def quantity(self) -> Expression:
        return Expression(self.weights)

    @property
    def chances(self) -> list[Chance]:
        """The terms that are not entries."""
        return [term for term in self.weights if isinstance(term, Chance)]

    def on_entries(self) -> Constraint:
        """Return the constraint without its `chances`."""
        terms = {term: w for term, w in self.weights.items() if not isinstance(term, Chance)}
        return Constraint(terms, self.lower, self.upper, self.source)

    def check(self, check_chance: Callable[[Chance], None]) -> None:
        """Refuse ill-formed `chances`."""
        if sum(chance.is_odds for chance in self.chances) > MAX_ODDS:
            raise LimitError(f"a statement may hold at most {MAX_ODDS} odds")
        for chance in self.chances:
            check_chance(chance)
            if not math.isfinite(weight := self.weights[chance]):
                raise ModelError(f"a constraint on {chance} has the coefficient {weight}")


@dataclass(frozen=True, repr=False, eq=False)
class Expression:
    """A weighted sum of probabilities. ``<=``, ``>=`` and ``==`` give constraints.

    A key of `terms` is an `Entry`, or else a `Chance`: any other probability, or odds.
    """

    terms: Mapping[Any, float]
    constant: float = 0.0

    # Makes ``np.float64(2) * expression`` call the reflected methods below.
    __array_ufunc__ = None

    def __add__(self, other: Expression | float) -> Expression:
        if not isinstance(other, Expression):
            return Expression(self.terms, self.constant + _number(other))
        terms = dict(self.terms)
        for entry, coefficient in other.terms.items():
            terms[entry] = terms.get(entry, 0.0) + coefficient
        return Expression(terms, self.constant + other.constant)

    def __mul__(self, factor: float) -> Expression:
        factor = _number(factor)
        terms = {entry: factor * coefficient for entry, coefficient in self.terms.items()}
        return Expression(terms, factor * self.constant)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Expression:
        return self * (1 / _number(divisor))

    def __pow__(self, other: object) -> NoReturn:
        raise ModelError(_NOT_LINEAR)

    __rpow__ = __rtruediv__ = __pow__

    def __float__(self) -> NoReturn:
        raise TypeError(
            "an expression in parameters or probabilities has no single value; let an entry follow "
            "it as in set_table(name, {state: 2 * rate})"
        )

    def __neg__(self) -> Expression:
        return self * -1.0

    def __sub__(self, other: Expression | float) -> Expression:
        return self + -other

    def __rsub__(self, other: float) -> Expression:
        return -self + other

    def with_values(self, values: Mapping[Any, Expression]) -> Expression:
        """Return the expression with others in the place of some of its entries."""
        if values.keys().isdisjoint(self.terms):
            return self
        parts = (
            weight * values[entry] if entry in values else Expression({entry: weight})
            for entry, weight in self.terms.items()
        )
        return total_of([self.constant, *parts])

    def written(self, label: Callable[[str, int], str]) -> str:
        """Write the sum, in which `label` names each entry."""
        terms = self.terms.items()
        named = [(w, str(each) if isinstance(each, Chance) else label(*each)) for each, w in terms]
        constant = [(math.copysign(1, self.constant), f"{abs(self.constant):g}")]
        return written_sum(named + constant * bool(self.constant), "{:g}".format)

    def __repr__(self) -> str:
        return f"<Expression: {self.written(_bare_label)}>"

    def between(self, lower: float, upper: float) -> Constraint:
        """Return the constraint ``lower <= self <= upper``."""
        terms = {entry: coefficient for entry, coefficient in self.terms.items() if coefficient}
        lower, upper = lower - self.constant, upper - self.constant
        if Chance in map(type, terms):
            return EventConstraint(weights=terms, lower=lower, upper=upper)
        return Constraint(terms, lower, upper)

    def __le__(self, other: Expression | float) -> Constraint:
        return (self - other).between(-math.inf, 0.0)

    def __ge__(self, other: Expression | float) -> Constraint:
        return (self - other).between(0.0, math.inf)

    def __eq__(self, other: Expression | float) -> Constraint:  # type: ignore[override]
        return (self - other).between(0.0, 0.0)

    def __lt__(self, other: object) -> NoReturn:
        raise ModelError("credal sets are closed: use <= or >=, with a margin if you need one")

    __gt__ = __lt__


def total_of(parts: Iterable[Expression | float]) -> Expression:
    """Add many expressions in linear time. What cancels but for rounding is exactly 0."""
    constants: list[float] = []
    weights: dict[Entry, list[float]] = {}
    for part in parts:
        constants.append(part.constant if isinstance(part, Expression) else part)
        for entry, weight in part.terms.items() if isinstance(part, Expression) else ():
            weights.setdefault(entry, []).append(weight)
    terms = {entry: weight for entry, each in weights.items() if (weight := _net_sum(each))}
    return Expression(terms, _net_sum(constants))


def _net_sum(numbers: list[float]) -> float:
    total = math.fsum(numbers)
    return total if abs(total) > _CANCELLED * max(map(abs, numbers), default=0.0) else 0.0


def key_of(constraint: Constraint) -> object:
    """Return what two constraints share if they say the same in the same terms."""
    return frozenset(constraint.quantity.terms.items()), constraint.lower, constraint.upper


def substituted(constraint: Constraint, values: Mapping[Entry, Expression]) -> Constraint:
    """Return a constraint with expressions in the place of some of its entries."""
    if values.keys().isdisjoint(constraint.terms):
        return constraint
    new = Expression(constraint.terms).with_values(values)
    return replace(new.between(constraint.lower, constraint.upper), source=constraint.source)


def _bare_label(table: str, position: int) -> str:
    """Name an entry without its model: a parameter by its name, and any other by its position."""
    if table.startswith(PARAMETER):
        return table.removeprefix(PARAMETER)
    return f"{table.removeprefix(HELPER)}[{position}]"


def _number(value: object) -> float:
    if isinstance(value, Expression):
        raise ModelError(_NOT_LINEAR)
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ModelError(f"a constraint needs finite numbers, not {value!r}")
    return float(value)


def written_sum(terms: Iterable[tuple[float, str]], numeral: Callable[[float], str]) -> str:
    """Write weighted labels as a sum. A first minus has no space, or it would look like a bullet.

    >>> written_sum([(-1, "a"), (2, "b"), (-1, "c")], str)
    '-a + 2 * b - c'
    """
    text = ""
    for weight, label in terms:
        plus, minus = (" + ", " - ") if text else ("", "-")
        factor = "" if abs(weight) == 1 else f"{numeral(abs(weight))} * "
        text += f"{minus if weight < 0 else plus}{factor}{label}"
    return text or "0"
