import shutil

import pytest
from PIL import Image

from tests.builders import coco, own_posters, write_json
from tests.pipeline.workspaces import run, set_params


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A smoke run of every stage, with COCO sources and bare canvases beside the synthetic ones. Tests only read it."""
    folder = tmp_path_factory.mktemp("smoke") / "my workspace"
    run(folder.parent, "layoutloop", "init", folder, "--preset", "smoke")
    write_json(folder / "my pages.json", coco(30))
    own_posters(folder / "our posters", 60)
    own_posters(folder / "canvases", 3)
    for path in (folder / "canvases/images").iterdir():
        Image.open(path).rotate(180).save(path)
    sources = {
        "bare": {"format": "canvases", "path": "canvases", "origin": "real"},
        "mine": {"format": "coco", "path": "my pages.json", "domain": "document", "origin": "real"},
        "ours": {"format": "coco", "path": "our posters", "domain": "flyer", "origin": "real"},
    }
    set_params(folder, sources=sources, limits={"elements": {"poster": 16, "document": 12, "flyer": 5}})
    run(folder, "layoutloop", "run")
    return folder


@pytest.fixture
def workspace(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True)
