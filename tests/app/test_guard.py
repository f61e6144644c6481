"""Only the user's own page gets in. Every request here goes to the test's own server."""

import json
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from credalnet.app.guard import MAX_REQUEST_BYTES


def test_the_token_is_needed_everywhere(serve):
    client = serve("asia")
    assert client.host.startswith("127.0.0.1:")
    for path in ["", "state", "scripts/main.js", "work/bars"]:
        assert client.request(path).status == 200
        for prefix in ["/", "/%C3%A9/", client.prefix[:-2] + "/"]:
            assert client.request(prefix + path).status == 403
    assert client.request("/act/start?version=0", "{}").status == 403
    assert client.request(client.prefix[:-1]).headers["location"] == client.prefix
    assert client.session.version == 0


def test_the_invitation_works_once(serve):
    client = serve()
    path = urlsplit(client.guard.invitation).path
    assert path != client.prefix
    assert client.request(path).headers["location"] == client.address
    assert client.request(path).status == 403


def test_another_host_or_origin_is_refused(serve):
    client = serve()
    port = client.host.partition(":")[2]
    for headers in [
        {"Host": f"elsewhere.invalid:{port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": f"http://{client.host}0"},
        {"Origin": "null"},
    ]:
        assert client.request("state", headers=headers).status == 403
        assert client.request("act/start?version=0", "{}", headers).status == 403
    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert client.request("act/start?version=0", "{}", own).status == 200


def test_a_request_past_the_limit_or_of_unstated_length_is_refused_unread(serve):
    client = serve()
    assert client.request("upload", "", {"Content-Length": MAX_REQUEST_BYTES + 1}).status == 413
    assert client.request("upload", "0\r\n\r\n", {"Transfer-Encoding": "chunked"}).status == 411


def test_only_the_page_is_served_and_it_may_load_nothing_else(serve):
    client = serve()
    assert "default-src 'self'" in client.request("").headers["content-security-policy"]
    for path in ["../guard.py", "%2e%2e/guard.py"]:
        assert client.request(path).status == 404


def test_the_name_of_an_upload_is_no_path(serve, rain):
    client, before = serve(), rain.read_text()
    reply = client.post("upload", "variable a: yes, no\n", name=str(rain))
    assert not reply["state"]["hasFile"]
    assert "no file of its own" in client.act("save", overwrite=True)["error"]
    assert rain.read_text() == before


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("forget", "{}"),
        ("write", "[1]"),
        ("write", "[" * 100_000),
        ("write", '{"text": 1}'),
        ("save", '{"path": "other.credal"}'),
        ("download", '{"format": "../x"}'),
        ("start", '{"example": "../loading"}'),
        ("widen", '{"epsilon": NaN}'),
        ("observe", '{"evidence": {"lung": {"yes": "a"}}}'),
        ("repair", "{}"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_request_gets_a_reason_and_changes_nothing(serve, action, body):
    client = serve("asia")
    response = client.request(f"act/{action}?version=0", body)
    assert (response.status, client.session.version) == (400, 0)
    assert json.loads(response.text)["error"]


def test_the_command_prints_its_address_and_guards_unsaved_work(rain):
    from http.client import HTTPConnection

    command = [sys.executable, "-m", "credalnet", "serve", rain, "--port", "0", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            address = urlsplit(run.stdout.readline().strip())
            connection = HTTPConnection(address.netloc)
            connection.request("POST", f"{address.path}act/write?version=0", '{"text": ""}')
            assert not json.load(connection.getresponse())["state"]["isSaved"]
            connection.close()
            run.send_signal(signal.SIGINT)
            assert any("not saved" in line for line in run.stderr)
            run.send_signal(signal.SIGINT)
            assert run.wait(120) == 0
        finally:
            run.kill()


def test_the_command_refuses_what_it_cannot_serve(cli, serve, tmp_path):
    port = serve().host.partition(":")[2]
    assert "cannot listen on port" in cli("serve", "--port", port).err
    assert "No such file" in cli("serve", tmp_path / "missing.bif").err
    assert "no meaning without a model" in cli("serve", "--target", "lung").err
    assert "did you mean 'lung'" in cli("serve", "example:asia", "--target", "lugn").err
