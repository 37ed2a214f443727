"""Picks the training layouts of the diffusion model and of FID's network, so that other data retrains neither."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from layoutloop.datasets.selection import from_sources, pick_held_out, without_stand_ins
from layoutloop.layout.records import Canvas, Element, Layout
from layoutloop.layout.samples import Sample
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.params.training import CurveParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import Stage


def _boxes_alone(sample: Sample) -> Sample:
    layout = sample.layout
    canvas = Canvas(width=layout.canvas.width, height=layout.canvas.height)
    elements = [Element(label=element.label, box=element.box) for element in layout.elements]
    return replace(sample, layout=Layout(id=layout.id, domain=layout.domain, canvas=canvas, elements=elements))


def _picked(sources: Collection[str], *, with_held_out: bool) -> Iterator[Sample]:
    """The training layouts, and then some calibration layouts for the held-out loss."""
    domains = set()
    training = SAMPLES.read(paths.SAMPLES, split="train")
    for sample in from_sources(training, sources) if sources else without_stand_ins(training):
        domains.add(sample.layout.domain)
        yield sample
    if with_held_out:
        calibration = from_sources(SAMPLES.read(paths.SAMPLES, split="calibration"), sources)
        yield from pick_held_out(sample for sample in calibration if sample.layout.domain in domains)


def run() -> None:
    detailed = CurveParams.load().detailed
    SAMPLES.write(paths.DIFFUSION_SAMPLES, _picked(DiffusionParams.load().sources, with_held_out=detailed))
    SAMPLES.write(paths.FID_SAMPLES, map(_boxes_alone, _picked((), with_held_out=detailed)))


STAGE = Stage(
    name="select_posters",
    description="Pick the training layouts of the diffusion model and of FID's network.",
    version=2,
    changes={2: "it takes your own domains without pictures too"},
    keeps_earlier_outputs=True,
    run=run,
    inputs=[paths.SAMPLES, paths.VALIDATED],
    params=["diffusion.sources", "curves.detailed"],
    outputs=[paths.DIFFUSION_SAMPLES, paths.FID_SAMPLES],
    persists=True,
)

if __name__ == "__main__":
    STAGE.main()
