"""A poster with one of everything, for the export tests."""

import numpy as np
from PIL import Image

from layoutloop.datasets.synthetic.scenes import draw_cutout, draw_scene
from layoutloop.export.fonts import Fonts
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Layout
from layoutloop.params.design import DesignParams
from tests.builders import section

FONTS = Fonts(section(DesignParams).fonts)
BUILT_IN = Fonts([])


def noise(seed, size=(40, 30)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), dtype=np.uint8))


def sale(
    headline="Spring sale starts today", subline="Up to 40% off everything in the shop, this week only", background=None
):
    rng = np.random.default_rng(3)
    logo = draw_cutout(rng, (80, 40))
    elements = [
        {"id": "head", "label": "text", "box": (40, 40, 400, 150), "text": headline},
        {"id": "sub", "label": "text", "box": (40, 200, 330, 70), "text": subline},
        {"id": "cta", "label": "text", "box": (60, 305, 140, 34), "text": "Shop now"},
        {"id": "button", "label": "underlay", "box": (40, 290, 180, 64)},
        {
            "id": "brand",
            "label": "logo",
            "box": (640, 30, 120, 120),
            "image": encode_picture(logo.crop(logo.getbbox()).resize((80, 40))),
        },
    ]
    picture = encode_picture(background or draw_scene(rng, 4 / 3).picture)
    return Layout(id="sale", canvas={"width": 800, "height": 600, "image": picture}, elements=elements)
