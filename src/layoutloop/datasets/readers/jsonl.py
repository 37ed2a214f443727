"""layoutloop's own records, as the commands read and print them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from layoutloop.datasets.readers.annotation_files import annotation_files, named_split
from layoutloop.datasets.readers.raw import BAD_PICTURE, Pictures, RawLayout, Read, Reading, Unusable, box_of
from layoutloop.errors import UserError, explain
from layoutloop.layout.files import VERDICT_KEY, file_records
from layoutloop.layout.pictures import UnreadablePicture
from layoutloop.layout.records import FINISHED, POSTER, Brief
from layoutloop.layout.text_files import size_now


def read_jsonl(reading: Reading) -> Iterator[Read]:
    paths = annotation_files(reading, ".jsonl", ".json")
    # Taken before any record is given, since a pipe may lead the records back into one of these files.
    sizes = {path: size_now(path) for path in paths}
    for path, size in sizes.items():
        file, split = reading.name_of(path), named_split(reading, path)
        prefix = f"{Path(file).with_suffix('').as_posix()}/" if len(paths) > 1 else ""
        for number, (place, record) in enumerate(file_records(path, size), start=1):
            try:
                raw = _layout(record, reading, path, RawLayout(file, str(number), split, None, []))
            except Unusable as fault:
                yield fault.of(file, place)
            else:
                raw.id = prefix + raw.id
                yield raw


def _layout(record: Any, reading: Reading, path: Path, raw: RawLayout) -> RawLayout:
    if isinstance(record, UserError):
        raise Unusable("a line that is not JSON", record)
    if isinstance(record, dict) and VERDICT_KEY in record:
        raise Unusable("a verdict", "a judged layout is no example to learn from; `layoutloop labels import` reads it")
    try:
        # A brief takes no reversed box, and here those are to be mended.
        boxes = [element.pop("box", None) for element in record.get("elements") or ()]
        fields = {"domain": reading.source.domain or POSTER, **record}
        brief = Brief.model_validate(fields, context={"folder": path.parent})
    except ValidationError as error:
        raise Unusable("a record that is no layout", explain(error)) from error
    except (AttributeError, TypeError) as error:
        raise Unusable("a record that is no layout", "it needs a canvas and a list of elements") from error
    except UnreadablePicture as error:
        raise Unusable(BAD_PICTURE, error) from error
    canvas, wants_pictures = brief.canvas, reading.wants_pictures()
    raw.id, raw.size, raw.domain = brief.id or raw.id, (canvas.width, canvas.height), brief.domain
    raw.boxes = [
        box_of(item.label, box)._replace(text=item.text, image=item.image if wants_pictures else None, id=item.id)
        for item, box in zip(brief.elements, boxes, strict=True)
    ]
    if wants_pictures:
        maps = () if canvas.saliency is None else (canvas.saliency,)
        raw.pictures = Pictures(canvas.image, canvas.image_method == FINISHED, maps)
    raw.name = brief.id
    return raw
