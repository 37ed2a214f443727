"""Drives a workspace as its user does: through the installed commands."""

import atexit
import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from ruamel.yaml import YAML

from layoutloop.store.graph import dvc_environment
from tests.builders import coco, own_banners, own_posters, write_json
from tests.pipeline.probe import warm

PROBE = Path(__file__).parent / "probe"
LICENCE = "ours <script>alert(1)</script> | [only](https://example.invalid)"
IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Test"), ("EMAIL", "test@example.invalid"))
}


def _with_probe(variables):
    return os.pathsep.join(filter(None, [variables.get("PYTHONPATH"), str(PROBE)]))


def start_warm_server():
    """Once for this process and its children, whose short DVC commands it then serves. It imports when first asked."""
    if warm.ADDRESS in os.environ or sys.platform != "linux":
        return
    folder = tempfile.mkdtemp()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(os.environ.setdefault(warm.ADDRESS, f"{folder}/warm"))
        listener.listen()
        command = [sys.executable, PROBE / "warm.py", str(listener.fileno())]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [listener.fileno()]}
        server = subprocess.Popen(command, cwd=PROBE, **pipes)
    os.environ["PYTHONPATH"] = _with_probe(os.environ)
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)


def environment(cold=False, **variables):
    """Under it, each stage, `layoutloop` and `dvc` is forked from a warm process, however deep it is started.

    Such a fork is no child of what started it, and a signal to its stand-in kills it. A test of signals, of a tree of
    processes or of what a command imports asks for a `cold` start.
    """
    start_warm_server()
    found = dvc_environment() | {name: str(value) for name, value in variables.items()}
    if cold:
        return {name: value for name, value in found.items() if name != warm.ADDRESS}
    return found | {warm.SERVE_ALL: "1", "PYTHONPATH": _with_probe(found)}


def run(folder, *command, expect=0, **variables):
    done = subprocess.run(command, cwd=folder, env=environment(**variables), capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def run_stages(folder, *stages, **options):
    """In this order and without DVC, which then finds them stale. Returns the last one's process."""
    for stage in stages:
        done = run(folder, sys.executable, "-m", *f"layoutloop.tasks.{stage}".split("@"), **options)
    return done


def set_params(folder, **sections):
    yaml = YAML()
    params = yaml.load(folder / "params.yaml")
    for name, values in sections.items():
        params[name].update(values)
    yaml.dump(params, folder / "params.yaml")


def smoke_workspace(folder, layoutloop="layoutloop"):
    """With COCO sources, nested classes and bare canvases beside the synthetic ones."""
    run(folder.parent, layoutloop, "init", folder, "--preset", "smoke")
    write_json(folder / "my pages.json", coco(30))
    own_posters(folder / "our posters", 60)
    own_posters(folder / "canvases", 3)
    for path in (folder / "canvases/images").iterdir():
        Image.open(path).rotate(180).save(path)
    own_banners(folder / "banners", 40)
    sources = {
        "banners": {"format": "jsonl", "path": "banners", "domain": "banner", "origin": "real"},
        "bare": {"format": "canvases", "path": "canvases", "origin": "real"},
        "mine": {"format": "coco", "path": "my pages.json", "domain": "document", "origin": "real"},
        "ours": {"format": "coco", "path": "our posters", "domain": "flyer", "origin": "real"},
    }
    limits = {"elements": {"poster": 16, "document": 12, "flyer": 5, "banner": 6}}
    set_params(folder, sources=sources, licences={"ours": LICENCE}, limits=limits, runtime={"precision": "fp32"})


def report(folder, name):
    return json.loads((folder / "reports" / f"{name}.json").read_text())


def digests(folder):
    """Without the cards' links, which come and go with the `report` stage."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def ran(folder, *arguments, **variables):
    """Without the stages whose outputs were restored from the cache."""
    done = run(folder, "dvc", "repro", *arguments, **variables)
    return {*re.findall("Running stage '(.+)'", done.stdout)} - {*re.findall("(.+) is restored from", done.stderr)}


def states(folder, **variables):
    lines = run(folder, "layoutloop", "status", **variables).stdout.splitlines()
    return dict(re.split("  +", line, maxsplit=1) for line in lines)
