"""Trains the evaluator, starting from the generator's weights, and calibrates it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from layoutloop.datasets.selection import origins
from layoutloop.layout.samples import self_checked
from layoutloop.params.evaluator import EvaluatorParams, ProcessorParams
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool, SpooledMapping
from layoutloop.store.tables import LABELS, REASONING, distinct
from layoutloop.tasks.training import Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.evaluator.calibration import calibrate, is_held_out
    from layoutloop.evaluator.training import new_evaluator, train_evaluator
    from layoutloop.vlm.model import LayoutVLM

    params, marks = EvaluatorParams.load(), ProcessorParams.load().marks
    reasoning = SpooledMapping((entry.id, entry.text) for entry in REASONING.read(paths.REASONING))
    evaluator = new_evaluator(LayoutVLM.load(paths.GENERATOR, runtime), reasoning.values(), marks)
    labels = Spool(LABELS.read(paths.ACCEPTED_LABELS, split="train"))
    trained, held_out = (
        Spool(one for one in labels if is_held_out(one, params.calibration_share) == side) for side in (False, True)
    )
    train_evaluator(evaluator, trained, reasoning, params.train, params.lora_rank)

    def save(folder: Path, **entries: Any) -> None:
        calibration = calibrate(evaluator, held_out)
        evaluator.save(
            folder,
            data=read_manifest(paths.GENERATOR)["data"] | origins(labels),
            label_source="+".join(sorted({label.label_source for label in labels})),
            label_credits=sorted({label.credit for label in labels if label.credit}),
            self_checked_labels=self_checked(labels),
            calibration=calibration,
            reasoning_writer="+".join(sorted(distinct(paths.REASONING, "writer"))),
            **entries,
        )

    return save


STAGE = TrainingStage(
    name="evaluator",
    description="Train the evaluator from the generator's weights.",
    version=1,
    run=train,
    inputs=[paths.GENERATOR, paths.ACCEPTED_LABELS, paths.REASONING],
    params=["processor", "evaluator"],
    upstream_params=["sample", "rubric", "workflow", "rule_labellers", "gate"],
    model=paths.EVALUATOR,
)

if __name__ == "__main__":
    STAGE.main()
