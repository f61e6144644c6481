"""Checks of the estimators' parameters."""

from __future__ import annotations

from numbers import Real

from credalnet.errors import CredalError

STRENGTHS = (1e-12, 1e6)


def check_between(name: str, value: float, least: float, most: float) -> None:
    """Refuse anything but a number in a closed range."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= value <= most:
        raise CredalError(f"`{name}` must be a number from {least:g} to {most:g}, not {value!r}")


def check_strength(s: float) -> None:
    """Refuse a prior strength that is not positive, or that rounding would swallow."""
    check_between("s", s, *STRENGTHS)


def check_flag(name: str, value: object) -> None:
    """Refuse anything but a truth value."""
    if value not in (True, False):
        raise CredalError(f"`{name}` must be True or False, not {value!r}")
