"""A call in another process, which a deadline or Ctrl-C can end at once.

HiGHS and toulbar2 look at their clocks only now and then, and neither gives Ctrl-C to Python.
A worker serves one call at a time, and is kept for the next one unless it had to be killed.
Only this module's own requests and replies are pickled, through a private pipe.
"""

from __future__ import annotations

import atexit
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from credalnet.errors import LimitError

Value = TypeVar("Value")

_STARTER = "import sys; sys.path[:] = sys.argv[1:]; from {} import serve; serve()"
_LONGEST_WAIT = 0.2
"""On Windows, Ctrl-C is seen only between waits."""

_idle: dict[int, list[_Worker]] = {}
"""The waiting workers by the id of their parent, since a forked process must start its own."""


def call_apart(function: Callable[..., Value], arguments: tuple[Any, ...], seconds: float) -> Value:
    """Return ``function(*arguments)``, computed by a worker.

    Raises
    ------
    TimeoutError
        If that takes longer than `seconds`.
    pickle.PickleError
        If the call cannot be carried to another process.
    """
    try:
        request = pickle.dumps((function, arguments))
    except (TypeError, AttributeError) as error:
        raise pickle.PicklingError(error) from error
    worker = _take_worker()
    try:
        succeeded, outcome = worker.ask(request, seconds)
    except BaseException:
        worker.stop()
        raise
    _idle[os.getpid()].append(worker)
    if not succeeded:
        raise outcome
    return cast(Value, outcome)


def _take_worker() -> _Worker:
    with suppress(IndexError):
        while not (worker := _idle.setdefault(os.getpid(), []).pop()).is_alive():
            worker.stop()
        return worker
    return _Worker()


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-c", _STARTER.format(__name__), *map(str, sys.path)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._pipes = cast(tuple[IO[bytes], IO[bytes]], (self._process.stdin, self._process.stdout))
        atexit.register(self.stop)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: bytes, seconds: float) -> tuple[bool, Any]:
        """Exchange the request in a thread, since only this one's wait can be cut short."""
        replies: list[tuple[bool, Any]] = []
        done = threading.Event()
        threading.Thread(target=self._exchange, args=(request, replies, done), daemon=True).start()
        deadline = time.monotonic() + seconds
        while not done.wait(min(_LONGEST_WAIT, deadline - time.monotonic())):
            if time.monotonic() >= deadline:
                raise TimeoutError
        if not replies:
            raise LimitError("the solver's process ended without an answer, perhaps out of memory")
        return replies[0]

    def _exchange(self, request: bytes, replies: list[Any], done: threading.Event) -> None:
        to_worker, from_worker = self._pipes
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            pickle.dump(request, to_worker)
            to_worker.flush()
            replies.append(pickle.load(from_worker))
        done.set()

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self._process.kill()
        self._process.wait()
        for pipe in self._pipes:
            with suppress(OSError):
                pipe.close()


def serve() -> None:
    """Answer the requests on standard input, until the parent closes it or dies."""
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # A solver's log must not get among the replies.
        requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(requests,), daemon=True).start()
        while True:
            # Ctrl-C ends a worker without a word. toulbar2 puts in a handler of its own.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            pickle.dump(_answer(requests.get()), replies)
            replies.flush()


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _answer(request: bytes) -> tuple[bool, Any]:
    try:
        function, arguments = pickle.loads(request)
    except (AttributeError, ImportError) as error:
        return False, pickle.UnpicklingError(str(error))
    try:
        return True, function(*arguments)
    except Exception as error:
        return False, error
