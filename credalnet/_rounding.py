"""Writing bounds in a few digits, rounded so that what is guaranteed holds as it is printed.

A rare value is written with three significant digits, and a near certainty with three of its
distance from 1.
"""

from __future__ import annotations

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal
from typing import Protocol

RARE = 5e-3

_NEARLY_CERTAIN = 0.99
_NOISE = 1e-9
_NOISE_AT_ONE = 4e-15
_UNSEEN = 1e-4


class Bracketed(Protocol):
    """A range whose true ends lie between guaranteed and attained values."""

    @property
    def lower(self) -> float: ...
    @property
    def upper(self) -> float: ...
    @property
    def attained_lower(self) -> float: ...
    @property
    def attained_upper(self) -> float: ...
    @property
    def exact(self) -> bool: ...


def rounded_down(value: float, digits: int = 3) -> str:
    """Write a number rounded down, unless the shortfall is only that of the arithmetic.

    >>> rounded_down(0.4569), rounded_down(0.3 - 0.1), rounded_down(1 - 1.6261e-8)
    ('0.456', '0.2', '0.9999999837')
    """
    return _written(value + _noise(value), _last_place(value, digits), ROUND_FLOOR)


def rounded_up(value: float, digits: int = 3) -> str:
    """Write a number rounded up, unless the excess is only that of the arithmetic."""
    return _written(value - _noise(value), _last_place(value, digits), ROUND_CEILING)


def range_text(lower: float, upper: float, digits: int = 3) -> str:
    """Write a range rounded outwards, or one number if the range is a point.

    >>> range_text(0.0129, 0.401, 2), range_text(1.626e-8, 2e-7, 2), range_text(0.99994, 0.99994)
    ('0.012 – 0.41', '1.62e-08 – 2e-07', '0.99994')
    """
    if upper - lower <= _noise(lower):
        return _written(lower, _last_place(lower, digits + 1), ROUND_HALF_EVEN)
    dash = "to" if lower < 0 else "–"
    return f"{rounded_down(lower, digits)} {dash} {rounded_up(upper, digits)}"


def bounds_text(bounds: Bracketed, digits: int = 3) -> str:
    """Write the range of a query."""
    return range_text(*_ends(bounds, digits), digits)


def interval_text(bounds: Bracketed, digits: int = 4) -> str:
    """Write the range of a query in brackets, and in ASCII."""
    lower, upper = _ends(bounds, digits)
    return f"[{rounded_down(lower, digits)}, {rounded_up(upper, digits)}]"


def _ends(bounds: Bracketed, digits: int) -> tuple[float, float]:
    """Let an attained value stand for a guarantee too near it to show, or 0.2 would be 0.19."""

    def end(guaranteed: float, attained: float) -> float:
        if not bounds.exact or attained in (0, 1):
            return guaranteed
        unseen = min(_UNSEEN, float(_last_place(attained, digits)) / 2)
        return attained if abs(guaranteed - attained) <= unseen else guaranteed

    return end(bounds.lower, bounds.attained_lower), end(bounds.upper, bounds.attained_upper)


def _is_nearly_certain(value: float) -> bool:
    return _NEARLY_CERTAIN < value < 1 - _NOISE_AT_ONE


def _noise(value: float) -> float:
    return (
        _NOISE * (1 - value) + _NOISE_AT_ONE if _is_nearly_certain(value) else _NOISE * abs(value)
    )


def _last_place(value: float, digits: int) -> Decimal:
    """Return the power of ten of the last digit that is written."""
    if _is_nearly_certain(value):
        exponent = min(Decimal(1 - value).adjusted() - 2, -digits)
    else:
        exponent = Decimal(value).adjusted() + 1 - (3 if abs(value) < RARE else digits)
    return Decimal(1).scaleb(exponent)


def _written(value: float, place: Decimal, rounding: str) -> str:
    return f"{float(Decimal(value).quantize(place, rounding)) + 0.0:.15g}"
