"""Draws the README's posters before and after a style: `python docs/pictures/draw_taste.py WORKSPACE`.

WORKSPACE is one that benchmarks/taste_posters.py left. The upper row is the starter models'.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from draw_posters import GAP, bottle, scene
from PIL import Image

from layoutloop import Brief, Designer
from layoutloop.export.png import render
from layoutloop.layout.pictures import encode_picture

SIZE, SHOWN = (1200, 900), (400, 300)
SCENES = [
    (("#f3d9cb", "#e7c3b0", [(bottle("#c8502f", 330, 720), 1100)]), "Spring sale", "Up to 40% off everything"),
    (("#12303a", "#0c232b", [(bottle("#2fae9b", 330, 640), 180)]), "The night collection", "With free delivery"),
    (("#e4ebf7", "#cfd9ec", [(bottle("#3d5fc4", 300, 800), 1130)]), "Made to last", "Refill it for life"),
]


def brief(picture: Image.Image, *copy: str) -> Brief:
    canvas = {"image": encode_picture(picture), "width": SIZE[0], "height": SIZE[1]}
    return Brief(id="poster", canvas=canvas, elements=[{"label": "text", "text": text} for text in copy])


def main(workspace: str) -> None:
    after = Designer.load(workspace)
    with tempfile.TemporaryDirectory() as outside, chdir(outside):
        before = Designer.load()
    across, down = SHOWN[0] + GAP, SHOWN[1] + GAP
    sheet = Image.new("RGB", (len(SCENES) * across - GAP, 2 * down - GAP), "white")
    for column, (setting, *copy) in enumerate(SCENES):
        for row, designer in enumerate((before, after)):
            poster = render(designer.finish(designer.generate(brief(scene(*setting), *copy))))
            sheet.paste(poster.resize(SHOWN, Image.Resampling.LANCZOS), (column * across, row * down))
    sheet.save(Path(__file__).with_name("taste.png"), optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
