"""Running the workbench on the loopback address."""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
from types import FrameType

import uvicorn

from credalnet.app.answers import warm_up
from credalnet.app.guard import HEADERS, HOST, Guard
from credalnet.app.routes import application
from credalnet.app.session import Session
from credalnet.errors import CredalError


class Workbench(uvicorn.Server):
    """A server that listens from the moment it is made, and answers once it is told to `work`."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise CredalError(f"cannot listen on port {port} ({reason}); choose another") from None
        # Connections inherit this. Without it, each short reply would wait 40 ms for the next.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.guard = Guard(application(session), self._socket.getsockname()[1])
        self._session, self._warned_at = session, -1
        config = uvicorn.Config(
            self.guard,
            headers=HEADERS,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_level="warning",
            proxy_headers=False,
            server_header=False,
        )
        super().__init__(config)

    def work(self) -> None:
        """Answer requests until a signal, or `should_exit`, ends it."""
        threading.Thread(target=warm_up, daemon=True).start()
        self.run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Hang up on the page, which ends the work for it, rather than wait for that work."""
        for connection in list(self.server_state.connections):
            connection.transport.close()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Let one Ctrl-C not be enough to lose work."""
        session = self._session
        if sig == signal.SIGINT and not session.is_saved and self._warned_at != session.version:
            self._warned_at = session.version
            print("\nThe model is not saved. Press Ctrl-C again to stop anyway.", file=sys.stderr)
        else:
            super().handle_exit(sig, frame)
