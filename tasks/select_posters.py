"""Picks the training layouts of the diffusion model and of FID's network, so that other data retrains neither."""

from dataclasses import replace

from layoutloop.datasets.selection import from_sources, in_pictured_domains
from layoutloop.layout.records import Canvas, Element, Layout
from layoutloop.layout.samples import Sample
from layoutloop.params.diffusion import DiffusionParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import Stage


def _boxes_alone(sample: Sample) -> Sample:
    layout = sample.layout
    canvas = Canvas(width=layout.canvas.width, height=layout.canvas.height)
    elements = [Element(label=element.label, box=element.box) for element in layout.elements]
    return replace(sample, layout=Layout(id=layout.id, domain=layout.domain, canvas=canvas, elements=elements))


def run() -> None:
    chosen = from_sources(SAMPLES.read(paths.SAMPLES, split="train"), DiffusionParams.load().sources)
    SAMPLES.write(paths.DIFFUSION_SAMPLES, in_pictured_domains(chosen))
    SAMPLES.write(paths.FID_SAMPLES, map(_boxes_alone, in_pictured_domains(SAMPLES.read(paths.SAMPLES, split="train"))))


STAGE = Stage(
    name="select_posters",
    description="Pick the training layouts of the domains that have background pictures.",
    version=1,
    run=run,
    inputs=[paths.SAMPLES, paths.VALIDATED],
    params=["diffusion.sources"],
    outputs=[paths.DIFFUSION_SAMPLES, paths.FID_SAMPLES],
    persists=True,
)

if __name__ == "__main__":
    STAGE.main()
