from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from layoutloop.layout.records import Name
from layoutloop.params.pinned import Pinned
from layoutloop.params.section import Group, NamedEntries

# A name becomes a folder, a stage's name and a word of its command.
SourceName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
Format = Literal["coco", "cgl", "cgl-v2", "pku", "ralf", "layoutdit", "uni-layout", "parquet", "jsonl", "canvases"]


class FileSource(Group):
    """A key that is left out means: as the format has it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: Format
    path: Path
    origin: Literal["real", "synthetic"]
    domain: Name | None = None
    revision: Annotated[str, Field(pattern="^[0-9a-f]{40}$")] | None = None
    files: str | None = None
    pictures: Literal["erase", "clean", "ignore"] | None = None
    boxes: Literal["xyxy", "xywh"] | None = None
    classes: dict[Name, Name | None] = Field(default_factory=dict)
    splits: Literal["own", "hash"] | Pinned = "own"

    @model_validator(mode="after")
    def _boxes_fit_the_format(self) -> Self:
        if self.format == "uni-layout" and self.boxes is None:
            raise ValueError("boxes is missing; set it to xyxy (two corners) or xywh (a corner and a size)")
        if self.format != "uni-layout" and self.boxes is not None:
            raise ValueError(f"the format {self.format} has only one way to write boxes; remove boxes")
        return self


class SourcesParams(NamedEntries):
    key = "sources"
    sources: dict[SourceName, FileSource]


class LicencesParams(NamedEntries):
    """Apart from the sources, so that a change of wording reads none of them again."""

    key = "licences"
    licences: dict[SourceName, str]


class SyntheticSource(Group):
    kind: Literal["posters", "products", "documents"]
    count: PositiveInt
    seed: NonNegativeInt


class SyntheticParams(NamedEntries):
    key = "synthetic"
    synthetic: dict[SourceName, SyntheticSource]


def source_names() -> list[str]:
    """Real sources first: of two equal layouts, the earlier is kept."""
    return [*SourcesParams.load().sources, *SyntheticParams.load().synthetic]
