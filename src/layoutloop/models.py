"""The table of models, and the interfaces through which the rest of the code uses them. Nothing here loads torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

from layoutloop.store import paths

if TYPE_CHECKING:  # `layoutloop --help` has no time for them
    import numpy as np
    from numpy.typing import NDArray

    from layoutloop.batching import Seed
    from layoutloop.layout.records import Brief, Layout
    from layoutloop.training.runtime import Runtime


class LayoutModel(Protocol):
    @classmethod
    def load(cls, folder: Path, runtime: "Runtime") -> Self: ...

    def save(self, folder: Path, **entries: Any) -> None: ...

    @staticmethod
    def domains_in(manifest: dict[str, Any]) -> Sequence[str]:
        """Those that the saved model knows."""

    @staticmethod
    def sampling_in(params: Path, *, for_design: bool) -> Any:
        """The settings for `generate`: those for finished work, or those under which models are compared."""

    @property
    def picture_side(self) -> int:
        """The longer side of the picture that it sees, in pixels."""

    @property
    def places_photos(self) -> bool:
        """Whether it knows roles, and a photograph as an element. If not, the photograph fills its canvas."""

    def objection(self, brief: "Brief") -> str | None:
        """Why it cannot take the brief, with the cure."""

    def generate(self, briefs: "Sequence[Brief]", sampling: Any, seed: "Seed", /) -> "list[Layout]":
        """One raw layout for each brief, with the brief's elements first and in order."""


@runtime_checkable
class Refiner(Protocol):
    """A layout model that can also correct layouts that are slightly off."""

    def refine(self, briefs: "Sequence[Brief]", rough: "Sequence[Layout]", sampling: Any, /) -> "list[Layout]": ...


class Judge(Protocol):
    def score(self, layouts: "Sequence[Layout]") -> "NDArray[np.float64]":
        """The probability that each is qualified, or NaN where it gives no verdict."""


@dataclass(frozen=True)
class Model:
    """`loader` is its class. Its card shows the rows of the report `measured_in` that have one of the names `rows`.

    `table` names the table of those rows, if it is not the report's main one. A layout model has an `option`, which is
    its name after `--model`. `generate` does without one that has a `switch`, which says how params.yaml turns it on.
    """

    folder: Path
    purpose: str
    loader: str
    measured_in: str | None = None
    table: str | None = None
    rows: tuple[str, ...] = ()
    option: str | None = None
    compared_on_pictures: bool = False
    switch: str | None = None
    aligned_from: Path | None = None

    @property
    def kind(self) -> Any:
        return resolve_name(self.loader)

    def load(self, workspace: Path, runtime: "Runtime") -> Any:
        return self.kind.load(workspace / self.folder, runtime)


_GENERATOR = "layoutloop.generator.decoding:LayoutGenerator"
_DIFFUSION = "layoutloop.diffusion.model:LayoutDiffusion"

MODELS = (
    Model(
        paths.GENERATOR,
        "Uni-Layout's generator of layouts, before alignment.",
        _GENERATOR,
        measured_in="alignment",
        rows=("before", "before repaired"),
        option="generator",
    ),
    Model(
        paths.EVALUATOR,
        "Uni-Layout's evaluator: the probability that a layout is qualified.",
        "layoutloop.evaluator.model:LayoutEvaluator",
        measured_in="evaluator",
    ),
    Model(
        paths.ALIGNED,
        "Uni-Layout's generator, aligned to its evaluator.",
        _GENERATOR,
        measured_in="alignment",
        option="aligned",
        aligned_from=paths.GENERATOR,
    ),
    Model(
        paths.DIFFUSION,
        "UniLayDiff after pre-training, without relations.",
        _DIFFUSION,
        measured_in="diffusion",
        rows=("held-out layouts", "base"),
    ),
    Model(
        paths.DIFFUSION_LORA,
        "UniLayDiff, fine-tuned for relations.",
        _DIFFUSION,
        measured_in="diffusion",
        rows=("held-out layouts", "raw", "repaired"),
        option="diffusion",
        compared_on_pictures=True,
    ),
    Model(
        paths.DIFFUSION_ALIGNED,
        "UniLayDiff, aligned to the evaluator.",
        _DIFFUSION,
        measured_in="alignment",
        table="diffusion_curve",
        option="diffusion-aligned",
        switch="align_diffusion.method to dmpo",
        aligned_from=paths.DIFFUSION_LORA,
        compared_on_pictures=True,
    ),
    Model(
        paths.DIFFUSION_DISTILLED,
        "UniLayDiff, distilled to a few steps.",
        _DIFFUSION,
        measured_in="distillation",
        option="diffusion-distilled",
        switch="distil_diffusion.timesteps to [640, 240, 85, 20]",
        aligned_from=paths.DIFFUSION_LORA,
        compared_on_pictures=True,
    ),
    Model(
        paths.FID,
        "The network whose features layout FID compares.",
        "layoutloop.fid.network:FidNetwork",
        measured_in="diffusion",
        rows=("held-out layouts",),
    ),
)
MODEL_FOLDERS = tuple(model.folder for model in MODELS)
LAYOUT_MODELS = {model.option: model for model in MODELS if model.option}
# `generate` takes the first that knows the brief's domain. The diffusion model alone sees relations.
DIFFUSION_MODELS = ("diffusion-aligned", "diffusion")
DEFAULT_MODELS = (*DIFFUSION_MODELS, "aligned")
# Each family's model before alignment, and after it.
FAMILIES = {"generator": ("generator", "aligned"), "diffusion": ("diffusion", "diffusion-aligned")}
# In a comparison, the data's own layouts.
HELD_OUT = "held-out"
