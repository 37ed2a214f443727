"""The data's params: sources, their pictures, limits and splits."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from layoutloop.errors import UserError
from layoutloop.layout.records import POSTER, Name
from layoutloop.params.formats import Format
from layoutloop.params.section import Group, NamedEntries, Section, Share


class Pinned(Group):
    """A file that DVC does not watch, which params.yaml therefore names by its content too."""

    path: Path
    sha256: str | None = None

    def verify(self, key: str, names: tuple[str, ...] = ()) -> None:
        """`key` is its place in params.yaml. A folder stands for the files `names` in it, one after another."""
        digest = hashlib.sha256()
        for file in [self.path / name for name in names] or [self.path]:
            if not file.is_file():
                raise UserError(f"params.yaml: {key}.path: there is no file {file}; correct the path")
            digest.update(file.read_bytes())
        if digest.hexdigest() != self.sha256:
            cause = "is missing" if self.sha256 is None else f"is not that of {self.path}"
            raise UserError(f"params.yaml: {key}.sha256 {cause}; to use it as it is, write {digest.hexdigest()}")


# A name becomes a folder, a stage's name and a word of its command.
SourceName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
_WITHOUT_DRAWN_BOXES = ("pptx", "psd", "designs", "ralf", "canvases")
_WITH_FIXED_UNITS = (*_WITHOUT_DRAWN_BOXES, "yolo", "label-studio")


class FileSource(Group):
    """A key that is left out means: as the format has it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: Format | Literal["designs"]
    path: Path
    origin: Literal["real", "synthetic"]
    domain: Name | None = None
    revision: Annotated[str, Field(pattern="^[0-9a-f]{40}$")] | None = None
    files: str | None = None
    pictures: Literal["erase", "clean", "ignore"] | None = None
    boxes: Literal["xyxy", "xywh"] | None = None
    units: Literal["pixels", "fractions"] | None = None
    boxes_on: Literal["stored", "upright"] | None = None
    classes: dict[Name, Name | None] = Field(default_factory=dict)
    splits: Literal["own", "hash"] | Pinned = "own"
    credit: Annotated[str, Field(min_length=1)] | None = None
    send_to_hosted_models: bool | None = None

    @model_validator(mode="after")
    def _boxes_fit_the_format(self) -> Self:
        if self.format == "uni-layout" and self.boxes is None:
            raise ValueError("boxes is missing; set it to xyxy (two corners) or xywh (a corner and a size)")
        if self.format != "uni-layout" and self.boxes is not None:
            raise ValueError(f"the format {self.format} has only one way to write boxes; remove boxes")
        if self.format in _WITH_FIXED_UNITS and self.units is not None:
            raise ValueError(f"the format {self.format} has units of its own; remove units")
        if self.format in _WITHOUT_DRAWN_BOXES and self.boxes_on is not None:
            raise ValueError(f"the format {self.format} has no boxes that EXIF could turn; remove boxes_on")
        if self.format == "designs" and (self.classes or self.pictures or self.domain not in (None, POSTER)):
            raise ValueError("the format designs reads each ad whole, as a poster; remove classes, pictures and domain")
        return self


class SourcesParams(NamedEntries):
    key = "sources"
    sources: dict[SourceName, FileSource]

    @property
    def of_past_ads(self) -> list[str]:
        return [name for name, source in self.sources.items() if source.format == "designs"]


class LicencesParams(NamedEntries):
    """Apart from the sources, so that a change of wording reads none of them again."""

    key = "licences"
    licences: dict[SourceName, str]


class SyntheticSource(Group):
    kind: Literal["posters", "products", "adverts", "documents"]
    count: PositiveInt
    seed: NonNegativeInt


class SyntheticParams(NamedEntries):
    key = "synthetic"
    synthetic: dict[SourceName, SyntheticSource]


def source_names() -> list[str]:
    """Real sources first: of two equal layouts, the earlier is kept."""
    return [*SourcesParams.load().sources, *SyntheticParams.load().synthetic]


class Dinov2(Group):
    dinov2: str
    revision: str


class CanvasParams(Section):
    key = "canvases"
    long_side: Annotated[int, Field(ge=32, le=4096)]
    inpainting: Literal["telea"] | Pinned
    decoys: NonNegativeInt
    saliency: Dinov2 | Pinned

    def seen_from(self, workspace: Path) -> "CanvasParams":
        """For use outside the workspace, to which the saliency model's path is relative."""
        model = self.saliency
        if isinstance(model, Pinned):
            model = model.model_copy(update={"path": workspace / model.path})
            model.verify("canvases.saliency")
        elif (workspace / model.dinov2).is_dir():
            model = model.model_copy(update={"dinov2": str(workspace / model.dinov2)})
        return self.model_copy(update={"saliency": model})

    def verify(self) -> None:
        for key, method in (("inpainting", self.inpainting), ("saliency", self.saliency)):
            if isinstance(method, Pinned):
                method.verify(f"canvases.{key}")


class LimitsParams(Section):
    key = "limits"
    elements: dict[Name, PositiveInt]
    rejected_share: Share
    class_gap: Share

    def elements_in(self, domain: str) -> int:
        if domain not in self.elements:
            raise UserError(f"params.yaml: limits.elements has no entry for the domain '{domain}'; add one")
        return self.elements[domain]


class SplitParams(Section):
    key = "split"
    test: Share
    calibration: Share
    siblings: bool
    most_siblings: PositiveInt

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.test + self.calibration >= 1:
            raise ValueError("test and calibration leave nothing to train on; lower them")
        return self
