"""One time limit, shared among the parts of a call."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from credalnet._arguments import as_amount
from credalnet._jit import clock
from credalnet._parallel import Progress

Task = TypeVar("Task")

_FIRST_ROUND = 0.25
"""The part of the time that goes to finding out which tasks are easy."""

_is_unwanted: ContextVar[Callable[[], bool]] = ContextVar("is_unwanted", default=lambda: False)


class Interrupted(Exception):
    """The answer that was being worked on is no longer wanted."""


@contextmanager
def interruptible(is_unwanted: Callable[[], bool]) -> Iterator[None]:
    """End any search of this thread with `Interrupted`, however deep in an analysis it runs.

    It does for a thread what Ctrl-C does for the main one.
    """
    token = _is_unwanted.set(is_unwanted)
    try:
        heed_interruption()
        yield
    finally:
        _is_unwanted.reset(token)


def heed_interruption() -> None:
    if _is_unwanted.get()():
        raise Interrupted


class Budget:
    """The time that a call has left. It starts to run when it is made.

    Parameters
    ----------
    time_limit : seconds, or None for no limit
    progress : callable, optional
        `split` and `take_turns` call it with the number of tasks done and their total.
    """

    def __init__(self, time_limit: float | None, progress: Progress | None = None) -> None:
        seconds = math.inf if time_limit is None else as_amount(time_limit, "time_limit")
        self.deadline = clock() + seconds
        self._progress = progress

    @classmethod
    def until(cls, deadline: float, progress: Progress | None = None) -> Budget:
        """Return the budget that ends at a time of `clock`."""
        return cls(max(deadline - clock(), 0.0), progress)

    @property
    def left(self) -> float:
        """The seconds that remain, which are never negative."""
        return max(self.deadline - clock(), 0.0)

    def split(
        self, tasks: Sequence[Task], at_most: float = math.inf
    ) -> Iterator[tuple[Task, float]]:
        """Yield each task with its seconds: an even share of what the earlier ones have left.

        Where most tasks are quick, split the time `at_most` so many ways. With 2, a hard task
        gets half of what is left, and still cannot starve the later ones.
        """
        for done, task in enumerate(tasks):
            yield task, self.left / min(len(tasks) - done, at_most)
            self._report(done + 1, len(tasks))

    def first_turn(self, count: int) -> float:
        """Return the seconds that `take_turns` gives each of so many tasks at first."""
        return self.left * (_FIRST_ROUND / count if count > 1 else 1.0)

    def take_turns(
        self,
        tasks: Sequence[Task],
        attempt: Callable[[Task, float], bool],
        hardness: Callable[[Task], float] = lambda task: 0.0,
    ) -> None:
        """Give every task a short turn, and then split what is left evenly among the hard ones.

        ``attempt(task, seconds)`` returns whether more time would be of no use. It is called for
        every task at least once, even when the time is up. After the first turns the hardest
        tasks come last, and so get what the others leave.
        """
        finished = 0

        def needs_more(task: Task, seconds: float) -> bool:
            nonlocal finished
            is_finished = attempt(task, min(seconds, self.left))
            finished += is_finished
            self._report(finished, len(tasks))
            return not is_finished

        turn = self.first_turn(len(tasks))
        waiting = [task for task in tasks if needs_more(task, turn)]
        while waiting and self.left / len(waiting) > turn:
            waiting.sort(key=hardness)
            count, turn = len(waiting), self.left / len(waiting)
            waiting = [t for at, t in enumerate(waiting) if needs_more(t, self.left / (count - at))]

    def _report(self, done: int, total: int) -> None:
        if self._progress:
            self._progress(done, total)
