"""What this machine has: its GPUs and its memory. As a script, it prints what torch makes of the GPUs."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

# A container's own limit, under cgroup v2 and v1. psutil gives the host's memory.
_MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def installed_gpus() -> list[str]:
    """Those that NVIDIA's driver lists."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if done.returncode else done.stdout.split()


def visible_gpus() -> list[str]:
    """By the names that CUDA_VISIBLE_DEVICES takes."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in map(str.strip, named.split(",")) if name not in ("", "-1")]
    return installed_gpus()


def host_memory() -> int:
    """In bytes, with swap."""
    sizes = [psutil.virtual_memory().total]
    for path in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(path.read_text(encoding="ascii")))
    return min(sizes) + psutil.swap_memory().total


@dataclass(frozen=True)
class GpuTrial:
    """`memory` has the bytes of each GPU that was tried. With an `error`, it is empty."""

    torch: str
    cuda: str | None
    memory: list[int]
    error: str | None
    compiling_error: str | None = None


def try_gpus(most: int, *, compiling: bool = False) -> GpuTrial:
    """In a process of its own, since a CUDA context holds GPU memory for as long as its process lives."""
    command = [sys.executable, "-m", __name__, json.dumps([most, compiling])]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        return GpuTrial("", None, [], last_line or f"it ended with the status {done.returncode}")
    return GpuTrial(**json.loads(done.stdout.splitlines()[-1]))


def _trial(most: int, compiling: bool) -> GpuTrial:
    import torch

    from layoutloop.training.gpus import fault_in_compiling, fault_of_gpu

    build, devices = (torch.__version__, torch.version.cuda), range(min(torch.cuda.device_count(), most) or 1)
    if fault := next(filter(None, map(fault_of_gpu, devices)), None):
        return GpuTrial(*build, [], fault)
    memory = [torch.cuda.get_device_properties(device).total_memory for device in devices]
    return GpuTrial(*build, memory, None, fault_in_compiling("cuda") if compiling else None)


if __name__ == "__main__":
    print(json.dumps(asdict(_trial(*json.loads(sys.argv[1])))))
