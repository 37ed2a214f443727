"""Peak memory of the trainings that read a whole table, as the `smoke` run's rows are repeated to fill larger ones."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from measuring import measure

from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.graph import dvc_environment
from layoutloop.store.tables import LABELS, REASONING, SAMPLES

SIZES = (4_000, 40_000, 160_000)


def repeated(rows: Sequence[Any], size: int) -> Iterator[Any]:
    return (replace(one, id=str(row)) for row, one in enumerate(islice(cycle(rows), size)))


def print_peak(workspace: Path, stage: str, size: int) -> None:
    peak = measure(workspace, "-m", f"layoutloop.tasks.{stage}").gigabytes
    print(f"{size:,} rows: {stage} takes {peak:.2f} GB", flush=True)


def main() -> None:
    os.environ |= dvc_environment()
    with tempfile.TemporaryDirectory() as folder:
        init_workspace(workspace := Path(folder), "smoke")
        measure(workspace, "-m", "dvc", "repro", "reasoning")
        posters = [one for one in SAMPLES.read(workspace / paths.SAMPLES, split="train") if one.source == "posters"]
        labels = list(LABELS.read(workspace / paths.ACCEPTED_LABELS, split="train"))
        reasoning = {one.id: one for one in REASONING.read(workspace / paths.REASONING)}
        # The evaluator comes first, since it needs a generator that has seen every domain.
        for size in SIZES:
            LABELS.write(workspace / paths.ACCEPTED_LABELS, repeated(labels, size))
            REASONING.write(workspace / paths.REASONING, repeated([reasoning[one.id] for one in labels], size))
            print_peak(workspace, "evaluator", size)
        for size in SIZES:
            SAMPLES.write(workspace / paths.SAMPLES, repeated(posters, size))
            for stage in ("generator", "diffusion"):
                print_peak(workspace, stage, size)


if __name__ == "__main__":
    main()
