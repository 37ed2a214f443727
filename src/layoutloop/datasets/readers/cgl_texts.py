"""CGL V2's texts. Nothing in its files ties a text to a box, so their places must."""

import ast
import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from layoutloop.datasets.readers.classes import PUBLISHED
from layoutloop.datasets.readers.raw import RawBox, picture_path
from layoutloop.errors import UserError
from layoutloop.layout.records import TEXT
from layoutloop.layout.text_files import numbered_lines

_LONGEST_LINE = 100_000
_LEAST_SHARE_INSIDE = 0.5


class Text(NamedTuple):
    top: float
    left: float
    bottom: float
    right: float
    copy: str


def read_texts(path: Path, images: int) -> dict[int, list[Text]]:
    """By the poster's position in the annotation file's list of `images`: `ali_anno_1/22.png` is the 23rd."""
    texts = defaultdict[int, list[Text]](list)
    for number, line in numbered_lines(path):
        try:
            entry = _literal(line.strip())
            position = int(picture_path(entry["image"]).stem)
            for item in entry["data"] or ():
                texts[position] += text_at(item["points"], item.get("userSelectedValue"), item.get("categoryDesc"))
        except (ValueError, SyntaxError, TypeError, LookupError, AttributeError, RecursionError, MemoryError) as error:
            raise UserError(
                f"{path}, line {number}: not a record with `image` and `data`, of at most {_LONGEST_LINE:,} "
                "characters; mend or remove the line"
            ) from error
        if not 0 <= position < images:
            raise UserError(f"{path}, line {number}: there is no image {position}, counted from 0; remove the line")
    return texts


def _literal(line: str) -> Any:
    if len(line) > _LONGEST_LINE:
        raise ValueError
    try:
        return json.loads(line)
    except json.JSONDecodeError:
        return ast.literal_eval(line)  # the release prints Python dicts; this reads their values and runs nothing


def text_at(points: list[dict[str, Any]], value: dict[str, Any] | None, category: str | None) -> list[Text]:
    """Nothing for an entry without words, or one that marks something other than a text."""
    copy = str((value or {}).get("name") or "").strip()
    if not copy or not points or PUBLISHED.get(str(category).lower(), TEXT) != TEXT:
        return []
    xs, ys = ([float(point[axis]) for point in points] for axis in "xy")
    return [Text(min(ys), min(xs), max(ys), max(xs), copy)]


def with_texts(boxes: list[RawBox], texts: list[Text], counts: Counter[str]) -> list[RawBox]:
    """Each text goes to the text box that it fits best. Several in one box are joined from the top down."""
    copies = defaultdict(list)
    for text in sorted(texts):
        fits = {index: _fit(text, box) for index, box in enumerate(boxes) if PUBLISHED.get(box.label) == TEXT}
        best = max(fits, key=fits.__getitem__, default=None)
        is_tied = best is not None and fits[best] > 0
        counts["texts_tied" if is_tied else "texts_without_a_box"] += 1
        copies[best if is_tied else None].append(text.copy)
    return [box._replace(text=" ".join(copies[index]) or box.text) for index, box in enumerate(boxes)]


def _fit(text: Text, box: RawBox) -> float:
    """Their IoU, or 0 unless half of the smaller lies in the other."""
    (left, right), (top, bottom) = sorted((box.left, box.left + box.width)), sorted((box.top, box.top + box.height))
    across, down = min(right, text.right) - max(left, text.left), min(bottom, text.bottom) - max(top, text.top)
    shared = max(across, 0) * max(down, 0)
    areas = ((text.right - text.left) * (text.bottom - text.top), abs(box.width * box.height))
    return shared / (sum(areas) - shared) if shared > _LEAST_SHARE_INSIDE * min(areas) else 0.0
