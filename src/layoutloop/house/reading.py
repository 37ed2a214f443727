"""Reads a folder of past ads: slides, Photoshop files and styled JSON, each design whole."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from layoutloop.adapting.cropping import Survey
from layoutloop.adapting.guides import as_seen
from layoutloop.adapting.parts import parts_of, style_of
from layoutloop.adapting.template import named, with_fonts
from layoutloop.datasets.readers.annotation_files import annotation_files, design_splits
from layoutloop.datasets.readers.raw import Reading, Unusable
from layoutloop.errors import UserError
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import miniature
from layoutloop.export.drawing import missing_fonts, pixel_size
from layoutloop.house.looks import PICTURES
from layoutloop.layered.files import SUFFIXES, is_layered, read_designs
from layoutloop.layout.files import file_records, record_as
from layoutloop.layout.photographs import with_picture
from layoutloop.layout.pictures import encode_picture, picture_bytes, picture_size
from layoutloop.layout.records import PHOTO, POSTER, Element, Layout
from layoutloop.layout.samples import Ingested, Reject

log = logging.getLogger(__name__)

_LONGEST_SIDE, _QUALITY = 1600, 88


def design_files(reading: Reading) -> list[Path]:
    return annotation_files(reading, *SUFFIXES["pptx"], *SUFFIXES["psd"], ".json", ".jsonl")


def past_ads(name: str, reading: Reading, survey: Survey) -> Iterator[Ingested | Reject]:
    """Of the source `name`. Each photograph has its subject as its `focus`."""
    files, ids, remarks = design_files(reading), Counter[str](), dict[str, str]()
    splits = design_splits(reading, files) if reading.source.splits == "own" else {}
    for path in files:
        file = reading.name_of(path)
        for record, design in _designs(path, Path(file).with_suffix("").as_posix(), remarks):
            reading.counts["read"] += 1
            try:
                ad = _whole(design, survey)
            except UserError as error:
                log.warning("warning: %s is left out: %s", record, error)
                yield Unusable("a design that cannot be used", error).of(file, record)
                continue
            ids[record] += 1
            ad = ad.model_copy(update={"id": record if ids[record] == 1 else f"{record}-{ids[record]}"})
            remarks.update({f"the font {font} is not installed": record for font in missing_fonts(ad)})
            key = hashlib.sha256(repr((ad.canvas, ad.elements)).encode()).hexdigest()[:32]
            yield Ingested(f"{name}/{ad.id}", name, reading.source.origin, splits.get(path), ad, keys=(key,))
    for remark, record in remarks.items():
        log.warning("warning: %s, as in %s", remark, record)


def _designs(path: Path, stem: str, remarks: dict[str, str]) -> Iterator[tuple[str, Layout | UserError]]:
    try:
        if is_layered(path):
            for design in read_designs(path):
                remarks.update({f"not drawn: {lost}": stem for lost in design.lost})
                yield stem + str(design.layout.id).removeprefix(path.stem), design.layout
            return
        records = list(file_records(path))
    except UserError as error:
        yield stem, error
        return
    for number, (place, record) in enumerate(records, start=1):
        name = f"{stem}-{number}" if len(records) > 1 else stem
        try:
            yield name, record_as(Layout, record, place, path.parent, number)
        except UserError as error:
            yield name, error


def _whole(design: Layout | UserError, survey: Survey) -> Layout:
    if isinstance(design, UserError):
        raise design
    pixel_size(design.canvas)
    if not (texts := [one for one in design.elements if one.text]):
        raise UserError("it has no copy; an ad's words must be text, and not part of a picture")
    if not all(style_of(one).size for one in texts):
        raise UserError("it has copy without a style.size; only finished designs teach a brand")
    ad = named(with_fonts(design, ()))
    parts_of(ad)  # what cannot be set fails here
    elements = tuple(_with_subject(shrunk(one, _LONGEST_SIDE), survey) for one in ad.elements)
    return ad.model_copy(update={"domain": POSTER, "elements": elements, "made_by": None, "left_out": ()})


def shrunk(element: Element, side: int) -> Element:
    """With its picture's bytes. A photograph or a product has at most that side."""
    if element.image is None:
        return element
    if element.role not in PICTURES or max(picture_size(element.image)) <= side:
        return element.model_copy(update={"image": picture_bytes(element.image)})
    small = miniature(open_element(element.image), side)
    return with_picture(element, encode_picture(small, "JPEG" if small.mode == "RGB" else "PNG", quality=_QUALITY))


def _with_subject(element: Element, survey: Survey) -> Element:
    if element.role != PHOTO or element.image is None:
        return element
    seen = as_seen(element, survey)
    assert seen.image is not None
    scale = np.tile(np.divide(picture_size(element.image), picture_size(seen.image)), 2)
    focus, *faces = (
        box and tuple(np.multiply(box, scale).round(1).tolist()) for box in (seen.focus, *(seen.faces or ()))
    )
    return element.model_copy(update={"focus": focus, "faces": tuple(faces) or None})
