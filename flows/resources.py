"""Shares the machine's cores and GPUs among the stages that run side by side."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    cores: int
    gpus: tuple[str, ...]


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
