"""One brief at another size."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.geometry import shared_spans
from layoutloop.layout.records import Brief
from layoutloop.layout.relations import numbered

_NEAR = 0.07


def at_size(brief: Brief, size: tuple[int, int], conventions: Conventions = PLAIN) -> Brief:
    """Locks scale alike both ways. Locked boxes that belong together move as one, and a band still spans the canvas."""
    old, new = np.array([brief.canvas.width, brief.canvas.height]), np.array(size, dtype=np.float64)
    scale = float((new / old).min())
    boxes = {place: np.reshape(one.box, (2, 2)) for place, one in enumerate(brief.elements) if one.box}
    roles = conventions.with_roles(brief).roles
    spanning = {place: (box[1] >= old) & (roles[place] == "container") for place, box in boxes.items()}
    elements = [
        one.model_copy(update={"size": one.size and tuple(scale * side for side in one.size)}) for one in brief.elements
    ]
    for group in _groups(brief, boxes, old):
        # A band says nothing of where the group stands along it.
        starts, ends = (
            np.ma.array([boxes[place][:rows].sum(axis=0) for place in group], mask=[spanning[place] for place in group])
            for rows in (1, 2)
        )
        start, room = starts.min(axis=0).filled(0), old - (ends.max(axis=0) - starts.min(axis=0)).filled(0)
        offset = np.divide(start, room, out=np.full(2, 0.5), where=room > 0).clip(0, 1) * (new - scale * old)
        for place in group:
            box = np.where(spanning[place], boxes[place] * new / old, scale * boxes[place] + [offset, (0, 0)])
            elements[place] = elements[place].model_copy(update={"box": tuple(box.ravel().tolist())})
    canvas = brief.canvas.model_copy(update={"width": float(size[0]), "height": float(size[1])})
    return brief.model_copy(update={"canvas": canvas, "elements": tuple(elements)})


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
