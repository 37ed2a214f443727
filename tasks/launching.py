"""Starts a stage that trains or samples: in as many processes as params say, and from its checkpoint."""

import hashlib
import json
import os
import shutil
import socket
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import NoReturn

import torch.distributed

from layoutloop.params.section import read_params
from layoutloop.params.training import DistributedParams, RuntimeParams
from layoutloop.store import paths
from layoutloop.tasks.stage import run_stage
from layoutloop.training.checkpoints import Checkpoint
from layoutloop.training.runtime import Runtime


def fingerprint(stage: str) -> str:
    """Of all that dvc.yaml says the stage reads: its params, its data and its code."""
    entry, params = read_params(paths.GRAPH)["stages"][stage], read_params(paths.PARAMS)
    values = [reduce(getitem, key.split("."), params) for key in entry["params"]]
    digest = hashlib.sha256(json.dumps(values).encode())
    for named in map(Path, entry["deps"]):
        for path in [named] if named.is_file() else sorted(named.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:24]


def _relaunch(stage: str, params: DistributedParams) -> NoReturn:
    """`accelerate launch` silently runs one process on a CPU. torchrun runs them all, and Accelerate joins them."""
    options = [f"--nnodes={params.machines}", f"--nproc-per-node={params.processes}"]
    if params.machines == 1:
        with socket.create_server(("127.0.0.1", 0)) as free:
            options += ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    os.environ.setdefault("OMP_NUM_THREADS", str(RuntimeParams.load().threads))
    command = [sys.executable, "-m", "torch.distributed.run", *options, "-m", f"layoutloop.tasks.{stage}"]
    os.execv(sys.executable, command)


def launch(stage: str, work: Callable[[Runtime], None]) -> None:
    """`work` runs in every process, and writes its outputs only in that of rank 0."""

    def run() -> None:
        params, folder = DistributedParams.load(), paths.CHECKPOINTS / stage
        if params.processes * params.machines > 1 and "LOCAL_RANK" not in os.environ:
            _relaunch(stage, params)
        paths.LOCAL_STATE.mkdir(exist_ok=True)
        checkpoint = Checkpoint(folder / f"{fingerprint(stage)}.pt", params.checkpoint_seconds)
        runtime = replace(Runtime.start(RuntimeParams.load()), checkpoint=checkpoint)
        if runtime.rank == 0 and not checkpoint.path.exists():
            shutil.rmtree(folder, ignore_errors=True)
        work(runtime)
        if runtime.rank == 0:
            shutil.rmtree(folder, ignore_errors=True)
        if runtime.processes > 1:
            torch.distributed.barrier()
            torch.distributed.destroy_process_group()

    run_stage(run)
