"""The Parquet copies of PKU, CGL, CGL V2 and PubLayNet on Hugging Face."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from layoutloop.datasets.readers.annotation_files import annotation_files, named_split, pass_over_placeholders
from layoutloop.datasets.readers.cgl_texts import text_at, with_texts
from layoutloop.datasets.readers.classes import CGL, PKU, PUBLAYNET, domain_of
from layoutloop.datasets.readers.parquet_file import Row, entries, open_parquet, picture_in, rows_of
from layoutloop.datasets.readers.raw import (
    Pictures,
    RawBox,
    RawLayout,
    Read,
    Reading,
    Unusable,
    box_of,
    identifier,
    is_erased,
    is_ignored,
    poster_name,
    public_key,
    size_of,
)
from layoutloop.errors import UserError
from layoutloop.layout.records import DOCUMENT

_FACTS = ["image_id", "file_name", "width", "height", "annotations", "text_annotations"]
_CLEAN, _FINISHED = ["inpainted_poster", "canvas"], ["original_poster", "image"]
_MAPS = ["saliency_map", "saliency_map_sub", "basnet_saliency_map", "pfpn_saliency_map"]
_PKU_SIZE = (513, 750)


def read_hub_copy(reading: Reading) -> Iterator[Read]:
    paths = annotation_files(reading, ".parquet")
    training = sorted({reading.name_of(path.parent) for path in paths if "train" in path.stem.lower()})
    if len(training) > 1:
        raise UserError(f"{reading.location} has several configurations; choose one, as in files: '{training[0]}/*'")
    splits = {path: named_split(reading, path) for path in paths}
    for path, split in splits.items():
        with open_parquet(path) as file:
            schema, name = file.schema_arrow, reading.name_of(path)
            if "annotations" not in schema.names:
                raise UserError(f"{path} has no column annotations; for RALF's own shards, use the format ralf")
            # In V2's `ralf-style` configuration, which has inpainted posters, `test` is a part of the annotated ones.
            is_default_v2 = "text_annotations" in schema.names and "inpainted_poster" not in schema.names
            if "no_annotation" in path.stem or (is_default_v2 and split == "test"):
                pass_over_placeholders(reading, path, file.metadata.num_rows)
                continue
            if "text_annotations" in schema.names and split == "train" and "calibration" not in splits.values():
                split = None  # V2's `train` holds CGL's training and test posters alike
            classes = _class_names(schema)
            domain = reading.source.domain or domain_of(classes)
            wants_pictures = reading.wants_pictures(by_default=domain != DOCUMENT)
            for number, row in enumerate(rows_of(file, _FACTS + (_CLEAN + _FINISHED + _MAPS) * wants_pictures), 1):
                record = f"{path.stem.partition('-')[0]}/{identifier(row.get('image_id', f'{path.stem}-{number}'))}"
                raw = RawLayout(name, record, split, None, [], domain=domain)
                try:
                    if annotations := _annotations(row, reading):
                        file_name = _identify(raw, row, annotations[0])
                        boxes = [_box(annotation, classes) for annotation in annotations]
                        raw.boxes = with_texts(boxes, _texts(row), reading.counts)
                        raw.pictures = _pictures(row, file_name, path) if wants_pictures else Pictures()
                        yield raw
                    else:
                        reading.counts["unannotated"] += 1
                except Unusable as fault:
                    yield fault.of(name, raw.id)


def _identify(raw: RawLayout, row: Row, annotation: Row) -> str:
    """Fills in its size and what it is known by, which PKU's rows say only in their annotations."""
    file_name, is_pku = str(row.get("file_name") or annotation.get("poster_path") or ""), "box_elem" in annotation
    raw.size = size_of(row.get("width"), row.get("height")) or (_PKU_SIZE if is_pku else None)
    if file_name and raw.domain != DOCUMENT:
        raw.name = poster_name(file_name)
        raw.keys = (public_key(raw.name, "pku" if is_pku else "cgl"),)
        raw.id = f"train/{raw.name}" if is_pku else raw.id
    return file_name


def _class_names(schema: pa.Schema) -> Sequence[str]:
    """From the file's own description or, where it has none, by the columns that tell the four data sets apart."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]["annotations"]
    except (LookupError, TypeError, ValueError):
        features = None
    if names := _listed_names(features):
        return [name.lower() for name in names]
    fields = str(schema.field("annotations").type)
    if "cls_elem" in fields:
        return PKU
    if "category:" not in fields:
        return ()
    return PUBLAYNET if "annotation_id" in fields and "text_annotations" not in schema.names else CGL


def _listed_names(feature: Any) -> list[str]:
    if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
        return feature["names"]
    inner = feature.values() if isinstance(feature, dict) else feature if isinstance(feature, list) else ()
    return next(filter(None, map(_listed_names, inner)), [])


def _annotations(row: Row, reading: Reading) -> list[Row]:
    try:
        annotations = [annotation for annotation in entries(row["annotations"]) if annotation]
    except ValueError as error:
        raise Unusable("lists of unequal length") from error
    elements = [annotation for annotation in annotations if not is_ignored(annotation)]
    reading.counts.update(["ignored_regions"] * (len(annotations) - len(elements)))
    return elements


def _box(annotation: Row, classes: Sequence[str]) -> RawBox:
    category = annotation.get("cls_elem", annotation.get("category"))
    name = category.get("name") if isinstance(category, dict) else category
    if isinstance(name, int) and 0 <= name < len(classes):
        name = classes[name]
    label = identifier(annotation.get("category_id") if name is None else name).lower()
    if "box_elem" in annotation:
        return box_of(label, annotation["box_elem"], "xyxy")
    return box_of(label, annotation.get("bbox"))


def _texts(row: Row) -> list[Any]:
    try:
        return [
            text
            for item in entries((row.get("text_annotations") or {}).get("data"))
            for text in text_at(
                entries(item["points"]), item.get("user_selected_value"), item.get("category_description")
            )
        ]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise Unusable("texts without their places") from error


def _pictures(row: Row, file_name: str, path: Path) -> Pictures:
    clean, finished, maps = (
        [picture for column in columns if (picture := picture_in(row.get(column), path.parent))]
        for columns in (_CLEAN, _FINISHED, _MAPS)
    )
    if not clean and not finished:
        return Pictures(missing="its row has no picture")
    shows_elements = not clean and not (is_erased(file_name) and "original_poster" not in row)
    return Pictures([*clean, *finished][0], shows_elements, tuple(maps), may_be_stretched=bool(clean))
