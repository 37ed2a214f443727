"""Posters on a picture (BCEF, BCEC) and product posters on a blank ground (BFEC)."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from layoutloop.datasets.synthetic import blocks
from layoutloop.datasets.synthetic.blocks import Block, Piece, extent, moved
from layoutloop.datasets.synthetic.scenes import draw_cutout, draw_scene
from layoutloop.layout.geometry import shared_spans
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Layout

_SIZES = [(513, 750), (540, 960), (640, 800), (800, 800), (800, 600), (900, 600), (1200, 628)]
_SIZE_SHARES = [0.34, 0.1, 0.12, 0.16, 0.09, 0.09, 0.1]
_MOST_ELEMENTS = 10
_CLEARANCE = 0.065
_MOST_HIDDEN = 0.12
# A designer who finds no room makes the type smaller before giving up the picture.
_TYPE_SCALES = (1.15, 1.0, 1.0, 0.9, 0.82, 0.76)


@dataclass
class _Page:
    """A canvas being filled. `hidden` is the summed-area table of its subjects."""

    size: NDArray[np.float64]
    margin: float
    hidden: NDArray[np.float64]
    pieces: Block = field(default_factory=list)
    taken: list[NDArray[np.float64]] = field(default_factory=list)

    def place(self, rng: Generator, block: Block, across: list[float], down: list[float]) -> bool:
        """Puts the block at one of the given shares of the free room, clear of subjects and of other blocks."""
        room = self.size - 2 * self.margin - extent(block)
        if room.min() < 0 or len(self.pieces) + len(block) > _MOST_ELEMENTS:
            return False
        corners = self.margin + np.array([(x, y) for x in across for y in down]) * room
        frames = np.hstack([corners, corners + extent(block)]) / np.tile(self.size, 2)
        parts = np.array([(p.left, p.top, p.left + p.width, p.top + p.height) for p in block])
        cost = self._hidden_share((np.tile(corners, 2)[:, None] + parts) / np.tile(self.size, 2)).max(axis=1)
        if self.taken:
            cost[(shared_spans(frames, np.array(self.taken)).min(axis=2) > -_CLEARANCE).any(axis=1)] = np.inf
        best = np.argmin(cost + rng.uniform(0, 0.04, len(cost)))
        if cost[best] > _MOST_HIDDEN:
            return False
        self.pieces += moved(block, *corners[best])
        self.taken.append(frames[best])
        return True

    def _hidden_share(self, edges: NDArray[np.float64]) -> NDArray[np.float64]:
        pixels = (edges * np.tile(np.array(self.hidden.shape[::-1]) - 1, 2)).round().astype(int)
        left, top, right, bottom = np.moveaxis(pixels, -1, 0)
        total = (
            self.hidden[bottom, right] - self.hidden[top, right] - self.hidden[bottom, left] + self.hidden[top, left]
        )
        return total / np.maximum((right - left) * (bottom - top), 1)


def _canvas_size(rng: Generator) -> tuple[int, int, float]:
    width, height = _SIZES[rng.choice(len(_SIZES), p=_SIZE_SHARES)]
    return width, height, float(np.sqrt(width * height))


def draw_poster(rng: Generator) -> Layout:
    """Half of them keep their copy (BCEC); the others have boxes only (BCEF)."""
    width, height, unit = _canvas_size(rng)
    style = blocks.draw_style(rng)
    while True:
        scene = draw_scene(rng, width / height)
        hidden = np.pad(np.asarray(scene.subjects) / 255, ((1, 0), (1, 0))).cumsum(axis=0).cumsum(axis=1)
        page = _Page(np.array([width, height]) / unit, rng.uniform(0.04, 0.075), hidden)
        if any(_place_message(rng, page, scale, style) for scale in _TYPE_SCALES):
            break
        # Where the subject leaves only thin bands, the button parts from the headline.
        if style == "button" and any(_place_message(rng, page, scale, "plain") for scale in _TYPE_SCALES[2:]):
            page.place(rng, blocks.button(rng), [0, 0.5, 1], [1])
            break
    if rng.random() < 0.45:
        page.place(rng, blocks.logo(rng), [0, 0.5, 1], [0]) or page.place(rng, blocks.logo(rng), [0, 1], [1])
    if rng.random() < 0.45:
        page.place(rng, blocks.footer(rng, min(page.size[0] - 2 * page.margin, 0.9)), [0, 0.5, 1], [1])
    if rng.random() < 0.15:
        page.place(rng, blocks.button(rng), [0, 1], [0, 0.3, 0.6, 1])
    pieces = page.pieces if rng.random() < 0.5 else [replace(piece, text=None) for piece in page.pieces]
    image, saliency = (encode_picture(picture, "JPEG", quality=85) for picture in (scene.picture, scene.saliency))
    canvas = Canvas(
        width=width, height=height, image=image, saliency=saliency, image_method="drawn", saliency_method="drawn"
    )
    return Layout(canvas=canvas, elements=[piece.element(unit) for piece in pieces])


def _place_message(rng: Generator, page: _Page, scale: float, style: str) -> bool:
    align = rng.choice([0, 0.5, 1], p=[0.42, 0.38, 0.2])
    full = page.size[0] - 2 * page.margin
    measure = min(full, 1.0) if rng.random() < 0.55 else max(full * rng.uniform(0.3, 0.6), 0.32)
    block = blocks.scaled(blocks.message(rng, measure, align, style), scale)
    across = [0.5] if align == 0.5 and rng.random() < 0.7 else [0, 0.5, 1] if align == 0.5 else [align]
    return page.place(rng, block, across, [rng.uniform(0, 0.06), *rng.uniform(0.1, 0.9, 3), rng.uniform(0.94, 1)])


def draw_product_poster(rng: Generator) -> Layout:
    """The message above, below or beside a product, which keeps its shape and fills the room that is left."""
    width, height, unit = _canvas_size(rng)
    aspect = float(np.exp(rng.uniform(-0.6, 0.6)))
    cutout = draw_cutout(rng, (round(48 * min(aspect, 1)), round(48 / max(aspect, 1))))
    image, aspect = encode_picture(cutout, compress_level=1), cutout.width / cutout.height
    margin, gap = rng.uniform(0.05, 0.08), rng.uniform(0.03, 0.06)
    inner = np.array([width, height]) / unit - 2 * margin

    def product(room_width: float, room_height: float) -> Block:
        tall = min(room_height, room_width / aspect) * rng.uniform(0.88, 1)
        return [Piece("product", 0, 0, tall * aspect, tall, image=image)]

    def words(measure: float, align: float, room_height: float) -> Block:
        while True:
            rows = [blocks.logo(rng)] if rng.random() < 0.3 else []
            block = blocks.stacked([*rows, blocks.message(rng, measure, align, "plain")], align, 0.03)
            if extent(block)[1] <= room_height:
                return block

    flipped = rng.random() < 0.35
    if width > height:
        text = words(inner[0] * 0.5, rng.choice([0, 0.5], p=[0.75, 0.25]), inner[1])
        pair = [text, product(inner[0] - extent(text)[0] - gap, inner[1])][:: -1 if flipped else 1]
        first, second = (moved(block, 0, (inner[1] - extent(block)[1]) / 2) for block in pair)
        design = first + moved(second, extent(first)[0] + gap, 0)
        design = moved(design, (inner[0] - extent(design)[0]) / 2, 0)
    else:
        align = rng.choice([0, 0.5, 1], p=[0.3, 0.6, 0.1])
        text = words(inner[0], align, inner[1] * 0.45)
        pair = [text, product(inner[0], inner[1] - extent(text)[1] - gap)][:: -1 if flipped else 1]
        design = blocks.stacked(pair, align, gap)
        design = moved(design, *(inner - extent(design)) / 2)
    elements = [piece.element(unit) for piece in moved(design, margin, margin)]
    return Layout(canvas=Canvas(width=width, height=height), elements=elements)
