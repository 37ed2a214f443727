"""One brief at another size."""

import numpy as np

from layoutloop.layout.records import Brief, Element


def at_size(brief: Brief, size: tuple[int, int]) -> Brief:
    """Locked boxes and sizes scale alike both ways, and a box keeps its share of the room on each side of it."""
    old, new = np.array([brief.canvas.width, brief.canvas.height]), np.array(size, dtype=np.float64)
    scale = float((new / old).min())

    def moved(element: Element) -> Element:
        update: dict[str, object] = {"size": element.size and tuple(scale * side for side in element.size)}
        if element.box:
            corner, sides = np.reshape(element.box, (2, 2))
            share = np.divide(corner, old - sides, out=np.full(2, 0.5), where=old > sides).clip(0, 1)
            update["box"] = (*(scale * corner + share * (new - scale * old)).tolist(), *(scale * sides).tolist())
        return element.model_copy(update=update)

    canvas = brief.canvas.model_copy(update={"width": float(size[0]), "height": float(size[1])})
    return brief.model_copy(update={"canvas": canvas, "elements": tuple(map(moved, brief.elements))})
