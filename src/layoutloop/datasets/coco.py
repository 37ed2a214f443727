"""Streams COCO detection files, such as PubLayNet's, into layouts on blank canvases."""

import codecs
import logging
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import ijson
from pydantic import BaseModel, ConfigDict, ValidationError

from layoutloop.datasets.annotation_files import annotation_files
from layoutloop.errors import UserError, explain
from layoutloop.layout.records import Canvas, Element, Layout, Side
from layoutloop.layout.samples import Reject, Sample
from layoutloop.params.sources import FileSource

log = logging.getLogger(__name__)

# A box may overshoot its page by this share of the page, and is then cut to it.
_OVERSHOOT = 0.02


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Category(_Entry):
    id: int | str
    name: str


class _Page(_Entry):
    id: int | str
    width: Side
    height: Side


class _Annotation(_Entry):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]


Entry = TypeVar("Entry", bound=_Entry)


def read_coco(name: str, source: FileSource, element_limit: int) -> Iterator[Sample | Reject]:
    """One result for each entry of `images`. Only five numbers a box stay in memory."""
    for path, split in annotation_files(name, source).items():
        log.info("%s: %s", path, f"{split} data, by its name" if split else "to be divided by params.yaml: split")
        categories: dict[str, str] = {}
        for category in _entries(path, "categories", _Category):
            if categories.setdefault(str(category.id), category.name.strip()) != category.name.strip():
                raise UserError(f"{path}: several categories have the id {category.id}; give each its own")
        label_numbers, labels = {key: number for number, key in enumerate(categories)}, list(categories.values())
        pages: dict[str, tuple[float, float, array[float]]] = {}
        for page in _entries(path, "images", _Page):
            if str(page.id) in pages:
                raise UserError(f"{path}: several images have the id {page.id}; give each its own")
            pages[str(page.id)] = (page.width, page.height, array("d"))
        for number, annotation in enumerate(_entries(path, "annotations", _Annotation), start=1):
            if str(annotation.image_id) not in pages:
                raise UserError(
                    f"{path}, annotations entry {number}: no image has the id {annotation.image_id}; add it"
                )
            label_number = label_numbers.get(str(annotation.category_id), -1)
            pages[str(annotation.image_id)][2].extend((label_number, *annotation.bbox))
        for page_id, (width, height, numbers) in pages.items():
            try:
                elements = _elements(numbers, labels, width, height, element_limit)
            except ValueError as error:
                yield Reject(path.name, page_id, str(error))
                continue
            layout = Layout(domain=source.domain, canvas=Canvas(width=width, height=height), elements=elements)
            yield Sample(f"{name}/{path.stem}/{page_id}", name, source.origin, split, layout)


def _entries(path: Path, key: str, model: type[Entry]) -> Iterator[Entry]:
    number = 0
    try:
        with path.open("rb") as file:
            file.seek(len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0)
            entry: Any
            for entry in ijson.items(file, f"{key}.item", use_float=True):
                number += 1
                yield model.model_validate(entry)
    except ValidationError as error:
        raise UserError(f"{path}, {key} entry {number}: {explain(error)}") from error
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"{path} is not valid JSON in UTF-8 ({cause}); export or download it again") from error
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    if number == 0:
        raise UserError(f"{path} has no '{key}'; a COCO file lists images, annotations and categories")


def _elements(numbers: "array[float]", labels: list[str], width: float, height: float, limit: int) -> list[Element]:
    if not numbers:
        raise ValueError("no boxes")
    if len(numbers) > 5 * limit:
        raise ValueError(f"more than {limit} elements")
    elements = []
    for start in range(0, len(numbers), 5):
        label_number, left, top, box_width, box_height = numbers[start : start + 5]
        if label_number < 0 or not labels[int(label_number)]:
            raise ValueError("a box of an unknown class")
        left, box_width = _on_page(left, box_width, width)
        top, box_height = _on_page(top, box_height, height)
        elements.append(Element(label=labels[int(label_number)], box=(left, top, box_width, box_height)))
    return elements


def _on_page(start: float, length: float, page: float) -> tuple[float, float]:
    low, high = sorted((start, start + length))
    if low < -_OVERSHOOT * page or high > (1 + _OVERSHOOT) * page:
        raise ValueError("a box far outside the page")
    if length < 0 or low < 0 or high > page:
        start, length = max(low, 0), min(high, page) - max(low, 0)
    if length <= 0:
        raise ValueError("a box without area")
    return start, length
