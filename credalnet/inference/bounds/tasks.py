"""Work on a query that can pause, so that several methods share the time and the threads."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeAlias

from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.workspace import Workspace

Slices: TypeAlias = Generator[None, Workspace, "Sequence[Task] | None"]
"""Work that pauses at each ``yield``, is resumed with a workspace, and may leave further tasks."""

Method: TypeAlias = Generator[None, Workspace, None]


class Task(NamedTuple):
    """Work for some brackets, its share of the time, and the seconds by which it starts behind.

    One that `has_long_slices` may take a second without a pause, even on a small query.
    """

    brackets: Sequence[Bracket]
    slices: Slices
    share: float = 1.0
    delay: float = 0.0
    has_long_slices: bool = False


def shared_delay(seconds: float, brackets: Sequence[Bracket]) -> float:
    """Shorten the delay of work for many brackets, since each has tasks that would use it all."""
    return seconds * min(2 / len(brackets), 1.0)
