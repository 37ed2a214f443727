"""Groups of poster elements. Lengths are shares of the canvas's mean side, so type keeps its size on any shape."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from layoutloop.layout.records import TEXT, UNDERLAY, Element

_VOCABULARY = """
new fresh bold soft pure bright daily summer winter spring classic limited natural smart light warm sale style comfort
deal design taste sound colour edition collection offer price gift care power shop save try order discover today now
more free delivery for your every home with extra only half off
"""
_WORDS = _VOCABULARY.split()
_LETTER_WIDTH, _LINE_HEIGHT = 0.52, 1.25


@dataclass(frozen=True)
class Piece:
    label: str
    left: float
    top: float
    width: float
    height: float
    text: str | None = None
    image: bytes | None = None

    def element(self, unit: float) -> Element:
        box = [round(length * unit, 1) for length in (self.left, self.top, self.width, self.height)]
        return Element(label=self.label, box=box, text=self.text, image=self.image)


Block = list[Piece]


def extent(block: Block) -> tuple[float, float]:
    return max(piece.left + piece.width for piece in block), max(piece.top + piece.height for piece in block)


def moved(block: Block, right: float, down: float) -> Block:
    return [replace(piece, left=piece.left + right, top=piece.top + down) for piece in block]


def words(rng: Generator, length: int) -> str:
    text = ""
    while len(text) < length:
        text = f"{text} {_WORDS[rng.integers(len(_WORDS))]}".strip()
    return text.capitalize()


def copy(rng: Generator, letters: tuple[int, int], font: float, measure: float) -> Block:
    """A text of a length in the range `letters`, whose box follows from that length; it wraps at `measure`."""
    text = words(rng, int(rng.integers(*letters)))
    run = len(text) * font * _LETTER_WIDTH
    lines = math.ceil(run / measure)
    return [Piece(TEXT, 0, 0, run / lines, lines * font * _LINE_HEIGHT, text)]


def underlaid(block: Block, side: float, above: float) -> Block:
    width, height = extent(block)
    return [*moved(block, side, above), Piece(UNDERLAY, 0, 0, width + 2 * side, height + 2 * above)]


def stacked(blocks: list[Block], align: float, gap: float) -> Block:
    """`align` is 0 for flush left, 0.5 for centred and 1 for flush right."""
    widest, top, stack = max(extent(block)[0] for block in blocks), 0.0, []
    for block in blocks:
        width, height = extent(block)
        stack += moved(block, (widest - width) * align, top)
        top += height + gap
    return stack


def logo(rng: Generator) -> Block:
    height = rng.uniform(0.06, 0.1)
    return [Piece("logo", 0, 0, height * rng.uniform(1, 3), height)]


def button(rng: Generator) -> Block:
    label = copy(rng, (6, 13), rng.uniform(0.038, 0.052), measure=1)
    return underlaid(label, rng.uniform(0.028, 0.045), rng.uniform(0.02, 0.028))


def scaled(block: Block, factor: float) -> Block:
    lengths = ("left", "top", "width", "height")
    return [replace(piece, **{name: factor * getattr(piece, name) for name in lengths}) for piece in block]


def draw_style(rng: Generator) -> str:
    return str(rng.choice(["plain", "button", "panel", "ribbon"], p=[0.2, 0.5, 0.17, 0.13]))


def message(rng: Generator, measure: float, align: float, style: str) -> Block:
    """A headline with what may follow it: sublines, a list of selling points, a button, a panel behind it all."""
    inner = measure - 0.08 * (style in ("panel", "ribbon"))
    headline = copy(rng, (5, 24), rng.uniform(0.06, 0.095) * min(1, 0.45 + measure), inner)
    rows = [underlaid(headline, 0.035, 0.024) if style == "ribbon" else headline]
    if rng.random() < 0.12:
        rows.insert(0, [Piece("embellishment", 0, 0, rng.uniform(0.07, 0.14), rng.uniform(0.055, 0.08))])
    font, sublines = rng.uniform(0.036, 0.048), rng.choice(4, p=[0.25, 0.5, 0.15, 0.1])
    rows += [copy(rng, (8, 44 if sublines == 1 else 24), font, inner) for _ in range(sublines)]
    if style == "button":
        rows.append(button(rng))
    stack = stacked(rows, align, rng.uniform(0.018, 0.036))
    return underlaid(stack, rng.uniform(0.03, 0.045), rng.uniform(0.025, 0.04)) if style == "panel" else stack


def footer(rng: Generator, measure: float) -> Block:
    """Small print, a banner, or a row of tags."""
    line = copy(rng, (10, 32), rng.uniform(0.034, 0.046), measure - 0.08)
    match rng.choice(3, p=[0.3, 0.5, 0.2]):
        case 0:
            return line
        case 1:
            return underlaid(line, rng.uniform(0.04, max(0.04, (measure - extent(line)[0]) / 2)), 0.025)
    tags = [underlaid(copy(rng, (5, 8), 0.038, measure), 0.026, 0.022) for _ in range(2)]
    lefts = np.cumsum([0, *(extent(tag)[0] + 0.04 for tag in tags[:-1])])
    return [piece for tag, left in zip(tags, lefts, strict=True) for piece in moved(tag, left, 0)]
