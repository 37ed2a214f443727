"""A brief's candidates. Each is a layout together with a crop: a model's sample, or a setting on the grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from layoutloop.designer.blocks import Boxes
from layoutloop.designer.buttons import WholeButtons
from layoutloop.designer.canvases import cropped, preview, preview_for
from layoutloop.designer.divisions import INWARDS, Division, clear_of, divisions, safe_area, whole_area, within
from layoutloop.designer.framing import DRAFT_SIDE, Frame, Photograph, has_shape_of
from layoutloop.designer.grid import Grid
from layoutloop.designer.mending import mended, repaired, resized, with_picture_shapes
from layoutloop.designer.products import product_cells
from layoutloop.designer.sizing import Size, TypeScale, with_sizes
from layoutloop.errors import UserError
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import ALIGN_NAMES, has_shape
from layoutloop.export.poster import layer_names
from layoutloop.export.roles import buttons
from layoutloop.kit.brand import Brand, is_strip
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.geometry import Edges, from_boxes, to_box
from layoutloop.layout.photographs import frame_of
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import NO_STYLE, Brief, Canvas, Layout, Look, Relation, Style
from layoutloop.layout.relations import violations
from layoutloop.models import LayoutModel

_LARGE_SUBJECT, _LARGE_SUBJECT_OF_A_STRIP = 0.3, 0.1
_FULL_ROOM, _LOW_STRIP = 0.5, 120
# On a canvas this tall, the button usually stands below the picture.
_TOWER = 3.0
# On a canvas this tall, a product would be small beside the copy.
_UPRIGHT = 1.4
# Optional copy gives way where it would hold the headline under this many times the least size of type.
_COMFORTABLE_HEADLINE = 1.65
_SLIGHT_LOSS = 0.1
# A setting that repair must push about to meet a relation is as uneven as this many samples.
_PUSHED = 4
# Of a picture behind everything, beside a panel, and inside one.
_PANEL_FLAWS = (0.0, 1.0, 3.8)
_BOLDNESS = (0.92, 1.0)

Flaws = dict[str, float]


@dataclass(frozen=True, eq=False)
class Background:
    """A canvas with one crop of its picture, and the division that leaves room for the copy. `draft` is small."""

    division: Division
    flaws: Flaws
    given: Canvas
    frame: Frame | None = None

    @cached_property
    def draft(self) -> Canvas:
        return preview(self.given, DRAFT_SIDE) if self.frame is None else self.frame.draft()

    def canvas(self) -> Canvas:
        return self.given if self.frame is None else self.frame.canvas()


@dataclass(frozen=True, eq=False)
class Variant:
    """The brief with the elements at `places`, which are all but some optional ones."""

    places: tuple[int, ...]
    buttons: WholeButtons
    scale: TypeScale

    @property
    def brief(self) -> Brief:
        return self.buttons.brief

    def answer(self, layout: Layout, background: Background, look: Look | None = None) -> Layout:
        canvas = background.draft
        if look is not None:
            canvas = canvas.model_copy(update={"look": look.over(canvas.look)})
        return self.buttons.answer(layout).model_copy(update={"canvas": canvas})


@dataclass(frozen=True, eq=False)
class Candidate:
    """`flaws` are those that are known before it is finished. A setting has `boxes` until it is needed as a layout."""

    variant: Variant
    background: Background
    flaws: Flaws
    conventions: Conventions
    sample: Layout | None = None
    boxes: Boxes = field(default_factory=dict)
    look: Look | None = None
    type_sizes: dict[int, float] = field(default_factory=dict)

    @property
    def is_edit(self) -> bool:
        """Of an earlier layout, and so neither the grid's nor a model's."""
        return not self.flaws

    @property
    def flaws_as_a_sample(self) -> Flaws:
        """Those that any sample of its variant on its background has."""
        return _sample_flaws(self.background, self.flaws["left_out"])

    @cached_property
    def layout(self) -> Layout | None:
        """On the draft of its canvas. None if it cannot meet the brief's relations."""
        layout, brief = self.sample, self.variant.brief
        if layout is None:
            layout = _boxed(brief, self.boxes)
            if brief.relations:
                sized = with_sizes(brief, {place: box[2:] for place, box in self.boxes.items()})
                layout = repaired(sized, layout, self.conventions)
        return layout and self.variant.answer(_in_sizes(layout, self.type_sizes), self.background, self.look)


@dataclass(frozen=True)
class Proposer:
    """The brief's canvas is surveyed, and its look has all its colours."""

    brief: Brief
    fonts: Fonts
    brand: Brand
    conventions: Conventions
    uses_grid: bool
    seed: int

    @cached_property
    def variants(self) -> list[Variant]:
        """The whole brief, and then with one optional element fewer each: small print first, and the later first."""
        brief, pairs = self.brief, buttons(self.brief)
        blank = {place for place, one in enumerate(brief.elements) if one.optional and one.text == "" and not one.image}
        optional = [place for place, one in enumerate(brief.elements) if one.optional and place not in blank]
        optional.sort(key=lambda place: (brief.roles[place] != "small_print", -place))
        variants = []
        for count in range(len(optional) + 1):
            gone = {*blank, *optional[:count]}
            gone |= {place for pair in pairs.items() if gone & set(pair) for place in pair}
            places = tuple(place for place in range(len(brief.elements)) if place not in gone)
            if places or not count:
                whole = WholeButtons(_with_only(brief, places), self.fonts)
                variants.append(Variant(places, whole, TypeScale(whole.brief, self.fonts, self.brand)))
        return variants

    @cached_property
    def margin(self) -> float:
        return self.brand.margin_on(self.brief.canvas)

    @cached_property
    def backgrounds(self) -> list[Background]:
        """For each division: the picture behind everything, and the picture beside a panel."""
        canvas, grid = self.brief.canvas, Grid(self.variants[0].scale)
        whole = Division(None, safe_area(canvas, self.margin), whole_area(canvas))
        side = canvas.look.side if canvas.look else None
        parts = list(divisions(canvas, self.margin))
        parts = [one for one in parts if one.side == side] or parts
        if grid.products and canvas.height > _UPRIGHT * canvas.width:
            parts = [one for one in parts if one.side in ("top", "bottom")] or parts
        if grid.band is not None and grid.copy:
            room = within(from_boxes(grid.band)[0] + 0.6 * self.margin * INWARDS, whole.copy)
            parts = [whole := Division(None, room, clear_of(whole.picture, from_boxes(grid.band)))]
        if not grid.copy and not grid.logos:
            parts = [whole]
        if canvas.image is None:
            return [Background(one, {}, canvas) for one in (parts if grid.products else [whole])]
        has_shape = bool(canvas.crop) or has_shape_of(canvas, picture_size(canvas.image))
        if canvas.frame or (has_shape and canvas.photo):
            room = clear_of(whole.copy, from_boxes(frame_of(canvas)[0]), 0.8 * self.margin)
            if grid.has_room_in(room):
                return [Background(Division(side, room, whole.picture), {}, cropped(canvas))]
        # Whoever locked copy on a picture of the canvas's shape has composed the two.
        is_composed = has_shape and any(one.box for one in self.brief.elements if one.text) and not grid.copy
        if is_composed or canvas.crop or not (self.uses_grid and grid.applies):
            given = cropped(canvas)
            return [Background(one, {}, given) for one in ([whole, *parts] if grid.applies else [whole])]
        photograph = Photograph.of(canvas)
        if not photograph.has_subject and not grid.products:
            parts = [whole, *parts]
        return [one for part in parts for one in self._framings(photograph, part, bool(grid.products))]

    def _framings(self, photograph: Photograph, division: Division, has_products: bool) -> Iterator[Background]:
        canvas = self.brief.canvas
        slot = from_boxes(canvas.frame)[0] if canvas.frame else whole_area(canvas)
        frames = [photograph.framed(slot, division.picture, may_scale=not canvas.frame)]
        if division.side is not None and not canvas.frame:
            frames.append(beside := photograph.framed(division.picture, division.picture))
            if beside.loss > _SLIGHT_LOSS and not has_products:
                area = within(division.picture, safe_area(canvas, self.margin))
                frames.append(photograph.inset(clear_of(area, from_boxes(canvas.keep_clear or ()))))
        large = _LARGE_SUBJECT_OF_A_STRIP if is_strip(canvas) else _LARGE_SUBJECT
        for panel, frame in zip(_PANEL_FLAWS, frames, strict=False):
            flaws = {
                "cropped_subject": frame.loss,
                "small_subject": max(1 - (frame.subject_share / large) ** 0.5, 0),
                "soft_picture": frame.softness,
                "panel": panel,
                "on_the_subject": frame.share_in(division.copy) if frame.is_full else 0.0,
            }
            yield Background(division, flaws, canvas, frame)

    def on_grid(self, backgrounds: Sequence[Background]) -> Iterator[Candidate]:
        """The backgrounds share their division."""
        for variant, grid in self._grids.items():
            largest = 0.0
            for boxes, look, flaws, headline in _settings(grid, backgrounds[0].division):
                largest = max(largest, headline)
                flaws["left_out"] = len(self.brief.elements) - len(variant.places)
                if variant.brief.relations and any(violations(_boxed(variant.brief, boxes))):
                    flaws["off_grid"] = _PUSHED
                sizes = _type_sizes(grid, headline)
                for one in backgrounds:
                    yield Candidate(variant, one, one.flaws | flaws, self.conventions, None, boxes, look, sizes)
            if largest >= _COMFORTABLE_HEADLINE * variant.scale.least:
                break

    @cached_property
    def _grids(self) -> dict[Variant, Grid]:
        if not (self.uses_grid and Grid(self.variants[0].scale).applies):
            return {}
        boldness = np.random.default_rng(self.seed).uniform(*_BOLDNESS)  # the same for every row of a feed
        return {one: Grid(one.scale, boldness) for one in self.variants if not _is_crowded_strip(one.brief)}

    def sampled(
        self,
        model: LayoutModel,
        sampling: Any,
        seats: Sequence[tuple[Variant, Background]],
        rng: np.random.Generator,
    ) -> Iterator[Candidate | None]:
        """One sample for each seat, tidied and repaired; None where the repair failed."""
        plain, asked = [], []
        for variant, background in seats:
            plain.append(variant.brief.model_copy(update={"canvas": background.draft}))
            sizes = self._sizes_for(model, variant, background.division.copy, rng)
            asked.append(_in_order(with_sizes(plain[-1], sizes), Grid(variant.scale)))
        raws = model.generate(asked, sampling, rng)
        for (variant, background), brief, suggested, raw in zip(seats, plain, asked, raws, strict=True):
            layout = mended(brief, suggested, raw, self.conventions, self.margin)
            flaws = _sample_flaws(background, len(self.brief.elements) - len(variant.places))
            yield None if layout is None else Candidate(variant, background, flaws, self.conventions, layout)

    def raw(
        self, model: LayoutModel, sampling: Any, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Sequence[int], Layout]]:
        """Plain samples of the whole brief, each with the places of its elements."""
        variant, canvas = self.variants[0], cropped(self.brief.canvas)
        small = variant.brief.model_copy(update={"canvas": preview_for(canvas, model.picture_side)})
        if objection := model.objection(small):
            raise UserError(f"{small.id}: {objection}")
        rooms = [one.copy for one in divisions(canvas, self.margin)]
        sizes = (self._sizes_for(model, variant, rooms[row], rng) for row in rng.integers(len(rooms), size=count))
        asked = [with_sizes(small, one) for one in sizes]
        for brief, layout in zip(asked, model.generate(asked, sampling, rng), strict=True):
            answer = variant.buttons.answer(resized(with_picture_shapes(brief, layout), layout))
            yield variant.places, answer.model_copy(update={"canvas": canvas})

    @staticmethod
    def _sizes_for(model: LayoutModel, variant: Variant, room: Edges, rng: np.random.Generator) -> dict[int, Size]:
        """A model that reads the copy chooses its own sizes, but cannot know a button's, or a style."""
        sizes = variant.scale.suggest(to_box(room)[2:], rng)
        elements, roles = variant.brief.elements, variant.brief.roles
        return {
            one: size
            for one, size in sizes.items()
            if not model.reads_copy or elements[one].style or roles[one] == "button"
        }


def _settings(grid: Grid, division: Division) -> Iterator[tuple[Boxes, Look, Flaws, float]]:
    scale, canvas = grid.scale, grid.scale.brief.canvas
    is_usual_side = division.side in (None, "top", "right" if scale.is_rtl else "left")
    if canvas.height > _TOWER * canvas.width and {"price", "button"} & set(scale.roles.values()):
        is_usual_side = division.offer is not None
    for setting in grid.settings(division):
        flaws = {
            "small_headline": max(1 - setting.headline / scale.bold_headline, 0),
            "unusual_look": setting.oddness + (0 if is_usual_side else 0.5),
            "empty_room": max(1 - setting.fill / _FULL_ROOM, 0),
        }
        boxes = setting.boxes
        if grid.products:
            if (found := product_cells(grid, division, boxes, setting.headline)) is None:
                continue
            boxes, area = boxes | found[0], sum(found[0][one][2] * found[0][one][3] for one in grid.products)
            large = (_LARGE_SUBJECT_OF_A_STRIP if is_strip(canvas) else _LARGE_SUBJECT) * canvas.width * canvas.height
            flaws |= {"small_product": max(1 - (area / large) ** 0.5, 0), "scattered_copy": 2.0 * (found[1] > 1)}
        yield boxes, Look(align=ALIGN_NAMES[setting.align], side=division.side), flaws, setting.headline


def _type_sizes(grid: Grid, headline: float) -> dict[int, float]:
    """Those for which the grid made the boxes. A label takes the size that its shape leaves it."""
    elements, roles = grid.scale.brief.elements, grid.scale.roles
    plain = (place for place in grid.copy if not (elements[place].size or has_shape(elements[place], roles[place])))
    return {place: round(grid.scale.size_of(place, headline), 2) for place in plain}


def _in_sizes(layout: Layout, sizes: dict[int, float]) -> Layout:
    elements = list(layout.elements)
    for place, size in sizes.items():
        style = (elements[place].style or NO_STYLE).over(Style(size=size))
        elements[place] = elements[place].model_copy(update={"style": style})
    return layout.model_copy(update={"elements": tuple(elements)})


def _sample_flaws(background: Background, left_out: float) -> Flaws:
    return background.flaws | {"left_out": left_out, "off_grid": 1}


def _boxed(brief: Brief, boxes: Boxes) -> Layout:
    elements = [one.model_copy(update={"box": one.box or boxes[place]}) for place, one in enumerate(brief.elements)]
    return Layout(**{**dict(brief), "elements": elements})


def _is_crowded_strip(brief: Brief) -> bool:
    """Small print on a low strip pushes the row off its middle, so it gives way if it may."""
    is_low = is_strip(brief.canvas) and brief.canvas.height < _LOW_STRIP
    return (
        is_low and len(brief.elements) > 1 and any(one.optional and one.role == "small_print" for one in brief.elements)
    )


def _with_only(brief: Brief, places: Sequence[int]) -> Brief:
    gone = {place: name for place, name in enumerate(layer_names(brief)) if place not in places}
    ids = {brief.elements[place].id for place in gone} - {None}
    return brief.model_copy(
        update={
            "elements": tuple(brief.elements[place] for place in places),
            "relations": tuple(one for one in brief.relations if not {one.subject, one.object} & ids),
            "left_out": (*brief.left_out, *gone.values()),
        }
    )


def _in_order(brief: Brief, grid: Grid) -> Brief:
    """Relations tell the model the reading order, of the copy that the brief's own relations leave alone."""
    named = {name for one in brief.relations for name in (one.subject, one.object)} - {None}
    places = [place for place in grid.copy if brief.elements[place].id not in named]
    if len(places) < 2 or is_strip(brief.canvas):
        return brief
    names = layer_names(brief)
    elements = [one.model_copy(update={"id": one.id or name}) for one, name in zip(brief.elements, names, strict=True)]
    order = [
        Relation(subject=elements[one].id, relation="above", object=elements[other].id)
        for one, other in pairwise(places)
    ]
    return brief.model_copy(update={"elements": tuple(elements), "relations": (*brief.relations, *order)})
