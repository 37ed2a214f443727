from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from layoutloop.params.pinned import Pinned
from layoutloop.params.section import Group, Section


class Dinov2(Group):
    dinov2: str
    revision: str


class CanvasParams(Section):
    key = "canvases"
    long_side: Annotated[int, Field(ge=32, le=4096)]
    inpainting: Literal["telea"] | Pinned
    decoys: NonNegativeInt
    saliency: Dinov2 | Pinned

    def verify(self) -> None:
        for key, method in (("inpainting", self.inpainting), ("saliency", self.saliency)):
            if isinstance(method, Pinned):
                method.verify(f"canvases.{key}")
