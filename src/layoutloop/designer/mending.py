"""Makes a raw candidate sound: tidy, with its pictures in shape, and true to its brief."""

from collections.abc import Sequence

import numpy as np

from layoutloop.designer.sizing import Size, picture_aspects, with_aspect, with_sizes
from layoutloop.designer.tidying import tidy
from layoutloop.export.drawing import set_copy
from layoutloop.export.dressing import is_dressed
from layoutloop.export.fonts import Fonts
from layoutloop.export.typesetting import cleaned
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.geometry import from_centres, intersections, to_centres
from layoutloop.layout.records import NO_STYLE, Brief, Element, Layout, Role
from layoutloop.repair.solver import try_repair


def mended(
    brief: Brief, suggested: Brief, raw: Layout, conventions: Conventions = PLAIN, margin: float | None = None
) -> Layout | None:
    """Tidied and repaired. The suggested sizes and order hold unless the brief's own constraints leave no way."""
    raw = conventions.with_roles(raw)

    def tidied(asked: Brief, layout: Layout) -> Layout | None:
        return repaired(asked, tidy(asked, layout, conventions, margin), conventions)

    if suggested != brief and (layout := tidied(suggested, raw)):
        return layout
    if not picture_aspects(brief):
        return tidied(brief, raw)
    if layout := tidied(shaped := with_picture_shapes(brief, raw), resized(shaped, raw)):
        return layout
    # A size relation may need a picture at another scale, which only a repair without its shape can find.
    loose = repaired(brief, raw, conventions)
    return loose and repaired(shaped := with_picture_shapes(brief, loose), resized(shaped, loose), conventions)


def loosened(layout: Layout, roles: Sequence[Role], fonts: Fonts) -> tuple[Element, ...]:
    """Its elements as a brief's. A photo stays where it is, and so does what a design bleeds or layers on purpose."""
    elements, edges, styles = layout.elements, layout.edges, [one.style or NO_STYLE for one in layout.elements]
    is_designed = np.array([is_dressed(one) for one in elements], dtype=bool)
    is_art = is_designed & np.array([not one.text for one in elements], dtype=bool)
    is_loose = [role in ("photo", "ornament") or bool(one.rotation) for role, one in zip(roles, styles, strict=True)]
    shared = intersections(edges, edges)
    crossing = (shared > 0) & (shared < np.minimum.outer(*[shared.diagonal()] * 2) - 1e-9)
    crossing &= np.outer(is_designed, is_designed & np.array(is_loose, dtype=bool))
    stays = crossing.any(axis=0) | crossing.any(axis=1) | (is_art & (np.abs(edges - 0.5) >= 0.5).any(axis=1))
    page = layout.canvas.width, layout.canvas.height
    return tuple(
        one
        if role == "photo" or is_fixed
        else one.model_copy(update={"box": None, "size": _own_size(one, page, fonts)})
        for one, role, is_fixed in zip(elements, roles, stays, strict=True)
    )


def _own_size(element: Element, page: Size, fonts: Fonts) -> Size | None:
    """A box keeps the size for which its type or its crop was made, and grows if its copy has outgrown it."""
    assert element.box is not None
    style, size = element.style or NO_STYLE, np.array(element.box[2:])
    if element.size or not (is_dressed(element) or style.size or style.crop) or not size.all():
        return element.size
    if style.size and cleaned(element.text or "") and not (text := set_copy(element, fonts)).fits:
        size = size + np.subtract(text.block[2:], text.box[2:]).clip(min=0)
    width, height = np.minimum(size, page).tolist()
    return width, height


def repaired(brief: Brief, layout: Layout, conventions: Conventions) -> Layout | None:
    """To the repair, each zone that is kept clear is a locked element."""
    listed, zones = len(brief.elements), _zones(brief)
    elements = (*layout.elements[:listed], *zones, *layout.elements[listed:])
    result = try_repair(with_zones(brief), layout.model_copy(update={"elements": elements}), conventions)
    return result and result.model_copy(
        update={"elements": result.elements[:listed] + result.elements[listed + len(zones) :]}
    )


def with_zones(brief: Brief) -> Brief:
    return brief.model_copy(update={"elements": (*brief.elements, *_zones(brief))})


def _zones(brief: Brief) -> list[Element]:
    zones = enumerate(brief.canvas.keep_clear or (), start=1)
    return [Element(id=f"keep_clear {number}", label="keep_clear", box=box) for number, box in zones]


def with_picture_shapes(brief: Brief, layout: Layout) -> Brief:
    """Locks each picture's size: its own aspect, at the area that the layout gave it."""
    room, boxes = (brief.canvas.width, brief.canvas.height), np.reshape([one.box for one in layout.elements], (-1, 4))
    areas = boxes[:, 2:].clip(min=1).prod(axis=1).tolist()
    return with_sizes(
        brief, {place: with_aspect(areas[place], aspect, room) for place, aspect in picture_aspects(brief).items()}
    )


def resized(brief: Brief, layout: Layout) -> Layout:
    """With the brief's sizes, each around the centre that its box had."""
    centres, page = to_centres(layout.edges), np.array([brief.canvas.width, brief.canvas.height])
    for place, element in enumerate(brief.elements):
        if element.size:
            centres[place, 2:] = element.size / page
    return brief.answered([*brief.elements, *layout.elements[len(brief.elements) :]], from_centres(centres))
