"""The background as the vision-language models see it."""

import numpy as np
from PIL import Image

from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Canvas
from layoutloop.layout.saliency import saliency_map

_GROUND_BRIGHTNESS = 0.3


def spotlit(canvas: Canvas, size: tuple[int, int]) -> Image.Image:
    """The picture dimmed, with its subjects lit: a small model learns from this what carries over to photographs."""
    if canvas.image is None:
        return Image.new("RGB", size)
    picture = open_picture(canvas.image).resize(size, Image.Resampling.BILINEAR)
    if canvas.saliency is None:
        return picture
    light = 255 * saliency_map(canvas, size)[..., None]
    return Image.fromarray(
        (_GROUND_BRIGHTNESS * np.asarray(picture) + (1 - _GROUND_BRIGHTNESS) * light).astype(np.uint8)
    )
