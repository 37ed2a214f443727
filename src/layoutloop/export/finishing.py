"""From a layout to a poster: pictures in their boxes, underlays in the picture's colours, and type that can be read."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.colours import Colour, hue_and_saturation, ink_for, shade, underlay_colour
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import columns, set_type
from layoutloop.export.png import draw
from layoutloop.export.poster import Box, Layer, Panel, Photo, Poster, Text
from layoutloop.layout.geometry import areas, intersections
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import UNDERLAY, Canvas, Layout

SIDES = (16, 8192)
VEIL = "veil under"

_PLAIN_ACCENT = (0.6, 0.45)
_PLACEHOLDER_OPACITY = 0.3
_VEIL_CELLS, _VEIL_FADE = 256, 0.2


def pixel_size(canvas: Canvas) -> tuple[int, int]:
    width, height = round(canvas.width), round(canvas.height)
    if min(width, height) < SIDES[0] or max(width, height) > SIDES[1]:
        raise UserError(f"the canvas is {width} x {height} pixels; give it sides of {SIDES[0]} to {SIDES[1]}")
    return width, height


@dataclass
class _Easel:
    """The layers so far, and how they look: the next one takes its colours from that."""

    backdrop: Image.Image
    accent: tuple[float, float]
    layers: list[Layer] = field(default_factory=list)

    def add(self, layer: Layer) -> None:
        self.layers.append(layer)
        draw(self.backdrop, layer)

    def add_panel(self, name: str, box: Box, opacity: float) -> None:
        radius = min(0.2 * min(box[2:]), 0.015 * min(self.backdrop.size))
        self.add(Panel(name, box, underlay_colour(self.accent, _under(self.backdrop, box)), opacity, radius))

    def inked(self, stacks: list[list[Text]]) -> list[Text]:
        """A stack's texts share an ink, and a veil if the ground is too uneven for any ink.

        A veil reaches behind other stacks too, so all inks are chosen again after each. Later veils fade faster.
        """
        for veils in range(3 * len(stacks) + 1):
            behind = (np.vstack([_under(self.backdrop, text.block) for text in stack]) for stack in stacks)
            chosen = [(stack, *ink_for(self.accent, pixels)) for stack, pixels in zip(stacks, behind, strict=True)]
            if not (wanted := [(stack, colour, opacity) for stack, _, colour, opacity in chosen if opacity]):
                break
            self.add(_veil(*wanted[0], self.backdrop.size, _VEIL_FADE / 2**veils))
        return [replace(text, colour=ink) for stack, ink, *_ in chosen for text in stack]


def finish(layout: Layout, fonts: Fonts) -> Poster:
    size, elements = pixel_size(layout.canvas), layout.elements
    names = [one.id or f"{one.label} {place + 1}" for place, one in enumerate(elements)]
    pictures = {place: open_picture(one.image, "RGBA") for place, one in enumerate(elements) if one.image is not None}
    lettering, by_area = set_type(layout, fonts, names), np.argsort(-areas(layout.edges), kind="stable").tolist()
    background = None if layout.canvas.image is None else open_picture(layout.canvas.image).resize(size)
    coloured = background or next((pictures[place] for place in by_area if place in pictures), None)
    easel = _Easel(Image.new("RGB", size), hue_and_saturation(coloured) if coloured else _PLAIN_ACCENT)
    whole = (0, 0, *size)
    easel.add(
        Photo("background", whole, background)
        if background
        else Panel("background", whole, shade(easel.accent, 0.94, 0.7))
    )

    # Veils for text on the bare background lie under the other elements, and so never dim them.
    shapes = [
        place for place in by_area if place in pictures or place not in lettering or elements[place].label == UNDERLAY
    ]
    numbers, touches = columns(layout), intersections(layout.edges, layout.edges[shapes]).sum(axis=1) > 0
    stacks = {number: [place for place in lettering if numbers[place] == number] for number in numbers[list(lettering)]}
    easel.inked([[lettering[place] for place in stack] for stack in stacks.values() if not touches[stack].any()])
    for place in sorted(shapes, key=lambda place: elements[place].label != UNDERLAY):
        box = elements[place].box
        assert box is not None
        if place in pictures:
            easel.add(Photo(names[place], _contained(pictures[place], box), pictures[place]))
        else:
            easel.add_panel(names[place], box, 1.0 if elements[place].label == UNDERLAY else _PLACEHOLDER_OPACITY)
    texts = easel.inked([[lettering[place] for place in stack] for stack in stacks.values()])
    return Poster(size, [*easel.layers, *texts])


def _veil(stack: list[Text], colour: Colour, opacity: float, size: tuple[int, int], fade: float) -> Photo:
    """It has its full opacity behind the lines, and fades out around them, so that it reads as light or shade."""
    cell = max(size) / _VEIL_CELLS
    x, y = ((np.arange(math.ceil(side / cell)) + 0.5) * side / math.ceil(side / cell) for side in size)
    distances = [
        np.hypot(
            np.maximum(left - x, x - left - width).clip(min=0),
            np.maximum(top - y, y - top - height).clip(min=0)[:, None],
        )
        for left, top, width, height in (text.block for text in stack)
    ]
    fading = ((np.min(distances, axis=0) - 3 * cell) / (fade * math.sqrt(size[0] * size[1]))).clip(0, 1)
    veil = Image.new("RGBA", (len(x), len(y)), colour)
    veil.putalpha(Image.fromarray(np.ceil(255 * opacity * (1 + np.cos(np.pi * fading)) / 2).astype(np.uint8)))
    return Photo(f"{VEIL} {stack[0].name}", (0, 0, *size), veil)


def _contained(picture: Image.Image, box: Box) -> Box:
    """A picture is never stretched."""
    scale = min(box[2] / picture.width, box[3] / picture.height)
    width, height = scale * picture.width, scale * picture.height
    return box[0] + (box[2] - width) / 2, box[1] + (box[3] - height) / 2, width, height


def _under(backdrop: Image.Image, box: Box) -> NDArray[np.uint8]:
    """The pixels in a box, a row for each: at least one."""
    left, top = (min(max(math.ceil(start), 0), side - 1) for start, side in zip(box[:2], backdrop.size, strict=True))
    right, bottom = min(int(box[0] + box[2]), backdrop.width), min(int(box[1] + box[3]), backdrop.height)
    return np.asarray(backdrop.crop((left, top, max(right, left + 1), max(bottom, top + 1)))).reshape(-1, 3)
