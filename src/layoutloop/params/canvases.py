from pathlib import Path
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
