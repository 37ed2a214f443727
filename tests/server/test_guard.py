"""Who is let in, and how much."""

import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from functools import partial
from importlib import import_module

import pytest

from layoutloop.cli.serving import TOKEN_VARIABLE, serve, token_for
from layoutloop.cli.workers import Process
from layoutloop.errors import UserError
from layoutloop.server import limits
from layoutloop.server.lanes import Call
from tests.server.servers import LAYOUT, TOKEN, serving

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.invalid"}, 403),
        ({"Host": "127.0.0.1.other.invalid:9"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:10"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"}, 403),
    ],
)
def test_other_hosts_names_and_other_sites_are_refused(client, headers, status):
    assert client.get("/v1/info", headers=headers).status_code == status
    assert client.post("/v1/render", json={"layout": LAYOUT}, headers=headers).status_code == status


def test_a_link_opens_the_page_but_no_form_reaches_a_route(client):
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert page.status_code == 200 and "frame-ancestors 'none'" in page.headers["content-security-policy"]
    as_form = client.post("/v1/render", content=json.dumps({"layout": LAYOUT}), headers={"Content-Type": "text/plain"})
    assert (as_form.status_code, client.post("/v1/info").status_code) == (415, 405)


def test_with_a_token_any_name_will_do_and_only_the_page_is_open(service):
    with serving(service, TOKEN) as client:
        client.headers["Host"] = "posters.invalid"
        assert client.get("/").status_code == 200
        for given in (None, "Bearer", f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", "Bearer é".encode()):
            headers = {"Authorization": given} if given else {}
            assert {client.get(path, headers=headers).status_code for path in ("/v1/info", "/openapi.json")} == {401}
            assert client.post("/v1/render", json={"layout": LAYOUT}, headers=headers).status_code == 401
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        assert client.get("/openapi.json").json()["paths"]["/v1/render"]["post"]["security"] == [{"HTTPBearer": []}]
        assert client.get("/v1/info", headers={"Origin": "http://other.invalid"}).status_code == 403


def test_any_address_but_loopback_needs_a_long_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert [token_for(host) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    for host in ("0.0.0.0", "::", "", "posters.invalid"):
        with pytest.raises(UserError, match="needs a token"):
            token_for(host)
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(UserError, match="at least 16"):
        token_for("0.0.0.0")
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    assert token_for("0.0.0.0") == token_for("127.0.0.1") == TOKEN


def test_a_port_that_is_taken_is_named(client, tuned):
    with pytest.raises(UserError, match="give another --port"):
        serve(tuned, "127.0.0.1", client.base_url.port, (), None)


def status_without_the_body(client, length):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        lines = ["POST /v1/score HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
        connection.sendall("\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode())
        return int(connection.recv(4096).split()[1])


def test_a_large_or_stalled_body_is_refused_without_waiting_for_it(client, monkeypatch):
    assert status_without_the_body(client, limits.BODY_BYTES + 1) == 413
    monkeypatch.setattr(limits, "BODY_BYTES", 1000)
    assert client.post("/v1/score", content=iter([b" " * 600] * 2), headers=JSON).status_code == 413
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.05)
    assert status_without_the_body(client, 10) == 408


@pytest.fixture
def held():
    """A worker whose every job waits for the event, and then gives a file."""
    release, thread = threading.Event(), ThreadPoolExecutor(1)
    yield [lambda _: thread.submit(lambda: (b"poster" if release.wait(60) else b"", []))], release
    release.set()


def test_a_full_queue_refuses_while_the_work_goes_on_and_the_page_still_answers(service, held):
    workers, release = held
    with serving(service, light=workers) as client, ThreadPoolExecutor(limits.QUEUE + 1) as clients:
        sent = [clients.submit(client.post, "/v1/render", json={"layout": LAYOUT}) for _ in range(limits.QUEUE + 1)]
        first = next(as_completed(sent)).result()
        assert (first.status_code, "retry-after" in first.headers, client.get("/").status_code) == (429, True, 200)
        release.set()
        assert [one.result().content for one in sent].count(b"poster") == limits.QUEUE
        assert client.post("/v1/render", json={"layout": LAYOUT}).status_code == 200


def test_light_requests_are_answered_while_heavy_ones_wait(service, held):
    (workers, release), large = held, {"layout": LAYOUT | {"canvas": {"width": 3000, "height": 3000}}}
    with serving(service, heavy=workers) as client, ThreadPoolExecutor(2) as clients:
        sent = [clients.submit(client.post, "/v1/render", json=large) for _ in range(2)]
        for route in ("render", "score", "edit"):
            assert client.post(f"/v1/{route}", json={"layout": LAYOUT}).status_code == 200
        assert not any(one.done() for one in sent)
        release.set()
        assert [one.result().content for one in sent] == [b"poster"] * 2


def test_a_worker_that_dies_fails_its_own_request_and_is_replaced(service):
    with closing(Process(partial(partial, import_module, "os"), [])) as process:
        jobs = [Call("_exit", (1,)), Call("getpid")]
        with serving(service, light=[lambda _: process.submit(jobs[0])]) as client:
            assert client.post("/v1/render", json={"layout": LAYOUT}).status_code == 503
        assert process.submit(jobs[1]).result() != os.getpid()
