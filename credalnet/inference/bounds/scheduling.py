"""Share the time limit among a query's brackets, and stay responsive to Ctrl-C meanwhile."""

from __future__ import annotations

import heapq
import itertools
import os
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.strategy import Task, first_tasks
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.budget import heed_interruption

_INLINE_SECONDS = 0.03
_INLINE_WORK = 50_000
_POLL_SECONDS = 0.1


class _Turns:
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
            heapq.heappush(self._waiting, (spent + task.delay, next(self._tickets), task))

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


def settle(
    space: Workspace, brackets: Sequence[Bracket], threads: int, progress: Progress | None = None
) -> None:
    """Work on the brackets until all are settled or the engine's time is up.

    Small queries end in the calling thread. The rest move to workers, so that the caller can watch
    the clock and take an interrupt while a kernel runs.
    """
    heed_interruption()
    engine, start = space.engine, clock()
    deadline = engine.limits.deadline
    unsettled = [bracket for bracket in brackets if not bracket.is_settled]
    if not unsettled or start >= deadline:
        return
    engine.prepare()
    turns = _Turns(first_tasks(unsettled))
    while engine.work < _INLINE_WORK and clock() < min(start + _INLINE_SECONDS, deadline):
        if not turns.take_one(space):
            return
    count = min(threads, os.cpu_count() or 1)
    while count > 1 and not engine.has_room_for(count):
        count -= 1
    with ThreadPoolExecutor(max(count, 1), thread_name_prefix="credalnet") as pool:
        try:
            spaces = [space, *(Workspace(engine) for _ in range(count - 1))]
            running = {pool.submit(turns.take_all, each, unsettled) for each in spaces}
            while running and (left := deadline - clock()) > 0:
                done, running = wait(running, min(left, _POLL_SECONDS), FIRST_EXCEPTION)
                for future in done:
                    future.result()
                heed_interruption()
                if progress:
                    progress(sum(bracket.is_settled for bracket in brackets), len(brackets))
        finally:
            engine.stop()
