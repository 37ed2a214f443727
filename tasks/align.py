"""Aligns the generator to the frozen evaluator with DMPO, on training briefs."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from layoutloop.datasets.selection import kind_of
from layoutloop.errors import UserError
from layoutloop.layout.records import Layout
from layoutloop.params.generator import AlignmentParams
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.training import Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime


def _layouts_to_judge(manifest: dict[str, Any]) -> Iterator[Layout]:
    """A team may have labelled only some kinds."""
    kinds = manifest.get("imported", {}).get("kinds")
    layouts = (sample.layout for sample in SAMPLES.read(paths.SAMPLES, split="train"))
    return (layout for layout in layouts if kinds is None or kind_of(layout) in kinds)


def train(runtime: "Runtime") -> Save:
    from layoutloop.alignment.training import align
    from layoutloop.evaluator.model import LayoutEvaluator
    from layoutloop.generator.decoding import LayoutGenerator

    generator = LayoutGenerator.load(paths.GENERATOR, runtime)
    evaluator, manifest = LayoutEvaluator.load(paths.EVALUATOR, runtime), read_manifest(paths.EVALUATOR)
    # Briefs that list their elements: on open ones the model could win by drawing less.
    briefs = Spool(layout.brief() for layout in _layouts_to_judge(manifest))
    if not briefs:
        kinds = ", ".join(manifest["imported"]["kinds"])
        raise UserError(f"no training layout is of a kind that the labels are of ({kinds}); add such a source")
    align(generator, evaluator, briefs, AlignmentParams.load())
    labels = {
        key: manifest[key]
        for key in ("label_source", "label_credits", "self_checked_labels", "imported")
        if key in manifest
    }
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
