"""Photoshop files: a design for each artboard, or for the whole file if it has none."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from psd_tools import PSDImage
from psd_tools.api.layers import AdjustmentLayer
from psd_tools.composite import composite
from psd_tools.composite.adjustments import ADJUSTMENT_FUNC
from psd_tools.constants import BlendMode

from layoutloop.export.colours import hex_colour
from layoutloop.layered.designs import Design, design_of, uncovered
from layoutloop.layered.layers import (
    MOST_LAYERS,
    Layer,
    Notes,
    Unreadable,
    as_box,
    covers,
    grouped,
    is_solid,
    pixel_size,
    scale_of,
    shared_edges,
)
from layoutloop.layered.photoshop_text import type_layer
from layoutloop.layout.pictures import MOST_PIXELS

_SHAPES = ("shape", "solidcolorfill", "gradientfill")
# Of 255. Anything fainter, such as what an eraser has left, does not widen a layer's box.
_FAINTEST = 8
# Of a layer's pixels, which may differ from a plain shape's.
_ASTRAY = 0.015


def designs(path: Path, notes: Notes) -> Iterator[Design]:
    document = PSDImage.open(path)
    artboards = [layer for layer in document if layer.kind == "artboard"]
    if artboards:
        notes.counts.update("layers_off_the_canvas" for layer in document if layer.kind != "artboard")
    roots: list[Any] = artboards or [document]
    for root in roots:
        if artboards and not root.visible:
            notes.counts["hidden_artboards"] += 1
            continue
        canvas = _Canvas(root, root.bbox if artboards else document.viewbox, replace(notes, lost=set()))
        if math.prod(canvas.size) > MOST_PIXELS:
            raise Unreadable(f"a canvas of over {MOST_PIXELS:,} pixels")
        if sum(1 for _ in root.descendants()) > MOST_LAYERS:
            raise Unreadable(f"a canvas with over {MOST_LAYERS:,} layers")
        layers = uncovered(canvas.layers(root), canvas.size, notes)
        lowest = list(takewhile(canvas.is_background, layers))
        ground = canvas.background(lowest, layers[len(lowest) :])
        yield design_of(root.name if artboards else "", canvas.size, ground, layers[len(lowest) :], canvas.notes)


@dataclass(frozen=True)
class _Canvas:
    """`root` is the document or an artboard, and `frame` is its place in the document."""

    root: Any
    frame: tuple[int, int, int, int]
    notes: Notes
    sources: dict[Layer, Any] = field(default_factory=dict)

    @property
    def size(self) -> tuple[int, int]:
        return self.frame[2] - self.frame[0], self.frame[3] - self.frame[1]

    def layers(self, parent: Any) -> list[Layer]:
        layers, is_base_shown = list[Layer](), True
        for layer in parent:
            is_shown = layer.visible and layer.opacity > 0 and (is_base_shown or not layer.clipping)
            is_base_shown = is_base_shown if layer.clipping else is_shown
            if not is_shown:
                self.notes.counts["hidden_layers"] += 1
            elif layer.is_group():
                layers += grouped(layer.name, self.layers(layer), self.size, self.notes)
            elif layer.kind == "type" or not (layer.clipping or isinstance(layer, AdjustmentLayer)):
                for leaf in filter(None, [self._leaf(layer)]):
                    layers.append(leaf)
                    self.sources[leaf] = layer
        return layers

    def _leaf(self, layer: Any) -> Layer | None:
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
            self.notes.counts["layers_off_the_canvas" if is_astray else "empty_layers"] += 1
            return None
        left, top = window[0] - self.frame[0], window[1] - self.frame[1]
        edges = (left + shown[0], top + shown[1], left + shown[2], top + shown[3])
        look, frame = look.crop(shown), Layer("picture", layer.name, as_box(edges))
        if layer.kind == "type" and layer.text.strip():
            whole = np.subtract(layer.bbox, self.frame[:2] * 2).tolist()
            return type_layer(layer, frame, look, edges if window == layer.bbox else tuple(whole), self.notes)
        # A photograph is often clipped to a shape, which is then only its frame.
        if all(part.kind in _SHAPES or isinstance(part, AdjustmentLayer) for part in parts):
            frame.kind = "shape"
        form = _form_of(look)
        colour: Any = look.getpixel((look.width // 2, look.height // 2))
        if frame.kind == "shape" and form is not None and colour[3] and _is_plain(look, colour):
            style = form | {"fill": hex_colour(colour)} | ({"opacity": colour[3] / 255} if colour[3] < 255 else {})
            return replace(frame, kind="shape", style=style)
        is_opaque = layer.blend_mode == BlendMode.NORMAL and (is_solid(look) or bool(form))
        return replace(
            frame, style=form or {}, image=look.resize(pixel_size(edges, scale_of(self.size))), is_opaque=is_opaque
        )

    def is_background(self, layer: Layer) -> bool:
        return layer in self.sources and not layer.text and not layer.column and covers(layer.edges, self.size)

    def background(self, layers: list[Layer], others: list[Layer]) -> Image.Image:
        """With their blend modes, and with the adjustment layers. The `others` get neither."""
        parts = [part for layer in layers for part in _with_clipped(self.sources[layer])]
        adjustments = [one for one in self.root.descendants() if isinstance(one, AdjustmentLayer) and one.is_visible()]
        for one in adjustments:
            if one.kind not in ADJUSTMENT_FUNC:
                self.notes.lose(f'the adjustment layer "{one.name}" ({one.kind})')
        for source in (self.sources[layer] for layer in others if layer in self.sources):
            if source.blend_mode != BlendMode.NORMAL:
                self.notes.lose(f'the blend mode of "{source.name}"')
            if source.has_effects():
                self.notes.lose(f'the effects of "{source.name}"')
        picture = self._rendered(self.frame, _only([*parts, *(one for one in adjustments if not one.clipping)]))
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


def _form_of(look: Image.Image) -> dict[str, Any] | None:
    """The style of its outline, if that is a rectangle, a rounded one or an ellipse."""
    alpha = np.asarray(look.getchannel("A"))
    inside, whole = alpha > alpha.max() / 2, (0, 0, look.width - 1, look.height - 1)
    if inside.all():
        return {}
    radius = min(math.sqrt(np.sum(1 - alpha / alpha.max()) / (4 - math.pi)), min(look.size) / 2)
    oval, rounded = Image.new("1", look.size), Image.new("1", look.size)
    ImageDraw.Draw(oval).ellipse(whole, 1)
    ImageDraw.Draw(rounded).rounded_rectangle(whole, round(radius), 1)
    forms: list[tuple[Any, dict[str, Any]]] = [(oval, {"shape": "ellipse"}), (rounded, {"radius": round(radius, 1)})]
    return next((form for mask, form in forms if np.mean(inside != np.asarray(mask)) <= _ASTRAY), None)


def _is_plain(look: Image.Image, colour: Any) -> bool:
    """Whether all of it has that colour, but for its soft edge."""
    pixels = np.asarray(look)
    shown = pixels[pixels[..., 3] > colour[3] / 2]
    is_other = np.abs(shown[:, :3] - np.array(colour[:3])).max(axis=1) > _FAINTEST
    return not is_other.any() and np.sum(shown[:, 3] != colour[3]) <= 2 * sum(look.size)
