"""The errors that credalnet raises. Each message uses the user's own names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

_NAMES_SHOWN = 20


class CredalError(ValueError):
    """Base of every error raised for bad input."""


class ModelError(CredalError):
    """A model is malformed, or a name does not belong to it."""


class ConflictError(ModelError):
    """No network satisfies all the constraints.

    Attributes
    ----------
    constraints : tuple of Constraint
        Constraints that cannot hold together. Without any one of them, the rest can.
    """

    def __init__(self, message: str, constraints: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.constraints = tuple(constraints)


class EvidenceError(CredalError):
    """No compatible model gives the evidence a positive probability."""


class FormatError(CredalError):
    """A file or a sentence cannot be read, or a format cannot hold a model."""


class DataError(CredalError):
    """A table of cases or a sample is unusable."""


class LimitError(CredalError):
    """The input is past a limit of size, memory or time."""


class FormatWarning(UserWarning):
    """A model was saved in a format that leaves out its names, its sentences or its notes."""


def list_names(names: Iterable[object]) -> str:
    """Quote names for a message, leaving off the end of a long list."""
    shown = [repr(name) for name in islice(names, _NAMES_SHOWN + 1)]
    return ", ".join(shown if len(shown) <= _NAMES_SHOWN else [*shown[:-1], "..."])


def suggest(name: object, valid: Iterable[str]) -> str:
    """End a message about an unknown name with the valid ones and the likeliest of them."""
    by_spelling = {candidate.casefold(): candidate for candidate in valid}
    if not by_spelling:
        return "there are none yet"
    close = get_close_matches(str(name).casefold(), by_spelling, n=1)
    hint = f" (did you mean {by_spelling[close[0]]!r}?)" if close else ""
    return f"choose from {list_names(by_spelling.values())}{hint}"
