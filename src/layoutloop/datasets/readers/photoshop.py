"""Photoshop files: a layout for each artboard, or for the whole file if it has none."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from psd_tools import PSDImage
from psd_tools.api.layers import AdjustmentLayer
from psd_tools.composite import composite
from psd_tools.composite.adjustments import ADJUSTMENT_FUNC
from psd_tools.constants import BlendMode

from layoutloop.datasets.readers.layers import (
    MOST_LAYERS,
    Layer,
    Page,
    group,
    is_solid,
    pixel_size,
    read_pages,
    scale_of,
    shared_edges,
)
from layoutloop.datasets.readers.raw import Read, Reading, Unusable
from layoutloop.layout.pictures import MOST_PIXELS

_SHAPES = ("shape", "solidcolorfill", "gradientfill")
# Of 255. Anything fainter, such as what an eraser has left, does not widen a layer's box.
_FAINTEST = 8
_LINE_BREAKS = str.maketrans("\r\x03", "\n\n")

logger = logging.getLogger(__name__)


def read_psd(reading: Reading) -> Iterator[Read]:
    return read_pages(reading, _pages, ".psd", ".psb")


def _pages(path: Path, reading: Reading) -> Iterator[Page]:
    document = PSDImage.open(path)
    artboards = [layer for layer in document if layer.kind == "artboard"]
    if artboards:
        reading.counts.update("layers_off_the_canvas" for layer in document if layer.kind != "artboard")
    roots: list[Any] = artboards or [document]
    for root in roots:
        if artboards and not root.visible:
            reading.counts["hidden_artboards"] += 1
            continue
        canvas = _Canvas(root, root.bbox if artboards else document.viewbox, reading)
        if canvas.size[0] * canvas.size[1] > MOST_PIXELS:
            raise Unusable(f"a canvas of over {MOST_PIXELS:,} pixels")
        if sum(1 for _ in root.descendants()) > MOST_LAYERS:
            raise Unusable(f"a canvas with over {MOST_LAYERS:,} layers")
        yield Page(root.name if artboards else "", canvas.size, canvas.layers(root), canvas.background)


@dataclass(frozen=True)
class _Canvas:
    """`root` is the document or an artboard, and `frame` is its place in the document."""

    root: Any
    frame: tuple[int, int, int, int]
    reading: Reading

    @property
    def size(self) -> tuple[int, int]:
        return self.frame[2] - self.frame[0], self.frame[3] - self.frame[1]

    def layers(self, parent: Any) -> list[Layer]:
        layers, is_base_shown = list[Layer](), True
        for layer in parent:
            is_shown = layer.visible and layer.opacity > 0 and (is_base_shown or not layer.clipping)
            is_base_shown = is_base_shown if layer.clipping else is_shown
            if not is_shown:
                self.reading.counts["hidden_layers"] += 1
            elif layer.is_group():
                layers += group(layer.name, self.layers(layer))
            elif layer.kind == "type" or not (layer.clipping or isinstance(layer, AdjustmentLayer)):
                layers += self._leaf(layer)
        return layers

    def _leaf(self, layer: Any) -> list[Layer]:
        """Its box is that of what shows, after its masks."""
        window: Any = shared_edges(layer.bbox, self.frame)
        parts = _with_clipped(layer)
        look = window and self._rendered(window, _only(parts), alpha=0.0)
        shown = look and look.getchannel("A").point(lambda alpha: 255 * (alpha >= _FAINTEST)).getbbox()
        # Letters that are clipped to another layer do not show without it.
        if window and layer.kind == "type" and layer.clipping:
            shown = (0, 0, *look.size)
        if not shown:
            is_astray = not window and layer.width and layer.height
            self.reading.counts["layers_off_the_canvas" if is_astray else "empty_layers"] += 1
            return []
        left, top = window[0] - self.frame[0], window[1] - self.frame[1]
        edges = (left + shown[0], top + shown[1], left + shown[2], top + shown[3])
        look = look.crop(shown)
        is_opaque = layer.blend_mode == BlendMode.NORMAL and is_solid(look)
        look = look.resize(pixel_size(edges, scale_of(self.size)))
        if layer.kind == "type":
            copy = layer.text.translate(_LINE_BREAKS).strip()
            return [Layer("text", layer.name, edges, look, copy or None, source=layer)]
        # A photograph is often clipped to a shape, which is then only its frame.
        is_shape = all(part.kind in _SHAPES or isinstance(part, AdjustmentLayer) for part in parts)
        return [Layer("shape" if is_shape else "picture", layer.name, edges, look, is_opaque=is_opaque, source=layer)]

    def background(self, layers: list[Layer]) -> Image.Image | None:
        """With their blend modes, and with the adjustment layers. A plain colour is a blank canvas."""
        parts = [part for layer in layers for part in _with_clipped(layer.source)]
        parts += [one for one in self.root.descendants() if isinstance(one, AdjustmentLayer) and not one.clipping]
        for one in parts:
            if isinstance(one, AdjustmentLayer) and one.is_visible() and one.kind not in ADJUSTMENT_FUNC:
                self.reading.counts["effects_not_drawn"] += 1
                logger.warning('Not drawn: the adjustment layer "%s" (%s)', one.name, one.kind)
        picture = self._rendered(self.frame, _only(parts))
        if all(layer.kind == "shape" for layer in layers) and picture.getcolors(1):
            return None
        return picture.resize(pixel_size(self.frame, scale_of(self.size)))

    def _rendered(self, window: Any, is_wanted: Callable[[Any], bool], **backdrop: float) -> Image.Image:
        # psd-tools applies a picture's vector mask only when forced, which also redraws shapes less exactly.
        force = any(
            is_wanted(one) and one.kind not in _SHAPES and one.has_vector_mask() for one in self.root.descendants()
        )
        picture = self.root.composite(viewport=window, layer_filter=is_wanted, force=force, **backdrop)
        rendered = picture.convert("RGBA")
        if not picture.has_transparency_data:  # Pillow has no CMYK with alpha
            alpha = composite(self.root, viewport=window, layer_filter=is_wanted, force=force)[2]
            opaque = np.ones_like(alpha) if not backdrop else alpha
            rendered.putalpha(Image.fromarray((255 * opaque[..., 0]).round().astype(np.uint8)))
        return rendered


def _with_clipped(layer: Any) -> list[Any]:
    return [layer, *(one for one in layer.clip_layers if one.visible and one.kind != "type")]


def _only(layers: list[Any]) -> Callable[[Any], bool]:
    """A filter for these layers, under the masks and the opacity of their groups."""
    wanted = set()
    for layer in layers:
        while layer is not None:
            wanted.add(id(layer))
            layer = layer.parent
    return lambda layer: id(layer) in wanted and layer.visible
