"""A polytope in exact fractions, and how far rounding may have moved each of its numbers.

A float that is a short decimal is read as that decimal, so 0.1 + 0.2 + 0.7 is 1. Any other, such
as 1/3, has been *rounded*, and the number that was meant lies within some *play* of it. A set is
read with the least of `PLAYS` that leaves it a point. If none does, its constraints conflict.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from credalnet._arrays import Bools, Floats, starts
from credalnet.polytopes.intervals import FINE

if TYPE_CHECKING:
    from credalnet.polytopes.polytope import Polytope

PLAYS = (2.0**-46, 2.0**-40, 2.0**-30)
"""Shares of a number, or of its distance from 1 if that is less: about 1e-14, 1e-12 and 1e-9."""

LAST_BITS = 1.5 * 2.0**-52
"""The share of a number that storing it, after a step or two of arithmetic, may lose."""

_SHORT_DIGITS = 9
_SUM_MISS = 4e-12
"""A model accepts a row whose stated bounds miss its total by less than this share."""


class StatedNumber(NamedTuple):
    value: Fraction
    is_rounded: bool = False

    def error(self, play: float) -> float:
        """Bound the distance to the number that was meant, if this one was rounded."""
        size = abs(float(self.value))
        return play * min(size, abs(1 - size)) + math.copysign(LAST_BITS * size, play)

    def moved(self, play: float, everywhere: bool = False) -> StatedNumber:
        """Add the error if the number was rounded, or in any case. A negative play subtracts it."""
        if self.is_rounded or everywhere:
            return StatedNumber(self.value + Fraction(self.error(play)))
        return self


@lru_cache(maxsize=4096)
def read(number: float) -> StatedNumber:
    """Return the decimal that a finite float stands for.

    >>> read(0.1 + 0.2), read(1 / 3).is_rounded
    (StatedNumber(value=Fraction(3, 10), is_rounded=False), True)
    """
    short = f"{number:.{_SHORT_DIGITS}g}"
    if abs(float(short) - number) <= LAST_BITS * abs(number):
        return StatedNumber(Fraction(Decimal(short)))
    # A near certainty, such as 0.999999999999, is the complement of a short decimal.
    is_typed = 0 < 1 - abs(number) < 1e-7 and float(f"{number:.15g}") == number
    return StatedNumber(Fraction(Decimal(repr(number))), not is_typed)


class Inequality(NamedTuple):
    """``sum(terms[j] * x[j]) <= limit``, which is `sign` times the polytope's `constraint`.

    For a bound on an entry, `constraint` is -1.
    """

    terms: Mapping[int, StatedNumber]
    limit: StatedNumber
    constraint: int = -1
    sign: int = 1

    @property
    def is_rounded(self) -> bool:
        return self.limit.is_rounded or any(term.is_rounded for term in self.terms.values())

    def loosened(self, play: float, everywhere: bool = False) -> Inequality:
        """Move the rounded numbers outwards, or all of them.

        Entries are not negative, so the result holds wherever any inequality within the play does.
        """
        limit = self.limit.moved(play, everywhere)
        if play > PLAYS[0]:
            # A set that is otherwise empty may hold a 1 that was 1 - 1e-20.
            limit = limit.moved(0.0, everywhere=True)
        terms = {entry: term.moved(-play, everywhere) for entry, term in self.terms.items()}
        return Inequality(terms, limit, self.constraint, self.sign)


class Row(NamedTuple):
    """Some entries, their bounds, and their total and vertices if they have any.

    An upper bound is None if there is none, or if the rest of the row implies it.
    """

    entries: range
    lower: Sequence[StatedNumber]
    upper: Sequence[StatedNumber | None]
    total: Fraction | None
    vertices: Sequence[Sequence[Fraction]] = ()

    def bounds(self) -> Iterator[Inequality]:
        """Yield the bounds as inequalities."""
        for entry, low, high in zip(self.entries, self.lower, self.upper, strict=True):
            if low.value:
                yield Inequality({entry: _MINUS_ONE}, StatedNumber(-low.value, low.is_rounded))
            if high is not None:
                yield Inequality({entry: _ONE}, high)

    def loosened(self, play: float, everywhere: bool = False) -> Row:
        return self._replace(
            lower=[low.moved(-play, everywhere) for low in self.lower],
            upper=[high and high.moved(play, everywhere) for high in self.upper],
        )


_ZERO, _ONE, _MINUS_ONE = (StatedNumber(Fraction(value)) for value in (0, 1, -1))


class RationalSet(NamedTuple):
    """The points that lie in each of `rows` and satisfy `inequalities`."""

    rows: Sequence[Row]
    inequalities: Sequence[Inequality]

    @classmethod
    def of(cls, polytope: Polytope) -> RationalSet:
        lower, upper = polytope.lower.tolist(), polytope.upper.tolist()
        rows, blurred = [], set[int]()
        for number, (first, end) in enumerate(pairwise(starts(polytope.sizes).tolist())):
            entries, ends = range(first, end), (lower[first:end], upper[first:end])
            if (vertices := polytope.hulls.get(number)) is None:
                rows.append(_interval_row(entries, *ends, float(polytope.totals[number])))
            else:
                rows.append(_hull_row(entries, *ends, vertices))
                blurred.update(entries[at] for at in _rounded_columns(vertices))
        return cls(rows, list(_inequalities(polytope, blurred)))

    def loosened(self, play: float, everywhere: bool = False) -> RationalSet:
        return RationalSet(
            [row.loosened(play, everywhere) for row in self.rows],
            [inequality.loosened(play, everywhere) for inequality in self.inequalities],
        )


def _inequalities(polytope: Polytope, blurred: set[int]) -> Iterator[Inequality]:
    """Read the constraints. Rounding in the vertices of an entry counts in its coefficients."""
    matrix = polytope.matrix
    columns, weights = matrix.indices.tolist(), matrix.data.tolist()
    sides = zip(polytope.at_most.tolist(), polytope.at_least.tolist(), strict=True)
    for constraint, (span, limits) in enumerate(
        zip(pairwise(matrix.indptr.tolist()), sides, strict=True)
    ):
        for sign, limit in zip((1, -1), limits, strict=True):
            if math.isfinite(limit):
                terms = {columns[k]: read(sign * weights[k]) for k in range(*span) if weights[k]}
                terms |= {
                    j: StatedNumber(terms[j].value, True) for j in blurred.intersection(terms)
                }
                yield Inequality(terms, read(sign * limit), constraint, sign)


def _interval_row(entries: range, lower: list[float], upper: list[float], total: float) -> Row:
    """Read a row's bounds, and let the large ones yield to the others.

    In floats, 1 - 1e-13 has only three digits of the 1e-13, and a precise row seldom sums to 1.
    So a large bound is dropped if the others imply it up to rounding, and is made to meet them
    exactly if it does so up to rounding.
    """
    lows = [read(low) for low in lower]
    highs: list[StatedNumber | None] = [read(high) if high < math.inf else None for high in upper]
    if math.isnan(total):
        return Row(entries, lows, highs, None)
    whole, large, miss = read(total), FINE * total, _SUM_MISS * total

    def most(at: int, bound: StatedNumber) -> tuple[StatedNumber, float]:
        return _remainder(whole, lows[:at] + lows[at + 1 :], bound)

    def least(at: int, bound: StatedNumber) -> tuple[StatedNumber, float]:
        return _remainder(whole, [high or whole for high in highs[:at] + highs[at + 1 :]], bound)

    # Floats are enough to see that a bound is far from what the others leave.
    spare, excess = total - sum(lower), sum(min(high, total) for high in upper) - total

    def is_close(at: int) -> bool:
        width = min(upper[at], total) - lower[at]
        return min(map(abs, (spare, excess, spare - width, excess - width))) <= 2 * miss

    if lower[top := lower.index(max(lower))] > large and is_close(top):
        low = lows[top]
        (floor, below), (ceiling, above) = least(top, low), most(top, low)
        if low.value - floor.value <= below:
            lows[top] = _ZERO
        elif -above <= low.value - ceiling.value <= miss:
            lows[top] = ceiling
    top = upper.index(max(upper))
    for at, high in enumerate(highs):
        if high is None or upper[at] >= total:
            highs[at] = None
        elif upper[at] > large and (at == top or upper[at] > total / 2) and is_close(at):
            (floor, below), (ceiling, above) = least(at, high), most(at, high)
            if ceiling.value - high.value <= above:
                highs[at] = None
            elif -below <= floor.value - high.value <= miss:
                highs[at] = floor
    return Row(entries, lows, highs, whole.value)


def _remainder(
    total: StatedNumber, parts: list[StatedNumber], beside: StatedNumber
) -> tuple[StatedNumber, float]:
    """Return what some parts leave of a total, and the rounding in comparing it with a number."""
    rounded = [number for number in (total, *parts, beside) if number.is_rounded]
    error = LAST_BITS * float(total.value)
    error += sum(number.error(PLAYS[0]) - number.error(0.0) for number in rounded)
    return StatedNumber(total.value - sum(part.value for part in parts), bool(rounded)), error


def _hull_row(entries: range, lower: list[float], upper: list[float], vertices: Floats) -> Row:
    """Read a row's vertices, and those of its bounds that cut some of them off."""
    points = []
    for vertex, near_one in zip(vertices.tolist(), _is_near_one(vertices).tolist(), strict=True):
        point = [read(value).value for value in vertex]
        if any(near_one):
            point[near_one.index(True)] += 1 - sum(point)
        points.append(point)
    least, most = vertices.min(axis=0).tolist(), vertices.max(axis=0).tolist()
    return Row(
        entries,
        [read(low) if low > end else _ZERO for low, end in zip(lower, least, strict=True)],
        [read(high) if high < end else None for high, end in zip(upper, most, strict=True)],
        None,
        points,
    )


def _is_near_one(vertices: Floats) -> Bools:
    """Mark the entries that are known better from the rest of their vertex than as stored."""
    return vertices > 0.99


def _rounded_columns(vertices: Floats) -> list[int]:
    columns = (vertices * ~_is_near_one(vertices)).T.tolist()
    return [at for at, column in enumerate(columns) if any(read(x).is_rounded for x in column)]
