"""Peak memory of the trainings that read the samples, on a table of posters and on one ten times as large."""

import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from measuring import measure

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.params.sources import SyntheticSource
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES

SIZES, DISTINCT = (4_000, 40_000), 2_000


def main() -> None:
    posters = list(synthesise("posters", SyntheticSource(kind="posters", count=DISTINCT, seed=0)))
    with tempfile.TemporaryDirectory() as folder:
        init_workspace(workspace := Path(folder), "smoke")
        for size in SIZES:
            rows = enumerate(islice(cycle(posters), size))
            SAMPLES.write(workspace / paths.SAMPLES, (replace(one, id=str(row), split="train") for row, one in rows))
            table = sum(path.stat().st_size for path in (workspace / paths.SAMPLES).iterdir()) / 1e9
            for stage in ("generator", "diffusion"):
                peak = measure(workspace, "-m", f"layoutloop.tasks.{stage}").gigabytes
                print(f"{size:,} posters in {table:.2f} GB: {stage} takes {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
