import shutil

import pytest

from tests.builders import coco, own_posters, write_json
from tests.pipeline.workspaces import run, set_params


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A smoke run of every stage, with two COCO sources beside the synthetic ones. Tests only read it."""
    folder = tmp_path_factory.mktemp("smoke") / "my workspace"
    run(folder.parent, "layoutloop", "init", folder, "--preset", "smoke")
    write_json(folder / "my pages.json", coco(30))
    own_posters(folder / "our posters", 60)
    sources = {
        "mine": {"format": "coco", "path": "my pages.json", "domain": "document", "origin": "real"},
        "ours": {"format": "coco", "path": "our posters", "domain": "flyer", "origin": "real"},
    }
    set_params(folder, sources=sources, limits={"elements": {"poster": 16, "document": 12, "flyer": 5}})
    run(folder, "layoutloop", "run")
    return folder


@pytest.fixture
def workspace(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True)
