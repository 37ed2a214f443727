"""What a brand's ads teach the evaluator with no label: `python benchmarks/own_ads.py FOLDER... [--starter]`.

Each folder holds one brand's ads. For each of three seeds, a sixth of them is held out, and spoiled in seven ways.
The last two are like nothing that the evaluator learns from. Each other is near to moving, resizing or recolouring,
so it is tried on an evaluator that learned without that kind. One other folder gives the other brand's posters.
With --starter, the starter models score the same ads and copies instead. They cannot know a brand's ground or type.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from layoutloop.evaluator.comparisons import compare
from layoutloop.evaluator.likeness import LikenessBranch
from layoutloop.labeling.spoiling import SPOILERS, changed, labels_of_ads
from layoutloop.layered.files import read_layouts
from layoutloop.layout.records import Layout, Style
from layoutloop.layout.samples import Sample

Spoil = Callable[[Layout], Layout | None]

SEEDS, HELD_OUT = (0, 1, 2), 1 / 6


def first(ad: Layout, *roles: str) -> int | None:
    return next((ad.roles.index(role) for role in roles if role in ad.roles), None)


def mid_photograph(role: str) -> Spoil:
    def spoil(ad: Layout) -> Layout | None:
        place, photo = first(ad, role), first(ad, "photo", "picture")
        if place is None or photo is None:
            return None
        (left, top, width, height), (across, down) = ad.elements[photo].box, ad.elements[place].box[2:]
        return changed(ad, place, box=(left + (width - across) / 2, top + (height - down) / 2, across, down))

    return spoil


def restyled(role: str, change: Callable[[Style], Style]) -> Spoil:
    def spoil(ad: Layout) -> Layout | None:
        if (place := first(ad, role)) is None:
            return None
        return changed(ad, place, style=change(style := ad.elements[place].style).over(style))

    return spoil


def stamp(ad: Layout) -> Layout | None:
    if (place := first(ad, "photo", "picture")) is None:
        return None
    left, top, width, height = ad.elements[place].box
    return changed(ad, place, box=(left + 0.4 * width, top + 0.4 * height, 0.2 * width, 0.2 * height))


def other_ground(ad: Layout) -> Layout | None:
    """None where a photograph hides it."""
    if np.ptp(ad.edges.clip(0, 1).reshape(-1, 2, 2), axis=1).prod(axis=1).max() > 0.9:
        return None
    look = ad.canvas.look.model_copy(update={"ground": "#6F9A7A"})
    return ad.model_copy(update={"canvas": ad.canvas.model_copy(update={"look": look})})


# Each with the kind that is left out of the training.
UNSEEN = {
    "headline mid-photograph": ("moved", mid_photograph("headline")),
    "badge mid-photograph": ("moved", mid_photograph("price")),
    "tiny headline": ("resized", restyled("headline", lambda style: Style(size=0.35 * style.size))),
    "stamp-sized photograph": ("resized", stamp),
    "another ground": ("recoloured", other_ground),
    "another typeface": (None, restyled("headline", lambda _: Style(font="DejaVu Sans Mono"))),
    "tilted button": (None, restyled("button", lambda style: Style(rotation=(style.rotation or 0) + 15))),
}


def samples(ads: list[Layout], name: str) -> list[Sample]:
    return [Sample(f"{name}/{row}", name, "synthetic", "train", ad) for row, ad in enumerate(ads)]


def learned(ads: list[Layout], strangers: list[Layout], without: str | None, seed: int) -> LikenessBranch:
    kinds = [kind for kind in SPOILERS if kind != without]
    labels = list(labels_of_ads(samples(ads, "own"), samples(strangers, "other"), kinds, seed))
    own, (layouts, comparisons) = {one.id: one.layout for one in labels if one.qualified}, compare(labels, [])
    return LikenessBranch.fit(own, layouts, [one.sample_id for one in labels], comparisons)[0]


def measure(brands: dict[str, list[Layout]], starter: bool) -> None:
    if starter:
        from layoutloop import Designer

        rewards = Designer.load().scorer.rewards
    print("brand | ads pass | copies fail | the ad wins | for each kind, fail/wins:", " | ".join(UNSEEN))
    for number, (name, ads) in enumerate(brands.items()):
        passed, wins, failed = [], defaultdict(list), defaultdict(list)
        for seed in SEEDS:
            order, count = np.random.default_rng(seed).permutation(len(ads)), round(HELD_OUT * len(ads))
            tested, trained = ([ads[row] for row in rows] for rows in (order[:count], order[count:]))
            judges = dict.fromkeys((None, *SPOILERS), lambda posters: rewards(posters) - 0.5)
            if not starter:
                strangers = [*brands.values()][number - 1]
                judges = {kind: learned(trained, strangers, kind, seed).log_odds for kind in judges}
            passed += (judges[None](tested) > 0).tolist()
            for kind, (without, spoil) in UNSEEN.items():
                for ad in tested:
                    if copy := spoil(ad):
                        own, spoiled = judges[without]([ad, copy])
                        failed[kind].append(spoiled < 0)
                        wins[kind].append((np.sign(own - spoiled) + 1) / 2)
        shares = (f"{np.mean(one):.0%}" for one in (passed, np.hstack([*failed.values()]), np.hstack([*wins.values()])))
        kinds = (f"{np.mean(failed[one]):.0%}/{np.mean(wins[one]):.0%}" if one in wins else "" for one in UNSEEN)
        print(name, *shares, *kinds, sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--starter", action="store_true")
    options = parser.parse_args()
    read = {str(one): [read_layouts(path)[0] for path in sorted(one.glob("*.pptx"))] for one in options.folders}
    measure(read, options.starter)
