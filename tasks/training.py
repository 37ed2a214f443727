"""What every stage that trains does around its own work: the checkpoint, the loss curve and the model's folder."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from dvclive import Live

from layoutloop.params.training import DistributedParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.cards import link_cards
from layoutloop.store.manifest import write_manifest
from layoutloop.tasks.fingerprint import fingerprint
from layoutloop.tasks.launching import launch
from layoutloop.training.checkpoints import Checkpoint
from layoutloop.training.runtime import Runtime

# Writes a trained model into a folder. Only the first process calls it.
Save = Callable[[Path], None]

NO_PICTURES: Save = partial(write_manifest, skipped="no training layout has a background picture")


def launch_training(stage: str, destination: Path, train: Callable[[Runtime], Save]) -> None:
    def work(runtime: Runtime) -> None:
        folder, seconds = paths.CHECKPOINTS / stage, DistributedParams.load().checkpoint_seconds
        checkpoint = Checkpoint(folder / f"{fingerprint(stage)}.pt", seconds)
        if runtime.rank > 0:
            train(replace(runtime, checkpoint=checkpoint))
            return
        if not checkpoint.path.exists():
            shutil.rmtree(folder, ignore_errors=True)
        live = Live(str(paths.CURVES / stage), save_dvc_exp=False, dvcyaml=None)

        def record_loss(step: int, loss: float) -> None:
            live.step = step
            live.log_metric("loss", loss)
            live.sync()

        save = train(replace(runtime, checkpoint=checkpoint, record_loss=record_loss))
        live.end()
        with replacing_folder(destination) as partial_folder:
            save(partial_folder)
        link_cards(Path(), [destination])  # DVC skips the last stage if the model comes out the same
        shutil.rmtree(folder, ignore_errors=True)

    launch(stage, work)
