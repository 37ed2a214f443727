"""uv against two indexes on loopback, which only pip's settings name."""

import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

import pytest

from layoutloop import installing
from layoutloop.labeling.studio import server


def publish(index, name, version):
    (folder := Path(index, name)).mkdir(parents=True)
    with ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        about = f"{name}-{version}.dist-info"
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")


def installed(folder):
    return {path.name.removesuffix(".dist-info") for path in Path(folder).rglob("*.dist-info")}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Its address. pip.conf names `main`, which has `first` 2, and `extra`, which has an older one and `second`."""
    for entry in (("main", "first", "2"), ("extra", "first", "1"), ("extra", "second", "1"), ("other", "first", "3")):
        publish(*entry)
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    variables = {"PIP_CONFIG_FILE": tmp_path / "pip.conf", "UV_NO_CONFIG": 1, "UV_NO_CACHE": 1, "NO_PROXY": "127.0.0.1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as indexes:
        threading.Thread(target=indexes.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{indexes.server_port}"
        settings = f"[global]\nindex-url = {url}/main\n[install]\nextra-index-url =\n  {url}/none\n  {url}/extra\n"
        Path("pip.conf").write_text(settings)
        yield url
        indexes.shutdown()


def test_as_make_runs_it_a_variable_wins_over_pip_conf_and_a_cpu_build_is_preferred(mirror, monkeypatch):
    publish("wheels", "second", "1+cpu")
    monkeypatch.setenv("PIP_INDEX_URL", f"{mirror}/other")
    monkeypatch.setenv("PIP_FIND_LINKS", "wheels/second")
    arguments = ["pip", "install", "--python", sys.executable, "--target", "site", "first", "second==1"]
    subprocess.run([sys.executable, "-P", installing.__file__, *arguments], check=True)
    assert installed("site") == {"first-3", "second-1+cpu"}


def test_label_studio_comes_from_the_indexes_in_pip_conf(mirror, monkeypatch, tmp_path):
    (requirements := tmp_path / "requirements.txt").write_text("first==2\nsecond\n")
    monkeypatch.setattr(server, "_REQUIREMENTS", requirements)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert installed(server.installed_python().parents[1] / "lib") == {"first-2", "second-1"}
