"""`layoutloop convert`: prints a source as layouts, and saves the pictures that have no path."""

import hashlib
import json
import os
import re
import sys
from collections import Counter, defaultdict
from functools import partial, reduce
from itertools import count
from pathlib import Path
from typing import Any

from PIL import ImageChops
from pydantic import ValidationError

from layoutloop.datasets.cleaning import Cleaned, cleaned
from layoutloop.datasets.locations import locate
from layoutloop.datasets.readers.frames import require_same_shape
from layoutloop.datasets.readers.raw import BAD_PICTURE, Reading, Unusable
from layoutloop.datasets.readers.recognition import naming_the_format
from layoutloop.datasets.source_tables import commonest_reasons, cures_for, describe, why_empty
from layoutloop.errors import UserError, explain
from layoutloop.layered.files import format_of
from layoutloop.layout.files import FAULTS_KEY, GROUP_KEY, VERDICT_KEY
from layoutloop.layout.pictures import (
    Picture,
    UnreadablePicture,
    encode_picture,
    open_picture,
    picture_bytes,
    picture_format,
    picture_size,
)
from layoutloop.layout.records import FINISHED, Layout
from layoutloop.layout.samples import Reject
from layoutloop.params.data import FileSource
from layoutloop.store.safeguards import require_outside_outputs

_MOST_ELEMENTS = 1000
_OPTIONS = {"boxes": "--boxes", "boxes_on": "--boxes-on", "units": "--units", "classes": "--class"}
_STDOUT, _STDERR = 1, 2
_DIGEST_LENGTH = 24
_SAVED_NAME = re.compile(rf"([0-9a-f]{{{_DIGEST_LENGTH}}})(-\d+)?\.\w+")


def print_layouts(settings: dict[str, Any], renamings: list[str], picture_folder: Path | None) -> None:
    """Layouts go to standard output; rejects and counts to standard error."""
    if wrong := [renaming for renaming in renamings if "=" not in renaming]:
        raise UserError(f"--class {wrong[0]}: write OLD=NEW, or OLD= to drop the class")
    settings = {**settings, "format": settings["format"] or format_of(Path(settings["path"]))}
    if settings["format"] is None:
        raise UserError(f"give the format of {settings['path']} with --format; `layoutloop convert --help` lists them")
    if picture_folder:
        require_outside_outputs(picture_folder, "--save-pictures")
    classes = {old: new or None for old, _, new in (renaming.rpartition("=") for renaming in renamings)}
    try:
        source = FileSource(**settings, classes=classes, origin="real")
    except ValidationError as error:
        raise UserError(_as_options(explain(error))) from error
    is_output = partial(_is_output, [os.fstat(_STDOUT), os.fstat(_STDERR)], picture_folder)
    reading = Reading(source, locate(source), is_output=is_output)
    with naming_the_format(reading):
        _print_all(reading, picture_folder)


def _as_options(message: str) -> str:
    """Names each setting as the command line does."""
    for key, option in _OPTIONS.items():
        message = re.sub(rf"`{key}`|^{key}(?=:| is)|(?<=remove ){key}$", option, message)
    return message


def _print_all(reading: Reading, picture_folder: Path | None) -> None:
    printed, rejects = 0, list[Reject]()
    for result in cleaned(reading, defaultdict(lambda: _MOST_ELEMENTS)):
        if isinstance(result, Cleaned):
            try:
                require_same_shape(result.layout.canvas, result.pictures)
                line = json.dumps(_record(result, picture_folder, reading.counts), ensure_ascii=False)
                sys.stdout.buffer.write(f"{line}\n".encode(errors="backslashreplace"))
                printed += 1
                continue
            except UnreadablePicture as error:
                result = Reject(result.file, str(result.layout.id), BAD_PICTURE, str(error))
            except Unusable as fault:
                result = fault.of(result.file, str(result.layout.id))
        reading.counts["rejected"] += 1
        rejects.append(result)
        print(f"rejected for {result.reason}: {describe(result)}", file=sys.stderr)
    cures = [_as_options(cure) for cure in cures_for(rejects, too_many="drop some `classes`")]
    if not printed:
        why = "; ".join([commonest_reasons(rejects), *cures]) if rejects else why_empty(reading.counts, reading.notes)
        raise UserError(f"{reading.source.path} holds no usable layout in the format {reading.source.format}: {why}")
    for cure in cures:
        print(f"to mend: {cure}", file=sys.stderr)
    counts = ", ".join(f"{name.replace('_', ' ')}: {number}" for name, number in (+reading.counts).items())
    print(f"printed: {printed}, {counts}", file=sys.stderr)


def _is_output(streams: list[os.stat_result], picture_folder: Path | None, path: Path) -> bool:
    """A file that one of `streams` goes to, or a picture that `_save` put in the folder, in this run or another."""
    try:
        status = path.stat()
        if any(os.path.samestat(status, stream) for stream in streams):
            return True
        saved = _SAVED_NAME.fullmatch(path.name)
        if picture_folder is None or saved is None:
            return False
        return path.parent.samefile(picture_folder) and saved[1] == _digest(path.read_bytes())
    except OSError:  # the reader reports a file that cannot be read
        return False


def _record(result: Cleaned, folder: Path | None, counts: Counter[str]) -> dict[str, Any]:
    heading = {"id": result.layout.id, GROUP_KEY: result.group, "domain": result.layout.domain}
    own = _boxes(result, folder, counts) if result.design is None else _design(result.design, folder, counts)
    verdict = None if result.verdict is None else result.verdict.qualified
    return _given({**heading, **own, VERDICT_KEY: verdict, FAULTS_KEY: result.faults})


def _boxes(result: Cleaned, folder: Path | None, counts: Counter[str]) -> dict[str, Any]:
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
    return {"canvas": _given(canvas), "elements": elements}


def _design(design: Layout, folder: Path | None, counts: Counter[str]) -> dict[str, Any]:
    """Whole. Without a folder, a picture that has no path is written into the record."""

    def located(part: Any) -> Any:
        given = {key: one for key in ("image", "saliency") if (one := getattr(part, key, None))}
        paths = {key: _named([one], folder, counts) for key, one in given.items() if folder or isinstance(one, Path)}
        return part.model_copy(update=paths)

    fields = {"canvas": located(design.canvas), "elements": tuple(map(located, design.elements))}
    return design.model_copy(update=fields).model_dump(mode="json", exclude_defaults=True, exclude={"id", "domain"})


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
    try:
        return str(_save(content, folder).absolute())
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}; choose another folder") from error


def _save(content: bytes, folder: Path) -> Path:
    """Named by its digest, with a number added if a different file has that name."""
    digest = _digest(content)
    suffix = picture_format(content).lower()
    path = folder / f"{digest}.{suffix}"
    numbers = count(2)
    while os.path.lexists(path):
        if path.is_file() and path.read_bytes() == content:
            return path
        path = folder / f"{digest}-{next(numbers)}.{suffix}"
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / f".layoutloop-{os.getpid()}.partial"
    try:
        unfinished.write_bytes(content)
        return unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]
