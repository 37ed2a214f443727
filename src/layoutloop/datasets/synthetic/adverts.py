"""Adverts at the usual ad sizes, whose copy has roles: on a picture, on a panel beside one, or around products."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from layoutloop.datasets.synthetic import blocks
from layoutloop.datasets.synthetic.blocks import Block, Piece, extent, moved
from layoutloop.datasets.synthetic.scenes import draw_cutout, draw_ground
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Layout, Role

_SIZES = {
    **{(1080, 1080): 20, (1080, 1350): 12, (1080, 1920): 12, (1200, 628): 18, (300, 250): 10},
    **{(728, 90): 8, (970, 250): 3, (320, 50): 5, (160, 600): 8, (300, 600): 4},
}
_LOOKS = {"panel": 0.4, "picture": 0.3, "products": 0.3}
_MOST_ELEMENTS = 16
_STRIP_ASPECT = 3.0
_PICTURE_SIDE = 160
_TYPE_SCALES = (1.2, 1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5)

# Left, top, width and height, in shares of the canvas's mean side.
Area = NDArray[np.float64]


def draw_advert(rng: Generator) -> Layout:
    """The canvas is divided in two: one part has the subject or the products, and the other the copy."""
    shares = np.array(list(_SIZES.values()))
    width, height = list(_SIZES)[rng.choice(len(shares), p=shares / shares.sum())]
    unit = float(np.sqrt(width * height))
    page = np.array([width, height]) / unit
    look = rng.choice(list(_LOOKS), p=list(_LOOKS.values()))
    while True:
        margin = rng.uniform(0.045, 0.075)
        for_copy, for_subject = _divided(rng, page)
        pieces = _copy_in(rng, _inset(for_copy, margin), is_strip=width > _STRIP_ASPECT * height)
        if pieces and look == "products":
            pieces += _products_in(rng, _inset(for_subject, margin))
        if 0 < len(pieces) <= _MOST_ELEMENTS:
            break
    canvas = Canvas(width=width, height=height)
    if look != "products":
        canvas = _pictured(rng, canvas, for_subject / np.tile(page, 2), has_panel=look == "panel")
        if rng.random() < 0.4:
            pieces = [replace(piece, text=None) for piece in pieces]
    return Layout(canvas=canvas, elements=[piece.element(unit) for piece in pieces])


def _inset(area: Area, margin: float) -> Area:
    return area + margin * np.array([1, 1, -2, -2])


def _divided(rng: Generator, page: NDArray[np.float64]) -> tuple[Area, Area]:
    aspect = page[0] / page[1]
    axis = 0 if aspect > 1.3 or (aspect > 0.9 and rng.random() < 0.5) else 1
    share = rng.uniform(0.7, 0.85) if aspect > _STRIP_ASPECT else rng.uniform(0.36, 0.6)
    for_copy, for_subject = np.array([0, 0, *page]), np.array([0, 0, *page])
    for_copy[2 + axis] *= share
    for_subject[2 + axis] *= 1 - share
    first, second = (for_copy, for_subject) if rng.random() < 0.6 else (for_subject, for_copy)
    second[axis] = first[2 + axis]
    return for_copy, for_subject


def _text(rng: Generator, role: Role, letters: tuple[int, int], font: float, measure: float) -> Block:
    return [replace(piece, role=role) for piece in blocks.copy(rng, letters, font, measure)]


def _button(rng: Generator, font: float) -> Block:
    """One element, or a label on an underlay."""
    label, plate = blocks.underlaid(blocks.copy(rng, (6, 11), font, measure=9), 1.1 * font, 0.55 * font)
    return [replace(plate, label=label.label, text=label.text, role="button")] if rng.random() < 0.6 else [label, plate]


def _in_row(parts: list[Block], gap: float) -> Block:
    tallest, left, row = max(extent(part)[1] for part in parts), 0.0, []
    for part in parts:
        row += moved(part, left, (tallest - extent(part)[1]) / 2)
        left += extent(part)[0] + gap
    return row


def _copy_in(rng: Generator, room: Area, is_strip: bool) -> Block:
    """In reading order, at the largest of several scales that fits. Empty if none does."""
    seed = rng.integers(2**32)
    for scale in _TYPE_SCALES[rng.integers(4) :]:
        block = (_strip if is_strip else _column)(np.random.default_rng(seed), room[2:], scale)
        if block:
            return moved(block, *room[:2])
    return []


def _strip(rng: Generator, room: NDArray[np.float64], scale: float) -> Block:
    font = scale * rng.uniform(0.075, 0.1)
    rows = [_text(rng, "headline", (8, 26), font, room[0] * rng.uniform(0.35, 0.55))]
    if rng.random() < 0.4:
        rows.append(_text(rng, "subline", (14, 36), 0.6 * font, room[0]))
    parts = [blocks.scaled(blocks.logo(rng), 1.4)] if rng.random() < 0.8 else []
    parts.append(blocks.stacked(rows, 0, 0.1 * font))
    if rng.random() < 0.6:
        parts.append(_text(rng, "price", (3, 8), 0.85 * font, room[0]))
    parts.append(_button(rng, 0.65 * font))
    gap = min((room[0] - sum(extent(part)[0] for part in parts)) / max(len(parts) - 1, 1), 0.18)
    row = _in_row(parts, gap)
    return moved(row, 0, (room[1] - extent(row)[1]) / 2) if gap > 0.04 and extent(row)[1] <= room[1] else []


def _column(rng: Generator, room: NDArray[np.float64], scale: float) -> Block:
    align, measure = rng.choice([0, 0.5, 1], p=[0.55, 0.33, 0.12]), room[0]
    font, body = scale * rng.uniform(0.06, 0.09), scale * rng.uniform(0.032, 0.042)
    rows = [_text(rng, "headline", (6, 28), min(font, measure / 5), measure)]
    if rng.random() < 0.7:
        rows.append(_text(rng, "subline", (14, 44), body, measure))
    if rng.random() < 0.12:
        rows += [_text(rng, "body", (10, 22), body, measure) for _ in range(rng.integers(2, 13))]
    offer = [_text(rng, "price", (3, 9), 1.4 * body, measure)] if rng.random() < 0.6 else []
    if rng.random() < 0.85:
        offer.append(_button(rng, body))
    rows += offer
    if rng.random() < 0.5:
        rows.append(_text(rng, "small_print", (16, 36), 0.75 * body, measure))
    stack = blocks.stacked(rows, align, body * rng.uniform(0.35, 0.8))
    logo = blocks.scaled(blocks.logo(rng), 0.8) if rng.random() < 0.65 else []
    top = extent(logo)[1] + 0.04 if logo else 0.0
    spare = room - extent(stack) - (0, top)
    if spare.min() < 0 or (logo and extent(logo)[0] > room[0]):
        return []
    if logo:
        logo = moved(logo, align * (room[0] - extent(logo)[0]), 0)
    return logo + moved(stack, align * spare[0], top + spare[1] * rng.choice([0, 0.5, 1], p=[0.3, 0.5, 0.2]))


def _products_in(rng: Generator, room: Area) -> Block:
    """In even cells. Each of several may have its price beneath it."""
    count = int(rng.choice([1, 2, 3, 4, 6], p=[0.62, 0.1, 0.14, 0.08, 0.06])) if room[2:].min() > 0.3 else 1
    columns = max((one for one in range(1, count + 1) if not count % one), key=lambda one: _cell_side(room, count, one))
    cell = room[2:] / (columns, count // columns)
    font = min(0.04, cell.min() / 6) if count > 1 and rng.random() < 0.7 else 0.0
    pieces: Block = []
    for number in range(count):
        aspect = float(np.exp(rng.uniform(-0.6, 0.6)))
        cutout = draw_cutout(rng, (round(48 * min(aspect, 1)), round(48 / max(aspect, 1))))
        aspect = cutout.width / cutout.height
        tall = min(cell[1] - 2 * font, cell[0] / aspect) * (0.88 if count > 1 else rng.uniform(0.9, 1))
        rows = [[Piece("product", 0, 0, tall * aspect, tall, image=encode_picture(cutout, compress_level=1))]]
        if font:
            rows.append(_text(rng, "price", (3, 4), font, 9))
        block = blocks.stacked(rows, 0.5, 0.4 * font)
        corner = room[:2] + cell * divmod(number, columns)[::-1]
        pieces += moved(block, *(corner + (cell - extent(block)) * (0.5, 1 if font else 0.5)))
    return pieces


def _cell_side(room: Area, count: int, columns: int) -> float:
    return float(min(room[2] / columns, room[3] * columns / count))


def _pictured(rng: Generator, canvas: Canvas, area: Area, has_panel: bool) -> Canvas:
    """`area` is in shares of the canvas, and holds the subject. With a panel, the picture ends there too."""
    size = np.array([canvas.width, canvas.height]) * _PICTURE_SIDE / max(canvas.width, canvas.height)
    whole = (round(size[0]), round(size[1]))
    left, top, width, height = (area * np.tile(whole, 2)).round().astype(int).tolist()
    picture, subject = draw_ground(rng, whole), Image.new("L", whole)
    cutout = draw_cutout(rng, (round(width * rng.uniform(0.55, 0.95)), round(height * rng.uniform(0.6, 0.98))))
    corner = (left + (width - cutout.width) // 2, top + round((height - cutout.height) * rng.uniform(0.4, 1)))
    picture.paste(cutout, corner, cutout)
    subject.paste(round(rng.uniform(210, 255)), corner, cutout)
    if has_panel:
        photo = picture.crop((left, top, left + width, top + height))
        picture.paste(tuple(rng.integers(0, 30, 3) + rng.choice([20, 222], p=[0.35, 0.65])), (0, 0, *whole))
        picture.paste(photo, (left, top))
    subject = subject.filter(ImageFilter.BoxBlur(rng.uniform(0.3, 2)))
    image, saliency = (encode_picture(one, "JPEG", quality=85) for one in (picture, subject))
    return canvas.model_copy(
        update={"image": image, "saliency": saliency, "image_method": "drawn", "saliency_method": "drawn"}
    )
