"""Workbenches that run in this process, on the loopback address, and clients for them."""

import http.client
import json
import threading
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import pytest

from credalnet.app.server import Workbench
from credalnet.app.session import Session
from credalnet.app.storage import Origin


class Client:
    """Makes the requests that the page would."""

    def __init__(self, workbench, session):
        self.guard, self.session = workbench.guard, session
        self.address = self.guard.address
        _, self.host, self.prefix, *_ = urlsplit(self.address)

    def connect(self):
        return closing(http.client.HTTPConnection(self.host, timeout=300))

    def request(self, path, body=None, headers=()):
        with self.connect() as connection:
            method = "GET" if body is None else "POST"
            connection.request(
                method, path if path[:1] == "/" else self.prefix + path, body, dict(headers)
            )
            response = connection.getresponse()
            response.text = response.read().decode()
        return response

    def post(self, path, body, **query):
        query = urlencode({"version": self.session.version, **query})
        return json.loads(self.request(f"{path}?{query}", body).text)

    def act(self, action, /, **arguments):
        return self.post(f"act/{action}", json.dumps(arguments))

    def work(self, kind, about=""):
        lines = self.request(f"work/{kind}?{urlencode({'about': about})}").text.splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture
def serve(monkeypatch):
    """Start a workbench on nothing, on an example's name, or on a path."""
    monkeypatch.setattr("credalnet.app.server.warm_up", lambda: None)
    running = []

    def start(model=None):
        opener = Origin.of_example if isinstance(model, str) else Origin.of_file
        session = Session(opener(model) if model else Origin.blank())
        workbench = Workbench(session)
        running.append((workbench, threading.Thread(target=workbench.work)))
        running[-1][1].start()
        return Client(workbench, session)

    yield start
    for workbench, thread in running:
        workbench.should_exit = True
        thread.join()


@pytest.fixture
def rain(tmp_path):
    path = tmp_path / "rain.credal"
    path.write_text(
        "variables rain, wet: yes, no\nrain -> wet\n"
        "P(rain=yes) is 20% to 40%  # In March.\nP(wet=yes | rain=yes) is very likely\n"
    )
    return path
