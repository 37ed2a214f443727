"""Fills in the styles that a layout lacks, once: layers, the colours of panels and type, and how pictures fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.colours import BLACK, WHITE, Colour, contrast, first_readable, from_hex, hex_colour
from layoutloop.export.cutouts import Cutout, cutout
from layoutloop.export.drawing import background, contained, draw, padded, pixel_size, plate_of, set_copy, shapes_of
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import columns, is_button_of, lone_containers, type_styles
from layoutloop.export.palette import Palette, palette_for
from layoutloop.export.poster import Box, Layer, Panel, Photo, Poster, Text, layer_names, visible
from layoutloop.export.typesetting import cleaned
from layoutloop.layout.geometry import Edges, areas, from_boxes, hull, intersections, to_box
from layoutloop.layout.photographs import crop_around, rounded
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import NO_STYLE, Element, Layout, Look, Plate, Role
from layoutloop.layout.saliency import pixel_window

_PLACEHOLDER_OPACITY = 0.3
_CORNER, _PLATE_PADDING, _CARD_PADDING = 0.18, 0.5, 0.08
# By its contrast, or by its distance in sRGB, as red does from a blue that is as dark.
_STANDS_OUT, _OTHER_HUE = 1.8, 150
READABLE = 3.0
_FARTHEST = 2
_SAMPLES = 1000

Pixels = NDArray[np.uint8]


def is_dressed(element: Element) -> bool:
    """Whether its style has all that cannot be left out. Nothing is then added to it."""
    style = element.style or NO_STYLE
    needs: list[object] = [style.fit or style.crop] if element.image is not None else []
    needs += [style.font, style.size, style.colour] if cleaned(element.text or "") else []
    return style.layer is not None and all(needs or [style.fill or style.outline])


def is_all_dressed(layout: Layout) -> bool:
    return bool(layout.canvas.look and layout.canvas.look.ground) and all(map(is_dressed, layout.elements))


def dress(layout: Layout, fonts: Fonts, *, has_fixed_inks: bool = False) -> Layout:
    """Every key that is given holds. With fixed inks, type never falls back on black or white."""
    return layout if is_all_dressed(layout) else dressed(layout, fonts, has_fixed_inks=has_fixed_inks).result


def finish(layout: Layout, fonts: Fonts) -> Poster:
    return draw(dress(layout, fonts), fonts)


@dataclass
class Dressing:
    """A poster in the making. It can say what lies under a box without drawing anything.

    `layout` is as it was given, and `elements` are its own as far as they are dressed. `plates` counts the stacks of
    copy that no ink suited, and that got a solid plate behind them.
    """

    layout: Layout
    fonts: Fonts
    palette: Palette
    roles: dict[int, Role]
    layers: list[Layer]
    texts: dict[int, Text] = field(default_factory=dict)
    logo_grounds: dict[int, Pixels] = field(default_factory=dict)
    plates: int = 0

    def __post_init__(self) -> None:
        self.elements, self.names = list(self.layout.elements), layer_names(self.layout)
        self._open = {place for place, one in enumerate(self.elements) if not is_dressed(one)}
        # What a design lays over a picture is there to calm it. A placeholder or a logo is not relied on for that.
        self._scrims = {name for name, one in zip(self.names, self.elements, strict=True) if one.style}

    @property
    def result(self) -> Layout:
        canvas = self.layout.canvas
        look = (canvas.look or Look()).over(Look(ground=hex_colour(self.palette.ground)))
        return self.layout.model_copy(
            update={"canvas": canvas.model_copy(update={"look": look}), "elements": tuple(self.elements)}
        )

    def fill_in(self, place: int, **keys: Any) -> Element:
        """Those that its style lacks, unless it came dressed."""
        if place in self._open:
            style = self.elements[place].style or NO_STYLE
            style = style.model_copy(update={key: value for key, value in keys.items() if getattr(style, key) is None})
            self.elements[place] = self.elements[place].model_copy(update={"style": style})
        return self.elements[place]

    def under(self, box: Box, *, by_area: bool = False) -> Pixels:
        """The colours that may lie in a box, a row for each. `by_area` gives each layer rows for its share of it."""
        edges, found = from_boxes(box)[0], np.zeros((0, 3), dtype=np.uint8)
        for layer in self.layers:
            its = layer.shown if isinstance(layer, Photo) else layer.box
            shared = [min(its[at] + its[at + 2], box[at] + box[at + 2]) - max(its[at], box[at]) for at in (0, 1)]
            if len(found) and min(shared) < 0.5:
                continue
            own = from_boxes(its)[0]
            if isinstance(layer, Photo):
                part = self._part(layer, edges.clip(np.tile(own[:2], 2), np.tile(own[2:], 2)))
                pixels = np.asarray(part).reshape(-1, len(part.mode))
                colours, opacity = pixels[:, :3], pixels[:, 3:] / 255 if part.mode == "RGBA" else np.ones((1, 1))
                opacity = opacity * layer.opacity
            elif isinstance(layer, Panel) and layer.colour:
                colours, opacity = np.array([layer.colour], dtype=np.uint8), np.array([[layer.opacity]])
            else:
                continue
            covers = (own[:2] <= edges[:2] + 0.5).all() and (own[2:] >= edges[2:] - 0.5).all()
            if opacity.min() < 1 and covers and layer.name in self._scrims:
                colours, opacity, found = (_resampled(one, 4 * _SAMPLES) for one in (colours, opacity, found))
                colours, opacity = np.rint(opacity * colours + (1 - opacity) * found).astype(np.uint8), np.ones((1, 1))
            elif opacity.min() < 1:
                colours = np.rint(opacity * colours + (1 - opacity) * np.median(found, axis=0)).astype(np.uint8)
            is_hidden = covers and opacity.min() == 1
            if by_area and len(found) and not is_hidden:
                count = round(_SAMPLES * min(shared[0] * shared[1] / (box[2] * box[3]), 1))
                found, colours = _resampled(found, _SAMPLES - count), _resampled(colours, count)
            found = colours if is_hidden else np.vstack([found, colours])
        return found

    def _part(self, photo: Photo, edges: Edges) -> Image.Image:
        """As the poster has it, if the picture has more pixels than that: its finest grain does not show."""
        window = visible(photo.shown, pixel_size(self.layout.canvas))
        if window and photo.picture.mode == "RGB" and photo.picture.width > photo.whole[2]:
            photo = Photo(photo.name, to_box(np.array(window)), photo.pixels(window))
        size = photo.picture.size
        rows, across = pixel_window(np.divide(photo.under(to_box(edges)), np.tile(size, 2)), size[::-1])
        return photo.picture.crop((across.start, rows.start, across.stop, rows.stop))

    def add_shapes(self, place: int) -> None:
        element, name = self.elements[place], self.names[place]
        self.layers += [plate_of(element, name)] if element.style and element.style.plate else []
        for layer in shapes_of(element, name):
            if isinstance(layer, Photo) and self.layout.roles[place] == "logo":
                self.logo_grounds[place] = self.under(layer.box, by_area=True)
            self.layers.append(layer)

    def fill_panel(self, place: int, opacity: float | None, carried: Cutout | None) -> None:
        """It stands out from the picture that it carries, or else from what lies behind it."""
        (ground, ink, accent), element = self.palette, self.elements[place]
        style, box = element.style or NO_STYLE, element.box
        assert box is not None
        if place not in self._open or style.fill or style.outline:
            self.fill_in(place, radius=self._radius(box) if self.roles.get(place) == "button" else None)
            return
        if carried:
            colour = min((ground, ink), key=lambda one: not carried.shows_on([one]))
        else:
            behind = under[0] if len(under := self.under(box)) == 1 else np.median(under, axis=0)
            colours = [one for one in (accent, ground) if _stands_out(one, behind)] + [ink]
            label = from_hex(style.colour) if style.colour else None
            colour = min(colours, key=lambda one: label is not None and contrast(label, [one]) < READABLE)
        self.fill_in(place, fill=hex_colour(colour), opacity=opacity, radius=self._radius(box))

    def fit_picture(self, place: int) -> None:
        """A photo fills its box. Any other stands whole in it, on a card if it needs its own ground."""
        element, role = self.elements[place], self.layout.roles[place]
        style, image, box = element.style or NO_STYLE, element.image, element.box
        assert image is not None and box is not None
        if place not in self._open:
            return
        room = padded(box, style.padding)
        if (style.fit or ("cover" if role == "photo" else "contain")) == "cover":
            marks = [element.focus] if element.focus else element.faces
            aspect = max(room[2], 1) / max(room[3], 1)
            crop = crop_around(hull(from_boxes(marks)) if marks else None, picture_size(image), aspect)
            self.fill_in(place, fit="cover", crop=rounded(from_boxes(crop)[0]))
            return
        element = self.fill_in(place, fit="contain", trim=None if style.crop or role == "photo" else True)
        if not (element.style and element.style.trim) or style.fill or not min(room[2:]):
            return
        picture = cutout(image)
        card = contained(picture.aspect, room)
        if picture.own_ground and (colour := picture.card_on(self.under(card), is_logo=role == "logo")):
            inner = contained(picture.aspect, padded(card, (_CARD_PADDING * min(card[2:]),) * 4))
            plate = Plate(fill=hex_colour(colour), reach=_reach(card, box), radius=self._radius(card))
            self.fill_in(place, plate=plate, padding=_reach(box, inner))

    def add_stack(self, places: Sequence[int], inks: Sequence[Colour], top: int) -> None:
        """Its texts share an ink. A price takes the accent, if that can be read there and on a panel alike.

        `top` is the layer above all shapes.
        """
        texts = {place: set_copy(self.elements[place], self.fonts, self.names[place]) for place in places}
        for place in places:
            if (style := self.elements[place].style) and style.plate and self.elements[place].image is None:
                self.layers.append(plate_of(self.elements[place], self.names[place]))
        bare = {place: text for place, text in texts.items() if not (self.elements[place].style or NO_STYLE).colour}
        grounds = {place: self.under(text.block) for place, text in bare.items()}
        if bare and (ink := first_readable(inks, np.vstack(list(grounds.values())))) is None:
            self._add_plate(bare, top)
            ink, grounds = self.palette.ink, {place: self.under(text.block) for place, text in bare.items()}
        for place, under in grounds.items():
            behind = np.vstack([under, np.array([self.palette.ground], dtype=np.uint8)])
            own = first_readable([self.palette.accent], behind) if self.roles[place] == "price" else None
            assert ink is not None
            self.fill_in(place, colour=hex_colour(own or ink))
            texts[place] = replace(texts[place], colour=own or ink)
        self.texts |= texts

    def _add_plate(self, texts: dict[int, Text], top: int) -> None:
        """Below the elements' own shapes, so that it hides none of them, unless the copy lies on one."""
        blocks, first = from_boxes([text.block for text in texts.values()]), next(iter(texts))
        box = to_box(
            hull(blocks) + _PLATE_PADDING * min(text.size for text in texts.values()) * np.array([-1, -1, 1, 1])
        )
        shapes = from_boxes([layer.box for layer in self.layers if layer.name in self.names])
        is_on_shape, own = intersections(blocks, shapes).any(), self.elements[first]
        assert own.box is not None
        layer = min(top if is_on_shape else 0, own.layer)
        plate = Plate(
            fill=hex_colour(self.palette.ground), reach=_reach(box, own.box), radius=self._radius(box), layer=layer
        )
        panel = plate_of(self.fill_in(first, plate=plate), self.names[first])
        above = {name for name, one in zip(self.names, self.elements, strict=True) if one.layer >= layer}
        self.layers.insert(
            next((at for at, one in enumerate(self.layers) if one.name in above), len(self.layers)), panel
        )
        self.plates += 1

    def _radius(self, box: Box) -> float:
        """A band that reaches the canvas's edge has square corners."""
        size = self.layout.canvas.width, self.layout.canvas.height
        if min(*box[:2], *(size - from_boxes(box)[0, 2:])) <= 0:
            return 0.0
        return round(min(_CORNER * min(box[2:]), max(0.015 * min(size), 4)), 4)


def _reach(outer: Box, inner: Box) -> Box:
    """How far the first reaches past the second on each side."""
    left, top, right, bottom = (np.diff(from_boxes([inner, outer]), axis=0)[0] * (-1, -1, 1, 1)).round(4).tolist()
    return left, top, right, bottom


def _resampled(pixels: NDArray[Any], count: int) -> NDArray[Any]:
    return pixels[np.linspace(0, len(pixels) - 1, count).round().astype(int)]


def _stands_out(colour: Colour, behind: NDArray[np.float64]) -> bool:
    return bool(contrast(colour, [behind]) >= _STANDS_OUT or np.linalg.norm(behind - colour) >= _OTHER_HUE)


def dressed(layout: Layout, fonts: Fonts, *, has_fixed_inks: bool = False) -> Dressing:
    pixel_size(layout.canvas)
    elements, edges, roles = layout.elements, layout.edges, layout.roles
    for place in np.flatnonzero(np.abs(edges - 0.5).max(axis=1, initial=0) > _FARTHEST).tolist():
        if not is_dressed(elements[place]):
            raise UserError(
                f"the box of {layer_names(layout)[place]} reaches far past the canvas; give it in canvas pixels"
            )
    palette, (type_of, copy_roles) = palette_for(layout), type_styles(layout, fonts)
    canvas = layout.canvas.model_copy(update={"look": palette.look})
    work = Dressing(layout, fonts, palette, copy_roles, background(canvas))
    order, top = _order(layout, list(type_of))
    for number, place in enumerate(order, 1):
        work.fill_in(place, **dict(type_of.get(place, NO_STYLE)) | {"layer": number + (number >= top)})
    covered, under = intersections(edges, edges) > areas(edges)[:, None] / 2, lone_containers(layout)
    marks = [
        place for place in np.argsort(-areas(edges), kind="stable") if elements[place].image and roles[place] != "photo"
    ]
    for place in sorted(range(len(elements)), key=lambda place: work.elements[place].layer):
        is_label = place in under and is_button_of(elements[under[place]], elements[place])
        if elements[place].image is not None:
            work.fit_picture(place)
        elif place not in type_of or roles[place] == "container" or (roles[place] == "button" and not is_label):
            carried = next(
                (cutout(image) for other in marks if covered[other, place] and (image := elements[other].image)), None
            )
            work.fill_panel(place, None if roles[place] in ("container", "button") else _PLACEHOLDER_OPACITY, carried)
        if place not in type_of or elements[place].image is not None:
            work.add_shapes(place)
        else:
            work.layers += shapes_of(work.elements[place], work.names[place])
    ground, ink, _ = palette
    # Copy on a shape is a stack of its own, since it has its own ground.
    has_fill = [
        role == "button" or bool(one.style and one.style.fill) for one, role in zip(elements, roles, strict=True)
    ]
    numbers = np.where(has_fill, -1 - np.arange(len(roles)), columns(layout))
    for number in dict.fromkeys(numbers[list(type_of)].tolist()):
        stack = [place for place in type_of if numbers[place] == number]
        is_label = number < 0 or all(copy_roles[place] == "button" for place in stack)
        if has_fixed_inks:
            work.add_stack(stack, (ground, ink, WHITE, BLACK) if is_label else (ink, ground), top)
        else:
            work.add_stack(stack, (WHITE, ink, ground, BLACK) if is_label else (ink, WHITE, BLACK), top)
    work.texts = {place: work.texts[place] for place in type_of}
    return work


def _order(layout: Layout, texts: list[int]) -> tuple[list[int], int]:
    """From the bottom up: shapes, the larger first, and then the copy as it is read. And the layer between the two."""
    edges, roles = layout.edges, layout.roles
    by_area, shared = np.argsort(-areas(edges), kind="stable").tolist(), intersections(edges, edges)
    pictures = [place for place in by_area if layout.elements[place].image]
    covered = shared > areas(edges)[:, None] / 2

    def depth(place: int) -> int:
        """A container lies lower, unless it carries copy over a larger picture or lies on a photo."""
        larger = [other for other in pictures if shared[place, other] and by_area.index(other) < by_area.index(place)]
        is_lifted = larger and (covered[texts, place].any() or any(roles[other] == "photo" for other in larger))
        return int(roles[place] != "container" or bool(is_lifted))

    def is_shape(place: int) -> bool:
        """Copy on a shape goes with the copy, unless something smaller or other copy lies on it."""
        if place not in texts or place in pictures:
            return True
        above = {*by_area[by_area.index(place) :], *texts} - {place}
        above = {other for other in above if roles[other] != "container"}
        return roles[place] == "container" or (roles[place] == "button" and bool(shared[place, list(above)].any()))

    shapes = sorted(filter(is_shape, by_area), key=depth)
    return [*shapes, *(place for place in texts if place not in shapes)], len(shapes) + 1
