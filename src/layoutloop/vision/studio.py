"""Makes the pictures that a table stores: a clean canvas, its saliency map and the elements' own pictures."""

import hashlib
import zlib
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageChops

from layoutloop.layout import pictures
from layoutloop.layout.pictures import Picture, encode_picture, open_picture
from layoutloop.layout.records import Layout
from layoutloop.params.canvases import CanvasParams
from layoutloop.params.pinned import Pinned
from layoutloop.vision.erasing import element_mask, inpaint_telea, with_decoys
from layoutloop.vision.onnx_models import inpaint_lama, isnet_saliency

_QUALITY = 90


@cache
def _code_digest() -> str:
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(pictures.__file__)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


@dataclass(frozen=True)
class CanvasStudio:
    """Works on one core, since a process of its own runs on each."""

    params: CanvasParams

    @property
    def version(self) -> str:
        return _code_digest() + self.params.model_dump_json()

    def canvas(self, layout: Layout, image: Picture | None, erase: bool, maps: tuple[Picture, ...]) -> dict[str, Any]:
        """The fields of a `Canvas` that concern its pictures."""
        cv2.setNumThreads(1)
        fields: dict[str, Any] = {}
        picture, masks = None if image is None else self._open(image, "RGB"), [self._open(one, "L") for one in maps]
        if picture is not None:
            picture, method = self._erased(picture, layout) if erase else (picture, "own")
            fields = {"image": encode_picture(picture, "JPEG", quality=_QUALITY), "image_method": method}
        if masks:
            size = (picture or masks[0]).size
            saliency = reduce(ImageChops.lighter, (mask.resize(size, Image.Resampling.BILINEAR) for mask in masks))
            method = "own" if len(masks) == 1 else f"own, the maximum of {len(masks)}"
        elif picture is not None:
            saliency, method = self.saliency(picture)
        else:
            return fields
        return fields | {"saliency": encode_picture(saliency, compress_level=3), "saliency_method": method}

    def content(self, image: Picture) -> bytes:
        return encode_picture(self._open(image, "RGBA"))

    def saliency(self, picture: Image.Image) -> tuple[Image.Image, str]:
        """The map, and the method that made it."""
        model = self.params.saliency
        if isinstance(model, Pinned):
            levels, method = isnet_saliency(model.path, np.asarray(picture)), f"onnx {str(model.sha256)[:12]}"
        else:
            from layoutloop.vision.subjects import dinov2_saliency  # torch takes seconds to load

            levels, method = dinov2_saliency(model, picture), f"dinov2 {model.revision[:12]}"
        return Image.fromarray((255 * levels).round().astype(np.uint8)), method

    def _open(self, picture: Picture, mode: str) -> Image.Image:
        image = open_picture(picture, mode)
        image.thumbnail((self.params.long_side, self.params.long_side))
        return image

    def _erased(self, picture: Image.Image, layout: Layout) -> tuple[Image.Image, str]:
        pixels, model = np.asarray(picture), self.params.inpainting
        rng = np.random.default_rng(zlib.crc32(pixels.tobytes()))
        mask = with_decoys(element_mask(layout.edges, pixels.shape), pixels, self.params.decoys, rng)
        if isinstance(model, Pinned):
            return Image.fromarray(inpaint_lama(model.path, pixels, mask)), f"erased, onnx {str(model.sha256)[:12]}"
        return Image.fromarray(inpaint_telea(pixels, mask)), "erased, telea"
