"""A finished training's `model` and `curve`. A copy stays beside the checkpoints until DVC has its own."""

import shutil
from contextlib import suppress
from pathlib import Path

from layoutloop.errors import UserError
from layoutloop.store import paths
from layoutloop.store.digests import md5_of
from layoutloop.store.graph import stages_in

FINISHED = "-finished"


def discard(finished: Path) -> None:
    shutil.rmtree(finished.rename(finished.with_suffix(".partial")))
    with suppress(OSError):
        finished.parent.rmdir()


def discard_recorded_trainings(workspace: Path) -> None:
    """dvc.lock names a training's outputs only once DVC's cache holds them."""
    for finished in list((workspace / paths.CHECKPOINTS).glob(f"*/*{FINISHED}")):
        with suppress(UserError, FileNotFoundError):  # another stage may be writing dvc.lock, or doing this too
            outputs = stages_in(workspace / paths.LOCK).get(finished.parent.name, {}).get("outs", ())
            # An output that is missing may be waiting for its copy from here.
            recorded = {one.get("md5") for one in outputs if (workspace / one["path"]).exists()}
            if all(md5_of(finished / name) in recorded for name in ("curve", "model")):
                discard(finished)
