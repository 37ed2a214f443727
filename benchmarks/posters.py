"""Posters on real photographs: a headline, a subline and a button at three sizes, raw and ranked.

python benchmarks/posters.py WORKSPACE OUT PHOTO... [--model NAME]
"""

import argparse
import json
from pathlib import Path

import numpy as np

from layoutloop import Brief, Designer, Layout
from layoutloop.export.colours import contrast
from layoutloop.export.finishing import VEIL
from layoutloop.export.folder import OutputFolder
from layoutloop.export.png import render
from layoutloop.export.poster import Poster, Text
from layoutloop.layout.geometry import collision_depths
from layoutloop.layout.structure import containers
from layoutloop.metrics.protocols import occlusion

SIZES = [(1080, 1080), (1200, 628), (1080, 1350)]
COPY = [
    ("Spring sale", "Up to 40% off everything", "Shop now"),
    ("Made to last", "Honest materials, built by hand", "Discover"),
    ("The new collection is here", "From $29, with free delivery", "Order today"),
    ("Less, but better", "Designed for every day", "Learn more"),
    ("春季新品上市", "全场低至五折 限时三天", "立即购买"),
]


def brief_for(photo: Path, size: tuple[int, int], copy: tuple[str, str, str]) -> Brief:
    texts = [
        {"id": name, "label": "text", "text": text} for name, text in zip(("head", "sub", "label"), copy, strict=True)
    ]
    return Brief(
        id=f"{photo.stem}-{size[0]}x{size[1]}",
        canvas={"image": photo, "width": size[0], "height": size[1]},
        elements=[*texts, {"id": "button", "label": "underlay"}],
        relations=[{"subject": "label", "relation": "overlaps", "object": "button"}],
    )


def least_contrast(poster: Poster) -> float:
    behind = np.asarray(render(Poster(poster.size, [one for one in poster.layers if not isinstance(one, Text)])))
    corners = [
        (text, np.ceil(text.block[:2]).astype(int).clip(min=0), np.add(text.block[:2], text.block[2:]).astype(int))
        for text in poster.texts
    ]
    return min(contrast(text.colour, behind[start[1] : end[1], start[0] : end[0]]) for text, start, end in corners)


def summary(designer: Designer, layouts: list[Layout], posters: list[Poster]) -> dict[str, float | None]:
    """Shuffling puts each layout on the next photograph, at the same size."""
    by_size = [layouts[number :: len(SIZES)] for number in range(len(SIZES))]
    texts = [text for poster in posters for text in poster.texts]
    return {
        "posters": len(layouts),
        "pass_the_rubric": float(np.mean([not designer.score(layout).faults for layout in layouts])),
        "overlapping": sum(bool(collision_depths(one.edges, containers(one)).max() > 1e-9) for one in layouts),
        "off_the_canvas": sum(bool(np.abs(one.edges - 0.5).max() > 0.5 + 1e-9) for one in layouts),
        "overflowing_texts": sum(bool((np.subtract(text.block[2:], text.box[2:]) > 0.01).any()) for text in texts),
        "smallest_type": min(text.size for text in texts),
        "least_contrast": min(map(least_contrast, posters)),
        "with_a_veil": sum(any(one.name.startswith(VEIL) for one in poster.layers) for poster in posters),
        "occ": occlusion(layouts),
        "occ_shuffled": float(np.mean([occlusion(group, shuffled=True) for group in by_size])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--model", default="diffusion")
    options = parser.parse_args()
    designer = Designer.load(options.workspace)
    briefs = [
        brief_for(photo, size, COPY[number % len(COPY)])
        for number, photo in enumerate(options.photos)
        for size in SIZES
    ]
    drawn = [[designer.generate(brief, model=options.model, raw=raw) for raw in (True, False)] for brief in briefs]
    for name, layouts in zip(("raw", "ranked"), map(list, zip(*drawn, strict=True)), strict=True):
        posters = [designer.finish(layout) for layout in layouts]
        print(name, json.dumps(summary(designer, layouts, posters)))
        with OutputFolder(options.out / name, (), "generate") as folder:
            for layout in layouts:
                folder.add(layout, None, [])
            for number, (width, height) in enumerate(SIZES):
                folder.add_sheet(f"{width}x{height}", posters[number :: len(SIZES)])


if __name__ == "__main__":
    main()
