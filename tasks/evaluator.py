"""Trains the evaluator, starting from the generator's weights, and calibrates it."""

from layoutloop.datasets.selection import origins
from layoutloop.evaluator.calibration import calibrate, is_held_out
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.layout.samples import self_checked
from layoutloop.params.evaluator import EvaluatorParams, ProcessorParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.spool import Spool
from layoutloop.store.tables import LABELS, REASONING, distinct
from layoutloop.tasks.launching import launch
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import LayoutVLM


def main(runtime: Runtime) -> None:
    params, labels = EvaluatorParams.load(), Spool(LABELS.read(paths.ACCEPTED_LABELS, split="train"))
    reasoning = {entry.id: entry.text for entry in REASONING.read(paths.REASONING)}
    evaluator = new_evaluator(
        LayoutVLM.load(paths.GENERATOR, runtime), reasoning.values(), ProcessorParams.load().marks
    )
    trained, held_out = (
        Spool(one for one in labels if is_held_out(one, params.calibration_share) == side) for side in (False, True)
    )
    train_evaluator(evaluator, trained, reasoning, params.train, params.lora_rank)
    if runtime.rank == 0:
        calibration = calibrate(evaluator, held_out)
        with replacing_folder(paths.EVALUATOR) as folder:
            evaluator.save(
                folder,
                data=origins(labels),
                label_source="+".join(sorted({label.label_source for label in labels})),
                label_credits=sorted({label.credit for label in labels if label.credit}),
                self_checked_labels=self_checked(labels),
                calibration=calibration,
                reasoning_writer="+".join(sorted(distinct(paths.REASONING, "writer"))),
            )


if __name__ == "__main__":
    launch("evaluator", main)
