"""A design as the models see it: an element for each part, with small pictures, and another ad's boxes as guides."""

from functools import lru_cache

import numpy as np

from layoutloop.adapting.cropping import Survey
from layoutloop.adapting.parts import centre, edges_of, parts_of, style_of
from layoutloop.adapting.template import named
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import miniature
from layoutloop.export.cutouts import cutout
from layoutloop.layout.photographs import rounded, with_picture
from layoutloop.layout.pictures import Picture, encode_picture, picture_bytes, picture_size
from layoutloop.layout.records import PHOTO, Element, Layout
from layoutloop.layout.saliency import subject_boxes

_SIDE = 96


def example_of(design: Layout, reference: Layout | None, survey: Survey) -> Layout:
    """To train on. Each element's guide is the box of its counterpart in `reference`, if it has one there."""
    design, reference = named(design), reference and named(reference)
    elements = [part.own for part in parts_of(design)]
    guides = _counterparts(design, elements, reference) if reference else {}
    seen = (as_seen(one, survey).model_copy(update={"guide": guides.get(one.id)}) for one in elements)
    size = reference and (reference.canvas.width, reference.canvas.height)
    canvas = design.canvas.model_copy(update={"guide": size})
    return design.model_copy(update={"canvas": canvas, "elements": tuple(seen)})


def _counterparts(design: Layout, elements: list[Element], reference: Layout) -> dict[str | None, object]:
    """By id. Of several with one role, the nearest are paired first."""

    def middle(element: Element, layout: Layout) -> np.ndarray:
        return centre(edges_of(element)) / (layout.canvas.width, layout.canvas.height)

    others = [part.own for part in parts_of(reference)]
    pairs = [(one, other) for one in elements for other in others if one.role == other.role]
    pairs.sort(key=lambda pair: float(np.abs(middle(pair[0], design) - middle(pair[1], reference)).sum()))
    found: dict[str | None, Element] = {}
    for one, other in pairs:
        if one.id not in found and not any(other is taken for taken in found.values()):
            found[one.id] = other
    return {name: one.box for name, one in found.items()}


def as_seen(element: Element, survey: Survey) -> Element:
    """With a small picture. A photograph has its subject as its `focus`, and any other picture is trimmed."""
    if element.image is None:
        return element
    style = style_of(element)
    if element.role != "photo" or style.fit == "contain":
        is_trimmed = not style.crop and (style.trim or (style.trim is None and style.layer is None))
        return with_picture(element, _small(picture_bytes(element.image), bool(is_trimmed)))
    subject, size = survey(element.image), np.tile(picture_size(element.image), 2)
    bounds = np.multiply(subject.bounds, size)
    found = subject_boxes(subject.levels.astype(np.float32), limit=1) * np.tile(bounds[2:] - bounds[:2], 2) + np.tile(
        bounds[:2], 2
    )
    marks = {"focus": element.focus or (rounded(found[0]) if len(found) else None)}
    marks["faces"] = (subject.faces if element.faces is None else element.faces) or None  # type: ignore[assignment]
    return with_picture(element.model_copy(update={"label": PHOTO, **marks}), _small(picture_bytes(element.image)))


@lru_cache(maxsize=16)
def _small(picture: Picture, is_trimmed: bool = False) -> bytes:
    return encode_picture(miniature(cutout(picture).small if is_trimmed else open_element(picture), _SIDE))
