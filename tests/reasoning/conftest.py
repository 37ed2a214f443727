import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from layoutloop.reasoning import client


def said(text, finish_reason="stop"):
    choice = {"message": {"content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"total_tokens": 100}}


def failed(status, message, code=None, kind="invalid_request_error"):
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


def obliging(body):
    """Captions a picture, and otherwise agrees with the verdict that it is given."""
    content = body["messages"][0]["content"]
    if not isinstance(content, str):
        return said("Boxes on a plain ground.")
    verdict = "unqualified" if '"verdict": "unqualified"' in content else "qualified"
    return said(f"<think>Space: no.</think>**Space:** Even gaps.\n**Aesthetics:** Calm.\n**Verdict:** {verdict}.")


@pytest.fixture
def server(monkeypatch):
    """A chat endpoint on loopback. Its `script` gives the next replies, and `answer` all later ones.

    `path` and `headers` are those of the last request.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            mock.requests.append((body, self.headers.get("Authorization")))
            mock.path, mock.headers = self.path, self.headers
            reply = mock.script.pop(0) if mock.script else mock.answer(body)
            if reply is None:
                over.wait()
                return
            self.send_response(reply[0])
            self.end_headers()
            self.wfile.write(json.dumps(reply[1]).encode())

        def log_message(self, *_):
            pass

    over = threading.Event()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(client, "_PAUSE", 0.001)
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.script, mock.answer = [], [], obliging
        url = f"http://127.0.0.1:{mock.server_port}/v1"
        mock.endpoint = {"url": url, "model": "mock", "key_variable": None, "max_tokens": 50}
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        over.set()
        mock.shutdown()
