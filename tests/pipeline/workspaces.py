"""Drives a workspace as its user does: through the installed commands."""

import hashlib
import json
import subprocess

from ruamel.yaml import YAML

from layoutloop.flows.graph import dvc_environment


def run(folder, *command, expect=0):
    done = subprocess.run(command, cwd=folder, env=dvc_environment(), capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def set_params(folder, **sections):
    yaml = YAML()
    params = yaml.load(folder / "params.yaml")
    for name, values in sections.items():
        params[name].update(values)
    yaml.dump(params, folder / "params.yaml")


def report(folder, name):
    return json.loads((folder / "reports" / f"{name}.json").read_text())


def digests(folder):
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.rglob("*") if path.is_file()}


def states(folder):
    return dict(line.split(maxsplit=1) for line in run(folder, "layoutloop", "status").stdout.splitlines())
