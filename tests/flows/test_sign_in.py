import os
import socket

from layoutloop.flows.server_process import is_owners


def test_a_link_signs_in_only_the_owners_account(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as browser:
        scope = {"client": browser.getsockname(), "server": server.getsockname()}
        assert is_owners(scope)
        other = os.getuid() + 1
        monkeypatch.setattr(os, "getuid", lambda: other)
        assert not is_owners(scope)
