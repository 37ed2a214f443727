"""Runs a command, and measures it with all of its child processes."""

import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from ruamel.yaml import YAML

from layoutloop.scaffold.presets import preset_params
from layoutloop.scaffold.workspace import init_workspace


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    gigabytes: float


def measure(folder: Path, *arguments: str) -> Usage:
    """Runs Python in `folder`. Memory is the peak of the processes' summed resident sizes."""
    started, before, peak = time.monotonic(), psutil.Process().cpu_times(), 0
    process = psutil.Popen([sys.executable, *arguments], cwd=folder)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    after = psutil.Process().cpu_times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Usage(time.monotonic() - started, cpu, peak / 1e9)


def ingest(folder: Path, **source: Any) -> Usage:
    """The whole `ingest` stage on one source, under the demo's params."""
    init_workspace(folder, None)
    yaml = YAML(typ="safe")
    params = yaml.load(preset_params("demo")) | {"sources": {"it": {"origin": "synthetic", **source}}}
    yaml.dump(params, folder / "params.yaml")
    measure(folder, "-m", "layoutloop.tasks.check")
    return measure(folder, "-m", "layoutloop.tasks.ingest", "it")
