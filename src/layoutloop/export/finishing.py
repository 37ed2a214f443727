"""From a layout to a poster: pictures in their boxes, underlays in the picture's colours, and type that can be read."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.colours import Colour, hue_and_saturation, ink_for, luminance, shade, tone, underlay_colour
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import columns, set_type
from layoutloop.export.png import draw
from layoutloop.export.poster import Box, Layer, Panel, Photo, Poster, Text, layer_names
from layoutloop.layout.geometry import areas, intersections
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Canvas, Layout

SIDES = (16, 8192)
VEIL = "veil under"

_PLAIN_ACCENT = (0.6, 0.45)
_PLACEHOLDER_OPACITY = 0.3
_VEIL_CELLS, _VEIL_FADE, _TIGHT_FADE = 256, 0.2, 0.015
_NEARLY_WHITE, _NEARLY_BLACK = 0.7, 0.08
_FARTHEST = 2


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

    def add_panel(self, name: str, box: Box, opacity: float, carried: Image.Image | None) -> None:
        """It stands out from the picture that it carries, or else from the ground."""
        against = tone(carried) if carried else float(np.median(luminance(_under(self.backdrop, box))))
        radius = min(0.2 * min(box[2:]), 0.015 * min(self.backdrop.size))
        self.add(Panel(name, box, underlay_colour(self.accent, against), opacity, radius))

    def inked(self, stacks: list[list[Text]], fade: float) -> list[Text]:
        """A stack's texts share an ink, and a veil if the ground is too uneven for any ink.

        A veil reaches behind other stacks too, so all inks are chosen again after each. Later veils fade faster.
        """
        for veils in range(3 * len(stacks) + 1):
            behind = (np.vstack([_under(self.backdrop, text.block) for text in stack]) for stack in stacks)
            chosen = [(stack, *ink_for(self.accent, pixels)) for stack, pixels in zip(stacks, behind, strict=True)]
            if not (wanted := [(stack, colour, opacity) for stack, _, colour, opacity in chosen if opacity]):
                break
            self.add(_veil(*wanted[0], self.backdrop.size, fade / 2**veils))
        return [replace(text, colour=ink) for stack, ink, *_ in chosen for text in stack]


def finish(layout: Layout, fonts: Fonts) -> Poster:
    elements, edges = layout.elements, layout.edges
    names = layer_names(layout)
    if (is_astray := np.abs(edges - 0.5).max(axis=1) > _FARTHEST).any():
        raise UserError(f"the box of {names[is_astray.argmax()]} reaches far past the canvas; give it in canvas pixels")
    by_area = np.argsort(-areas(edges), kind="stable").tolist()
    pictures = {place: open_picture(image, "RGBA") for place in by_area if (image := elements[place].image)}
    easel, lettering = _prepared(layout, pictures), set_type(layout, fonts, names)
    is_solid = [role in ("container", "button") for role in layout.roles]
    shapes = [place for place in by_area if place in pictures or place not in lettering or is_solid[place]]
    numbers, shared = columns(layout), intersections(edges, edges)
    covered = shared > areas(edges)[:, None] / 2

    def stacks(places: list[int]) -> list[list[Text]]:
        return [
            [lettering[place] for place in places if numbers[place] == number] for number in np.unique(numbers[places])
        ]

    # Wide veils lie under the other elements, and so never dim them.
    easel.inked(stacks([place for place in lettering if not covered[place, shapes].any()]), _VEIL_FADE)

    def lies_below(place: int) -> bool:
        """A container does, unless it carries copy over a larger picture."""
        is_on_picture = any(shared[place, other] and by_area.index(other) < by_area.index(place) for other in pictures)
        return layout.roles[place] == "container" and not (is_on_picture and covered[list(lettering), place].any())

    for place in sorted(shapes, key=lambda place: not lies_below(place)):
        box = elements[place].box
        assert box is not None
        if place in pictures:
            easel.add(Photo(names[place], _contained(pictures[place], box), pictures[place]))
        else:
            carried = next((picture for other, picture in pictures.items() if covered[other, place]), None)
            easel.add_panel(names[place], box, 1.0 if is_solid[place] else _PLACEHOLDER_OPACITY, carried)
    texts = easel.inked(stacks(list(lettering)), _TIGHT_FADE)
    return Poster(easel.backdrop.size, [*easel.layers, *texts], layout)


def _prepared(layout: Layout, pictures: dict[int, Image.Image]) -> _Easel:
    """With the background. A blank one is a tint of the largest picture, and is dark if a picture is nearly white."""
    size = pixel_size(layout.canvas)
    background = None if layout.canvas.image is None else open_picture(layout.canvas.image).resize(size)
    coloured = background or next(iter(pictures.values()), None)
    easel = _Easel(Image.new("RGB", size), hue_and_saturation(coloured) if coloured else _PLAIN_ACCENT)
    if background:
        easel.add(Photo("background", (0, 0, *size), background))
    else:
        tones = [tone(picture) for picture in pictures.values()] or [0.0]
        lightness = 0.94 if max(tones) < _NEARLY_WHITE else 0.2 if min(tones) > _NEARLY_BLACK else 0.62
        easel.add(Panel("background", (0, 0, *size), shade(easel.accent, lightness, 0.7)))
    return easel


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
