"""Reads a canvas's saliency map: where its subjects are, and how much of them a box hides."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from layoutloop.layout.geometry import Edges
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Canvas

Saliency = NDArray[np.float32]


def saliency_map(canvas: Canvas, size: tuple[int, int] = (128, 128)) -> Saliency:
    """In 0..1, stretched to `size` (width, height). All zero for a canvas without a map."""
    if canvas.saliency is None:
        return np.zeros(size[::-1], dtype=np.float32)
    resized = open_picture(canvas.saliency, "L").resize(size, Image.Resampling.BILINEAR)
    return np.divide(np.asarray(resized), 255, dtype=np.float32)


def pixel_window(box: NDArray[np.float64], shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns under a box: at least one of each."""
    rows, columns = shape[:2]
    left, top = min(max(round(box[0] * columns), 0), columns - 1), min(max(round(box[1] * rows), 0), rows - 1)
    return slice(top, max(round(box[3] * rows), top + 1)), slice(left, max(round(box[2] * columns), left + 1))


def saliency_under(edges: Edges, saliency: Saliency) -> NDArray[np.float64]:
    return np.array([saliency[pixel_window(box, saliency.shape)].mean() for box in edges], dtype=np.float64)


def subject_boxes(saliency: Saliency, limit: int) -> Edges:
    """Boxes around the largest regions that reach half the map's peak, largest first. Specks are left out."""
    regions, _ = ndimage.label(saliency > max(saliency.max() / 2, 0.1))
    sizes = np.bincount(regions.ravel())[1:]
    windows = ndimage.find_objects(regions)
    largest = [windows[i] for i in np.argsort(-sizes, kind="stable")[:limit] if sizes[i] >= 0.005 * saliency.size]
    boxes = [[columns.start, rows.start, columns.stop, rows.stop] for rows, columns in largest]
    return np.array(boxes, dtype=np.float64).reshape(-1, 4) / np.tile(saliency.shape[::-1], 2)
