import hashlib
import json
import sys
from collections import Counter, defaultdict
from functools import reduce
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image, ImageChops
from pydantic import ValidationError

from layoutloop.datasets.cleaning import Cleaned, cleaned
from layoutloop.datasets.locations import locate
from layoutloop.datasets.readers.raw import BAD_PICTURE, Reading
from layoutloop.datasets.source_tables import describe
from layoutloop.errors import UserError, explain
from layoutloop.layout.files import VERDICT_KEY
from layoutloop.layout.pictures import (
    Picture,
    UnreadablePicture,
    encode_picture,
    open_picture,
    picture_bytes,
    picture_size,
)
from layoutloop.layout.records import FINISHED
from layoutloop.layout.samples import Reject
from layoutloop.params.data import FileSource

_MOST_ELEMENTS = 1000


def print_layouts(settings: dict[str, Any], renamings: list[str], picture_folder: Path | None) -> None:
    """Layouts go to standard output; rejects and counts to standard error."""
    if wrong := [renaming for renaming in renamings if "=" not in renaming]:
        raise UserError(f"--class {wrong[0]}: write OLD=NEW, or OLD= to drop the class")
    classes = {old: new or None for old, _, new in (renaming.rpartition("=") for renaming in renamings)}
    try:
        source = FileSource(**settings, classes=classes, origin="real")
    except ValidationError as error:
        raise UserError(explain(error).replace("boxes is", "--boxes is").replace("remove ", "remove --")) from error
    reading, printed = Reading(source, locate(source)), 0
    for result in cleaned(reading, defaultdict(lambda: _MOST_ELEMENTS)):
        if isinstance(result, Cleaned):
            try:
                line = json.dumps(_record(result, picture_folder, reading.counts), ensure_ascii=False)
                sys.stdout.buffer.write(f"{line}\n".encode(errors="backslashreplace"))
                printed += 1
                continue
            except UnreadablePicture as error:
                result = Reject(result.file, str(result.layout.id), BAD_PICTURE, str(error))
        reading.counts["rejected"] += 1
        print(f"rejected for {result.reason}: {describe(result)}", file=sys.stderr)
    if not printed:
        raise UserError(f"{source.path} holds no usable layout in the format {source.format}")
    counts = ", ".join(f"{name.replace('_', ' ')}: {count}" for name, count in (+reading.counts).items())
    print(f"printed: {printed}, {counts}", file=sys.stderr)


def _record(result: Cleaned, folder: Path | None, counts: Counter[str]) -> dict[str, Any]:
    layout, pictures = result.layout, result.pictures
    counts["without_their_picture"] += pictures.missing is not None
    image = _named([] if pictures.image is None else [pictures.image], folder, counts)
    canvas = {
        **{"width": layout.canvas.width, "height": layout.canvas.height, "image": image},
        "saliency": _named(list(pictures.maps), folder, counts),
        "image_method": FINISHED if image and pictures.shows_elements else None,
    }
    elements = [
        _given({**vars(item), "image": _named([] if item.image is None else [item.image], folder, counts)})
        for item in layout.elements
    ]
    verdict = None if result.verdict is None else result.verdict.qualified
    return _given(
        {"id": layout.id, "domain": layout.domain, "canvas": _given(canvas), "elements": elements, VERDICT_KEY: verdict}
    )


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _named(pictures: list[Picture], folder: Path | None, counts: Counter[str]) -> str | None:
    """The path of one picture, or of the maximum of several maps."""
    if not pictures:
        return None
    size = picture_size(pictures[0])
    if folder is None:
        if len(pictures) == 1 and isinstance(pictures[0], Path):
            return str(pictures[0].absolute())
        counts["pictures_that_need_--save-pictures"] += 1
        return None
    if len(pictures) > 1:
        content = encode_picture(reduce(ImageChops.lighter, (open_picture(one, "L").resize(size) for one in pictures)))
    else:
        content = picture_bytes(pictures[0])
    path = folder / f"{hashlib.sha256(content).hexdigest()[:24]}.{str(Image.open(BytesIO(content)).format).lower()}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}; choose another folder") from error
    return str(path.absolute())
