"""Scales that give words such as "very likely" a range of probability."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TypeAlias

from credalnet.errors import ModelError, suggest

Scale: TypeAlias = Mapping[str, tuple[float, float]]

_DEFAULT = {
    "impossible": (0.0, 0.0),
    "exceptionally unlikely": (0.0, 0.01),
    "very unlikely": (0.01, 0.10),
    "unlikely": (0.10, 0.33),
    "about as likely as not": (0.33, 0.66),
    "more likely than not": (0.50, 1.0),
    "likely": (0.66, 0.90),
    "very likely": (0.90, 0.99),
    "virtually certain": (0.99, 1.0),
    "certain": (1.0, 1.0),
}
_IPCC = {
    "impossible": (0.0, 0.0),
    "exceptionally unlikely": (0.0, 0.01),
    "extremely unlikely": (0.0, 0.05),
    "very unlikely": (0.0, 0.10),
    "unlikely": (0.0, 0.33),
    "about as likely as not": (0.33, 0.66),
    "more likely than not": (0.50, 1.0),
    "likely": (0.66, 1.0),
    "very likely": (0.90, 1.0),
    "extremely likely": (0.95, 1.0),
    "virtually certain": (0.99, 1.0),
    "certain": (1.0, 1.0),
}

SCALES: Mapping[str, Scale] = MappingProxyType(
    {"default": MappingProxyType(_DEFAULT), "ipcc": MappingProxyType(_IPCC)}
)
"""The built-in scales. By default "likely" stops short of "very likely"; the IPCC's includes it."""


def plain(words: str) -> str:
    """Return words as a scale holds them: in lower case, with single spaces."""
    return " ".join(words.casefold().split())


def as_scale(scale: str | Scale) -> Scale:
    """Look a scale up by its name, or check the user's own."""
    if not isinstance(scale, Mapping):
        if str(scale).lower() not in SCALES:
            raise ModelError(f"there is no scale {scale!r}; {suggest(scale, SCALES)}")
        return SCALES[scale.lower()]
    checked = {}
    for words, bounds in scale.items():
        try:
            low, high = map(float, bounds)
        except (TypeError, ValueError):
            low, high = 1.0, 0.0
        if not 0 <= low <= high <= 1:
            raise ModelError(
                f"the scale must give {words!r} a pair (low, high) within [0, 1], not {bounds!r}"
            )
        checked[plain(str(words))] = (low, high)
    return checked
