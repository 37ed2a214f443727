"""Shares the machine's cores and GPUs among the stages that run side by side."""

import os
import shutil
import subprocess
from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    cores: int
    gpus: tuple[str, ...]


def visible_gpus() -> list[str]:
    """By the names that CUDA_VISIBLE_DEVICES takes."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in map(str.strip, named.split(",")) if name not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if done.returncode else done.stdout.split()


class Resources:
    def __init__(self, cores: int, gpus: list[str], threads: int, processes: int) -> None:
        self.threads, self.processes, self.size = threads, processes, Claim(cores, tuple(gpus))
        self.cores, self.gpus = cores, list(gpus)

    def claim(self, runs: str | None) -> Claim | None:
        """For a stage whose `meta.runs` is this, if there is room. One that needs more than there is takes it all."""
        processes = self.processes if runs == "distributed" else 1
        cores = self.size.cores if runs == "pool" else min(processes * self.threads, self.size.cores)
        gpus = min(processes, len(self.size.gpus)) if runs in ("model", "distributed") else 0
        if cores > self.cores or gpus > len(self.gpus):
            return None
        claim = Claim(cores, tuple(self.gpus[:gpus]))
        self.cores, self.gpus = self.cores - cores, self.gpus[gpus:]
        return claim

    def release(self, claim: Claim) -> None:
        self.cores, self.gpus = self.cores + claim.cores, [*self.gpus, *claim.gpus]
