"""The ingest stage on posters, in a workspace without DVC."""

import hashlib
import json
import logging
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest
from ruamel.yaml import YAML

from layoutloop.errors import UserError
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.samples import GROUP_PREFIX
from layoutloop.params.data import FileSource
from layoutloop.scaffold.presets import preset_params
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.tables import INGESTED, REJECTS
from layoutloop.tasks import check, ingest
from tests.builders import own_posters, write_json
from tests.readers.reading import Read, picture

SHARDS = paths.LOCAL_STATE / "pictures/mine"


@pytest.fixture(scope="module")
def initialised(tmp_path_factory):
    init_workspace(folder := tmp_path_factory.mktemp("empty"), "smoke")
    return folder, YAML(typ="safe").load(preset_params("smoke"))


@pytest.fixture
def workspace(initialised, tmp_path):
    def with_posters(count, **source):
        shutil.copytree(initialised[0], tmp_path, dirs_exist_ok=True)
        own_posters(tmp_path / "posters", count)
        entry = {"format": "coco", "path": "posters", "domain": "poster", "origin": "real", **source}
        YAML(typ="safe").dump(initialised[1] | {"sources": {"mine": entry}}, tmp_path / "params.yaml")
        check.run()

    return with_posters


@pytest.fixture
def in_one_process(monkeypatch):
    """Starting the workers costs more than their work."""
    monkeypatch.setattr("layoutloop.datasets.preparation.ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))


def stored():
    return list(INGESTED.read(paths.source_samples("mine")))


def test_bad_pictures_are_rejected_and_every_layout_is_accounted_for(workspace, tmp_path):
    workspace(40)
    (tmp_path / "posters/images/3.jpg").unlink()
    (tmp_path / "posters/images/4.jpg").write_bytes((tmp_path / "posters/images/4.jpg").read_bytes()[:700])
    picture(tmp_path / "posters/images/5.jpg", (150, 100))
    picture(tmp_path / "posters/images/6.jpg", (100, 300))
    ingest.run("mine")
    rejects = [(one.file, one.record, one.reason) for one in REJECTS.read(paths.source_rejects("mine"))]
    assert rejects == [
        ("all.json", "all/3", "a missing or unreadable picture"),
        ("all.json", "all/4", "a missing or unreadable picture"),
        ("all.json", "all/5", "a picture that is turned against its canvas"),
        ("all.json", "all/6", "a picture of another shape than its record"),
    ]
    rows, counts = stored(), read_json(paths.source_counts("mine"))
    assert (counts["read"], counts["rejected"], len(rows)) == (40, 4, 36)
    assert Counter((row.layout.canvas.image_method, picture_size(row.layout.canvas.image)) for row in rows) == {
        ("erased, telea", (100, 150)): 36
    }


def test_too_many_rejects_stop_the_stage_and_keep_the_last_good_table(workspace, tmp_path, in_one_process):
    workspace(10)
    ingest.run("mine")
    good = stored()
    for number in (1, 2):
        (tmp_path / f"posters/images/{number}.jpg").unlink()
    with pytest.raises(UserError, match=r"2 of 10 layouts are unusable: 2 with a missing.*all/1.*no 1\.jpg") as error:
        ingest.run("mine")
    assert "limits.elements" not in str(error.value)
    assert stored() == good
    listed = (paths.LOCAL_STATE / "rejects/mine.jsonl").read_text().splitlines()
    assert [json.loads(line)["record"] for line in listed] == ["all/1", "all/2"]


def test_changing_one_picture_prepares_one_shard_again(workspace, tmp_path, caplog, in_one_process):
    workspace(150)
    ingest.run("mine")
    before, shards = stored(), set(SHARDS.iterdir())
    picture(tmp_path / "posters/images/70.jpg", (100, 150), "navy")
    with caplog.at_level(logging.INFO, "layoutloop"):
        ingest.run("mine")
    assert [old.id for old, new in zip(before, stored(), strict=True) if old != new] == ["mine/all/70"]
    assert len(shards) > 2
    assert len(shards ^ set(SHARDS.iterdir())) == 2
    assert "reused" in caplog.text


def test_pictures_that_dvc_would_not_watch_are_refused(workspace, in_one_process):
    workspace(3, path="posters/all.json")
    with pytest.raises(UserError, match=r"outside sources\.mine\.path"):
        ingest.run("mine")


RECORD = {"canvas": {"width": 99, "height": 99}, "elements": [{"label": "text", "box": [10, 10, 50, 20]}]}


def test_a_groups_key_is_the_last(tmp_path):
    write_json(tmp_path / "a.json", [{**RECORD, "group": group} for group in (7, " 7", "")])
    source = FileSource(format="jsonl", path=tmp_path, origin="real")
    rows = [ingest._row("mine", source, replace(one, keys=("picture",))) for one in Read(tmp_path, "jsonl").kept]
    key = GROUP_PREFIX + hashlib.sha256(b"7").hexdigest()[:32]
    assert [row.keys for row in rows] == [("picture", key), ("picture", key), ("picture",)]


def test_a_judged_layout_is_a_label_if_its_source_has_a_credit_and_else_a_reject(tmp_path):
    write_json(tmp_path / "a.json", {**RECORD, "qualified": False})
    credited, anonymous = (ingest._credited(Read(tmp_path, "jsonl", credit=credit).kept[0]) for credit in ("us", None))
    assert (credited.verdict.qualified, credited.verdict.credit, anonymous.reason) == (False, "us", "a verdict")


def test_a_linked_folder_that_dvc_would_not_watch_is_refused(tmp_path):
    for name in ("source", "elsewhere"):
        (tmp_path / name).mkdir()
    write_json(tmp_path / "elsewhere/a.json", RECORD)
    (tmp_path / "source/spring").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(UserError, match="source/spring is a link to a folder outside"):
        list(ingest._watched(Read(tmp_path / "source", "jsonl").kept, "mine", tmp_path / "source"))


@pytest.mark.slow
def test_after_a_kill_no_worker_is_left_and_finished_shards_are_not_made_again(workspace):
    workspace(1500)
    with subprocess.Popen([sys.executable, "-m", "layoutloop.tasks.ingest", "mine"]) as process:
        while len(list(SHARDS.glob("*.parquet"))) < 3:
            assert process.poll() is None
            time.sleep(0.01)
        workers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGKILL)
    _, alive = psutil.wait_procs(workers, timeout=10)
    assert workers and [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
    assert not paths.source_samples("mine").exists()
    finished = {path: path.stat().st_mtime_ns for path in SHARDS.glob("*.parquet")}
    ingest.run("mine")
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert len(list(SHARDS.iterdir())) > len(finished)
    assert [row.id for row in stored()] == [f"mine/all/{number}" for number in range(1500)]
