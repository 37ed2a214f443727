"""Tells which format a source's files plainly have, for the message when they were read as another."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from layoutloop.datasets.readers.annotation_files import files_under
from layoutloop.datasets.readers.raw import Reading
from layoutloop.errors import UserError
from layoutloop.layout.csv_files import rows_or_errors

_FILES_TRIED, _BYTES_READ = 200, 2**16

# What the files are, and the formats that read them. The first of those is the one to suggest.
Kind = tuple[str, tuple[str, ...]]

_BY_SUFFIX: dict[str, Kind] = {
    **dict.fromkeys((".pptx", ".pptm"), ("PowerPoint slides", ("pptx",))),
    **dict.fromkeys((".psd", ".psb"), ("Photoshop files", ("psd",))),
    **dict.fromkeys((".ppt", ".odp", ".key", ".ppsx", ".potx"), ("slides that must first be saved as .pptx", ())),
    ".zip": ("an archive that must first be unpacked", ()),
}
_JSON, _TABLES = (".json", ".jsonl"), (".csv", ".tsv")
# The first row that fits a file's suffix and its beginning decides.
_BY_CONTENT: list[tuple[tuple[str, ...], bytes, Kind]] = [
    (_JSON, rb'"(conversations|label_answer)"\s*:', ("Uni-Layout's conversations", ("uni-layout",))),
    (_JSON, rb'"canvas"\s*:\s*\{', ("layoutloop's own records", ("jsonl",))),
    (
        _JSON,
        rb'^\W*\[.*"(original_width|was_cancelled|total_annotations)"\s*:',
        ("Label Studio's JSON export, and not its COCO export", ("label-studio",)),
    ),
    (_JSON, rb'"(images|annotations|categories)"\s*:\s*\[', ("COCO's JSON", ("coco", "cgl", "cgl-v2"))),
    (_JSON, rb'"shape_attributes"\s*:', ("VIA's own JSON, which must first be exported as COCO", ())),
    ((".xml",), rb"<annotation[\s/>]", ("Pascal VOC's XML", ("voc",))),
    ((".xml",), rb"<annotations>", ("CVAT's own XML, which must first be exported as COCO", ())),
    ((".txt",), rb"^(\xef\xbb\xbf)?\s*\d+([ \t]+[-\d.e]+){4,}\s", ("YOLO's labels", ("yolo",))),
]
_SUFFIXES = (*_BY_SUFFIX, ".parquet", *_TABLES, *{suffix for suffixes, _, _ in _BY_CONTENT for suffix in suffixes})


@contextmanager
def naming_the_format(reading: Reading) -> Iterator[None]:
    """Adds to an error what the files look like, if none of them looks like the source's format."""
    try:
        yield
    except UserError as error:
        kinds = Counter(filter(None, map(_kind, _some_files(reading))))
        is_pictures = reading.source.format == "canvases" and reading.counts["read"]
        if not kinds or is_pictures or any(reading.source.format in formats for _, formats in kinds):
            raise
        name, formats = max(kinds, key=lambda kind: (bool(kind[1]), kinds[kind]))
        cure = f"; use the format {formats[0]}" if formats else ""
        raise UserError(f"{error}. It looks like {name}{cure}") from error


def _some_files(reading: Reading) -> list[Path]:
    if not reading.location.is_dir():
        return [reading.location] if reading.location.is_file() else []
    return [reading.location / name for name in islice(files_under(reading, reading.location, _SUFFIXES), _FILES_TRIED)]


def _kind(path: Path) -> Kind | None:
    suffix = path.suffix.lower()
    with suppress(OSError, pa.ArrowException, UserError):
        if suffix in _TABLES and path.is_file():
            next(rows_or_errors(path, ["poster_path"], (), ""), None)
            return "PKU's table", ("pku", "layoutdit")
        if suffix == ".parquet":
            is_ralf = "center_x" in pq.read_schema(path).names
            return ("RALF's shards", ("ralf",)) if is_ralf else ("a copy from Hugging Face", ("parquet",))
        if suffix not in _BY_SUFFIX and path.is_file():
            with path.open("rb") as file:
                start = file.read(_BYTES_READ) + b"\n"
            fits = (kind for ends, sign, kind in _BY_CONTENT if suffix in ends and re.search(sign, start, re.DOTALL))
            return next(fits, None)
    return _BY_SUFFIX.get(suffix)
