"""The requests that the page makes. Actions take turns, and the work for them runs beside them."""

from __future__ import annotations

import json
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

import anyio
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from credalnet._jit import seconds_compiling
from credalnet.app import answers, views
from credalnet.app.answers import Message
from credalnet.app.session import Session, Step
from credalnet.app.storage import ChangedOnDisk, Origin
from credalnet.errors import CredalError
from credalnet.inference.budget import Interrupted, interruptible

_WORK: dict[str, Callable[[Step, str], Iterator[Message]]] = {
    "bars": lambda step, about: answers.bars(step, patient=about == "patiently"),
    "questions": answers.questions,
    "observations": lambda step, _: answers.observations(step),
    "policy": lambda step, about: answers.policy(step, remember=about != "forgetful"),
    "utilities": lambda step, _: views.utilities(step),
    "critical": lambda step, _: answers.critical(step),
    "report": lambda step, _: answers.report(step),
    "table": views.table,
    "review": lambda step, _: views.review(step),
}


def application(session: Session) -> Starlette:
    """Serve the page and one session. It checks nobody's right to them: that is the guard's job."""
    requests = _Requests(session)
    return Starlette(
        routes=[
            Route("/state", requests.state),
            Route("/act/{action}", requests.act, methods=["POST"]),
            Route("/upload", requests.upload, methods=["POST"]),
            Route("/work/{kind}", requests.work),
            Route("/compiling", lambda _: _json({"seconds": seconds_compiling()})),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
    )


class _Requests:
    def __init__(self, session: Session) -> None:
        self._session, self._turn = session, threading.Lock()

    def state(self, request: Request) -> Response:
        with self._turn:
            return _json({"state": views.state(self._session)})

    async def act(self, request: Request) -> Response:
        body = await request.body()

        def change() -> Any:
            return self._session.act(request.path_params["action"], _arguments(body))

        return await run_in_threadpool(self._in_turn, request, change)

    async def upload(self, request: Request) -> Response:
        name, content = request.query_params.get("name", ""), await request.body()
        return await run_in_threadpool(
            self._in_turn, request, lambda: self._session.open(Origin.of_upload(name, content))
        )

    def _in_turn(self, request: Request, change: Callable[[], Any]) -> Response:
        """Make a change, unless the page that asks for it has not seen the last one."""
        session = self._session
        with self._turn:
            if request.query_params.get("version") != str(session.version):
                error = "the model was changed in another window, and is now shown as it is"
                return _json({"error": error, "kind": "behind", "state": views.state(session)}, 409)
            try:
                result = change()
            except ChangedOnDisk as error:
                return _json({"error": str(error), "kind": "changed"}, 409)
            except CredalError as error:
                return _json({"error": str(error)}, 400)
            except OSError as error:
                return _json({"error": f"{session.step.origin.name}: {error.strerror}"}, 400)
            return _json({"result": result, "state": views.state(session)})

    def work(self, request: Request) -> Response:
        """Answer with a line of JSON for each finding, for as long as the page listens."""
        if (work := _WORK.get(request.path_params["kind"])) is None:
            return _json({"error": "there is no such work"}, 404)
        with self._turn:
            messages = work(self._session.step, request.query_params.get("about", ""))
        return StreamingResponse(_lines(messages), media_type="application/x-ndjson")


async def _lines(messages: Iterator[Message]) -> AsyncIterator[str]:
    """Work in a thread, and interrupt it when the page hangs up, as it does at each new action."""
    hung_up = threading.Event()

    def advance() -> Message | None:
        try:
            with interruptible(hung_up.is_set):
                return next(messages, None)
        except Interrupted:
            return None
        except CredalError as error:
            return {"error": str(error)}

    try:
        while message := await anyio.to_thread.run_sync(advance, abandon_on_cancel=True):
            yield json.dumps(message, allow_nan=False) + "\n"
    finally:
        hung_up.set()


def _arguments(body: bytes) -> dict[str, Any]:
    try:
        arguments = json.loads(body)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise CredalError("the request is not a JSON object")
    return arguments


def _json(content: Message, status: int = 200) -> Response:
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")
