"""Shares the machine's cores and GPUs among the stages that run side by side.

Prefect's concurrency limits live on its server. They would stop a run while that is away, and cannot name a GPU.
"""

import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    cores: int
    gpus: tuple[str, ...]


class Resources:
    def __init__(self, cores: int, gpus: list[str], threads: int, processes: int) -> None:
        self.threads, self.processes, self.size = threads, processes, Claim(cores, tuple(gpus))
        self.cores, self.gpus = cores, list(gpus)
        self._waiting: dict[int, tuple[int, int]] = {}
        self._changed = threading.Condition()

    def claim(self, runs: str | None, rank: int) -> Claim:
        """Waits for room for a stage whose `meta.runs` is this. Of those that fit, the lowest `rank` goes first.

        One that needs more than there is takes it all.
        """
        processes = self.processes if runs == "distributed" else 1
        cores = self.size.cores if runs == "pool" else min(processes * self.threads, self.size.cores)
        gpus = min(processes, len(self.size.gpus)) if runs in ("model", "distributed") else 0
        with self._changed:
            self._waiting[rank] = cores, gpus
            self._changed.wait_for(lambda: self._next() == rank)
            del self._waiting[rank]
            claim = Claim(cores, tuple(self.gpus[:gpus]))
            self.cores, self.gpus = self.cores - cores, self.gpus[gpus:]
            self._changed.notify_all()
        return claim

    def _next(self) -> int | None:
        fit = (rank for rank, (cores, gpus) in self._waiting.items() if cores <= self.cores and gpus <= len(self.gpus))
        return min(fit, default=None)

    def release(self, claim: Claim) -> None:
        with self._changed:
            self.cores, self.gpus = self.cores + claim.cores, [*self.gpus, *claim.gpus]
            self._changed.notify_all()
