"""A real Label Studio on loopback, its accounts, and a gateway before it that can misbehave."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from layoutloop.store import paths
from layoutloop.store.graph import dvc_environment

PASSWORD = "a password for tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Studio:
    workspace: Path
    pid: int

    def __post_init__(self):
        self.secrets = json.loads((self.workspace / paths.STUDIO_SECRETS).read_text())
        self.url, self.lead = self.secrets["url"], self.client(self.secrets["token"])

    def client(self, token=None):
        headers = {"Authorization": f"Token {token}"} if token else {}
        return httpx.Client(base_url=self.secrets["url"], headers=headers, timeout=120, trust_env=False)

    def sign_up(self, email, link=None):
        """Returns the new account's client, or None if the server refuses."""
        link = link or self.secrets["invitation"]
        with self.client() as browser:
            browser.get(link)
            form = {"email": email, "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            if not browser.post(link, data=form).is_redirect:
                return None
            return self.client(browser.get("/api/current-user/token").json()["token"])

    def projects(self):
        return self.lead.get("/api/projects/", params={"page_size": 100}).json()["results"]

    def export(self, project):
        parameters = {"exportType": "JSON", "download_all_tasks": True}
        return self.lead.get(f"/api/projects/{project['id']}/export", params=parameters).raise_for_status().json()

    def tasks(self):
        return [task for project in self.projects() for task in self.export(project)]

    def open_tasks(self):
        return [task for task in self.tasks() if not task["annotations"]]


@contextmanager
def serving(workspace):
    command = ["layoutloop", "labels", "serve", "--port", str(free_port())]
    with (
        (workspace / "server.log").open("w") as log,
        subprocess.Popen(command, cwd=workspace, env=dvc_environment(), stdout=subprocess.PIPE, stderr=log) as server,
    ):
        try:
            assert server.stdout.readline().startswith(b"Label Studio is at"), (workspace / "server.log").read_text()
            yield Studio(workspace, server.pid)
        finally:
            server.terminate()


@contextmanager
def gateway(url, meddle, largest_body=float("inf")):
    """Passes each request on. `meddle(method, path)` runs once the server has acted, and may return a false status."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: self.headers[name] for name in ("Authorization", "Content-Type") if name in self.headers}
            if len(body) > largest_body:
                return self.send_error(413)
            reply = client.request(self.command, self.path, content=body, headers=headers)
            status = meddle(self.command, self.path)
            content = b"<html>Gateway trouble</html>" if status else reply.content
            self.send_response(status or reply.status_code)
            self.send_header("Set-Cookie", "sessionid=a-secret-cookie")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PATCH = do_DELETE = relay

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
