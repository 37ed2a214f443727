"""layoutloop's own records, as the commands read and print them."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from layoutloop.datasets.readers.annotation_files import annotation_files, named_split
from layoutloop.datasets.readers.raw import (
    BAD_PICTURE,
    VERDICT,
    Pictures,
    RawLayout,
    Read,
    Reading,
    Unusable,
    box_of,
    group_of,
    identifier,
)
from layoutloop.errors import UserError, explain
from layoutloop.layout.files import FAULTS_KEY, GROUP_KEY, VERDICT_KEY, file_records
from layoutloop.layout.photographs import flattened
from layoutloop.layout.pictures import UnreadablePicture
from layoutloop.layout.records import FINISHED, POSTER, Brief, Layout
from layoutloop.layout.samples import Verdict
from layoutloop.layout.text_files import size_now

_VERDICTS = {
    **dict.fromkeys(("true", "yes", "y", "pass", "passed", "1", "qualified"), True),
    **dict.fromkeys(("false", "no", "n", "fail", "failed", "0", "unqualified"), False),
}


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
            except UnreadablePicture as error:
                yield Unusable(BAD_PICTURE, error).of(file, place)
            else:
                raw.id = prefix + raw.id
                yield raw


def _layout(record: Any, reading: Reading, path: Path, raw: RawLayout) -> RawLayout:
    if isinstance(record, UserError):
        raise Unusable("a line that is not JSON", record)
    if isinstance(record, dict):
        raw.group = group_of(record.pop(GROUP_KEY, None))
        if VERDICT_KEY in record:
            raw.faults = record.pop(FAULTS_KEY, None)
            raw.verdict = _verdict(record.pop(VERDICT_KEY), record)
    try:
        # A brief takes no reversed box, and here those are to be mended.
        boxes = [element.pop("box", None) for element in record.get("elements") or ()]
        fields = {"domain": reading.source.domain or POSTER, **record}
        brief = Brief.model_validate(fields, context={"folder": path.parent})
    except ValidationError as error:
        raise Unusable("a record that is no layout", explain(error)) from error
    except (AttributeError, TypeError) as error:
        raise Unusable("a record that is no layout", "it needs a canvas and a list of elements") from error
    canvas, wants_pictures = brief.canvas, reading.wants_pictures()
    raw.id, raw.size, raw.domain = brief.id or raw.id, (canvas.width, canvas.height), brief.domain
    raw.boxes = [
        box_of(item.label, box)._replace(
            text=item.text, image=item.image if wants_pictures else None, id=item.id, role=item.role
        )
        for item, box in zip(brief.elements, boxes, strict=True)
    ]
    raw.name = brief.id
    if wants_pictures:
        canvas = flattened(canvas)
        maps = () if canvas.saliency is None else (canvas.saliency,)
        raw.pictures = Pictures(canvas.image, canvas.image_method == FINISHED, maps, may_be_stretched=True)
    is_dressed = brief.elements and all(one.style and one.style.layer is not None for one in brief.elements)
    if not is_dressed or min(min(box[3:5]) for box in raw.boxes) < 0:
        return raw
    from layoutloop.datasets.readers.layers import as_boxes, with_crops  # drawing is slow to load

    placed = [one.model_copy(update={"box": box[1:5]}) for one, box in zip(brief.elements, raw.boxes, strict=True)]
    design = Layout(**dict(brief) | {"elements": placed})
    # What `convert` printed of a slide gives what the slide would. A result, or a judged poster, keeps its boxes.
    return (with_crops if brief.made_by or raw.verdict else as_boxes)(design, reading, raw)


def _verdict(given: Any, layout: dict[str, Any]) -> Verdict:
    """The file does not say who judged, so only its source's `credit` can."""
    if (qualified := _VERDICTS.get(identifier(given).lower())) is None:
        raise Unusable(f"{VERDICT} that is neither true nor false", repr(given))
    digest = hashlib.sha256(json.dumps([layout, qualified], sort_keys=True).encode()).hexdigest()
    return Verdict(f"jsonl/{digest[:24]}", qualified, credit="")
