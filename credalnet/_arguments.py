"""Checks of plain arguments, with messages in the caller's own argument names."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Real
from typing import Any

from credalnet.errors import CredalError, suggest


def as_count(value: Any, name: str, least: int = 0, most: float = math.inf) -> int:
    """Return a whole number within limits, which may have come as a float."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value % 1 == 0):
        limits = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise CredalError(f"{name} must be a whole number, {limits}, not {value!r}")
    return int(value)


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Refuse a word that is not one of the choices."""
    if not (isinstance(value, str) and value in choices):
        raise CredalError(f"there is no {name} {value!r}; {suggest(value, choices)}")


def as_amount(value: Any, name: str) -> float:
    """Return a number that is not negative, and may be infinite."""
    if isinstance(value, bool) or not (isinstance(value, Real) and float(value) >= 0):
        raise CredalError(f"{name} must be a number that is not negative, not {value!r}")
    return float(value)
