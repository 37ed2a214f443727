"""What each layer is for: by its name where that says so, and otherwise by its copy, its size and its picture."""

import math
import re
import unicodedata

import numpy as np

from layoutloop.layered.layers import EFFECT, PICTURE, Layer, Notes, Size, area, covers, share_inside
from layoutloop.layout.records import TEXT, UNDERLAY, Role

# The first that a name has. "Sub title" is a subline, and "Price tag" no tagline.
_NAMES: dict[Role, str] = {
    "small_print": "small ?print|fine ?print|legal|terms|disclaimer|footer|footnote",
    "button": "button|btn|cta|call to action",
    "price": "price|cost|discount",
    "subline": "sub ?(line|title|head|heading|headline)|tagline|strapline",
    "headline": "headline|heading|title",
    "body": "body|description|paragraph",
}
_CLASSES: dict[Role, str] = {"logo": "logo", "container": UNDERLAY, "ornament": "embellishment"}
_HELD = 0.8
_BAND = 0.95  # of the canvas's width
# In characters.
_LONGEST_PRICE, _LONGEST_CURRENCY, _LONGEST_BUTTON, _LONGEST_SUBLINE = 20, 3, 32, 90
# Of the side of a square as large as the canvas.
_SMALL_PRINT = 0.021
# Of the canvas: its area, and how far from its edge a logo's centre may be.
_LARGEST_LOGO, _LARGEST_ORNAMENT, _LOGO_BAND = 0.05, 0.01, 0.25
_LOGO_COLOURS, _FLAT_LEVELS, _WORDMARK = 6, 8, 2.5


def give_roles(layers: list[Layer], size: Size, notes: Notes) -> None:
    """And labels. What a layer has already stays."""
    for layer in layers:
        if layer.text:
            layer.role = layer.role or _named(layer)
        elif layer.is_logo and not layer.label:
            layer.role = "logo"
    if not any(layer.role == "logo" for layer in layers) and (logos := [one for one in layers if _is_logo(one, size)]):
        min(logos, key=lambda one: _from_edge(one, size)).role = "logo"
    for place, layer in enumerate(layers):
        if not layer.text:
            layer.role = layer.role or _picture_role(layer, layers[place + 1 :], size)
    _give_copy_roles(layers, size)
    for layer in layers:
        usual = TEXT if layer.text else _CLASSES.get(layer.role or "picture", PICTURE)
        usual = PICTURE if layer.kind == "picture" and layer.role == "ornament" else usual
        layer.label = layer.label if layer.label == EFFECT else notes.class_named(layer.name) or layer.label or usual


def _named(layer: Layer) -> Role | None:
    """By the column that is nearly all its copy, or by its name. Photoshop names a layer for its words, at first."""
    text = " ".join(str(layer.text).split())
    column = re.fullmatch(r"[^{}]{0,8}\{([^{}]+)\}[^{}]{0,8}", text)
    for name in (column[1] if column else "", "" if " " in text and text.startswith(layer.name) else layer.name):
        words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
        if role := next((role for role, names in _NAMES.items() if re.search(rf"\b({names})\b", words)), None):
            return role
    return None


def _colours(layer: Layer) -> np.ndarray:
    """Of a sample of the pixels that show."""
    assert layer.image is not None
    pixels = np.asarray(layer.image.resize((64, 64), 0)).reshape(-1, 4)
    return pixels[pixels[:, 3] > 32, :3]


def _from_edge(layer: Layer, size: Size) -> float:
    x, y = (layer.box[0] + layer.box[2] / 2) / size[0], (layer.box[1] + layer.box[3] / 2) / size[1]
    return min(x, y, 1 - x, 1 - y)


def _is_logo(layer: Layer, size: Size) -> bool:
    """A small picture, nearly all in a few colours, that is near an edge or is wide and partly clear."""
    if layer.kind != "picture" or layer.image is None or layer.label or layer.column:
        return False
    largest = _LARGEST_LOGO / 2 if layer.is_opaque else _LARGEST_LOGO
    is_wordmark = not layer.is_opaque and layer.box[2] > _WORDMARK * layer.box[3]
    if area(layer.edges) > largest * math.prod(size) or (_from_edge(layer, size) > _LOGO_BAND and not is_wordmark):
        return False
    counts = np.sort(np.unique(_colours(layer) // 16, axis=0, return_counts=True)[1])
    return counts[-_LOGO_COLOURS:].sum() >= _HELD * counts.sum() and not (layer.is_opaque and len(counts) == 1)


def _picture_role(layer: Layer, above: list[Layer], size: Size) -> Role:
    holds = any(share_inside(other.edges, layer.edges) >= _HELD for other in above if other.label != EFFECT)
    if layer.label == EFFECT or layer.kind == "shape":
        is_filled = "fill" in layer.style or layer.image is not None
        has_copy = any(one.text and share_inside(one.edges, layer.edges) >= _HELD for one in above)
        is_panel = layer.label != EFFECT and is_filled and holds and (has_copy or _has_picture_within(layer, above))
        return "container" if is_panel else "ornament"
    if layer.image is None:
        return "picture"
    # Panels are often saved as pixels.
    is_flat = len(colours := _colours(layer)) and np.ptp(colours, axis=0).max() <= _FLAT_LEVELS
    if holds and is_flat and not layer.column and not (layer.is_opaque and covers(layer.edges, size)):
        return "container"
    if area(layer.edges) < _LARGEST_ORNAMENT * math.prod(size) and not layer.column:
        return "ornament"
    return "photo" if layer.is_opaque else "picture"


def _has_picture_within(shape: Layer, above: list[Layer]) -> bool:
    """A shape that only peeps out from behind a picture does not hold it."""
    return any(one.kind == "picture" and share_inside(one.edges, shape.edges) == 1 for one in above)


def _is_price(text: str) -> bool:
    has_sign = any(unicodedata.category(letter) == "Sc" or letter == "%" for letter in text)
    is_figure = has_sign or (sum(map(str.isalpha, text)) <= _LONGEST_CURRENCY and not re.fullmatch(r"[\d/ ]+", text))
    return len(text) <= _LONGEST_PRICE and bool(re.search(r"\d", text)) and is_figure


def _give_copy_roles(layers: list[Layer], size: Size) -> None:
    """From the largest type to the smallest, the slide's own before its master's."""
    texts = sorted((one for one in layers if one.text), key=lambda one: (one.is_inherited, -one.style["size"]))
    shapes = [one for one in layers if one.role == "container"]
    for layer in (one for one in texts if one.role is None):
        taken, text = {one.role for one in texts}, str(layer.text)
        under = [layer] if {"fill", "outline"} & layer.style.keys() else shapes
        is_small = layer.style["size"] <= _SMALL_PRINT * math.sqrt(math.prod(size))
        is_on_a_pill = any(
            share_inside(layer.edges, one.edges) >= _HELD
            and one.box[3] < min(one.box[2] / 1.5, 5 * layer.style["size"])
            and not (is_small and one.box[2] > _BAND * size[0])
            for one in under
        )
        is_paragraph = len(text) > _LONGEST_SUBLINE or text.count("\n") > 1
        if _is_price(text) and (layer is not texts[0] or "%" not in text):
            layer.role = "price"
        elif is_on_a_pill and len(text) <= _LONGEST_BUTTON and (layer is not texts[0] or len(texts) == 1):
            layer.role = "button"
        elif "headline" not in taken:
            layer.role = "headline"
        elif is_small and (
            taken & {"subline", "body"} or _from_edge(layer, size) < _LOGO_BAND / 2 or layer.is_inherited
        ):
            layer.role = "small_print"
        elif "subline" in taken or is_paragraph or (len(text) > _LONGEST_SUBLINE / 2 and text.endswith(".")):
            layer.role = "body"
        else:
            layer.role = "subline"
