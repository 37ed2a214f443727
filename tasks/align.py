"""Aligns the generator to the frozen evaluator with DMPO, on training briefs."""

from layoutloop.alignment.training import align
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.params.alignment import AlignmentParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.launching import launch
from layoutloop.training.runtime import Runtime


def main(runtime: Runtime) -> None:
    generator = LayoutGenerator.load(paths.GENERATOR, runtime)
    evaluator = LayoutEvaluator.load(paths.EVALUATOR, runtime)
    # Briefs that list their elements: on open ones the model could win by drawing less.
    briefs = Spool(sample.layout.brief() for sample in SAMPLES.read(paths.SAMPLES, split="train"))
    align(generator, evaluator.score, briefs, AlignmentParams.load())
    if runtime.rank == 0:
        with replacing_folder(paths.ALIGNED) as folder:
            judge = read_manifest(paths.EVALUATOR)
            labels = {key: judge[key] for key in ("label_source", "label_credits", "self_checked_labels")}
            generator.save(folder, data=read_manifest(paths.GENERATOR)["data"], **labels)


if __name__ == "__main__":
    launch("align", main)
