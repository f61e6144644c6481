"""Share the time limit among a query's brackets, and stay responsive to Ctrl-C meanwhile."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from credalnet._jit import clock
from credalnet._parallel import Progress
from credalnet.inference.bounds.bracket import Bracket
from credalnet.inference.bounds.gates.monotone import settle_at_corners
from credalnet.inference.bounds.shared.task import tied_tasks
from credalnet.inference.bounds.strategy import first_task
from credalnet.inference.bounds.turns import Turns
from credalnet.inference.bounds.workspace import Workspace
from credalnet.inference.budget import heed_interruption
from credalnet.inference.plan.planner import SECONDS_PER_ENTRY

_INLINE_SECONDS, _LONG_SLICE = 0.03, 2.0
_INLINE_WORK = 50_000
_POLL_SECONDS = 0.1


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
    if start < deadline:
        settle_at_corners(space, brackets)
    unsettled = [bracket for bracket in brackets if not bracket.is_settled]
    if not unsettled or start >= deadline:
        return
    engine.prepare()
    turns = Turns(tied_tasks(unsettled) if engine.problem.parameters else [first_task(unsettled)])
    # Nothing can stop a slice in this thread, and one may run the plans once for each entry.
    usual = SECONDS_PER_ENTRY * engine.work * engine.problem.entry_count
    while engine.work < _INLINE_WORK and (now := clock()) < start + _INLINE_SECONDS:
        if now + max(usual, _LONG_SLICE * turns.next_is_long) >= deadline:
            break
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
