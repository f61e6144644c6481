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
    """Work for some brackets, its share of the time, and the seconds by which it starts behind."""

    brackets: Sequence[Bracket]
    slices: Slices
    share: float = 1.0
    delay: float = 0.0
