"""A real OpenAI-compatible server, with a model that is too small to keep to the form reliably."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from layoutloop.layout.samples import Reasoning
from layoutloop.params.evaluator import Endpoint
from layoutloop.reasoning.client import words
from layoutloop.reasoning.replies import BadReply
from layoutloop.reasoning.teachers import picture, teach
from tests.reasoning.test_client import new_client
from tests.reasoning.test_teachers import overlapping

pytestmark = pytest.mark.slow


@pytest.fixture
def served(tmp_path, monkeypatch):
    from transformers import AutoModelForImageTextToText, AutoProcessor

    # At 128 pixels and in one piece, since the model's own 17 tiles take minutes on a CPU.
    name, small = "HuggingFaceTB/SmolVLM-256M-Instruct", {"longest_edge": 128}
    sizes = {"do_image_splitting": False, "size": small, "max_image_size": small, "image_seq_len": 4}
    AutoProcessor.from_pretrained(name, **sizes).save_pretrained(tmp_path / "model")
    AutoModelForImageTextToText.from_pretrained(name).save_pretrained(tmp_path / "model")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen(
        [Path(sys.executable).with_name("transformers"), "serve", tmp_path / "model", *options]
    ) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/health")
                    break
                time.sleep(0.5)
            yield Endpoint(
                url=f"http://127.0.0.1:{port}/v1", model=str(tmp_path / "model"), key_variable=None, max_tokens=100
            )
        finally:
            server.kill()


def test_a_real_server_sees_the_picture_and_its_replies_are_checked_and_kept(served, rubric):
    client, label = new_client(attempts=1), overlapping("a", rubric, "Sale")
    assert client.ask(served, [*picture(label.layout), words("Name the colour of the boxes in one word.")], str)
    with pytest.raises(BadReply, match="cut off"):
        client.ask(served.model_copy(update={"max_tokens": 2}), [words("Describe a poster at length.")], str)
    taught, spent = teach(client, served, served, rubric, label), client.spent
    assert isinstance(taught, Reasoning) or str(taught) in ("cut off", "malformed", "against the verdict")
    assert str(teach(client, served, served, rubric, label)) == str(taught)
    assert client.spent == spent > 0
