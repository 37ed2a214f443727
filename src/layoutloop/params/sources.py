from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from layoutloop.layout.records import Name
from layoutloop.params.section import Group, NamedEntries

# A name becomes a folder, a stage's name and a word of its command.
SourceName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]


class FileSource(Group):
    format: Literal["coco"]
    path: Path
    domain: Name
    origin: Literal["real", "synthetic"]


class SourcesParams(NamedEntries):
    key = "sources"
    sources: dict[SourceName, FileSource]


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
