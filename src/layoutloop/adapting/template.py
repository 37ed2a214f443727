"""One ad as a template: the same design with other contents, or at another size."""

import math
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from layoutloop.adapting.contents import fill
from layoutloop.adapting.copyfitting import fitted_in_place, mark_scale
from layoutloop.adapting.cropping import Survey, cropped, held_aspects, surveyor, with_own_map
from layoutloop.adapting.legibility import Pixels, faint, grounds, ink_of, legible, median_colour, shown_contrast
from layoutloop.adapting.outlines import in_form_of, is_free_form
from layoutloop.adapting.parts import (
    OUTWARDS,
    Kind,
    Part,
    area,
    around,
    centre,
    copied,
    edges_of,
    holds,
    inked,
    keep_largest_text,
    moved,
    overlap,
    parts_of,
    restyled,
    shared,
    style_of,
)
from layoutloop.adapting.reflowing import Reflow
from layoutloop.adapting.scaling import small_canvas_boost
from layoutloop.adapting.stretching import stretched
from layoutloop.errors import UserError, explain
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import from_hex
from layoutloop.export.cutouts import cutout
from layoutloop.export.drawing import contained, draw, missing_fonts, pixel_size
from layoutloop.export.dressing import dress
from layoutloop.export.fonts import Fonts
from layoutloop.export.poster import Poster, layer_names
from layoutloop.export.roles import copy_roles
from layoutloop.layered.files import is_layered, read_designs
from layoutloop.layout.files import read_layouts
from layoutloop.layout.geometry import Edges, from_boxes, to_box
from layoutloop.layout.photographs import frame_of, in_frame
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Brief, Canvas, Element, Layout, Look, Style
from layoutloop.model_sets import ModelSet
from layoutloop.params.data import CanvasParams
from layoutloop.params.training import RuntimeParams

_MOST_ELEMENTS = 100
_LARGEST_BADGE = 0.6  # of the canvas's shorter side
_SMOOTH = 0.5  # levels by which neighbouring pixels of a gradient differ


def read_ad(path: Path, fonts: Sequence[str] = ()) -> tuple[Layout, list[str]]:
    """With what could not be read. `fonts` are the files of families that are not installed."""
    if is_layered(path):
        designs = [(one.layout, one.remarks) for one in read_designs(path)]
    else:
        designs = [(one, []) for one in read_layouts(path)]
    if len(designs) != 1:
        raise UserError(f"{path} holds {len(designs)} designs, and a template is one; save the one to follow alone")
    own, remarks = designs[0]
    ad = with_fonts(own, fonts)
    found = set(missing_fonts(own)) - set(missing_fonts(ad))
    return ad, [remark for remark in remarks if not any(name in remark for name in found)]


def with_fonts(ad: Layout, fonts: Sequence[str]) -> Layout:
    """Dressed, and with the file of each family that only `fonts` have."""
    given, missing = (
        Fonts([str(Path(one).absolute()) if Path(one).is_file() else one for one in fonts]),
        missing_fonts(ad),
    )
    files = {name: str(family[0].path) for name in missing if (family := given.family(name))}
    elements = (
        restyled(one, font=files[name]) if (name := style_of(one).font) in files else one for one in ad.elements
    )
    return dress(ad.model_copy(update={"elements": tuple(elements)}), given)


class Template:
    """The same ad and brief give the same result. Only a photograph that needs a new crop loads a model."""

    def __init__(self, ad: Layout, survey: Survey, remarks: Sequence[str] = ()) -> None:
        self.ad, self._survey, self.remarks = named(ad), survey, remarks
        self._parts = parts_of(self.ad)
        self._page = np.array([ad.canvas.width, ad.canvas.height])

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], workspace: str | os.PathLike[str] = ".", fonts: Sequence[str] = ()
    ) -> "Template":
        """From a PPTX or PSD file, or a styled JSON design. The workspace only says which model finds subjects."""
        ad, remarks = read_ad(Path(path).expanduser(), fonts)
        return cls(ad, survey_in(Path(workspace).expanduser().absolute()), remarks)

    def adapt(self, brief: Brief | dict[str, Any] | None = None, size: tuple[int, int] | None = None) -> Layout:
        """`size` comes before the brief's. A brief that is a dict needs no canvas, and then has the ad's size."""
        own = {"width": self.ad.canvas.width, "height": self.ad.canvas.height}
        if not isinstance(brief, Brief):
            fields = {"id": self.ad.id, **(brief or {})}
            try:
                brief = Brief.model_validate(fields | {"canvas": own | dict(fields.get("canvas") or {})})
            except ValidationError as error:
                raise UserError(explain(error)) from error
        canvas = brief.canvas.model_copy(update={"width": float(size[0]), "height": float(size[1])} if size else {})
        pixel_size(canvas)
        fill(parts := copied(self._parts), brief)
        given = (one for part in parts if not part.is_gone for one in (part.element, *part.followers))
        wanted = [one for one in given if one.text or one.role in ("photo", "picture", "logo")]
        new, survey = np.array([canvas.width, canvas.height]), with_own_map(self._survey, canvas)
        for part in (one for one in parts if one.kind is Kind.FRAME and one.style.fit != "contain"):
            if not np.isclose(*(new / self._page)):
                part.aspects = held_aspects(part.element, survey)
        elements, look = self._arranged(parts, new, _safe_area(canvas))
        layout = self.assembled(elements, brief.model_copy(update={"canvas": canvas}), look)
        left_out = tuple(one.id for one in wanted if one.id not in [other.id for other in layout.elements])
        return layout.model_copy(update={"left_out": left_out})

    def assembled(self, elements: Sequence[Element], brief: Brief, look: Look | None) -> Layout:
        """The ad's elements, once each has its box on the brief's canvas: in order, cropped and legible."""
        canvas, order = brief.canvas, {one.id: place for place, one in enumerate(self.ad.elements)}
        new, survey = np.array([canvas.width, canvas.height]), with_own_map(self._survey, canvas)
        ordered = sorted(elements, key=lambda one: order.get(one.id, len(order)))
        dpi = canvas.dpi or (self.ad.canvas.dpi if (new == self._page).all() else None)
        border, zones = self.ad.canvas.border, canvas.keep_clear
        layout = Layout(
            id=brief.id,
            domain=self.ad.domain,
            canvas=Canvas(width=new[0], height=new[1], look=look, border=border, dpi=dpi, keep_clear=zones),
            elements=[self._finished(one, ordered, new, survey) for one in ordered],
            made_by=self.ad.id,
        )
        return legible(layout, self.ad, self._grounds) if self._may_be_faint(layout) else layout

    def finish(self, layout: Layout) -> Poster:
        return draw(layout)

    def faults(self, layout: Layout) -> list[str]:
        """What no crop or scrim could mend. Whatever the ad itself does is no fault."""
        found, page = [], np.array([0, 0, layout.canvas.width, layout.canvas.height])
        if self._may_be_faint(layout):
            found += [f"{one.id} is hard to see on its ground" for one, _, _ in faint(layout, self.ad, self._grounds)]
        own = {one.id: one for one in self.ad.elements}
        marks = [one for one in layout.elements if one.text or one.role == "logo"]
        for number, one in enumerate(marks):
            if not holds(page, inked(one)) and (
                one.id not in own or holds(np.hstack([(0, 0), self._page]), inked(own[one.id]))
            ):
                found.append(f"{one.id} runs off the canvas")
            if any(overlap(inked(one), zone) for zone in from_boxes(layout.canvas.keep_clear or ())):
                found.append(f"{one.id} is in a zone that is to be kept clear")
            if is_hidden(one, layout) and not (one.id in own and is_hidden(own[one.id], self.ad)):
                found.append(f"{one.id} is hidden behind another part")
            for other in marks[:number]:
                is_meant = one.id in own and other.id in own and overlap(inked(own[one.id]), inked(own[other.id]))
                if overlap(inked(one), inked(other)) and not is_meant:
                    found.append(f"{other.id} and {one.id} run into each other")
        for photo in layout.elements:
            if photo.box and photo.faces and (crop := style_of(photo).crop):
                faces = [face for face in in_frame(photo.faces, photo.box, crop) if overlap(face, edges_of(photo))]
                found += [f"the crop of {photo.id} cuts a face" for face in faces if not holds(edges_of(photo), face)][
                    :1
                ]
                covering = (
                    one
                    for one in marks
                    if any(shared(inked(one), face).clip(0).prod() > 0.1 * area(face) for face in faces)
                )
                found += [f"{one.id} covers a face" for one in covering]
        return found

    @cached_property
    def _grounds(self) -> dict[str, Pixels]:
        return grounds(self.ad)

    def _may_be_faint(self, layout: Layout) -> bool:
        """Most rows of most feeds have nothing on their photograph, and need not be drawn twice."""
        if (layout.canvas.width, layout.canvas.height) != tuple(self._page):
            return True
        pictures = [edges_of(one) for one in layout.elements if one.image and one.role != "logo"]
        marks = (one for one in layout.elements if (one.text and not style_of(one).fill) or one.role == "logo")
        return any(overlap(inked(one), picture) for one in marks for picture in pictures)

    def _arranged(self, parts: list[Part], new: NDArray[np.float64], safe: Edges) -> tuple[list[Element], Look | None]:
        """The elements and the canvas's look."""
        look, scale = self.ad.canvas.look, small_canvas_boost(self._page, new) * math.sqrt((new / self._page).prod())
        for part in parts:
            most = min(scale, _LARGEST_BADGE * new.min() / part.size.min())
            if any(one.text for one in part.followers) and mark_scale(part, 0) > most:
                keep_largest_text(part)
        if (safe == (0, 0, *new)).all() and (near := stretched(parts, self._page, new)):
            return near, look
        reflow = Reflow(parts, self._page, new, safe)
        elements = reflow.elements()
        lead = reflow.ad.lead
        # Copy that lay on the photograph now lies on the ground, which may never have shown.
        if lead and lead.host and lead.host.is_picture and lead.own.id in self._grounds:
            ground, behind = from_hex((look and look.ground) or "#FFFFFF"), self._grounds[str(lead.own.id)]
            if shown_contrast(ink_of(lead.own), np.array([ground], np.uint8)) < 4.5:
                look = Look(ground=median_colour(behind)).over(look)
        return elements, look

    def _finished(self, element: Element, elements: list[Element], new: NDArray[np.float64], survey: Survey) -> Element:
        """What is settled once every box is: crops, a cutout's room, and copy inside a badge of several texts."""
        style, own = style_of(element), next((one for one in self.ad.elements if one.id == element.id), element)
        if element.text:
            is_follower = any(one.id == element.id for part in self._parts for one in part.followers)
            return fitted_in_place(element, 0) if is_follower and element.text != own.text else element
        if (image := element.image) is None:
            return element
        others = [one for one in elements if one is not element]
        if style.fit == "contain" or style.trim:
            return _with_room(element, others, new) if image != own.image and element.role == "picture" else element
        if image == own.image and not style.crop and own.box and min(own.box[2:]):  # so a gradient stretches
            element = restyled(element, crop=contained(own.box[2] / own.box[3], (0, 0, *picture_size(image))))
        if element.role != "photo":
            return element
        above = [one for one in others if one.layer >= (style.layer or 0)]
        page = np.hstack([(0, 0), new])
        if image == own.image or not is_free_form(own):
            return cropped(element, above, page, survey)
        as_if_round = cropped(restyled(element, shape="ellipse"), above, page, survey)  # few forms have corners
        return in_form_of(own, restyled(as_if_round, shape=style.shape))


def survey_in(workspace: Path) -> Survey:
    params = ModelSet.at(workspace).params
    return surveyor(CanvasParams.load(params).seen_from(workspace), RuntimeParams.load(params).threads)


def named(ad: Layout) -> Layout:
    """Each element has an id and a role, and the canvas's picture is an element too."""
    canvas = ad.canvas
    if len(ad.elements) > _MOST_ELEMENTS:
        raise UserError(f"{ad.id}: it has {len(ad.elements)} elements, and the limit is {_MOST_ELEMENTS}; merge some")
    roles, names = dict(enumerate(ad.roles)) | copy_roles(ad), layer_names(ad)
    elements = [
        one.model_copy(update={"id": names[place], "role": one.role or roles[place]})
        for place, one in enumerate(ad.elements)
    ]
    if canvas.image is not None:
        frame, crop = frame_of(canvas)
        pixels = np.asarray(open_element(canvas.image).convert("L").resize((128, 128)), dtype=float)
        is_photo = np.abs(np.diff(pixels, 2)).mean() > _SMOOTH and "photo" not in ad.roles
        layer = min((one.layer for one in elements), default=0) - 1
        style = Style(crop=crop, fill=canvas.backdrop, layer=layer)
        picture = {"image": canvas.image, "focus": canvas.focus, "faces": canvas.faces, "style": style}
        role = "photo" if is_photo else "container"
        elements.insert(
            0,
            Element(
                id="background picture", label="photo" if is_photo else "underlay", role=role, box=frame, **picture
            ),
        )
    bare = Canvas(**{key: value for key, value in canvas if key in ("width", "height", "look", "border", "dpi")})
    return ad.model_copy(update={"canvas": bare, "elements": tuple(elements), "relations": ()})


def is_hidden(mark: Element, layout: Layout) -> bool:
    """Behind a solid shape or a photograph. In one layer, a later element lies on top."""
    ink, order = inked(mark), sorted(layout.elements, key=lambda one: one.layer)
    above = (one for one in order[order.index(mark) + 1 :] if style_of(one).opacity is None)
    solid = (one for one in above if style_of(one).shape != "ellipse" and (style_of(one).fill or one.role == "photo"))
    return any(shared(ink, edges_of(one)).clip(0).prod() > 0.25 * area(ink) for one in solid)


def _safe_area(canvas: Canvas) -> Edges:
    """What is left when each zone is cut off along the side that costs least."""
    safe = np.array([0, 0, canvas.width, canvas.height])
    for zone in from_boxes(canvas.keep_clear or ()):
        if overlap(safe, zone):
            safe = max((np.where(np.arange(4) == side, zone[(side + 2) % 4], safe) for side in range(4)), key=area)
    return safe


def _with_room(element: Element, others: list[Element], new: NDArray[np.float64]) -> Element:
    """A cutout of another shape is as large as the ad's, as far as it then covers nothing that the ad's left clear."""
    assert element.image is not None
    edges, aspect, gap = edges_of(element), cutout(element.image).aspect, 0.02 * new.min()
    clear = [
        inked(one) for one in others if (one.text or one.role in ("logo", "picture")) and not overlap(inked(one), edges)
    ]
    limits = np.maximum(np.hstack([(0, 0), new]) * OUTWARDS - 2 * gap, edges * OUTWARDS) * OUTWARDS
    least, longer = contained(aspect, to_box(edges))[2], max(edges[2:] - edges[:2])
    for width in np.linspace(
        max(0.9 * math.sqrt(area(edges) * aspect), 0.9 * longer * min(aspect, 1), least), least, 8
    ):
        box = around(centre(edges), (width, width / aspect))
        if holds(limits, box) and not any(overlap(box + gap * OUTWARDS, one) for one in clear):
            break
    return moved(element, box, 1)
