"""The default saliency against known masks: `python benchmarks/saliency.py CUTOUTS PHOTOS [SHEET.png] [--quick]`.

Each product picture with alpha in CUTOUTS is pasted at random on procedural grounds and on corners of the photographs
in PHOTOS. The map and the alpha are both cut at one half. The method's settings were chosen on the first half of the
cutouts by name, so the second half is held out. `--quick` measures the maps that posters get.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from layoutloop.datasets.synthetic.scenes import draw_ground
from layoutloop.layout.pictures import open_picture
from layoutloop.params.data import CanvasParams
from layoutloop.vision.preprocessing import CanvasPreprocessor

PARAMS = Path(__file__).resolve().parents[1] / "params.yaml"
SIZES = [(350, 512), (512, 512), (512, 340)]
SCENES_A_CUTOUT = 10


def scenes(cutout: Image.Image, photos: list[Path], seed: int) -> Iterator[tuple[Image.Image, Image.Image]]:
    rng = np.random.default_rng(seed)
    cutout = cutout.crop(cutout.getchannel("A").point(lambda level: 255 * (level > 8)).getbbox())
    for number in range(SCENES_A_CUTOUT):
        size = SIZES[rng.integers(len(SIZES))]
        ground = corner(open_picture(photos[rng.integers(len(photos))]), size, rng) if number % 2 else None
        ground = ground or draw_ground(rng, size)
        scale = rng.uniform(0.35, 0.8) * min(size[0] / cutout.width, size[1] / cutout.height)
        product = cutout.resize((round(cutout.width * scale), round(cutout.height * scale)))
        place = (int(rng.integers(size[0] - product.width + 1)), int(rng.integers(size[1] - product.height + 1)))
        mask = Image.new("L", size)
        ground.paste(product, place, product)
        mask.paste(product.getchannel("A"), place)
        yield ground, mask


def corner(photo: Image.Image, size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """A third of its shorter side, which mostly misses the photograph's own subject."""
    width, height = (min(photo.size) * side // (3 * max(size)) for side in size)
    left, top = rng.choice([0, photo.width - width]), rng.choice([0, photo.height - height])
    return photo.resize(size, box=(left, top, left + width, top + height))


def iou(found: Image.Image, known: Image.Image) -> float:
    ours, theirs = np.asarray(found) > 127, np.asarray(known) > 127
    return float((ours & theirs).sum() / (ours | theirs).sum())


def main(cutouts: Path, photos: Path, sheet: Path | None = None, *, is_quick: bool) -> None:
    preprocessor, paths, grounds = (
        CanvasPreprocessor(CanvasParams.load(PARAMS), detail="quick" if is_quick else "fine"),
        sorted(cutouts.glob("*.png")),
        photos.glob("*.jpg"),
    )
    photographs, scores = sorted(grounds), []
    page = Image.new("RGB", (SCENES_A_CUTOUT * 200, len(paths) * 100))
    for row, path in enumerate(paths):
        scores.append([])
        for column, (picture, mask) in enumerate(scenes(open_picture(path, "RGBA"), photographs, row)):
            found = preprocessor.saliency(picture)[0].resize(picture.size, Image.Resampling.BILINEAR)
            scores[-1].append(iou(found, mask))
            page.paste(picture.resize((100, 100)), (200 * column, 100 * row))
            page.paste(found.resize((100, 100)), (200 * column + 100, 100 * row))
    table = np.array(scores)
    print(
        f"mean IoU of {table.size} scenes: {table.mean():.3f}; held-out cutouts: {table[len(paths) // 2 :].mean():.3f}"
    )
    print(f"on procedural grounds: {table[:, ::2].mean():.3f}; on photographs: {table[:, 1::2].mean():.3f}")
    if sheet:
        page.save(sheet)


if __name__ == "__main__":
    main(*(Path(one) for one in sys.argv[1:] if one != "--quick"), is_quick="--quick" in sys.argv)
