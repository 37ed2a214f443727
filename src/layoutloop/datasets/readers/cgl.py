"""CGL-Dataset, and CGL-Dataset V2 with its texts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from layoutloop.datasets.readers.annotation_files import named_split, pass_over_placeholders
from layoutloop.datasets.readers.cgl_texts import Text, read_texts, with_texts
from layoutloop.datasets.readers.classes import CGL, numbered
from layoutloop.datasets.readers.coco import coco_files
from layoutloop.datasets.readers.picture_folders import PUBLISHED_FOLDERS, PictureFolders
from layoutloop.datasets.readers.raw import (
    Pictures,
    RawLayout,
    Read,
    Reading,
    Unusable,
    is_erased,
    poster_name,
    public_key,
    size_of,
)
from layoutloop.errors import UserError


def read_cgl(reading: Reading) -> Iterator[Read]:
    folders = PictureFolders(reading, reading.root, PUBLISHED_FOLDERS)
    for content in coco_files(reading):
        content.categories = content.categories or numbered(CGL)
        file, split, stem = reading.name_of(content.path), named_split(reading, content.path), content.path.stem
        if reading.source.format == "cgl-v2" and stem.lower() == "test":
            pass_over_placeholders(reading, content.path, len(content.images))
            continue
        texts: dict[int, list[Text]] = {}
        if reading.source.format == "cgl-v2" and split in ("train", None):
            texts = read_texts(_texts_of(reading, content.path), len(content.images))
            split = None  # its one annotated file holds CGL's training and test posters alike
        for position, (image, boxes) in enumerate(content.pages()):
            try:
                if isinstance(boxes, Unusable):
                    raise boxes
                if not boxes:
                    reading.counts["unannotated"] += 1
                    continue
                file_name, size = str(image.file_name or image.id), size_of(image.width, image.height)
                boxes = with_texts(boxes, texts.get(position, []), reading.counts)
                pictures = _pictures(folders, file_name, stem) if reading.wants_pictures() else Pictures()
                name = poster_name(file_name)
                keys = (public_key(name, "cgl"),)
                yield RawLayout(file, f"{stem}/{image.id}", split, size, boxes, pictures, name=name, keys=keys)
            except Unusable as fault:
                yield fault.of(file, f"{stem}/{image.id}")
        if reading.counts["texts_without_a_box"] > max(reading.counts["texts_tied"], 10):
            raise UserError(
                f"most texts in {_texts_of(reading, content.path)} lie on no text box of their poster. They name "
                f"posters by position, so {content.path} must list its images as it was released; download it again"
            )


def _texts_of(reading: Reading, annotations: Path) -> Path:
    folder, name = annotations.absolute().parent, f"{annotations.stem}.txt"
    places = [folder.parent / "texts", folder.parent / "text_content", folder / "texts", folder]
    for place in places:
        if (place / name).is_file() and not reading.is_output(place / name):
            return place / name
    raise UserError(f"{places[0] / name} does not exist; add it, or use the format cgl to read the boxes alone")


def _pictures(folders: PictureFolders, file_name: str, stem: str) -> Pictures:
    """V2 names erased pictures that its users are to make themselves. Without one, CGL's own poster serves."""
    found = folders.find(file_name, [stem])
    if not is_erased(file_name):
        return found
    if found.image is not None:
        return replace(found, shows_elements=False)
    return folders.find(f"{poster_name(file_name)}.jpg", [stem])
