"""What `generate` makes of an ad that `--template` or `--like` names."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from layoutloop.adapting.contents import is_cutout
from layoutloop.adapting.template import named, read_ad, with_fonts
from layoutloop.feeds.feed import Feed, columns_in
from layoutloop.layered.files import is_layered
from layoutloop.layout.csv_files import rows_or_errors
from layoutloop.layout.files import file_records, record_as
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Element, Layout

# The reader numbers the pictures that name one column. What it makes of a picture's shadow is no such picture.
_PICTURE_FIELD = re.compile(r"(\{[^{}]+\})( \d+)?")
_PRICE_NAME = re.compile(r"price|cost|amount|preis|prix|precio|prezzo|pre[cç]o|prijs")
_PRICE = re.compile(r"\D{0,12}\d[\d.,' \u00a0\u202f]*\D{0,12}")


def is_design(path: Path) -> bool:
    """A layered file, or one JSON record in which every element has a box and every text a size."""
    if is_layered(path):
        return True
    records = [record for _, record in file_records(path)]
    elements = records[0].get("elements") if len(records) == 1 and isinstance(records[0], dict) else None
    if not (elements and isinstance(elements, list) and all(isinstance(one, dict) for one in elements)):
        return False
    styles = [one.get("style") for one in elements if one.get("text")]
    return all(one.get("box") for one in elements) and any(styles) and all("size" in (one or ()) for one in styles)


def ad_and_feed(path: Path, ad_path: Path, fonts: Sequence[str]) -> tuple[Layout, list[str], Feed]:
    """With what could not be read of the ad. The feed gives a brief of contents for each row."""
    if is_layered(ad_path):
        ad, remarks = read_ad(ad_path, fonts)
        ad, fields = with_frames(ad)
    else:
        (ad, fields), remarks = _styled_json(ad_path), []
        ad = with_fonts(ad, fonts)
    texts, elements = [one for one in ad.elements if one.text], []
    needed = needed_texts(texts, path, ad_path)
    for one in ad.elements:
        if one.text or one.id in fields:
            own: dict[str, Any] = {"id": one.id, "label": one.label, "role": one.role}
            is_optional = one.optional if one.optional is not None else bool(one.text) and one.id not in needed
            elements.append(
                own | {"optional": is_optional} | ({"text": one.text} if one.text else {"image": fields[one.id]})
            )
    canvas = {"width": ad.canvas.width, "height": ad.canvas.height}
    template = {"id": ad.id, "canvas": canvas, "elements": elements}
    made_by = ad_path.stem if columns_in([ad.id]) else ad.id
    return ad.model_copy(update={"id": made_by}), remarks, Feed(path, ad_path, template, is_ad=True)


def with_frames(ad: Layout) -> tuple[Layout, dict[str | None, str]]:
    """And by id, the column that each picture names. One that has no clear parts marks a frame."""
    found = ((one.id, _PICTURE_FIELD.fullmatch(one.id or "")) for one in ad.elements if one.image)
    ad, fields = named(ad), {name: field[1] for name, field in found if field}
    framed = [one for one in ad.elements if one.id in fields and one.role != "logo" and not is_cutout(one)]
    pictures = (one.model_copy(update={"role": "photo"}) if one in framed else one for one in ad.elements)
    return ad.model_copy(update={"elements": tuple(pictures)}), fields


def needed_texts(texts: list[Element], path: Path, ad_path: Path) -> set[str | None]:
    """The headline, the largest type, and whatever may be a price: by its role, its column's name or its cells."""
    columns = columns_in([one.text for one in texts])
    filled, short = dict.fromkeys(columns, 0), dict.fromkeys(columns, 0)
    for _, row in rows_or_errors(path, columns, (), f"those that {ad_path} names") if columns else ():
        for name in columns if isinstance(row, dict) else ():
            cell = row.get(name) or ""  # type: ignore[union-attr]
            filled[name] += bool(cell)
            short[name] += bool(_PRICE.fullmatch(cell))
    priced = {name for name in columns if _PRICE_NAME.search(name) or 2 * short[name] > filled[name]}
    with_fields = [one for one in texts if columns_in([one.text])]
    largest = [max(some, key=lambda one: (one.style and one.style.size) or 0) for some in (texts, with_fields) if some]
    return {
        one.id
        for one in texts
        if one.role in ("headline", "price") or one in largest or priced & set(columns_in([one.text]))
    }


def _styled_json(path: Path) -> tuple[Layout, dict[str | None, str]]:
    """And by id, the paths that name a column. Noise stands in for those pictures."""
    ((place, record),) = file_records(path)
    noise = encode_picture(Image.fromarray(np.random.default_rng(0).integers(96, 160, (128, 128), dtype=np.uint8)))
    parts = [one for one in (record.get("canvas"), *record["elements"]) if isinstance(one, dict)]
    paths = [one.get("image") if columns_in([one.get("image")]) else None for one in parts]
    for one, field in zip(parts, paths, strict=True):
        one |= {"image": noise} if field else {}
    ad = named(record_as(Layout, {"id": path.stem} | record, f"{path}, {place}", path.parent, 1))
    in_order = paths[len(paths) - len(ad.elements) :]
    return ad, {one.id: field for one, field in zip(ad.elements, in_order, strict=True) if field}
