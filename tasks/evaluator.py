"""Trains the evaluator, starting from the generator's weights, and calibrates it."""

from pathlib import Path

from layoutloop.datasets.selection import origins
from layoutloop.evaluator.calibration import calibrate, is_held_out
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.layout.samples import self_checked
from layoutloop.params.evaluator import EvaluatorParams, ProcessorParams
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool, SpooledMapping
from layoutloop.store.tables import LABELS, REASONING, distinct
from layoutloop.tasks.training import Save, launch_training
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import LayoutVLM


def main(runtime: Runtime) -> Save:
    params, marks = EvaluatorParams.load(), ProcessorParams.load().marks
    reasoning = SpooledMapping((entry.id, entry.text) for entry in REASONING.read(paths.REASONING))
    evaluator = new_evaluator(LayoutVLM.load(paths.GENERATOR, runtime), reasoning.values(), marks)
    labels = Spool(LABELS.read(paths.ACCEPTED_LABELS, split="train"))
    trained, held_out = (
        Spool(one for one in labels if is_held_out(one, params.calibration_share) == side) for side in (False, True)
    )
    train_evaluator(evaluator, trained, reasoning, params.train, params.lora_rank)

    def save(folder: Path) -> None:
        calibration = calibrate(evaluator, held_out)
        evaluator.save(
            folder,
            data=read_manifest(paths.GENERATOR)["data"] | origins(labels),
            label_source="+".join(sorted({label.label_source for label in labels})),
            label_credits=sorted({label.credit for label in labels if label.credit}),
            self_checked_labels=self_checked(labels),
            calibration=calibration,
            reasoning_writer="+".join(sorted(distinct(paths.REASONING, "writer"))),
        )

    return save


if __name__ == "__main__":
    launch_training("evaluator", paths.EVALUATOR, main)
