"""A poster with one of everything, for the export tests."""

import numpy as np
from PIL import Image

from layoutloop.datasets.synthetic.scenes import draw_cutout, draw_scene
from layoutloop.export.fonts import Fonts
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Layout

FONTS = Fonts(["Liberation Sans", "Arial"])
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


def quarters():
    """Red and green above, blue and white below."""
    picture = Image.fromarray(np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]]))
    return encode_picture(picture.resize((100, 100), Image.Resampling.NEAREST))


def styled():
    """Dressed, with each kind of key."""

    def copy(name, words, box, **style):
        usual = {"font": "Liberation Sans", "size": 30, "colour": "#1E2632", "layer": 2}
        return {"id": name, "label": "text", "text": words, "box": box, "style": usual | style}

    middle, line = {"align": "centre", "valign": "middle"}, {"colour": "#1E4632", "width": 6}
    frame = {"layer": 1, "crop": (25, 25, 50, 50), "shape": "ellipse", "outline": line}
    elements = [
        copy("head", "Time for tea and other things", (30, 20, 500, 150), size=54, weight=700, line_height=1.0),
        copy("caps", "Tracked caps", (30, 180, 400, 50), uppercase=True, tracking=0.2),
        copy(
            "fine", "Fine copy that wraps to a new line", (30, 250, 330, 110), italic=True, valign="bottom", padding=8
        ),
        copy("badge", "£19", (470, 200, 150, 150), shape="ellipse", fill="#F4B82A", rotation=-15, **middle),
        copy("cta", "Order today", (30, 400, 260, 70), fill="#9ED6B2", opacity=0.7, radius=35, outline=line, **middle),
        {
            "id": "round",
            "label": "photo",
            "role": "photo",
            "image": quarters(),
            "box": (380, 380, 200, 200),
            "style": frame,
        },
    ]
    canvas = {"width": 800, "height": 600, "look": {"ground": "#F5EEDF"}, "border": {"colour": "#222222", "width": 3}}
    canvas |= {"image": quarters(), "frame": (560, 0, 240, 300), "crop": (10, 0, 80, 100)}
    return Layout(id="styled", canvas=canvas, elements=elements)
