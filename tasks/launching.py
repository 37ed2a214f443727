"""Starts a stage that trains or samples, in as many processes as params say."""

import os
import socket
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from layoutloop.params.training import DistributedParams, RuntimeParams
from layoutloop.processes import end_with_parent
from layoutloop.store import paths
from layoutloop.tasks.preflight import check_from_stage
from layoutloop.tasks.stage import say_device

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def torchrun(module: str, params: DistributedParams, threads: int) -> list[str]:
    """`accelerate launch` silently runs one process on a CPU. torchrun runs them all, and Accelerate joins them."""
    options = [f"--nnodes={params.machines}", f"--nproc-per-node={params.processes}"]
    if params.machines == 1:
        with socket.create_server(("127.0.0.1", 0)) as free:
            options += ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    return [sys.executable, "-m", "torch.distributed.run", *options, "-m", module]


def launch(stage: str, work: Callable[["Runtime"], None]) -> None:
    """`work` runs in every process, and writes its outputs only in that of rank 0."""
    params = DistributedParams.load()
    if "LOCAL_RANK" in os.environ:
        end_with_parent()
    else:
        check_from_stage(stage)
        if params.processes * params.machines > 1:
            os.execv(sys.executable, torchrun(f"layoutloop.tasks.{stage}", params, RuntimeParams.load().threads))

    import torch.distributed

    from layoutloop.training.runtime import Runtime

    paths.LOCAL_STATE.mkdir(exist_ok=True)
    runtime = Runtime.start(RuntimeParams.load()).distributed_as(params)
    say_device(runtime)
    work(runtime)
    runtime.wait_for_all()
    if runtime.processes > 1:
        torch.distributed.destroy_process_group()
