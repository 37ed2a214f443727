"""Slides and Photoshop files as a source: each design as upright boxes on a clean background."""

import logging
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from layoutloop.datasets.readers.annotation_files import annotation_files, design_splits
from layoutloop.datasets.readers.classes import EMBELLISHMENT
from layoutloop.datasets.readers.raw import Pictures, RawBox, RawLayout, Read, Reading, Unusable
from layoutloop.export.drawing import padded
from layoutloop.layered.files import SUFFIXES, designs_in
from layoutloop.layered.layers import (
    EFFECT,
    FULL_BLEED,
    Edges,
    Notes,
    Unreadable,
    as_box,
    covers,
    hull,
    painted,
    scale_of,
    share_inside,
    shared_edges,
)
from layoutloop.layout.photographs import frame_of
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import DOCUMENT, NO_STYLE, TEXT, UNDERLAY, Element, Layout, Style

logger = logging.getLogger(__name__)


def read_layered(reading: Reading) -> Iterator[Read]:
    format = reading.source.format
    for path, split in design_splits(reading, annotation_files(reading, *SUFFIXES[format])).items():
        file, remarks, name = reading.name_of(path), dict[str, None](), None
        stem = Path(file).with_suffix("").as_posix()
        try:
            for design in designs_in(path, format, Notes(reading.counts, reading.source.classes)):
                name = f"{stem}/{design.page}" if design.page else stem
                remarks |= dict.fromkeys(design.remarks_on(file))
                layout = design.layout.model_copy(update={"domain": reading.source.domain or design.layout.domain})
                raw = RawLayout(file, name, split, None, [], name=name)
                yield as_boxes(layout, reading, raw, is_whole=design.is_exported)
        except Unreadable as fault:
            yield Unusable(fault.reason, fault.detail).of(file, stem)
        if name is None:
            reading.notes.append(f"{file} has no slides or artboards that show")
        for remark in remarks:
            logger.warning("%s", remark)


def as_boxes(design: Layout, reading: Reading, raw: RawLayout, *, is_whole: bool = False) -> RawLayout:
    """With `is_whole`, every element stays one: none joins the background, and copy is not parted from its shape."""
    size = raw.size = (design.canvas.width, design.canvas.height)
    raw.domain, raw.boxes, raw.pictures = design.domain, [], Pictures()
    raw.design = _renamed(design, reading)
    backdrop = [] if is_whole else [one for one in design.elements if _is_backdrop(one, size)]
    elements = [one for one in design.elements if one not in backdrop and one.label != EFFECT]
    # A slide's footer and number alone are no layout, and neither is what its master shows.
    if not is_whole and all(one.role == "small_print" or one.layer < 0 for one in elements):
        reading.notes.append(f"{raw.id} shows nothing but a background")
        return raw
    wants_pictures = reading.wants_pictures(by_default=raw.domain != DOCUMENT)
    for element in elements:
        style, box = element.style or NO_STYLE, element.box
        assert box is not None
        if not (edges := shared_edges(hull(box, style.rotation), (0, 0, *size))):
            continue
        if element.text and element.label == TEXT and (style.fill or style.outline) and not is_whole:
            raw.boxes.append(RawBox(UNDERLAY, *as_box(edges)))
        under = raw.boxes[-1] if raw.boxes else None
        if (
            element.text
            and under
            and under.label == UNDERLAY
            and not is_whole
            and share_inside(hull(under[1:5]), edges) > FULL_BLEED
        ):
            edges = shared_edges(hull(padded(box, style.padding), style.rotation), edges) or edges
        has_picture = wants_pictures and element.image is not None and element.label not in (UNDERLAY, EMBELLISHMENT)
        image = _shown(element, edges, scale_of(size)) if has_picture else None
        # To the models, a photograph in a frame is a picture like any other.
        role = "picture" if element.role == "photo" else element.role
        raw.boxes.append(RawBox(element.label, *as_box(edges), element.text, image, element.id, role))
    if wants_pictures:
        raw.pictures = Pictures(_background(design, backdrop), may_be_stretched=True)
    return raw


def with_crops(design: Layout, reading: Reading, raw: RawLayout) -> RawLayout:
    """`raw` has a box for each element already. A photograph's becomes a picture of what its frame shows."""
    raw.design, scale = _renamed(design, reading), scale_of((design.canvas.width, design.canvas.height))
    for place, (element, box) in enumerate(zip(design.elements, raw.boxes, strict=True)):
        if element.role == "photo":
            raw.boxes[place] = box._replace(role="picture", image=box.image and _shown(element, hull(box[1:5]), scale))
    return raw


def _renamed(design: Layout, reading: Reading) -> Layout:
    """By the source's `classes`, which may also drop a class."""
    labelled = ((one, reading.source.classes.get(one.label, one.label)) for one in design.elements)
    elements = tuple(one.model_copy(update={"label": label}) for one, label in labelled if label)
    return design.model_copy(update={"elements": elements})


def _is_backdrop(element: Element, size: tuple[float, float]) -> bool:
    assert element.box is not None
    is_artwork = element.layer < 0 and element.label in (UNDERLAY, EMBELLISHMENT)
    is_full_bleed = covers(hull(element.box, (element.style or NO_STYLE).rotation), size)
    return not element.text and element.label not in ("table", "figure") and (is_artwork or is_full_bleed)


def _shown(element: Element, edges: Edges, scale: float) -> bytes:
    return encode_picture(painted([element.model_copy(update={"text": None})], edges, scale), compress_level=1)


def _background(design: Layout, backdrop: list[Element]) -> bytes | None:
    """Fills of one colour are a blank canvas, and so is a white picture."""
    canvas, page = design.canvas, (0, 0, design.canvas.width, design.canvas.height)
    if canvas.image is not None:
        frame, crop = frame_of(canvas)
        style = Style(crop=crop, fill=canvas.backdrop, layer=min([0, *(one.layer for one in backdrop)]))
        backdrop = [Element(label=UNDERLAY, box=frame, image=canvas.image, style=style), *backdrop]
    if not backdrop:
        return None
    drawn = painted(backdrop, page, scale_of(page[2:]))
    ground = Image.new("RGBA", drawn.size, (canvas.look and canvas.look.ground) or "white")
    picture = Image.alpha_composite(ground, drawn).convert("RGB")
    if (plain := picture.getcolors(1)) and (
        plain[0][1] == (255, 255, 255) or all(one.image is None for one in backdrop)
    ):
        return None
    return encode_picture(picture, compress_level=1)
