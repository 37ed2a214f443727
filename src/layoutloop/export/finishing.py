"""From a layout to a poster: pictures in their boxes, panels and buttons, and type that can be read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from layoutloop.errors import UserError
from layoutloop.export.backgrounds import open_background, open_draft
from layoutloop.export.colours import BLACK, WHITE, Colour, contrast, first_readable
from layoutloop.export.cutouts import Cutout, cutout
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import columns, set_type
from layoutloop.export.palette import Palette, palette_for
from layoutloop.export.poster import Box, Layer, Panel, Photo, Poster, Text, layer_names
from layoutloop.layout.geometry import areas, from_boxes, hull, intersections, to_box
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Canvas, Layout, Role
from layoutloop.layout.saliency import pixel_window

SIDES = (16, 8192)

_PLACEHOLDER_OPACITY = 0.3
_CORNER, _PLATE_PADDING, _CARD_PADDING = 0.18, 0.5, 0.08
# By its contrast, or by its distance in sRGB, as red does from a blue that is as dark.
_STANDS_OUT, _OTHER_HUE = 1.8, 150
_FARTHEST = 2
_SAMPLES = 1000

Pixels = NDArray[np.uint8]


def pixel_size(canvas: Canvas) -> tuple[int, int]:
    width, height = round(canvas.width), round(canvas.height)
    if min(width, height) < SIDES[0] or max(width, height) > SIDES[1]:
        raise UserError(f"the canvas is {width} x {height} pixels; give it sides of {SIDES[0]} to {SIDES[1]}")
    return width, height


def on_canvas(boxes: Sequence[Box], canvas: Canvas) -> NDArray[np.float64]:
    """The edges, in the canvas's pixels, of boxes that are given in its picture's."""
    if canvas.image is None or not boxes:
        return np.zeros((0, 4))
    return from_boxes(boxes) * np.tile(np.divide((canvas.width, canvas.height), picture_size(canvas.image)), 2)


@dataclass
class Finish:
    """A poster in the making. It can say what lies under a box without drawing anything.

    `plates` counts the stacks of copy that no ink suited, and that got a solid plate behind them. `cards` are the
    pictures that got one.
    """

    layout: Layout
    palette: Palette
    layers: list[Layer] = field(default_factory=list)
    texts: dict[int, Text] = field(default_factory=dict)
    roles: dict[int, Role] = field(default_factory=dict)
    logo_grounds: dict[int, Pixels] = field(default_factory=dict)
    plates: int = 0
    cards: list[int] = field(default_factory=list)

    @property
    def poster(self) -> Poster:
        canvas = self.layout.canvas
        return Poster(pixel_size(canvas), [*self.layers, *self.texts.values()], self.layout, dpi=canvas.dpi)

    def under(self, box: Box, *, by_area: bool = False) -> Pixels:
        """The colours that may lie in a box, a row for each. `by_area` gives each layer rows for its share of it."""
        edges, found = from_boxes(box)[0], np.zeros((0, 3), dtype=np.uint8)
        for layer in self.layers:
            own = from_boxes(layer.box)[0]
            shared = np.minimum(own[2:], edges[2:]) - np.maximum(own[:2], edges[:2])
            if len(found) and shared.min() < 0.5:
                continue
            if isinstance(layer, Photo):
                size = np.array(layer.picture.size[::-1])
                shares = (edges - np.tile(own[:2], 2)) / np.tile(np.maximum(own[2:] - own[:2], 1e-6), 2)
                rows, across = pixel_window(shares.clip(0, 1), tuple(size))
                part = layer.picture.crop((across.start, rows.start, across.stop, rows.stop))
                pixels = np.asarray(part).reshape(-1, len(part.mode))
                colours, opacity = pixels[:, :3], pixels[:, 3:] / 255 if part.mode == "RGBA" else np.ones((1, 1))
            else:
                assert isinstance(layer, Panel)
                colours, opacity = np.array([layer.colour], dtype=np.uint8), np.array([[layer.opacity]])
            if opacity.min() < 1:
                colours = np.rint(opacity * colours + (1 - opacity) * np.median(found, axis=0)).astype(np.uint8)
            is_hidden = opacity.min() == 1 and (own[:2] <= edges[:2] + 0.5).all() and (own[2:] >= edges[2:] - 0.5).all()
            if by_area and len(found) and not is_hidden:
                count = round(_SAMPLES * min(shared.prod() / (box[2] * box[3]), 1))
                found, colours = _resampled(found, _SAMPLES - count), _resampled(colours, count)
            found = colours if is_hidden else np.vstack([found, colours])
        return found

    def add_panel(self, name: str, box: Box, opacity: float, carried: Cutout | None) -> None:
        """It stands out from the picture that it carries, or else from what lies behind it."""
        ground, ink, accent = self.palette
        if carried:
            colour = min((ground, ink), key=lambda one: not carried.shows_on([one]))
        else:
            behind = np.median(self.under(box), axis=0)
            colour = next((one for one in (accent, ground) if _stands_out(one, behind)), ink)
        self.layers.append(Panel(name, box, colour, opacity=opacity, radius=self._radius(box)))

    def add_card(self, place: int, box: Box, colour: Colour) -> Box:
        """Under a picture that needs its own ground. What is left of the box for the picture."""
        self.layers.append(
            Panel(f"card under {layer_names(self.layout)[place]}", box, colour, radius=self._radius(box))
        )
        self.cards.append(place)
        inner = to_box(from_boxes(box)[0] + _CARD_PADDING * min(box[2:]) * np.array([1, 1, -1, -1]))
        return _contained(box[2] / box[3], inner) if min(box[2:]) else box

    def add_stack(self, texts: dict[int, Text], inks: Sequence[Colour]) -> None:
        """Its texts share an ink. A price takes the accent, if that can be read there and on a panel alike."""
        grounds = {place: self.under(text.block) for place, text in texts.items()}
        if (ink := first_readable(inks, np.vstack(list(grounds.values())))) is None:
            padding = _PLATE_PADDING * min(text.size for text in texts.values()) * np.array([-1, -1, 1, 1])
            box = to_box(hull(from_boxes([text.block for text in texts.values()])) + padding)
            name = f"plate under {next(iter(texts.values())).name}"
            # Below the elements' own shapes, so that it hides none of them.
            is_on_shape = intersections(from_boxes([one.block for one in texts.values()]), self._shapes).any()
            at = len(self.layers) if is_on_shape else len(self.layers) - len(self._shapes)
            self.layers.insert(at, Panel(name, box, self.palette.ground, radius=self._radius(box)))
            self.plates += 1
            ink, grounds = self.palette.ink, {place: self.under(text.block) for place, text in texts.items()}
        for place, text in texts.items():
            behind = np.vstack([grounds[place], np.array([self.palette.ground], dtype=np.uint8)])
            own = first_readable([self.palette.accent], behind) if self.roles[place] == "price" else None
            self.texts[place] = replace(text, colour=own or ink)

    @property
    def _shapes(self) -> NDArray[np.float64]:
        names = layer_names(self.layout)
        return from_boxes([layer.box for layer in self.layers if layer.name in names])

    def _radius(self, box: Box) -> float:
        """A band that reaches the canvas's edge has square corners."""
        size = self.layout.canvas.width, self.layout.canvas.height
        if min(*box[:2], *(size - from_boxes(box)[0, 2:])) <= 0:
            return 0.0
        return min(_CORNER * min(box[2:]), max(0.015 * min(size), 4))


def _resampled(pixels: Pixels, count: int) -> Pixels:
    return pixels[np.linspace(0, len(pixels) - 1, count).round().astype(int)]


def _stands_out(colour: Colour, behind: NDArray[np.float64]) -> bool:
    return bool(contrast(colour, [behind]) >= _STANDS_OUT or np.linalg.norm(behind - colour) >= _OTHER_HUE)


def finish(layout: Layout, fonts: Fonts) -> Poster:
    return finished(layout, fonts).poster


def bordered(poster: Poster, width: int, colour: Colour) -> Poster:
    """Four bars, so that in an editor no shape lies over the others."""
    across, down = poster.size
    boxes = {
        "top": (0, 0, across, width),
        "bottom": (0, down - width, across, width),
        "left": (0, 0, width, down),
        "right": (across - width, 0, width, down),
    }
    bars = (Panel(f"border {side}", box, colour) for side, box in boxes.items())
    return replace(poster, layers=[*poster.layers, *bars])


def finished(layout: Layout, fonts: Fonts, *, is_draft: bool = False, has_fixed_inks: bool = False) -> Finish:
    """A draft keeps the background at its own small size. With fixed inks, type never falls back on black or white."""
    elements, edges, names = layout.elements, layout.edges, layer_names(layout)
    if (is_astray := np.abs(edges - 0.5).max(axis=1, initial=0) > _FARTHEST).any():
        raise UserError(f"the box of {names[is_astray.argmax()]} reaches far past the canvas; give it in canvas pixels")
    work = Finish(layout, palette_for(layout))
    work.layers += _background(layout.canvas, work.palette.ground, is_draft)
    lettering, work.roles = set_type(layout, fonts, names)
    roles, by_area = layout.roles, np.argsort(-areas(edges), kind="stable").tolist()
    pictures = {place: cutout(image) for place in by_area if (image := elements[place].image)}
    is_solid = [role in ("container", "button") for role in roles]
    shared = intersections(edges, edges)
    covered = shared > areas(edges)[:, None] / 2

    def lies_below(place: int) -> bool:
        """A container does, unless it carries copy over a larger picture."""
        is_on_picture = any(shared[place, other] and by_area.index(other) < by_area.index(place) for other in pictures)
        return roles[place] == "container" and not (is_on_picture and covered[list(lettering), place].any())

    shapes = [place for place in by_area if place in pictures or place not in lettering or is_solid[place]]
    for place in sorted(shapes, key=lambda place: not lies_below(place)):
        box = elements[place].box
        assert box is not None
        if picture := pictures.get(place):
            box = _contained(picture.aspect, box)
            if picture.own_ground and (card := picture.card_on(work.under(box), is_logo=roles[place] == "logo")):
                box = work.add_card(place, box, card)
            if roles[place] == "logo":
                work.logo_grounds[place] = work.under(box, by_area=True)
            work.layers.append(Photo(names[place], box, picture.small if is_draft else picture.picture))
        else:
            carried = next((picture for other, picture in pictures.items() if covered[other, place]), None)
            work.add_panel(names[place], box, 1.0 if is_solid[place] else _PLACEHOLDER_OPACITY, carried)
    ground, ink, _ = work.palette
    # A button is a stack of its own, since it has its own ground.
    numbers = np.where(np.array(roles) == "button", -1 - np.arange(len(roles)), columns(layout))
    for number in dict.fromkeys(numbers[list(lettering)].tolist()):
        stack = {place: text for place, text in lettering.items() if numbers[place] == number}
        is_label = all(work.roles[place] == "button" for place in stack)
        if has_fixed_inks:
            work.add_stack(stack, (ground, ink, WHITE, BLACK) if is_label else (ink, ground))
        else:
            work.add_stack(stack, (WHITE, ink, ground, BLACK) if is_label else (ink, WHITE, BLACK))
    work.texts = {place: work.texts[place] for place in lettering}
    return work


def _background(canvas: Canvas, ground: Colour, is_draft: bool) -> list[Layer]:
    """The panels beside a photograph are shapes, so that their colour is exact and can be edited."""
    width, height = size = pixel_size(canvas)
    if canvas.image is None:
        return [Panel("background", (0, 0, *size), ground)]
    picture = open_draft(canvas.image) if is_draft else open_background(canvas.image).resize(size)
    layers: list[Layer] = [Photo("background", (0, 0, *size), picture)]
    if canvas.photo is not None:
        left, top, right, bottom = on_canvas([canvas.photo], canvas)[0].round().tolist()
        around = [(0, 0, left, height), (right, 0, width, height), (0, 0, width, top), (0, bottom, width, height)]
        boxes = [box for box in map(to_box, around) if min(box[2:]) > 0]
        layers += [Panel(f"background panel {number}", box, ground) for number, box in enumerate(boxes, 1)]
    return layers


def _contained(aspect: float, box: Box) -> Box:
    """A picture is never stretched."""
    width = min(box[2], box[3] * aspect)
    return box[0] + (box[2] - width) / 2, box[1] + (box[3] - width / aspect) / 2, width, width / aspect
