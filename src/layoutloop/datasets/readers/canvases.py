"""A folder of backgrounds without annotations, such as PKU's and CGL's test canvases. All of them are test data."""

from collections.abc import Iterator
from pathlib import Path

from layoutloop.datasets.readers.picture_folders import PUBLISHED_FOLDERS, PictureFolders
from layoutloop.datasets.readers.raw import Pictures, RawLayout, Read, Reading, Unusable
from layoutloop.errors import UserError
from layoutloop.layout.records import POSTER


def read_canvases(reading: Reading) -> Iterator[Read]:
    if not reading.location.is_dir():
        raise UserError(f"{reading.location} is a file; the format canvases reads a folder of pictures")
    folders, source = PictureFolders(reading, reading.location, PUBLISHED_FOLDERS), reading.source
    for name in folders.pictures():
        if source.files is None or Path(name).match(source.files):
            try:
                maps = folders.find(Path(name).name, [*Path(name).parent.parts]).maps
            except Unusable as fault:
                yield fault.of(name, name)
                continue
            pictures = Pictures(reading.location / name, False, maps)
            yield RawLayout(name, name, "test", None, [], pictures, source.domain or POSTER, name=name, is_bare=True)
