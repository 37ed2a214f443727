"""Corrects a layout that is slightly off: a model denoises it, and it is fitted with the sizes that it has."""

from collections.abc import Callable, Sequence

import numpy as np

from layoutloop.designer.buttons import WholeButtons
from layoutloop.designer.fit import Fitter, with_zones
from layoutloop.export.drawing import set_copy
from layoutloop.export.dressing import is_dressed
from layoutloop.export.fonts import Fonts
from layoutloop.export.typesetting import cleaned
from layoutloop.grid.scale import Size, TypeScale, aspect_of
from layoutloop.kit.brand import Brand
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.geometry import intersections
from layoutloop.layout.records import NO_STYLE, Brief, Element, Layout, Role
from layoutloop.repair.proofs import require_possible
from layoutloop.repair.solver import refuse


def refined(
    layout: Layout, fonts: Fonts, brand: Brand, conventions: Conventions, denoise: Callable[[Brief, Layout], Layout]
) -> Layout:
    """`denoise` is given a brief and a rough layout of it."""
    layout = conventions.with_roles(layout)
    given = Brief(**{**dict(layout), "elements": _loosened(layout, layout.roles, fonts), "complete": False})
    require_possible(with_zones(given), conventions)
    whole = WholeButtons(given, fonts)
    brief, rough = whole.brief, whole.joined(layout)
    boxes = (one.box for one in denoise(brief, rough).elements)
    rough = Layout(
        **{
            **dict(brief),
            "elements": [one.model_copy(update={"box": box}) for one, box in zip(brief.elements, boxes, strict=True)],
        }
    )
    kept = [place for place, one in enumerate(brief.elements) if one.text or not aspect_of(one)]
    fitted = Fitter(TypeScale(brief, fonts, brand), rough, conventions, kept).fitted()
    return whole.answer(fitted or refuse(with_zones(brief), conventions))


def _loosened(layout: Layout, roles: Sequence[Role], fonts: Fonts) -> tuple[Element, ...]:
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
