"""House styles: rules that the rubric does not know. "The headline" is the text with the largest area."""

import numpy as np

from layoutloop.layout.geometry import areas, covered_area
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import TEXT, Layout
from layoutloop.layout.saliency import pixel_window


def _texts(layout: Layout) -> np.ndarray:
    """Their edges, the headline's first."""
    edges = layout.edges[np.array(layout.labels) == TEXT]
    return edges[np.argsort(-areas(edges), kind="stable")]


def _lightness(layout: Layout) -> np.ndarray:
    assert layout.canvas.image is not None
    return np.asarray(open_picture(layout.canvas.image, "L"), dtype=float)


def flush(layout: Layout) -> bool:
    """Another text shares the headline's left edge, within 2% of the width."""
    headline, *others = _texts(layout)
    return any(abs(other[0] - headline[0]) <= 0.02 for other in others)


def clear_top(layout: Layout) -> bool:
    """No box begins in the top 10%."""
    return layout.edges[:, 1].min() >= 0.1


def low(layout: Layout) -> bool:
    """The headline's centre is in the lower half."""
    return _texts(layout)[0, 1::2].mean() > 0.5


def centred(layout: Layout) -> bool:
    """Every text is centred on the canvas, within 5% of the width."""
    return np.abs(_texts(layout)[:, ::2].mean(axis=1) - 0.5).max() <= 0.05


def airy(layout: Layout) -> bool:
    """Boxes cover at most 11% of the canvas."""
    return covered_area(layout.edges) <= 0.11


def compact(layout: Layout) -> bool:
    """All the copy fits into a band of 20% of the height."""
    texts = _texts(layout)
    return texts[:, 3].max() - texts[:, 1].min() <= 0.2


def darker_half(layout: Layout) -> bool:
    """The headline's centre is on the darker of the picture's upper and lower halves."""
    upper, lower = (half.mean() for half in np.array_split(_lightness(layout), 2))
    return low(layout) == (lower < upper)


def light_ground(layout: Layout) -> bool:
    """Under every text the picture is lighter than its own median."""
    lightness = _lightness(layout)
    return all(lightness[pixel_window(box, lightness.shape)].mean() > np.median(lightness) for box in _texts(layout))


# The evaluator was developed on the first four. The others were run only once it was fixed.
DEVELOPMENT = (flush, clear_top, airy, darker_half)
HELD_OUT = (low, centred, compact, light_ground)
