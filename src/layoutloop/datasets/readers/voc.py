"""Pascal VOC's XML, a file for each picture, as labelImg, CVAT, Roboflow and Label Studio write it."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from layoutloop.datasets.readers.annotation_files import annotation_files
from layoutloop.datasets.readers.picture_folders import OWN_FOLDERS, PictureFolders, read_one_per_picture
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
    def fill(path: Path, raw: RawLayout) -> str | None:
        root = _parse(path)
        if root.tag != "annotation":
            reading.counts["other_xml_files"] += 1
            reading.notes.append(f"{raw.file} begins with <{root.tag}>, and not with <annotation>")
            return None
        raw.boxes = [box for item in root.findall("object") if (box := _box(item, reading))]
        raw.size = _size(root)
        return (root.findtext("filename") or "").strip()

    folders = PictureFolders(reading, reading.root, OWN_FOLDERS)
    yield from read_one_per_picture(folders, annotation_files(reading, ".xml"), fill)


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
