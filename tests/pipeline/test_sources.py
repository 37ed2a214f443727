"""What a change to the sources reruns, a source on the Hub, and imported verdicts."""

import json
import shutil
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from layoutloop.label_commands.snapshot import journal_of
from layoutloop.labeling.journal import Journal
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import INGESTED, SAMPLES
from tests.builders import coco, conversation, write_json
from tests.pipeline.workspaces import ran, report, run, set_params, states
from tests.readers.reading import picture
from tests.readers.test_parquet import cgl_row, write

COMMIT = "a1" * 20


@pytest.mark.slow
def test_a_new_source_or_a_changed_picture_reruns_only_its_own_ingestion(workspace):
    write_json(workspace / "slides.json", coco(5))
    slides = {"format": "coco", "path": "slides.json", "domain": "slide", "pictures": "ignore", "origin": "real"}
    limits = {"elements": {"poster": 16, "document": 12, "flyer": 5, "banner": 6, "slide": 9}}
    set_params(workspace, sources={"slides": slides | {"classes": {"title": "heading"}}}, limits=limits)
    assert ran(workspace, "--no-run-cache", "split") == {"check", "ingest@slides", "split"}
    assert ran(workspace, "select_posters") == {"conventions", "validate", "select_posters"}
    assert "slide" in {sample.layout.domain for sample in SAMPLES.read(workspace / paths.DIFFUSION_SAMPLES)}
    picture(workspace / "our posters/images/7.jpg", (100, 150))
    assert ran(workspace, "--no-run-cache", "split") == {"ingest@ours", "split"}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in for the Hub on loopback, with one data set at one commit. Yields the files that were fetched."""
    content = write(tmp_path / "shard.parquet", [cgl_row()]).read_bytes()
    names, fetched = ["data/train-00000-of-00001.parquet", "ralf-style/train-00000-of-00001.parquet"], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            listing = [{"type": "file", "path": name, "size": len(content), "oid": COMMIT} for name in names]
            about = {"id": "them/posters", "sha": COMMIT, "siblings": [{"rfilename": name} for name in names]}
            is_file = "/resolve/" in self.path
            body = content if is_file else json.dumps(listing if "/tree/" in self.path else about).encode()
            self.send_response(200 if "datasets/them/posters/" in self.path and COMMIT in self.path else 404)
            headers = {"Content-Length": len(body), "ETag": sha256(self.path.encode()).hexdigest()}
            for name, value in {**headers, "X-Repo-Commit": COMMIT}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)
                fetched.extend([self.path.partition(f"{COMMIT}/")[2]] * is_file)

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield fetched
        server.shutdown()


@pytest.mark.slow
def test_a_source_on_the_hub_is_fetched_at_its_revision(tmp_path, hub):
    folder = tmp_path / "workspace"
    run(tmp_path, "layoutloop", "init", folder, "--preset", "smoke")
    entry = {"format": "parquet", "path": "data/hub/them/posters", "revision": COMMIT, "files": "data/*"}
    entry |= {"pictures": "ignore", "origin": "real"}
    set_params(folder, sources={"theirs": entry})
    assert ran(folder, "--no-run-cache", "ingest@theirs") == {"check", "ingest@theirs"}
    assert [row.layout.labels for row in INGESTED.read(folder / paths.source_samples("theirs"))] == [["text", "logo"]]
    assert hub == ["data/train-00000-of-00001.parquet"]
    assert ran(folder, "--no-run-cache", "ingest@theirs") == set()
    set_params(folder, sources={"theirs": entry | {"revision": "b2" * 20}})
    assert "cannot download the data set them/posters" in run(folder, "dvc", "repro", "ingest", expect=255).stderr


def judged_pages(count):
    def page(number):
        gap = 40 if number % 2 else -40
        boxes = f"title: [[50, {40 + number}, 400, 200]], text: [[50, {200 + gap}, 560, 700]]"
        return conversation(f"Judge this document. The canvas is 612*792. Layout:{{{boxes}}}", number % 2)

    return [page(number) for number in range(count)]


@pytest.mark.slow
def test_imported_verdicts_enter_the_journal_train_the_evaluator_and_outlive_the_workspace(tmp_path):
    folder = tmp_path / "workspace"
    run(tmp_path, "layoutloop", "init", folder, "--preset", "smoke")
    lines = (folder / "params.yaml").read_text().splitlines(keepends=True)
    (folder / "params.yaml").write_text("".join(line for line in lines if "{kind: " not in line or "documents" in line))
    write_json(folder / "judged.json", judged_pages(100))
    entry = {"format": "uni-layout", "path": "judged.json", "boxes": "xyxy", "origin": "real"}
    set_params(folder, sources={"judged": entry}, gate={"label_sources": ["human"]})
    assert (
        "100 imported verdicts are not in the label journal" in run(folder, "dvc", "repro", "labels", expect=255).stderr
    )
    assert read_manifest(folder / paths.GENERATOR)["data"] == {"documents": "synthetic"}

    assert "100 human labels, of which 100 were imported" in run(folder, "layoutloop", "labels", "sync").stdout
    assert "100 human labels, of which 0 were imported" in run(folder, "layoutloop", "labels", "sync").stdout
    run(folder, "dvc", "repro", "evaluate_evaluator")
    manifest = read_manifest(folder / paths.EVALUATOR)
    assert manifest["label_source"] == report(folder, "evaluator")["label_source"] == "human"
    assert "Layout-HF100k" in manifest["label_credits"][0]
    assert states(folder)["evaluator"] == "up to date"
    assert "data/labels.dvc" in run(folder, "git", "status", "--short", "--untracked-files").stdout

    shutil.rmtree(folder / ".dvc/cache")
    shutil.rmtree(folder / paths.LABEL_SNAPSHOT)
    run(folder, "git", "clean", "-dxf", "data", ".layoutloop")
    run(folder, "layoutloop", "labels", "sync")
    restored = list(Journal(folder / paths.LABEL_SNAPSHOT).labels())
    assert restored == list(journal_of(folder).labels())
    assert len(restored) == 100
