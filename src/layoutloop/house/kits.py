"""Writes down what each look's ads do, as a kit. The team's copy of it is replaced only while nobody has edited it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from layoutloop.adapting.parts import area, has_shape, inked, is_effect, style_of
from layoutloop.export.backgrounds import open_element
from layoutloop.export.colours import LEAST_CONTRAST, contrast, from_hex, hex_colour, striking_colour
from layoutloop.export.cutouts import cutout
from layoutloop.export.fonts import is_installed
from layoutloop.house.looks import ground_of, is_shape, ornament_name
from layoutloop.layout.pictures import encode_picture, picture_size
from layoutloop.layout.reading_order import reading_order
from layoutloop.layout.records import COPY_ROLES, Element, Layout, Look
from layoutloop.store import paths
from layoutloop.store.atomic import set_aside, write_bytes

_HEADING = """\
# Your brand, as its past ads have it. Edit it, and `layoutloop generate` follows at once.
# No run replaces it once you have. A key that you delete stays as the ads have it, but a deleted ornament or look goes.
# `order` is the order in which the copy is read, and `layers` run from the bottom up. See docs/brand.md.
"""
_OF_COPY = ("weight", "italic", "colour", "align", "line_height", "tracking", "uppercase")
_OF_SHAPES = ("shape", "radius", "fill", "opacity", "outline", "rotation")
_WIDEST_MARGIN = 10  # percent

Files = dict[str, bytes]


def _usual(values: Iterable[Any]) -> Any:
    return next(iter(Counter(values).most_common(1)), (None,))[0]


def fill_of(element: Element) -> str | None:
    """Of a free-form shape too."""
    if element.image is None or not is_shape(element):
        return style_of(element).fill
    return hex_colour(striking_colour(open_element(element.image)))


def colours_of(ads: Sequence[Layout]) -> dict[str, str]:
    ground = _usual(ground_of(ad) or (ad.canvas.look or Look()).ground for ad in ads)
    elements = [one for ad in ads for one in ad.elements if not is_effect(one)]
    copy = [one for one in elements if one.text and not has_shape(one)]
    inks = (_usual(style_of(one).colour for one in copy if one.role == role) for role in COPY_ROLES)
    ink = next((one for one in inks if one and contrast(from_hex(one), [from_hex(ground)]) >= LEAST_CONTRAST), None)
    accents = (
        _usual(set_off for one in elements if one.role == role and (set_off := fill_of(one) or style_of(one).colour))
        for role in ("button", "price", "ornament", "headline")
    )
    accent = next((one for one in accents if one not in (None, ground, ink)), None)
    return {name: code for name, code in (("ground", ground), ("ink", ink), ("accent", accent)) if code}


def _style(elements: Sequence[Element], colours: Mapping[str, str]) -> dict[str, Any]:
    """Sizes differ with the canvas, and so are left to the ads."""
    keys, names = (*_OF_COPY * bool(elements[0].text), *_OF_SHAPES), {code: name for name, code in colours.items()}
    style = {key: _usual(getattr(style_of(one), key) for one in elements) for key in keys}
    style["fill"] = _usual(map(fill_of, elements))
    if outline := style["outline"]:
        style["outline"] = {"colour": names.get(outline.colour, outline.colour), "width": round(outline.width, 1)}
    style |= {key: names.get(style[key], style[key]) for key in style.keys() & {"colour", "fill"}}
    return {key: round(value, 3) if isinstance(value, float) else value for key, value in style.items() if value}


def _ranked(sequences: Iterable[Sequence[str | None]]) -> list[str]:
    """By how often each comes before the others."""
    wins = defaultdict[str, list[bool]](list)
    for sequence in ([*dict.fromkeys(filter(None, one))] for one in sequences):
        for place, name in enumerate(sequence):
            wins[name] += [other > place for other in range(len(sequence)) if other != place]
    return sorted(wins, key=lambda name: -mean(wins[name] or [0]))


def _read(ad: Layout) -> list[str | None]:
    copy = ad.model_copy(update={"elements": tuple(one for one in ad.elements if one.text)})
    return [copy.elements[place].role for place in reading_order(copy)] if copy.elements else []


def _margin(ads: Sequence[Layout]) -> str:
    """The least that their copy and logos keep. What bleeds keeps none."""
    shares = [_WIDEST_MARGIN]
    for ad in ads:
        page = np.array([ad.canvas.width, ad.canvas.height])
        marks = (inked(one) for one in ad.elements if one.text or one.role == "logo")
        shares += [100 * min(*edges[:2], *page - edges[2:]) / page.min() for edges in marks]
    return f"{math.floor(2 * min(share for share in shares if share >= 1)) / 2:g}%"


def _picture(elements: Sequence[Element]) -> bytes:
    """The largest copy of it, as it shows."""
    one = max(elements, key=lambda one: area(inked(one)))
    assert one.image is not None
    picture, (left, top, width, height) = (
        open_element(one.image),
        style_of(one).crop or (0, 0, *picture_size(one.image)),
    )
    scale = picture.width / picture_size(one.image)[0]
    return encode_picture(picture.crop(np.multiply((left, top, left + width, top + height), scale).round().tolist()))


def _kit(ads: Sequence[Layout], prefix: str, files: Files) -> dict[str, Any]:
    """Adds its pictures to `files`."""
    colours, by_role = colours_of(ads), defaultdict[str, list[Element]](list)
    for one in (one for ad in ads for one in ad.elements if not is_effect(one)):
        by_role[ornament_name(one) or str(one.role)].append(one)
    fonts = {role: _usual(style_of(one).font for one in by_role.get(role, ())) for role in COPY_ROLES}
    kit: dict[str, Any] = {
        "colours": colours,
        "fonts": {role: font for role, font in fonts.items() if font and is_installed(font)},
        "styles": {role: _style(by_role[role], colours) for role in (*COPY_ROLES, "photo") if role in by_role},
    }
    kit["styles"] = {role: style for role, style in kit["styles"].items() if style}
    if logos := [one for one in by_role["logo"] if one.image]:
        usual = _usual(one.image for one in logos)
        files[name := f"{prefix}logo.png"] = _picture([one for one in logos if one.image == usual])
        kit["logo"] = {"dark" if cutout(files[name]).shows_on([(255, 255, 255)]) else "light": name}
    for name in sorted(name for name, own in by_role.items() if own and ornament_name(own[0])):
        kit.setdefault("ornaments", {})[name] = entry = _style(by_role[name], colours)
        if not is_shape(by_role[name][0]):
            entry["image"] = f"{prefix}{name}.png"
            files[entry["image"]] = _picture(by_role[name])
    layers = (sorted(ad.elements, key=lambda one: style_of(one).layer or 0) for ad in ads)
    kit["order"] = _ranked(map(_read, ads))
    kit["layers"] = _ranked([one.role for one in own if not is_effect(one)] for own in layers)
    return {key: value for key, value in kit.items() if value}


def _take_shared(kits: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Moves out of them what they all say."""
    found = {}
    for key in [key for key in kits[0] if key not in ("colours", "ornaments") and all(key in kit for kit in kits)]:
        if all(kit[key] == kits[0][key] for kit in kits):
            for kit in kits:
                found[key] = kit.pop(key)
        elif isinstance(kits[0][key], dict) and (inner := _take_shared([kit[key] for kit in kits])):
            found[key] = inner
    return found


def learned_kit(looks: Mapping[str, Sequence[Layout]]) -> Files:
    """The kit and its pictures, by their names."""
    files: Files = {}
    kits = {name: _kit(ads, f"{name}-" if len(looks) > 1 else "", files) for name, ads in looks.items()}
    margin = {"margin": _margin([ad for ads in looks.values() for ad in ads])}
    if len(kits) > 1:
        content = _take_shared(list(kits.values())) | margin | {"looks": kits}
    else:
        content = next({"name": name} | kit | margin for name, kit in kits.items())
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.width, yaml.sort_base_mapping_type_on_output = 160, False  # type: ignore[assignment]
    yaml.dump(content, text)
    return {paths.KIT.name: (_HEADING + text.getvalue()).encode(), **files}


def hand_over(files: Files, workspace: Path) -> bool:
    """Returns whether the team's copy is now this kit."""
    kit, before = workspace / paths.KIT.parent, workspace / paths.UNEDITED_KIT.parent

    def is_unedited(name: str) -> bool:
        return (before / name).is_file() and (before / name).read_bytes() == (kit / name).read_bytes()

    earlier = {path.name for path in before.glob("*")} | {paths.KIT.name}
    there = [name for name in sorted(earlier | files.keys()) if (kit / name).is_file()]
    if paths.KIT.name in there and not all(is_unedited(name) for name in there if name in earlier):
        return False
    set_aside(workspace, [paths.KIT.parent / name for name in there if not is_unedited(name)])
    for folder in (kit, before):
        for name in earlier - files.keys():
            (folder / name).unlink(missing_ok=True)
    for name, content in files.items():
        for folder in (kit, before):
            write_bytes(folder / name, content)
    return True
