"""Aligns the generator to the frozen evaluator with DMPO, on training briefs."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from layoutloop.params.generator import AlignmentParams
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def train(runtime: "Runtime") -> Save:
    from layoutloop.alignment.generator import align
    from layoutloop.alignment.targets import of_judged_kinds, provenance, with_imported
    from layoutloop.evaluator.model import LayoutEvaluator
    from layoutloop.generator.decoding import LayoutGenerator

    params, generator = AlignmentParams.load(), LayoutGenerator.load(paths.GENERATOR, runtime)
    evaluator, manifest = LayoutEvaluator.load(paths.EVALUATOR, runtime), read_manifest(paths.EVALUATOR)
    judged = of_judged_kinds(SAMPLES.read(paths.SAMPLES, split="train"), manifest)
    layouts = with_imported(judged, paths.ACCEPTED_LABELS, manifest, generator)
    outcome = align(generator, evaluator, load_rubric(), layouts, params)
    return partial(generator.save, **provenance(read_manifest(paths.GENERATOR), manifest), alignment=asdict(outcome))


STAGE = TrainingStage(
    name="align",
    description="Align the generator to the evaluator with DMPO.",
    version=4,
    changes={
        2: "it ranks on the log-odds, and spends a bounded effort",
        3: "it keeps copy clear of the least size",
        4: "it imitates winners more lightly",
    },
    keeps_earlier_outputs=True,
    run=train,
    inputs=[paths.SAMPLES, paths.ACCEPTED_LABELS, paths.GENERATOR, paths.EVALUATOR, paths.CONVENTIONS],
    params=["rubric", "align"],
    model=paths.ALIGNED,
)

if __name__ == "__main__":
    STAGE.main()
