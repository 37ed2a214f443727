"""A six-part brief on each photograph or cutout, at seven ad sizes: `python benchmarks/posters.py OUT LOGO PICTURE...`.

Each photograph is one campaign, and all the cutouts (PNG files) are another. OUT gets the posters, for grading by eye.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from layoutloop import Brief, Designer, UserError
from layoutloop.designer.campaign import Campaign
from layoutloop.export.bundles import bundle
from layoutloop.export.folder import OutputFolder

SIZES = [(1080, 1080), (1080, 1920), (1200, 628), (300, 250), (728, 90), (160, 600), (320, 50)]
STORY, STORY_ZONES = (1080, 1920), [(0, 0, 1080, 270), (0, 1650, 1080, 270)]
COPY = {
    "headline": "Made for the long weekend",
    "subline": "New season essentials, built to go further",
    "price": "From $49",
    "button": "Shop now",
    "small_print": "Ends 30 June. Terms apply.",
}


def brief_for(picture: Path, logo: Path, size: tuple[int, int]) -> Brief:
    is_cutout = picture.suffix == ".png"
    copy = COPY | {"headline": picture.stem.replace("-", " ").capitalize()} if is_cutout else COPY
    texts = [
        {"id": role, "label": "text", "role": role, "text": text, "optional": role in ("subline", "small_print")}
        for role, text in copy.items()
    ]
    canvas = {"width": size[0], "height": size[1], "keep_clear": STORY_ZONES if size == STORY else None}
    return Brief(
        id=f"{picture.stem}-{size[0]}x{size[1]}",
        canvas=canvas if is_cutout else canvas | {"image": picture},
        elements=[{"label": "logo", "image": logo}, *texts, *([{"label": "product", "image": picture}] * is_cutout)],
    )


def main(out: Path, logo: Path, pictures: list[Path], workspace: Path) -> None:
    designer, counts, started = Designer.load(workspace), Counter[str](), time.process_time()
    feed = Campaign(designer)
    with OutputFolder(out, (), "generate") as folder:
        for picture in pictures:
            campaign = feed if picture.suffix == ".png" else Campaign(designer)
            for size in SIZES:
                try:
                    (layout,) = campaign.options(brief_for(picture, logo, size), 1)
                except UserError:
                    counts["refused"] += 1
                    continue
                folder.add(bundle(out, [(layout, designer.finish(layout))], ["png"]))
                canvas = layout.canvas
                counts.update(f"fault: {fault.kind}" for fault in designer.faults(layout))
                counts[f"made by {layout.made_by}"] += 1
                counts.update(f"left out: {name}" for name in layout.left_out)
                counts.update({"posters": 1, "with a face": bool(canvas.faces), "with a panel": bool(canvas.photo)})
    print(*(f"{name} | {count}" for name, count in sorted(counts.items())), sep="\n")
    print(f"CPU seconds a poster | {(time.process_time() - started) / counts['posters']:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("logo", type=Path)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--workspace", type=Path, default=Path())
    main(**vars(parser.parse_args()))
