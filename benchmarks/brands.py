"""Learns a brand from a folder of ads, and draws contact sheets of new posters for grading by eye.

    python benchmarks/brands.py OUT ADS --photos FOLDER... [--cutouts FOLDER]

OUT/workspace is run unless it has been. Each sheet has past ads on top. `usual` has the ads' own sizes and elements,
and `unusual` two sizes and one set of elements that no ad has. `-nearest` is the same briefs by `Template` on the
nearest ad alone.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from house_ads import ARABIC
from measuring import measure
from PIL import Image
from templates import put

from layoutloop import Brief, Designer, Layout, Template, UserError
from layoutloop.adapting.template import survey_in
from layoutloop.house import House
from layoutloop.layout.records import COPY_ROLES

COPY = {
    "headline": "Time for tea|Sink into something softer|Step out and shine|Rose tinted|Pull up a chair|"
    "Find your balance|"
    "Spring, delivered to your door every single week|Old ways, new pictures|Brew something good|Weekends start here|"
    "Fresh|A table for every story you have left to tell",
    "subline": "Clay pots for slow mornings|Woven in Yorkshire|Three seats, soft leather, and ten years of guarantee|"
    "New this Friday|Picked at dawn and with you by six",
    "body": "We make a few hundred a year, and each takes a week. Choose yours, and we will send it anywhere.|"
    "Ask us anything: the people who answer are the people who made it.",
    "price": "£32|£899|$14.99|€55|£1,240",
    "button": "Shop now|Book a visit|Try it|See the whole range",
    "small_print": "Subject to availability.|Ends 31 May. Exclusions apply; see our site for the details.",
}
NEW_SIZES = ((1080, 1920), (300, 250), (970, 250), (300, 600))
NEW_SETS = (("headline", "body", "price", "button"), ("headline", "price", "small_print"))
OPTIONAL = ("subline", "small_print")
POSTERS, COLUMNS, CELL = 12, 4, 400


def briefs(ads: list[Layout], photos: list[Path], cutouts: list[Path]) -> dict[str, list[Brief]]:
    rng, sizes = random.Random(0), sorted({(ad.canvas.width, ad.canvas.height) for ad in ads})
    sets = [tuple(role for role in COPY_ROLES if role in ad.roles) for ad in ads]
    is_arabic = any("\u0600" <= letter <= "\u06ff" for one in ads[0].elements for letter in one.text or "")
    copy = {role: cycle(texts.split("|")) for role, texts in (COPY | (ARABIC if is_arabic else {})).items()}
    has_photos = sum("photo" in ad.roles for ad in ads) > len(ads) / 2
    pictures = cycle(rng.sample(found := photos if has_photos or not cutouts else cutouts, len(found)))

    def brief(number: int, size: tuple[float, float], roles: tuple[str, ...]) -> Brief:
        picture = next(pictures)
        texts = [{"label": "text", "role": one, "text": next(copy[one]), "optional": one in OPTIONAL} for one in roles]
        is_photo = picture in photos
        canvas = {"width": size[0], "height": size[1], "image": picture if is_photo else None}
        return Brief(
            id=number, canvas=canvas, elements=texts + [{"label": "product", "image": picture}] * (not is_photo)
        )

    new_sizes, new_set = (
        [one for one in NEW_SIZES if one not in sizes][:2],
        next(one for one in NEW_SETS if one not in sets),
    )
    usual = [(sizes[number % len(sizes)], rng.choice(sets)) for number in range(POSTERS)]
    unusual = [(size, rng.choice(sets)) for size in new_sizes for _ in range(COLUMNS)]
    unusual += [(sizes[number % len(sizes)], new_set) for number in range(COLUMNS)]
    kinds = {"usual": usual, "unusual": unusual}
    return {name: [brief(number, *one) for number, one in enumerate(kind, 1)] for name, kind in kinds.items()}


def sheet(ads: list[Layout], asked: list[Brief], make: Callable[[Brief], Layout]) -> tuple[Image.Image, Counter[str]]:
    """With a count of what made its posters."""
    cells: list[tuple[Layout | None, str]] = [(ad, "PAST AD") for ad in ads[:: max(len(ads) // COLUMNS, 1)][:COLUMNS]]
    made_by = Counter[str]()
    for brief in asked:
        try:
            layout = make(brief)
        except UserError as error:
            layout = None
            print(brief.id, error)
        made_by[maker := str(layout.made_by) if layout else "failed"] += 1
        cells.append((layout, f"{brief.id}: {brief.canvas.width:g}x{brief.canvas.height:g}, {maker}"))
    picture = Image.new("RGB", (COLUMNS * (CELL + 10) + 10, -(-len(cells) // COLUMNS) * (CELL + 35)), "#BBBBBB")
    for place, (layout, caption) in enumerate(cells):
        scale = min(CELL / max(layout.canvas.width, layout.canvas.height), 1) if layout else 1
        put(picture, layout, scale, (10 + place % COLUMNS * (CELL + 10), 28 + place // COLUMNS * (CELL + 35)), caption)
    return picture, made_by


def main(out: Path, ads: Path, photos: list[Path], cutouts: Path | None) -> None:
    workspace = out.absolute() / "workspace"
    if not (workspace / "reports/index.html").exists():
        command = ("-c", "from layoutloop.cli.main import main; main()")
        measure(Path(), *command, "init", str(workspace), "--preset", "tune", "--designs", str(ads))
        print(f"the run took {measure(workspace, *command, 'run').cpu_seconds / 60:.1f} CPU-minutes")
    print(json.dumps(json.loads((workspace / "reports/brand.json").read_text())))
    house, survey = House.at(workspace), survey_in(workspace)
    assert house is not None
    past = [ad for own in house.looks.values() for ad in own]
    makers: dict[str, Callable[[Brief], Layout]] = {
        "": Designer.load(workspace).generate,
        "-nearest": lambda brief: Template(house.ads_for(brief, 1)[0], survey).adapt(brief),
    }
    pictures = sorted(path.absolute() for folder in photos for path in folder.glob("*.jpg"))
    for name, asked in briefs(past, pictures, sorted(cutouts.absolute().glob("*.png")) if cutouts else []).items():
        for suffix, make in makers.items():
            picture, made_by = sheet(past, asked, make)
            picture.save(out / f"{name}{suffix}.png", compress_level=1)
            print(f"{name}{suffix}:", dict(made_by), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("ads", type=Path)
    parser.add_argument("--photos", type=Path, nargs="+", required=True)
    parser.add_argument("--cutouts", type=Path, help="for a brand whose ads show them")
    main(**vars(parser.parse_args()))
