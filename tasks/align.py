"""Aligns the generator to the frozen evaluator with DMPO, on training briefs."""

from functools import partial
from typing import TYPE_CHECKING

from layoutloop.params.generator import AlignmentParams
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.alignment.training import align
    from layoutloop.evaluator.model import LayoutEvaluator
    from layoutloop.generator.decoding import LayoutGenerator

    generator = LayoutGenerator.load(paths.GENERATOR, runtime)
    evaluator, manifest = LayoutEvaluator.load(paths.EVALUATOR, runtime), read_manifest(paths.EVALUATOR)
    # Briefs that list their elements: on open ones the model could win by drawing less.
    briefs = Spool(sample.layout.brief() for sample in SAMPLES.read(paths.SAMPLES, split="train"))
    align(generator, evaluator, briefs, AlignmentParams.load())
    labels = {key: manifest[key] for key in ("label_source", "label_credits", "self_checked_labels")}
    return partial(generator.save, data=read_manifest(paths.GENERATOR)["data"] | manifest["data"], **labels)


STAGE = TrainingStage(
    name="align",
    description="Align the generator to the evaluator with DMPO.",
    version=1,
    run=train,
    inputs=[paths.SAMPLES, paths.GENERATOR, paths.EVALUATOR],
    params=["align"],
    model=paths.ALIGNED,
)

if __name__ == "__main__":
    STAGE.main()
