"""Pascal VOC's XML, a file for each picture, as labelImg, CVAT, Roboflow and Label Studio write it."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from layoutloop.datasets.readers.annotation_files import annotation_files, design_splits, listed_splits
from layoutloop.datasets.readers.picture_folders import OWN_FOLDERS, PictureFolders
from layoutloop.datasets.readers.raw import (
    NO_CLASS,
    RawBox,
    RawLayout,
    Read,
    Reading,
    Unusable,
    box_of,
    copy_in,
    degrees_of,
    four_numbers,
    is_ignored,
    size_of,
)
from layoutloop.layout.text_files import LONGEST_RECORD


def read_voc(reading: Reading) -> Iterator[Read]:
    paths, folders = annotation_files(reading, ".xml"), PictureFolders(reading, reading.root, OWN_FOLDERS)
    splits, listed = design_splits(reading, paths), listed_splits(reading)
    stems = Counter(path.stem.lower() for path in paths)
    unannotated = {Path(name).stem.lower() for name in folders.pictures()} - stems.keys()
    for path in paths:
        file = reading.name_of(path)
        record = Path(file).with_suffix("").as_posix()
        try:
            root = _parse(path)
            if root.tag != "annotation":
                reading.counts["other_xml_files"] += 1
                reading.notes.append(f"{file} begins with <{root.tag}>, and not with <annotation>")
                continue
            boxes = [box for item in root.findall("object") if (box := _box(item, reading))]
            raw = RawLayout(file, record, splits[path] or listed.get(path.stem), _size(root), boxes, name=path.stem)
            # Renaming a picture with its annotation file leaves the old name inside, so that name comes second.
            found = folders.find_for(path, stems[path.stem.lower()] == 1)
            inner = (root.findtext("filename") or "").strip()
            if found.image is None and inner and Path(inner).stem.lower() not in stems:
                found = folders.find(inner, [*Path(file).parent.parts])
            if isinstance(found.image, Path):
                unannotated.discard(found.image.stem.lower())
            yield reading.put_on(raw, found) if boxes else raw
        except Unusable as fault:
            yield fault.of(file, record)
    if reading.source.files is None and reading.location.is_dir():
        reading.counts.update("unannotated" for _ in unannotated)


def _parse(path: Path) -> Element:
    try:
        if path.stat().st_size > LONGEST_RECORD:
            raise Unusable(f"a file of over {LONGEST_RECORD:,} bytes")
        return ElementTree.parse(path).getroot()
    except (OSError, ParseError, ValueError, LookupError) as error:  # a declared entity is a ValueError
        raise Unusable("a file that is not plain, valid XML", error) from error


def _numbers(parent: Element | None, *names: str) -> list[str]:
    # A tool that follows its user's locale writes decimal commas.
    return [((parent is not None and parent.findtext(name)) or "").strip().replace(",", ".") for name in names]


def _size(root: Element) -> tuple[float, float] | None:
    """labelImg writes 0 for a picture that it could not measure."""
    width, height = _numbers(root.find("size"), "width", "height")
    return None if {width, height} & {"", "0"} else size_of(width, height)


def _box(item: Element, reading: Reading) -> RawBox | None:
    """Its corners are taken as they are written, as the tools do. The VOC challenge itself counted pixels from 1."""
    attributes = {child.tag.lower(): (child.text or "").strip() for child in item}
    for attribute in item.findall("attributes/attribute"):  # CVAT's
        attributes[(attribute.findtext("name") or "").strip().lower()] = attribute.findtext("value") or ""
    if is_ignored(attributes):
        reading.counts["ignored_regions"] += 1
        return None
    if not (label := (item.findtext("name") or "").strip().lower()):
        raise Unusable(NO_CLASS, "an object has no name")
    if (turned := item.find("robndbox")) is not None:  # roLabelImg's, in radians
        x, y, width, height = four_numbers(_numbers(turned, "cx", "cy", "w", "h"))
        rotation = math.degrees(degrees_of(*_numbers(turned, "angle")))
        return RawBox(label, x - width / 2, y - height / 2, width, height, copy_in(attributes), rotation=rotation)
    box = box_of(label, _numbers(item.find("bndbox"), "xmin", "ymin", "xmax", "ymax"), "xyxy")
    return box._replace(text=copy_in(attributes), rotation=degrees_of(attributes.get("rotation")))
