"""A feed of each house style, and its square ads at six sizes: `python benchmarks/templates.py OUT STYLE...`.

A style is a folder that house_ads.py wrote. OUT gets contact sheets for grading by eye. The counts are printed.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from layoutloop import Brief, Layout, Template, UserError
from layoutloop.adapting.cropping import Survey
from layoutloop.adapting.template import read_ad, survey_in
from layoutloop.designer.finisher import Finisher
from layoutloop.export.drawing import draw
from layoutloop.export.png import render
from layoutloop.feeds.ads import ad_and_feed
from layoutloop.layout.files import record_as

# Each with its scale on the sheet, and its corner there.
SIZES = {
    (1080, 1920): (0.45, (10, 580)),
    (1080, 1350): (0.4, (1070, 30)),
    (1200, 628): (0.44, (530, 30)),
    (300, 250): (1, (700, 720)),
    (728, 90): (1, (700, 600)),
    (160, 600): (1, (520, 600)),
}
CELL, COLUMNS, A_SHEET = 400, 4, 10


def put(sheet: Image.Image, layout: Layout | None, scale: float, corner: tuple[int, int], caption: str) -> None:
    if layout:
        picture = render(draw(layout))
        sheet.paste(picture.resize([round(scale * side) for side in picture.size], Image.Resampling.LANCZOS), corner)
    caption += "" if layout else " FAILED"
    ImageDraw.Draw(sheet).text((corner[0], corner[1] - 22), caption, "black", ImageFont.load_default(18))


def sheets(style: Path, finisher: Finisher, survey: Survey, counts: Counter[str]) -> Iterator[tuple[str, Image.Image]]:
    ads = (read_ad(path)[0] for path in sorted((style / "ads").glob("*.pptx"))[:4])
    squares = [Template(ad, survey) for ad in ads if ad.canvas.width == ad.canvas.height]
    usual = {fault.kind for square in squares for fault in finisher.faults(square.ad)}

    def made(part: str, template: Template, record: object, size: tuple[int, int] | None = None) -> Layout | None:
        """`score`'s faults count too, unless the ad has that kind itself."""
        counts[part] += 1
        try:
            layout = template.adapt(record and record_as(Brief, record, "", Path(), 1), size)  # type: ignore[arg-type]
        except UserError as error:
            counts[f"{part} failed"] += 1
            print(style.name, error)
            return None
        own, scored = template.faults(layout), {fault.kind for fault in finisher.faults(layout)} - usual
        counts.update([f"{part} with a warning"] * bool(own) + [f"{part} scored {kind}" for kind in scored])
        if own:
            print(layout.id, *own, sep="; ")
        return layout

    for square in squares:
        sheet = Image.new("RGB", (1520, 1460), "#BBBBBB")
        put(sheet, square.ad, 500 / square.ad.canvas.width, (10, 30), "ORIGINAL")
        for number, (size, (scale, corner)) in enumerate(SIZES.items(), 1):
            put(sheet, made("sizes", square, None, size), scale, corner, f"{number}: {size[0]}x{size[1]}")
        yield f"sizes-{square.ad.id}", sheet
    ad, _, feed = ad_and_feed(style / "feed.csv", style / "template.pptx", ())
    template, rows = Template(ad, survey), [record for _, record in feed]
    for start in range(0, len(rows), A_SHEET):
        sheet = Image.new("RGB", (COLUMNS * (CELL + 10) + 10, 3 * (CELL + 35)), "#BBBBBB")
        cells = [(squares[0].ad, "ORIGINAL")] + [
            (made("rows", template, row), str(number)) for number, row in enumerate(rows[start:][:A_SHEET], start + 1)
        ]
        for place, (layout, caption) in enumerate(cells):
            corner = (10 + place % COLUMNS * (CELL + 10), 28 + place // COLUMNS * (CELL + 35))
            put(sheet, layout, CELL / ad.canvas.width, corner, caption)
        yield f"feed-{start + 1:02}", sheet


def main(out: Path, styles: list[Path]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    finisher, survey = Finisher.load(), survey_in(Path.cwd())
    for style in styles:
        counts = Counter[str]()
        for name, sheet in sheets(style, finisher, survey, counts):
            sheet.save(out / f"{style.name}-{name}.png", compress_level=1)
        print(style.name, *(f"{name}: {count}" for name, count in sorted(counts.items())), sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("styles", type=Path, nargs="+")
    main(**vars(parser.parse_args()))
