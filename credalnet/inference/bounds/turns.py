"""Tasks that take turns, on one thread or several."""

from __future__ import annotations

import heapq
import itertools
import threading
from collections.abc import Sequence

from credalnet._jit import clock
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.tasks import Task
from credalnet.inference.bounds.workspace import Workspace

_HURRIED = 0.3
"""With fewer seconds left, the delays shrink in proportion."""


class Turns:
    """A queue in which the task that has had the least time for its share goes next."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._waiting: list[tuple[float, int, Task]] = []
        self._tickets = itertools.count()
        self._running = 0
        self._changed = threading.Condition()
        self._add(tasks, 0.0)

    def _add(self, tasks: Sequence[Task], spent: float) -> None:
        for task in tasks:
            next(task.slices)
            left = task.brackets[0].engine.limits.deadline - clock()
            delay = task.delay * min(left / _HURRIED, 1.0)
            heapq.heappush(self._waiting, (spent + delay, next(self._tickets), task))

    @property
    def next_is_long(self) -> bool:
        return bool(self._waiting) and self._waiting[0][2].has_long_slices

    def take_one(self, space: Workspace) -> bool:
        """Run one slice. Return False if no work is left."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._running)
            if not self._waiting or space.stopped:
                return False
            spent, _, task = heapq.heappop(self._waiting)
            if all(bracket.is_settled for bracket in task.brackets):
                return True
            self._running += 1
        start, paused, further = clock(), False, None
        try:
            task.slices.send(space)
            paused = True
        except StopIteration as end:
            further = end.value
        finally:
            with self._changed:
                spent += (clock() - start) / task.share
                if paused:
                    heapq.heappush(self._waiting, (spent, next(self._tickets), task))
                self._add(further or (), spent)
                self._running -= 1
                self._changed.notify_all()
        return True

    def take_all(self, space: Workspace, brackets: Sequence[Bracket]) -> None:
        while self.take_one(space):
            if all(bracket.is_settled for bracket in brackets):
                space.engine.stop()
