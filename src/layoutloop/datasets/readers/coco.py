"""COCO detection files, such as PubLayNet's or a team's own."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from layoutloop.datasets.readers.annotation_files import annotation_files, named_split, splits_named
from layoutloop.datasets.readers.classes import domain_of
from layoutloop.datasets.readers.coco_file import CocoFile
from layoutloop.datasets.readers.picture_folders import OWN_FOLDERS, Folders, PictureFolders
from layoutloop.datasets.readers.raw import Pictures, RawLayout, Read, Reading, Unusable, group_of, poster_name, size_of
from layoutloop.errors import UserError
from layoutloop.layout.records import DOCUMENT
from layoutloop.layout.samples import Split
from layoutloop.params.data import Pinned

log = logging.getLogger(__name__)


def coco_files(reading: Reading) -> Iterator[CocoFile]:
    """Those with boxes. A folder may hold other JSON files too, and lists of images without annotations."""
    for path in annotation_files(reading, ".json"):
        content = CocoFile.read(path)
        if not content.images and (content.is_annotated or path == reading.location):
            raise UserError(f"{path} has no 'images'; a COCO file lists images, annotations and categories")
        if content.is_annotated:
            if content.ignored_regions:
                reading.counts["ignored_regions"] += content.ignored_regions
            yield content
        else:
            log.info("%s has no annotations, and is passed over", path)
            reading.notes.append(f"{reading.name_of(path)} has no 'annotations'")
            reading.counts["unannotated"] += len(content.images)


def read_coco(reading: Reading) -> Iterator[Read]:
    folders = PictureFolders(reading, reading.root, OWN_FOLDERS)
    is_listed = isinstance(reading.source.splits, Pinned)
    for content in coco_files(reading):
        if not content.categories:
            raise UserError(f"{content.path} has no 'categories'; list each class with its id and name")
        file, split = reading.name_of(content.path), named_split(reading, content.path)
        domain = reading.source.domain or domain_of(content.categories.values())
        stem = Path(file).with_suffix("").as_posix()
        # The picture of a document's page is its content, not a background.
        wants_pictures = reading.wants_pictures(by_default=domain != DOCUMENT)
        # Where no folder is named for this side of the split, the pictures of both sides share one.
        is_apart = wants_pictures and split is not None and _is_training(split) in _sides(folders.names)
        numbers = reading.source.classes.keys() - content.categories.values()
        content.categories = {key: key if key in numbers else name for key, name in content.categories.items()}
        for image, boxes in content.pages():
            record, name = f"{stem}/{image.id}", str(image.file_name or image.id)
            try:
                if isinstance(boxes, Unusable):
                    raise boxes
                if not boxes:
                    reading.counts["unannotated"] += 1
                    continue
                pictures = Pictures()
                if wants_pictures:
                    pictures = folders.find(
                        name, stem.split("/"), partial(_may_serve, split if is_apart else None, name)
                    )
                size, listed_as = size_of(image.width, image.height), poster_name(name) if is_listed else None
                yield RawLayout(
                    file, record, split, size, boxes, pictures, domain, listed_as, group=group_of(image.group)
                )
            except Unusable as fault:
                yield fault.of(file, record)


def _may_serve(split: Split | None, file_name: str, folders: Folders) -> bool:
    """`val/1.jpg` never stands in for a missing `train/1.jpg`, unless the record itself names that folder."""
    sides = _sides(folder for folder in folders if folder not in file_name.lower())
    return split is None or not sides or _is_training(split) in sides


def _sides(folders: Iterable[str]) -> set[bool]:
    return {_is_training(split) for folder in folders for split in splits_named(folder)}


def _is_training(split: Split) -> bool:
    return split == "train"
