"""Sheets of what posters.py made, for grading by eye: `python benchmarks/poster_sheets.py OUT POSTERS [OTHERS]`.

A sheet has one photograph's seven posters. With OTHERS, it has both folders' poster of each size as A and B, in a
random order that OUT/key.json holds.
"""

import json
import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

# Each size's scale and corner; and in a pair, its scale, its corner and the step to the second poster.
PLACES = {
    "1080x1080": ((0.42, 10, 30), (0.3, 10, 30, 335, 0)),
    "1080x1920": ((0.31, 480, 30), (0.22, 10, 390, 248, 0)),
    "1200x628": ((0.375, 10, 520), (0.27, 700, 30, 335, 0)),
    "300x250": ((1, 1010, 30), (1, 700, 235, 310, 0)),
    "728x90": ((1, 480, 670), (1, 10, 850, 0, 120)),
    "160x600": ((1, 830, 30), (0.9, 780, 520, 155, 0)),
    "320x50": ((1, 1010, 330), (1, 1090, 560, 0, 90)),
}


def put(sheet: Image.Image, path: Path, scale: float, left: float, top: float, caption: str) -> None:
    if path.exists():
        poster = Image.open(path)
        size = [round(scale * side) for side in poster.size]
        sheet.paste(poster.resize(size, Image.Resampling.LANCZOS), (int(left), int(top)))
    ImageDraw.Draw(sheet).text((left, top - 20), caption, "black", ImageFont.load_default(16))


def main(out: Path, *folders: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rng, key = random.Random(0), {}
    for name in sorted(path.stem.removesuffix("-1080x1080") for path in folders[0].glob("*-1080x1080.png")):
        sheet = Image.new("RGB", (1420, 1070) if folders[1:] else (1340, 780), "#A8A8A8")
        for number, (size, (alone, (scale, left, top, across, down))) in enumerate(PLACES.items(), 1):
            if not folders[1:]:
                put(sheet, folders[0] / f"{name}-{size}.png", *alone, f"{number}: {size}")
                continue
            order = rng.sample(folders, 2)
            key[f"{name} {number}"] = "AB"[order.index(folders[0])]
            for step, folder in enumerate(order):
                corner = left + step * across, top + step * down
                put(sheet, folder / f"{name}-{size}.png", scale, *corner, f"{number}{'AB'[step]}")
        sheet.save(out / f"{name}.png", compress_level=1)
    (out / "key.json").write_text(json.dumps(key))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
