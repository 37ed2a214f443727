"""Checks `score --explain`: `python benchmarks/explanations.py FOLDER... [--workspace DIR] [--count 500]`.

The posters are the folders' ads, each also with one element moved, resized or recoloured. Every number is measured
again by other code: from the record's boxes, and from the pixels of the drawn poster. One that no check reads counts
as wrong. The one exception is the value of the evaluator's own measurement in the last step, which is not counted.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice
from pathlib import Path

import numpy as np
from PIL import ImageChops

from layoutloop import Designer
from layoutloop.designer.scoring import Score
from layoutloop.export.png import render
from layoutloop.labeling.spoiling import SPOILERS, changed
from layoutloop.layered.files import read_layouts
from layoutloop.layout.records import Element, Layout

NAME = r"(“[^”]*”|the [a-z ]+?(?: '[^']*')?)"


def luminance(colours: np.ndarray) -> np.ndarray:
    levels = colours / 255
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4) @ (0.2126, 0.7152, 0.0722)


class Check:
    def __init__(self, designer: Designer, layout: Layout, score: Score) -> None:
        self.designer, self.layout, self.score = designer, layout, score
        self.width, self.height = round(layout.canvas.width), round(layout.canvas.height)
        self.contents = [one for one in layout.elements if one.role not in ("photo", "container", "ornament")]

    def apart(self, one: Element, other: Element) -> float:
        """Less than 0 by the depth of an overlap."""
        spans = self.shared(one, other)
        return -min(spans) if min(spans) > 0 else float(np.hypot(*np.minimum(spans, 0)))

    def named(self, name: str) -> list[Element]:
        if name[0] == "“":
            return [one for one in self.contents if " ".join((one.text or "").split()).startswith(name.strip("“”…"))]
        return [one for one in self.contents if name.startswith(f"the {one.role}")]

    def covered(self, elements: list[Element]) -> float:
        mask = np.zeros((self.height, self.width), bool)
        for left, top, width, height in (one.box for one in elements):
            mask[
                max(round(top), 0) : max(round(top + height), 0), max(round(left), 0) : max(round(left + width), 0)
            ] = 1
        return 100 * mask.mean()

    def shared(self, one: Element, other: Element) -> list[float]:
        a, b = one.box, other.box
        return [min(a[at] + a[at + 2], b[at] + b[at + 2]) - max(a[at], b[at]) for at in (0, 1)]

    def margin(self, one: Element) -> float:
        left, top, width, height = one.box
        return min(left, top, self.width - left - width, self.height - top - height)

    def contrast(self, one: Element) -> float:
        """Against the pixels around its letters, which are found by drawing them in two inks."""
        place = self.layout.elements.index(one)
        inks = (changed(self.layout, place, style=one.style.model_copy(update={"colour": ink})) for ink in INKS)
        dark, light = (render(self.designer.finish(layout)) for layout in inks)
        difference = ImageChops.difference(dark, light).convert("L")
        if (window := difference.getbbox()) is None:
            return np.nan
        ground = np.asarray(dark.crop(window))[np.asarray(difference.crop(window)) == 0]
        ink = luminance(np.array(list(bytes.fromhex(one.style.colour[1:]))))
        ratio = (ink + 0.05) / (np.median(luminance(ground)) + 0.05)
        return max(ratio, 1 / ratio)

    def claims(self) -> dict[str, object]:
        """Each sentence's pattern, with what says whether its parts are true."""
        layout, contents, pairs = self.layout, self.contents, list(combinations(self.contents, 2))
        sizes, photos = (
            [one.style.size for one in contents if one.text],
            [e for e in layout.elements if e.role == "photo"],
        )
        closest, outermost = (
            max((-self.apart(*pair) for pair in pairs), default=0),
            min(map(self.margin, contents)),
        )

        def near(said: str, measured: float, within: float = 0.51) -> bool:
            return abs(float(said) - measured) <= within

        def spans(a: str, b: str) -> list[list[float]]:
            found = ((x, y) for x in self.named(a) for y in self.named(b) if x is not y)
            return [self.shared(*pair) for pair in found if abs(self.apart(*pair) + closest) < 0.01]

        def is_outermost(name: str) -> bool:
            return any(abs(self.margin(one) - outermost) < 0.01 for one in self.named(name))

        def has_size(said: str, name: str, size: float) -> bool:
            return near(said, size) and any(one.style.size == size for one in self.named(name))

        return {
            r"of (\d+) x (\d+) px, with (\d+) element": lambda *said: (
                tuple(map(int, said)) == (self.width, self.height, len(layout.elements))
            ),
            r"takes? (\d+)% of it": lambda said: near(said, self.covered(photos), 0.7),
            rf"boxes of {NAME} and {NAME} overlap by (\d+) x (\d+) px": lambda a, b, across, down: any(
                near(across, x) and near(down, y) for x, y in spans(a, b)
            ),
            rf"boxes, of {NAME} and {NAME}, are (\d+) px apart": lambda a, b, gap: spans(a, b) and near(gap, -closest),
            rf"box of {NAME} runs (\d+) px off": lambda name, said: is_outermost(name) and near(said, -outermost),
            rf"box of {NAME}, at (\d+) px": lambda name, said: is_outermost(name) and near(said, outermost),
            r"contents cover (\d+)%": lambda said: near(said, self.covered(contents), 0.7),
            rf"largest type is (\d+) px, in {NAME}\.": lambda said, name: has_size(said, name, max(sizes)),
            rf"smallest is (\d+) px, in {NAME}\.": lambda said, name: has_size(said, name, min(sizes)),
            rf"any copy is ([\d.]+):1, in {NAME}\.": lambda said, name: any(
                near(said, ratio := self.contrast(one), 0.05 + 0.1 * ratio) for one in self.named(name)
            ),
            r"reward is ([\d.]+), (not )?under the bar of 0.5": lambda said, is_over: (
                0 <= self.score.reward - float(said) + 1e-9 < 0.0101 and bool(is_over) == (self.score.reward >= 0.5)
            ),
        }

    def findings(self) -> Iterator[str]:
        text = " ".join(self.score.reasoning.values())
        if text.endswith("Pass.") != self.score.qualified or (self.score.qualified and "Faults that fail it" in text):
            yield "against its verdict"
        text = re.sub(r"(it most is the .*?), at -?[\d.]+(e[-+]\d+)?\.", r"\1.", text, count=1)
        for pattern, is_true in self.claims().items():
            if found := re.search(pattern, text):
                text = text.replace(found[0], "")
                is_right = is_true(*found.groups())
                yield "right" if is_right else "wrong"
                if not is_right:
                    print(self.layout.id, found[0], flush=True)
        yield from ("wrong" for _ in re.findall(r"\d+", re.sub(r"“[^”]*”|(?<= )'[^']*'", "", text)))


INKS = ("#000000", "#FFFFFF")


def posters(ads: Iterator[Layout]) -> Iterator[Layout]:
    rng = np.random.default_rng(0)
    for ad in ads:
        yield from (ad, *(spoil(ad, rng) for spoil in SPOILERS.values()))


def check(designer: Designer, ads: Iterator[Layout], count: int) -> None:
    counts = Counter[str]()
    for layout in islice(posters(ads), count):
        score = designer.score(layout, explain=True)
        counts.update(["posters", *["qualified"] * score.qualified, *Check(designer, layout, score).findings()])
    print({key: counts[key] for key in ("posters", "qualified", "right", "wrong", "against its verdict")})


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--workspace", default=".")
    parser.add_argument("--count", type=int, default=500)
    options = parser.parse_args()
    in_turn = zip(*(sorted(folder.glob("*.pptx")) for folder in options.folders), strict=False)
    check(Designer.load(options.workspace), (read_layouts(path)[0] for turn in in_turn for path in turn), options.count)
