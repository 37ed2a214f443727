"""One brief at another size."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from layoutloop.export.cutouts import cutout
from layoutloop.export.drawing import SIDES
from layoutloop.grid.scale import logo_size, safe_area
from layoutloop.kit.brand import NO_BRAND, Brand, is_strip
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.geometry import from_boxes, shared_spans, to_box
from layoutloop.layout.pictures import picture_size
from layoutloop.layout.records import Brief, Canvas, Element
from layoutloop.layout.relations import numbered

_NEAR = 0.07


def drawable(brief: Brief) -> Brief:
    """A canvas that has a phone's photograph's size is halved until it can be drawn. A lock keeps its pixels."""
    canvas = brief.canvas
    size = np.array([canvas.width, canvas.height])
    if size.max() <= SIDES[1] or canvas.image is None or any(one.box or one.size for one in brief.elements):
        return brief
    width, height = (size / 2 ** np.ceil(np.log2(size.max() / SIDES[1]))).round().astype(int).tolist()
    return at_size(brief, (width, height)) if picture_size(canvas.image) == tuple(size) else brief


def at_size(brief: Brief, size: tuple[int, int], conventions: Conventions = PLAIN, brand: Brand = NO_BRAND) -> Brief:
    """Locks scale alike both ways. Locked boxes that belong together move as one, and a band still spans the canvas.

    Zones stretch with the canvas. At another shape, the photograph is framed anew.
    """
    old, new = np.array([brief.canvas.width, brief.canvas.height]), np.array(size, dtype=np.float64)
    scale = float((new / old).min())
    boxes = {place: np.reshape(one.box, (2, 2)) for place, one in enumerate(brief.elements) if one.box}
    roles = conventions.with_roles(brief).roles
    spanning = {place: (box[1] >= old) & (roles[place] in ("container", "photo")) for place, box in boxes.items()}
    elements = [
        one.model_copy(
            update={
                "size": one.size and tuple(scale * side for side in one.size),
                "style": one.style and one.style.scaled(scale),
            }
        )
        for one in brief.elements
    ]
    groups = _groups(brief, boxes, old)
    for group in groups:
        # A band says nothing of where the group stands along it.
        starts, ends = (
            np.ma.array([boxes[place][:rows].sum(axis=0) for place in group], mask=[spanning[place] for place in group])
            for rows in (1, 2)
        )
        start, room = starts.min(axis=0).filled(0), old - (ends.max(axis=0) - starts.min(axis=0)).filled(0)
        offset = np.divide(start, room, out=np.full(2, 0.5), where=room > 0).clip(0, 1) * (new - scale * old)
        for place in group:
            box = np.where(spanning[place], boxes[place] * new / old, scale * boxes[place] + [offset, (0, 0)])
            style = elements[place].style
            if style and roles[place] == "photo" and not np.allclose(box[1], scale * boxes[place][1]):
                style = style.model_copy(update={"crop": None, "fit": None})
            elements[place] = elements[place].model_copy(update={"box": tuple(box.ravel().tolist()), "style": style})
    zones = brief.canvas.keep_clear and tuple(
        to_box(one * np.tile(new / old, 2)) for one in from_boxes(brief.canvas.keep_clear)
    )
    canvas = brief.canvas.model_copy(update={"width": float(size[0]), "height": float(size[1]), "keep_clear": zones})
    if not np.allclose(new, scale * old, atol=0.5):
        canvas = canvas.model_copy(update=dict.fromkeys(("frame", "crop", "backdrop")))
    elif canvas.frame:
        canvas = canvas.model_copy(update={"frame": tuple(scale * length for length in canvas.frame)})
    for place, element in enumerate(elements):
        is_on_plate = any(place in group and roles[other] == "container" for group in groups for other in group)
        if roles[place] == "logo" and (new != old).any() and not is_on_plate:
            elements[place] = _legible(element, brand.on(canvas), brand)
    return brief.model_copy(update={"canvas": canvas, "elements": tuple(elements)})


def _legible(logo: Element, canvas: Canvas, brand: Brand) -> Element:
    """A locked logo that would be too small takes the usual size, and stays in its corner."""
    if not (logo.image and (size := logo.box[2:] if logo.box else logo.size)):
        return logo
    aspect, safe = cutout(logo.image).aspect, safe_area(canvas, brand.margin_on(canvas))
    if min(size[0], size[1] * aspect) >= brand.least_logo_width(aspect, canvas):
        return logo
    usual = logo_size(aspect, canvas, brand, to_box(safe)[2:])
    if not logo.box:
        return logo.model_copy(update={"size": usual})
    shares = np.divide(logo.box[:2], np.subtract((canvas.width, canvas.height), size)).clip(0, 1)
    shares = np.round(2 * shares) / 2
    if is_strip(canvas):
        shares[1] = 0.5
    left, top = (safe[:2] + shares * (safe[2:] - safe[:2] - usual)).tolist()
    return logo.model_copy(update={"box": (left, top, *usual)})


def _groups(brief: Brief, boxes: dict[int, np.ndarray], page: np.ndarray) -> list[list[int]]:
    """Of boxes that are near one another, share a left edge, or are related."""
    if not boxes:
        return []
    places, edges = list(boxes), np.array([(box.cumsum(axis=0) / page).ravel() for box in boxes.values()])
    linked = (shared_spans(edges, edges).min(axis=2) > -_NEAR) | (edges[:, None, 0] == edges[:, 0])
    for subject, _, other in numbered(brief):
        if subject in boxes and other in boxes:
            linked[places.index(subject), places.index(other)] = True
    count, numbers = connected_components(linked, directed=False)
    return [[places[row] for row in np.flatnonzero(numbers == number)] for number in range(count)]
