"""Makes the pictures that a table stores: a clean canvas, its saliency map and the elements' own pictures."""

import hashlib
import zlib
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image, ImageChops

from layoutloop.layout import pictures
from layoutloop.layout.pictures import Picture, encode_picture, open_picture
from layoutloop.layout.records import Layout
from layoutloop.params.data import CanvasParams, Pinned
from layoutloop.processes import without_collections
from layoutloop.vision.inpainting import Mask, element_mask, inpaint_telea, with_decoys
from layoutloop.vision.onnx_models import inpaint_lama, isnet_saliency

_QUALITY = 90


@cache
def _code_digest() -> str:
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(pictures.__file__)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


@dataclass(frozen=True)
class CanvasPreprocessor:
    """By default it works on one core, since ingestion runs a process on each. Posters need less `detail`."""

    params: CanvasParams
    threads: int = 1
    detail: Literal["fine", "quick", "rough"] = "fine"

    @property
    def version(self) -> str:
        return _code_digest() + self.params.model_dump_json()

    def canvas(self, layout: Layout, image: Picture | None, erase: bool, maps: tuple[Picture, ...]) -> dict[str, Any]:
        """The fields of a `Canvas` that concern its pictures."""
        cv2.setNumThreads(1)
        picture, masks = None if image is None else self.open(image, "RGB"), [self.open(one, "L") for one in maps]
        elements = element_mask(layout.edges, picture.size[::-1]) if picture is not None and erase else None
        if masks:
            size = (picture or masks[0]).size
            saliency = reduce(ImageChops.lighter, (mask.resize(size, Image.Resampling.BILINEAR) for mask in masks))
            method = "own" if len(masks) == 1 else f"own, the maximum of {len(masks)}"
        elif picture is not None:
            # Lettering would count as a subject.
            bare = picture if elements is None else Image.fromarray(inpaint_telea(np.asarray(picture), elements))
            saliency, method = self.saliency(bare)
        else:
            return {}
        fields = {"saliency": encode_picture(saliency, compress_level=3), "saliency_method": method}
        if picture is not None:
            picture, method = (picture, "own") if elements is None else self._erased(picture, elements, saliency)
            fields |= {"image": encode_picture(picture, "JPEG", quality=_QUALITY), "image_method": method}
        return fields

    def content(self, image: Picture) -> bytes:
        return encode_picture(self.open(image, "RGBA"))

    def saliency(self, picture: Image.Image) -> tuple[Image.Image, str]:
        """The map, and the method that made it."""
        model = self.params.saliency
        if isinstance(model, Pinned):
            levels, method = isnet_saliency(model.path, np.asarray(picture)), f"onnx {str(model.sha256)[:12]}"
        else:
            with without_collections():
                from layoutloop.vision.saliency import dinov2_saliency  # torch takes seconds to load
            levels = dinov2_saliency(model, picture, self.threads, self.detail)
            method = f"dinov2 {model.revision[:12]}"
        return Image.fromarray((255 * levels).round().astype(np.uint8)), method

    def open(self, picture: Picture, mode: str) -> Image.Image:
        return self.shrunk(open_picture(picture, mode))

    def shrunk(self, image: Image.Image) -> Image.Image:
        """In place."""
        image.thumbnail((self.params.long_side, self.params.long_side))
        return image

    def _erased(self, picture: Image.Image, elements: Mask, saliency: Image.Image) -> tuple[Image.Image, str]:
        pixels, model = np.asarray(picture), self.params.inpainting
        rng = np.random.default_rng(zlib.crc32(pixels.tobytes()))
        mask = with_decoys(elements, pixels, np.asarray(saliency.resize(picture.size)), self.params.decoys, rng)
        if isinstance(model, Pinned):
            return Image.fromarray(inpaint_lama(model.path, pixels, mask)), f"erased, onnx {str(model.sha256)[:12]}"
        return Image.fromarray(inpaint_telea(pixels, mask)), "erased, telea"
