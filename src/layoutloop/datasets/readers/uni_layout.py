"""Uni-Layout's conversation files: the generator's data, and Layout-HF100k, in which a verdict is the answer."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from layoutloop.datasets.readers.annotation_files import annotation_files, named_split
from layoutloop.datasets.readers.classes import PRODUCT, PUBLISHED, domain_of
from layoutloop.datasets.readers.conversations import Entry, canvas_size, find_layout
from layoutloop.datasets.readers.picture_folders import OWN_FOLDERS, PictureFolders
from layoutloop.datasets.readers.raw import (
    RawLayout,
    Read,
    Reading,
    Unusable,
    box_of,
    identifier,
    poster_name,
    size_of,
)
from layoutloop.errors import UserError
from layoutloop.layout.pictures import UnreadablePicture, picture_size
from layoutloop.layout.records import DOCUMENT, TEXT
from layoutloop.layout.samples import Verdict
from layoutloop.layout.text_files import json_items

CREDIT = "the annotators of Layout-HF100k (Lu et al., Uni-Layout, ACM MM 2025; JD.com)"

_VERDICTS = {"0": False, "1": True}
_DOCUMENT_WORDS = re.compile(r"\b(document|paper|article)s?\b", re.IGNORECASE)
_BESIDE_A_LAYOUT = re.compile(r"(\W|the|is|here|layout|json)*", re.IGNORECASE)
_MOST_MISFITS = 0.1
_SLACK = 1.02


@dataclass(frozen=True)
class _Conversation:
    entries: list[Entry]
    prompt: str
    size: tuple[float, float] | None
    image: str | None
    product: str | None
    verdict: Verdict | None


def read_uni_layout(reading: Reading) -> Iterator[Read]:
    folders = PictureFolders(reading, reading.root, OWN_FOLDERS)
    for path in annotation_files(reading, ".json"):
        _require_convention(path, reading, folders)
        file, split = reading.name_of(path), named_split(reading, path)
        for number, record in enumerate(_records(path), start=1):
            name = f"{Path(file).with_suffix('').as_posix()}/{number}"
            try:
                yield _layout(_parse(record), reading, folders, RawLayout(file, name, split, None, []))
            except Unusable as fault:
                yield fault.of(file, name)


def _records(path: Path) -> Iterator[Any]:
    for key, record in json_items(path):
        if key is not None:
            raise UserError(f"{path} is not a list of conversations; correct the format, or choose the files to read")
        yield record


def _parse(record: Any) -> _Conversation:
    try:
        # The authors' script writes `question` and `label_answer`. Its `gpt_answer` is a model's, and is never read.
        turns = [turn["value"] for turn in record["conversations"]] if "conversations" in record else None
        prompt, answer = turns[:2] if turns is not None else (record["question"], record["label_answer"])
    except (LookupError, TypeError, ValueError) as error:
        raise Unusable("no prompt and answer") from error
    prompt, answer, image = str(prompt), identifier(answer), str(record.get("image") or "") or None
    if answer in _VERDICTS:
        name = hashlib.sha256(ascii((prompt, image, answer)).encode()).hexdigest()[:24]
        verdict = Verdict(f"layout-hf100k/{name}", _VERDICTS[answer], CREDIT)
        entries, prompt = find_layout(prompt)
    else:
        verdict, (entries, around) = None, find_layout(answer)
        if not _BESIDE_A_LAYOUT.fullmatch(around):  # reasoning may quote the very layout that it faults
            entries = []
    if not entries:
        raise Unusable(
            "no layout in its prompt" if verdict else "an answer that is neither a layout nor 0 or 1", answer
        )
    for entry in entries:  # copy may give sizes too
        prompt = prompt.replace(entry.copy, "") if entry.copy and not entry.copy.isdecimal() else prompt
    size, product = canvas_size(prompt), record.get("sku_id")
    return _Conversation(entries, prompt, size and size_of(*size), image, product and identifier(product), verdict)


def _layout(talk: _Conversation, reading: Reading, folders: PictureFolders, raw: RawLayout) -> RawLayout:
    convention = reading.source.boxes or "xyxy"
    raw.boxes = [box_of(entry.label, entry.numbers, convention)._replace(text=entry.copy) for entry in talk.entries]
    raw.size, raw.verdict = talk.size, talk.verdict
    labels = [reading.source.classes.get(box.label) or PUBLISHED.get(box.label) or box.label for box in raw.boxes]
    is_prose = set(labels) == {TEXT} and not any(box.text for box in raw.boxes) and _DOCUMENT_WORDS.search(talk.prompt)
    raw.domain = reading.source.domain or (DOCUMENT if is_prose else domain_of(labels))
    if raw.domain != DOCUMENT:
        is_cgl = talk.image is not None and "_!!" in talk.image
        raw.name = poster_name(talk.image or "") if is_cgl else None
        known_by = (raw.name or (talk.image and f"image/{talk.image}"), talk.product and f"sku/{talk.product}")
        raw.keys = tuple(filter(None, known_by))
    # Beside a verdict, the picture may be the one that was judged, with the boxes drawn on it.
    is_blank = raw.domain == DOCUMENT or (PRODUCT in labels and talk.verdict is not None)
    if talk.image is None or not reading.wants_pictures(by_default=not is_blank):
        return raw
    found = folders.find(talk.image, [])
    if PRODUCT in labels and found.image is not None and talk.verdict is None:
        product = labels.index(PRODUCT)
        raw.boxes[product] = raw.boxes[product]._replace(image=found.image)
    else:
        raw.pictures = replace(found, shows_elements=found.shows_elements and bool(talk.verdict))
    return raw


def _require_convention(path: Path, reading: Reading, folders: PictureFolders) -> None:
    """Read the wrong way, boxes come out reversed (xyxy) or leave the canvas (xywh). Some real ones leave it too."""
    convention = str(reading.source.boxes)
    misfits, total = Counter[str](), 0
    for record in _records(path):
        try:
            talk = _parse(record)
            size = talk.size or picture_size(folders.find(talk.image or "", []).image or b"")
        except (Unusable, UnreadablePicture):
            continue
        width, height = (_SLACK * side for side in ((1, 1) if reading.source.units == "fractions" else size))
        for left, top, third, fourth in (entry.numbers for entry in talk.entries):
            total += 1
            misfits["xyxy"] += third <= left or fourth <= top or third > width or fourth > height
            misfits["xywh"] += third <= 0 or fourth <= 0 or left + third > width or top + fourth > height
    other = "xywh" if convention == "xyxy" else "xyxy"
    if misfits[convention] > max(_MOST_MISFITS * total, 2 * misfits[other]):
        raise UserError(
            f"{path} contradicts boxes: {convention}. Read so, {misfits[convention]} of its {total} boxes are reversed "
            f"or leave the canvas, and as {other} {misfits[other]} do; set boxes to {other}"
        )
