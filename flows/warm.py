"""A process that imports the libraries once, and forks for each stage. As a script, it is that process.

Importing them takes longer than most of a small run's stages do.
"""

import gc
import json
import os
import socket
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Any

from ruamel.yaml import YAML, YAMLError

from layoutloop.flows.repro import Order, fork, supervise
from layoutloop.processes import collect_rarely
from layoutloop.store import paths
from layoutloop.store.graph import dvc_environment
from layoutloop.tasks.code_digests import code_digest

_DVC = (
    *("dvc.cli.parser", "dvc.repo.index", "dvc.repo.experiments", "dvc.cachemgr", "dvc.data_cloud", "dvc.parsing"),
    *("dvc.dependency", "dvc.scm", "dvc.stage.loader", "dulwich.porcelain", "scmrepo.git.backend.pygit2"),
)
_MODELS = (
    "layoutloop.alignment.generator",
    "layoutloop.alignment.diffusion",
    "layoutloop.generator.training",
    "layoutloop.evaluator.training",
    "layoutloop.vlm.backbone",
    "transformers:AutoModelForImageTextToText",
    "transformers:AutoProcessor",
    "dvclive",
)
_VALIDATING = {"validate", "labels", "reasoning"}


def modules_for(stages: Collection[str], *, with_models: bool) -> list[str]:
    """What these stages of ours will import."""
    if sys.platform != "linux":  # macOS's own libraries do not survive a fork
        return []
    modules = [*_DVC, *(f"layoutloop.tasks.{stage}" for stage in stages)]
    modules += ["layoutloop.datasets.validation"] if _VALIDATING & set(stages) else []
    return ["torch", *modules, *_MODELS] if with_models else modules


class WarmProcess:
    """It and its stages end with this process, even if this process is killed."""

    def __init__(self, workspace: Path, modules: list[str]) -> None:
        self._workspace = workspace
        self._launch(modules)

    def _launch(self, modules: list[str]) -> None:
        self._orders, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, *modules],
                cwd=self._workspace,
                env=dvc_environment() | {"PYTHONUNBUFFERED": "1"},
                stdin=theirs.fileno(),
                start_new_session=True,
            )

    def start(self, order: Order) -> tuple[IO[str], IO[str]]:
        """Returns the stage's lifeline, closing which stops it, and its output."""
        if self._process.poll() is not None:  # it was killed, or an import crashed it
            self._orders.close()
            self._launch([])
        (their_lifeline, lifeline), (output, their_output) = os.pipe(), os.pipe()
        ours = os.fdopen(lifeline, "w"), os.fdopen(output, errors="replace")
        print(json.dumps(asdict(order)), file=ours[0], flush=True)
        try:
            socket.send_fds(self._orders, [b"."], [their_lifeline, their_output])
        finally:
            os.close(their_lifeline)
            os.close(their_output)
        return ours

    def close(self) -> None:
        """Returns once its stages have ended."""
        self._orders.close()
        self._process.wait()


def _parse_once(*files: Path) -> None:
    """DVC parses params.yaml anew for each question about it, in pure Python. That is a third of its time."""
    load, texts = YAML.load, [file.read_text(encoding="utf-8") for file in files]
    known = {text: YAML(typ="safe").load(text) for text in texts}

    def load_known(yaml: YAML, text: Any) -> Any:
        is_known = yaml.typ == ["safe"] and isinstance(text, str) and text in known
        return deepcopy(known[text]) if is_known else load(yaml, text)

    YAML.load = load_known  # type: ignore[assignment]


def _prepare(modules: list[str]) -> None:
    gc.disable()
    for module in modules:
        with suppress(Exception):  # the stage that needs it then says what is wrong
            imported = resolve_name(module)
            if module == "torch" and imported.cuda.is_available():  # CUDA is started now, and no fork could use it
                others = [name for name in modules if name not in ("torch", *_MODELS)]
                os.execv(sys.executable, [*sys.orig_argv[:3], *others])
    with suppress(OSError, ValueError, YAMLError):  # someone is editing them
        _parse_once(paths.PARAMS, paths.GRAPH)
    code_digest()  # which is cached
    gc.freeze()
    gc.enable()
    collect_rarely()


def main() -> None:
    _prepare(sys.argv[1:])
    orders, started = socket.socket(fileno=0), []
    while descriptors := socket.recv_fds(orders, 1, 2)[1]:
        started.append(fork(supervise, *descriptors))
        for descriptor in descriptors:
            os.close(descriptor)
    for process in started:
        process.join()
    os._exit(0)  # taking the libraries down would take a second


if __name__ == "__main__":
    main()
