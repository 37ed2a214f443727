"""A colour for each label."""

import zlib

Palette = dict[str, tuple[int, int, int]]

_LABELS = ("text", "underlay", "logo", "embellishment", "product", "title", "list", "table", "figure")

BRIGHT: Palette = {
    "yellow": (250, 205, 30),
    "cyan": (30, 200, 215),
    "pink": (250, 130, 190),
    "blue": (60, 110, 240),
    "grey": (130, 130, 130),
    "orange": (245, 140, 40),
    "purple": (150, 100, 220),
    "teal": (20, 140, 130),
    "green": (70, 180, 90),
}
# For the evaluator's pictures, in which red is kept for marks.
WITHOUT_RED: Palette = {
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "cyan": (0, 255, 255),
    "azure": (0, 128, 255),
    "teal": (0, 128, 128),
    "mint": (0, 255, 128),
    "dark green": (0, 128, 0),
    "navy": (0, 0, 128),
    "turquoise": (0, 192, 192),
}


def colour_of(label: str, palette: Palette) -> str:
    place = _LABELS.index(label) if label in _LABELS else zlib.crc32(label.encode())
    return list(palette)[place % len(palette)]
