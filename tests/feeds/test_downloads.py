"""`--fetch`, against a server on loopback."""

import hashlib
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from layoutloop.cli import downloads
from layoutloop.layout.files import read_layouts


class Pictures(BaseHTTPRequestHandler):
    def do_GET(self):
        path = Path(self.path[1:])
        content = path.read_bytes() if path.is_file() else b""
        tag, target = hashlib.sha256(content).hexdigest(), {"moved": "/blue.png", "loop": "/loop"}.get(path.name)
        status = 304 if self.headers["If-None-Match"] == tag else 200 if content or path.name == "slow" else 404
        self.send_response(302 if target else status)
        self.send_header(*(("Location", target) if target else ("ETag", tag)))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content if status == 200 else b"")
            for _ in range(100 if path.name == "slow" else 0):
                time.sleep(0.05)
                self.wfile.write(b"x")

    def log_request(self, status):
        self.server.answers.append(status)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Pictures) as server:
        server.answers, server.address = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def products():
    return [one.elements[1].image.read_bytes() for one in read_layouts(Path("out/layouts.jsonl"))]


def test_without_the_option_nothing_is_asked(shop, server):
    done = shop.generate(f"A,$1,{server.address}/red.png")
    assert (done.exit_code, server.answers) == (2, [])
    assert f"{server.address}/red.png is an address; only `generate --fetch`" in done.stderr


def test_a_picture_is_downloaded_once_and_again_when_it_changes(shop, server):
    rows = f"A,$1,{server.address}/red.png B,$2,{server.address}/red.png"
    shop.generate(rows, "--fetch")
    shop.generate(rows, "--fetch")
    assert (server.answers, shop.made, products()) == ([200, 304], [], [Path("red.png").read_bytes()] * 2)
    Path("red.png").write_bytes(Path("blue.png").read_bytes())
    shop.generate(rows, "--fetch")
    assert products() == [Path("blue.png").read_bytes()] * 2
    Path("red.png").unlink()
    assert shop.generate(rows, "--fetch").exit_code == 2 and not list(Path("out").glob("*.png"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone", "404"),
        ("loop", "302"),
        ("ad.json", "not a picture"),
        ("big", "over 1,000 bytes"),
        ("slow", "took over"),
    ],
)
def test_a_bad_address_fails_only_its_row(shop, server, monkeypatch, name, cause):
    monkeypatch.setattr(downloads, "MOST_BYTES", 1000)
    if name == "slow":
        monkeypatch.setattr(downloads, "MOST_SECONDS", 0.3)
    Path("big").write_bytes(bytes(2000))
    other = "blue.png" if name == "slow" else f"{server.address}/moved"
    done = shop.generate(f"A,$1,{server.address}/{name} B,$2,{other}", "--fetch")
    assert done.exit_code == 2 and cause in done.stderr and products() == [Path("blue.png").read_bytes()]
