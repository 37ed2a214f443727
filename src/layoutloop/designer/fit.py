"""The third step: sets the copy in the rooms that were proposed, settles the boxes, repairs them and crops.

It keeps what was proposed: the order of the boxes, their gaps, and what lies on what.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from layoutloop.adapting.cropping import Survey, cropped
from layoutloop.adapting.parts import restyled, style_of
from layoutloop.adapting.settling import Settling
from layoutloop.adapting.spacing import spacing_of
from layoutloop.export.drawing import ALIGNS
from layoutloop.export.dressing import is_dressed
from layoutloop.export.lettering import ALIGN_NAMES, alignment_of, columns
from layoutloop.grid.scale import SPARE, Size, TypeScale, aspect_of, logo_size, safe_area, whole_area
from layoutloop.kit.brand import is_strip, mean_side
from layoutloop.kit.looks import PILL
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.geometry import INWARDS, Edges, from_boxes, hull, intersections, shared_spans, to_box
from layoutloop.layout.records import DOCUMENT, Box, Brief, Canvas, Element, Layout, Style
from layoutloop.layout.relations import violations
from layoutloop.repair.solver import try_repair

# Each try's share of the headline's size, and of the usual gaps. Type gives way before the gaps do.
_TRIES = ((1.0, 1), (0.93, 1), (0.86, 1), (0.79, 1), (0.86, 0.6), (0.74, 0.6), (0.74, 0), (0.62, 0))
# How far copy may overrun its room: across, and down.
_SLACK = (1.02, 1.1)
# Of the canvas's side, and of its mean side: lines that are nearer than both were meant to meet.
_REACH, _MOST_REACH = 0.03, 0.028
# In sizes of the smaller type: the least room across and down, between two texts and between any other two.
_BETWEEN_TEXTS, _BETWEEN_OTHERS = (0.6, 0.18), (0.6, 0.45)
# Where there is room: so much of the usual margin, and so much is left of a box that stretches.
_AIRY_MARGIN, _LEFT = 0.97, (0.6, 0.9)
# Of the margin: the least room beside a photo.
_BESIDE_A_PHOTO = 0.45
_THIN, _LEAST_AREA, _LOW, _ON_A_BAND = 0.02, 0.0027, 0.04, 0.04


@dataclass(frozen=True)
class Fitter:
    """`rough` is a layout of `scale.brief`, and may have added elements. Those `kept` keep their size and style.

    Unless it `snaps`, a box moves only to make room.
    """

    scale: TypeScale
    rough: Layout
    conventions: Conventions
    kept: Collection[int] = ()
    snaps: bool = True

    def fitted(self) -> Layout | None:
        """None if it cannot meet the brief's locks, relations and zones."""
        if not self.rough.elements:
            return self.rough
        largest, least = self._headline(), self.scale.headlines(1)[-1]
        for headline, air in dict.fromkeys((max(shrink * largest, least), air) for shrink, air in _TRIES):
            elements = self._sized(headline, is_tight=air < 1 or headline < 0.9 * largest)
            settling = self._settling(elements, headline, air)
            if (edges := settling.solved()) is not None:
                break
        layout = self._with(elements, self.rough.pixel_edges if edges is None else edges)
        zones, is_content = from_boxes(layout.canvas.keep_clear or ()), ~settling.may_bleed & ~settling.is_locked
        is_unheld = any(self.conventions.must_hold(layout) & ~settling.is_locked & ~settling.layered.any(axis=0))
        is_in_zone = (intersections(layout.pixel_edges, zones)[is_content] > 1).any()
        is_unheld &= not layout.canvas.guide
        if edges is None or is_in_zone or any(violations(layout)) or is_unheld or self._is_open:
            return self._repaired(layout, settling.layered)
        return layout

    def as_proposed(self) -> Layout:
        """Only pictures take their shapes, and a guide's type its size."""
        elements, rough = self._sized(self._headline()), self.rough.pixel_edges
        for place, (one, own) in enumerate(zip(self.rough.elements, elements, strict=True)):
            if one.text or not (own.size and one.image):
                elements[place] = own.model_copy(update={"size": None}) if one.guide else one
            else:
                rough[place] += np.tile(rough[place, 2:] - rough[place, :2] - own.size, 2) * INWARDS / 2
        return self._with(elements, rough)

    @property
    def _is_open(self) -> bool:
        return len(self.rough.elements) > len(self.scale.brief.elements)

    @cached_property
    def _asked(self) -> list[Element]:
        """Each as the brief has it, which says what is locked."""
        added = self.rough.elements[len(self.scale.brief.elements) :]
        return [*self.scale.brief.elements, *(one.model_copy(update={"box": None}) for one in added)]

    @cached_property
    def _rooms(self) -> NDArray[np.float64]:
        return (self.rough.pixel_edges[:, 2:] - self.rough.pixel_edges[:, :2]).clip(min=1)

    def _headline(self) -> float:
        """The size of type that the first text's room holds. A guide's is not exceeded."""
        scale = self.scale
        most = scale.guides_headline * scale.guides_scale if scale.guides_headline else 1.1 * scale.bold_headline
        for place in list(scale.roles)[:1]:
            element = self._asked[place]
            if style_of(element).size and not element.guide:
                return style_of(element).size or 0
            room = self._rooms[place] * _SLACK
            room = room * (0.75 if scale.is_label(place) else 1)
            return max(min(scale.copies[place].largest_size(*room), most), scale.headlines(1)[-1])
        return most

    def _sized(self, headline: float, *, is_tight: bool = False) -> list[Element]:
        """Each with the `size` that it is to have, unless it stretches."""
        elements = []
        for place, one in enumerate(self._asked):
            if place in self.scale.roles and place not in self.kept and self.rough.domain != DOCUMENT:
                one = self._set(place, headline, is_tight)
            elif one.guide and place not in self.kept:
                one = one.model_copy(update={"style": style_of(one).scaled(self.scale.guides_scale)})
            if not (one.box or one.size or one.text) or (one.text and not (one.box or one.size)):
                one = one.model_copy(update={"size": self._own_size(place)})
            elements.append(one)
        return elements

    def _own_size(self, place: int) -> Size | None:
        """A picture has its own shape, at the size that is nearest to its room's."""
        element, (width, height) = self._asked[place], self._rooms[place].tolist()
        is_round = element.guide and (
            style_of(element).shape == "ellipse" or (element.image and element.role != "container")
        )
        aspect = aspect_of(element) or (
            element.guide[2] / max(element.guide[3], 1) if element.guide and is_round else None
        )
        if element.role == "photo" and not aspect_of(element):
            return None
        if not aspect or place in self.kept or (element.role == "container" and not is_round):
            return None if element.guide and place not in self.kept else (width, height)
        height = (aspect * width + height) / (aspect**2 + 1)
        if element.role == "logo":
            usual = logo_size(aspect, self.rough.canvas, self.scale.brand, (self.rough.canvas.width / 2, np.inf))[1]
            height = max(height, 0.85 * usual) if element.image and self.snaps and not element.guide else height
            height = max(height, SPARE * self.scale.brand.least_logo_width(aspect, self.rough.canvas) / aspect)
        height = min(height, self.rough.canvas.height, self.rough.canvas.width / aspect)
        return aspect * height, height

    def _set(self, place: int, headline: float, is_tight: bool) -> Element:
        """With its type. Rather than a line longer than its room, a headline is wider, and other copy smaller."""
        scale, element, (width, height) = self.scale, self._asked[place], self._rooms[place]
        if element.box or element.size:
            return self._in_locked_box(element, place, headline)
        canvas, is_label = self.rough.canvas, scale.is_label(place)
        widest = to_box(safe_area(canvas, scale.brand.least_margin_on(canvas)))[2]
        is_unbroken = (is_label or scale.roles[place] == "price") and not is_tight
        measure = min(np.inf if is_unbroken else width * (1.3 if is_label else _SLACK[0]), widest)
        size, lines, box = scale.set(place, headline, measure)
        others = ((1, 1.15), (1, 1.35), (1, 1.6)) if scale.roles[place] == "headline" else ((0.85, 1.04),)
        if not is_label and lines[1] > 1.3 * height:
            tries = (scale.set(place, shrink * headline, min(wider * measure, widest)) for shrink, wider in others)
            size, lines, box = next((one for one in tries if one[1][1] < 0.8 * lines[1]), (size, lines, box))
        style = style_of(element)
        if element.guide and style.size:
            style = style.scaled(size / style.size).model_copy(update={"padding": None, "valign": None, "wrap": None})
        own = Style(size=round(size - 5e-5, 4), valign="middle", wrap="balance", align=ALIGN_NAMES[self._aligns[place]])
        if is_label and element.guide and canvas.guide and element.guide[2] > canvas.guide[0] - 2:  # a band
            box, side = (canvas.width, box[1]), min(_ON_A_BAND * canvas.width, (canvas.width - lines[0]) / 2)
            own = Style(padding=(side, 0, side, 0)).over(own)
        elif is_label:
            side = (box[0] - lines[0]) / 2
            own = Style(padding=(side, 0, side, 0)).over(own)
            style = style.model_copy(update={"align": "centre"}) if element.guide else style
        elif box[1] < _LOW * canvas.height:  # the rubric would call a short, low line too small
            box = max(box[0], min(_LEAST_AREA * canvas.width * canvas.height / box[1], measure)), box[1]
        style = Style(size=own.size).over(style.over(own))
        return element.model_copy(update={"style": style, "size": box})

    def _in_locked_box(self, element: Element, place: int, headline: float) -> Element:
        """An ad's type shrinks to fit. Any other gets its size when the poster is dressed."""
        if not (element.guide and (own := style_of(element).size)):
            return element
        room = self._rooms[place] * (0.72 if self.scale.is_label(place) else 1)
        size = min(self.scale.size_of(place, headline), self.scale.copies[place].largest_size(*room))
        return restyled(element.model_copy(update={"style": style_of(element).scaled(size / own)}), padding=None)

    @cached_property
    def _aligns(self) -> dict[int, float]:
        """Of the copy: its style's, or else the line that the boxes of its stack share."""
        edges, stacks, aligns = self.rough.edges, columns(self.rough), {}
        for place in self.scale.roles:
            own = style_of(self._asked[place]).align
            is_caption = len(self.scale.captions) > 0 and place in self.scale.captions
            usual = 0.5 if self.scale.is_label(place) else alignment_of(edges[stacks == stacks[place]])
            aligns[place] = 0.5 if is_caption else ALIGNS[own] if own else usual
        return aligns

    def _settling(self, elements: list[Element], headline: float, air: float) -> Settling:
        scale, rough, canvas = self.scale, self.rough, self.rough.canvas
        page, roles, edges = whole_area(canvas)[2:], np.array(rough.roles), self.rough.pixel_edges
        sizes = np.array([one.box[2:] if one.box else one.size or (np.nan, np.nan) for one in elements], dtype=float)
        for place, one in enumerate(elements):
            if one.guide and canvas.guide and np.isnan(sizes[place]).all():  # a rule stays as thin as it is
                is_thin = np.divide(one.guide[2:], canvas.guide) < _THIN
                sizes[place] = np.where(is_thin, np.maximum(np.multiply(one.guide[2:], scale.guides_scale), 1), np.nan)
        is_copy = np.array([one in scale.roles and not scale.is_label(one) for one in range(len(elements))])
        is_art = np.isin(roles, ("ornament", "container")) & [bool(one.guide) and not one.text for one in elements]
        is_ground = is_art | np.isin(roles, ("photo", "container"))
        spacing = spacing_of(elements, canvas, headline / (scale.guides_headline or headline))
        may_bleed = (is_ground & (roles != "container")) | is_art & ~spacing.is_card | (sizes > 0.98 * page).any(axis=1)
        may_bleed |= spacing.bleeds.any(axis=1)
        is_round = np.array([style_of(one).shape == "ellipse" for one in elements])
        is_label = np.array([scale.is_label(one) for one in range(len(elements))])
        may_lie_on = self.conventions.may_hold(rough) | self.conventions.may_overlap(rough.labels) | is_ground
        may_lie_on = (may_lie_on & ~(np.outer(is_copy, is_copy))) | np.outer(is_label, roles == "picture")
        ems = np.array([style_of(one).size or (2 * scale.least if one.has_content else 0) for one in elements])
        least = np.where(np.outer(is_copy, is_copy)[..., None], _BETWEEN_TEXTS, _BETWEEN_OTHERS)
        gaps = least * np.minimum.outer(ems, ems).clip(1, 2 * scale.least)[..., None]
        gaps[np.logical_xor.outer(roles == "photo", roles == "photo")] = _BESIDE_A_PHOTO * scale.brand.margin_on(canvas)
        is_offer = np.isin(roles, ("price", "button")) & ~is_round & ("button" in roles)
        is_offer &= ~np.isin(np.arange(len(roles)), list(scale.captions))
        aligns = np.array([self._aligns[one] if is_copy[one] else np.nan for one in range(len(elements))])
        for lead in list(scale.roles)[:1]:  # an offer lines up with the headline above it, or else on its own middle
            is_under = shared_spans(edges, edges)[lead, :, 0] > 0.5 * (edges[:, 2] - edges[:, 0])
            aligns[is_offer] = np.nan if canvas.guide else np.where(is_under, self._aligns[lead], 0.5)[is_offer]
        is_poster = rough.domain != DOCUMENT
        is_locked = np.array([one.box is not None for one in elements])
        air *= self.snaps and is_poster and bool(scale.roles) and not self.kept
        usual = np.fmin(scale.usual_gaps(rough.roles, headline), spacing.gaps)
        gaps = np.maximum(gaps, air * usual * (np.outer(ems, ems) > 0)[..., None])
        gaps[np.outer(is_ground, is_ground)] = 0
        margin = max(scale.brand.least_margin_on(canvas), _AIRY_MARGIN * scale.brand.margin_on(canvas) * air**0.5)
        inside = whole_area(canvas) * INWARDS + spacing.margins * air**0.5
        for place in np.flatnonzero((roles == "photo") & ~is_round).tolist() if self.snaps else ():
            edges[place] = _bled(edges[place], elements[place].guide, canvas, scale.brand.margin_on(canvas))
        edges = spacing.bled(edges, whole_area(canvas)) if self.snaps else edges
        return Settling(
            rough=np.where(is_locked[:, None], [from_boxes(one.box or (0, 0, 0, 0))[0] for one in elements], edges),
            sizes=sizes,
            aligns=aligns,
            is_locked=is_locked,
            may_bleed=may_bleed,
            bleeds=spacing.bleeds & self.snaps,
            may_lie_on=may_lie_on,
            may_straddle=~is_copy & (is_round | ~np.isin(roles, ("logo", "button")) | (not self.snaps)),
            is_offer=is_offer,
            is_picture=roles == "picture",
            fills=(roles == "photo") & np.isnan(sizes[:, 1]) & bool(air),
            is_plate=(roles == "container") & ~may_bleed & self.snaps,
            gaps=gaps * (1 if self.snaps else 0.4),
            paddings=spacing.paddings * (1 if self.snaps else np.nan),
            least_stretch=float(np.interp(air, (0, 1), _LEFT)),
            page=page,
            bounds=np.maximum(safe_area(canvas, 1.02 * margin * is_poster) * INWARDS, inside) * INWARDS,
            margins=self._margins(edges[~may_bleed]),
            reach=np.minimum(_REACH * page, _MOST_REACH * mean_side(canvas)) * self.snaps * (1 if is_poster else 0.4),
        )

    def _margins(self, edges: Edges) -> Edges:
        """The same on opposite sides, and on all four if they are nearly so: what the boxes keep, within reason."""
        canvas = self.rough.canvas
        usual, whole = self.scale.brand.margin_on(canvas), whole_area(canvas)
        kept = ((hull(edges) - whole) * INWARDS if len(edges) else np.full(4, usual)).reshape(2, 2)
        near = np.ma.masked_outside(kept, 0.5 * usual, 1.75 * usual)
        own = near.mean(axis=0).filled(usual).clip(min=max(self.scale.brand.least_margin_on(canvas), 0.7 * usual))
        own[:] = own.mean() if np.ptp(own) < 0.15 * usual and not is_strip(canvas) else own
        return (
            np.maximum((whole + np.tile(own, 2) * INWARDS) * INWARDS, safe_area(canvas, own.min()) * INWARDS) * INWARDS
        )

    def _with(self, elements: list[Element], edges: Edges) -> Layout:
        """What the brief locks has exactly its numbers."""
        placed = []
        for asked, one, (left, top, width, height) in zip(
            self._asked, elements, map(to_box, edges.round(3)), strict=True
        ):
            box = asked.box or (left, top, *(one.size or (max(width, 0), max(height, 0))))
            radius = style_of(one).radius
            is_pill = radius == PILL or (
                one.guide and radius and 2 * (style_of(asked).radius or 0) >= min(one.guide[2:]) - 1
            )
            one = restyled(one, radius=min(box[2:]) / 2) if is_pill else one
            placed.append(one.model_copy(update={"box": box, "size": asked.size}))
        return self.rough.model_copy(update={"elements": tuple(placed)})

    def _repaired(self, layout: Layout, layered: NDArray[np.bool_]) -> Layout | None:
        """With the sizes that the copy needs. If that leaves no way, with any, and the type is fitted to them."""
        listed, labels = len(self.scale.brief.elements), layout.labels
        related = {name for one in layout.relations for name in (one.subject, one.object) if name}
        overlaps = {name: list(others) for name, others in self.conventions.overlaps.items()}
        for inner, outer in np.argwhere(layered).tolist():
            if layout.roles[outer] != "container" or layout.elements[outer].guide:
                overlaps.setdefault(labels[outer], []).extend([labels[inner], _ZONE])
        for photo in (one for one in layout.elements if one.role == "photo" or (one.guide and not one.text)):
            overlaps.setdefault(photo.label, []).append(_ZONE)
        conventions, zones = self.conventions.model_copy(update={"overlaps": overlaps}), _zones(layout)
        raw = layout.model_copy(update={"elements": (*layout.elements[:listed], *zones, *layout.elements[listed:])})
        for holds_copy, holds_pictures in ((True, True), (False, True), (False, False)):
            asked = []
            for one, own in zip(self._asked[:listed], layout.elements, strict=False):
                is_fixed = (
                    holds_copy and own.id not in related and (own.role == "photo" or (own.guide and not own.text))
                )
                is_held = own.box and (holds_copy if own.text else holds_pictures and aspect_of(own))
                size = one.size or (own.box[2:] if own.box and is_held and min(own.box[2:]) else None)
                style = own.style if holds_copy or not own.text or one.guide else one.style
                asked.append(
                    own.model_copy(
                        update={"box": one.box or (own.box if is_fixed else None), "size": size, "style": style}
                    )
                )
            brief = Brief(**{**dict(self.scale.brief), "elements": (*asked, *zones)})
            if result := try_repair(brief, raw, conventions):
                mended = (
                    one.model_copy(update={"size": given.size, "style": then.style})
                    for one, given, then in zip(result.elements, self._asked, asked, strict=False)
                )
                return layout.model_copy(update={"elements": (*mended, *result.elements[listed + len(zones) :])})
        return None


def _bled(frame: Edges, guide: Box | None, canvas: Canvas, margin: float) -> Edges:
    """Its sides that are near the canvas's edges all bleed, or else all keep the margin. An inset guide keeps it."""
    whole = whole_area(canvas)
    insets = (frame - whole) * INWARDS
    is_near = insets < 1.7 * margin
    bleeds = is_near.any() and insets[is_near].mean() < 0.55 * margin
    if guide and canvas.guide:
        is_inset = ((from_boxes(guide)[0] - (0, 0, *canvas.guide)) * INWARDS).min() >= 1
        return np.maximum(frame * INWARDS, whole * INWARDS + 0.75 * margin * is_inset) * INWARDS
    return np.where(is_near, whole + margin * INWARDS * (not bleeds), frame)


_ZONE = "keep_clear"


def _zones(brief: Brief) -> list[Element]:
    zones = enumerate(brief.canvas.keep_clear or (), start=1)
    return [Element(id=f"{_ZONE} {number}", label=_ZONE, box=box) for number, box in zones]


def with_zones(brief: Brief) -> Brief:
    """To the repair, each zone that is kept clear is a locked element."""
    return brief.model_copy(update={"elements": (*brief.elements, *_zones(brief))})


def with_crops(layout: Layout, survey: Survey, *, is_close: bool = False) -> Layout:
    """Each photo that has none shows its subject, clear of what lies on it."""
    zones = [restyled(one, fill="#000000") for one in _zones(layout)]
    elements = list(layout.elements)
    for place, photo in enumerate(elements):
        style = style_of(photo)
        if photo.role == "photo" and photo.image and not (style.crop or style.fit == "contain" or is_dressed(photo)):
            others = (one for one in layout.elements if one.role != "photo")
            marks = [
                Element(label="logo", role="logo", box=one.box, style=Style(fill=style_of(one).fill)) for one in others
            ]
            elements[place] = cropped(photo, [*marks, *zones], whole_area(layout.canvas), survey, is_close=is_close)
    return layout.model_copy(update={"elements": tuple(elements)})
