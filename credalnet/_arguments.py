"""Checks of plain arguments, with messages in the caller's own argument names."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

from credalnet.errors import CredalError, suggest


def as_count(value: Any, name: str, least: int = 0, most: float = math.inf) -> int:
    """Return a whole number within limits, which may have come as a float."""
    if not (_is_number(value) and least <= value <= most and value % 1 == 0):
        limits = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise CredalError(f"{name} must be a whole number, {limits}, not {value!r}")
    return int(value)


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Refuse a word that is not one of the choices."""
    if not (isinstance(value, str) and value in choices):
        raise CredalError(f"there is no {name} {value!r}; {suggest(value, choices)}")


def as_amount(value: Any, name: str) -> float:
    """Return a number that is not negative, and may be infinite."""
    if not (_is_number(value) and value >= 0):
        raise CredalError(f"{name} must be a number that is not negative, not {value!r}")
    return float(value)


def check_between(value: Any, name: str, least: float, most: float = math.inf) -> None:
    """Refuse anything but a finite number in a closed range."""
    if not (_is_number(value) and least <= value <= most and abs(value) < math.inf):
        limits = f"number from {least:g} to {most:g}"
        limits = f"finite number, at least {least:g}" if most == math.inf else limits
        raise CredalError(f"`{name}` must be a {limits}, not {value!r}")


def check_fraction(value: Any, name: str) -> None:
    """Refuse anything but a number strictly between 0 and 1."""
    if not (_is_number(value) and 0 < value < 1):
        raise CredalError(f"`{name}` must be strictly between 0 and 1, not {value!r}")


def check_flag(value: object, name: str) -> None:
    """Refuse anything but a truth value."""
    if value not in (True, False):
        raise CredalError(f"`{name}` must be True or False, not {value!r}")


def _is_number(value: object) -> bool:
    return isinstance(value, (float, int, Real)) and not isinstance(value, bool)
