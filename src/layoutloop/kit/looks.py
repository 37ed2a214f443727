"""The looks that a poster may have without a kit: its type, its shapes, and how its colours follow its picture's."""

from dataclasses import dataclass
from typing import Any

from layoutloop.export.colours import WHITE, Colour, contrast, shade
from layoutloop.export.palette import Palette
from layoutloop.layout.records import Align, Role, Style

Hue = tuple[float, float]

PILL = 1000
_PLAIN: tuple[Role, ...] = ("subline", "body", "small_print")
_ACCENT_ON_GROUND = 4.8
# The lightness and the vividness of each ground, in the picture's hue.
_GROUNDS = {"pale": (0.945, 0.6), "tinted": (0.85, 0.95), "deep": (0.13, 0.7), "rich": (0.25, 1.0)}
_PAPERS: dict[str, Colour] = {"cream": (246, 241, 231), "white": WHITE, "black": (20, 20, 22)}


@dataclass(frozen=True)
class BuiltInLook:
    """Of `grounds` it takes the first on which the logo shows. `align` is for copy that is read from the left."""

    grounds: tuple[str, ...]
    align: Align
    styles: dict[Role, Style]

    def palettes(self, hue: Hue) -> list[Palette]:
        return [_palette(hue, _PAPERS.get(name) or shade(hue, *_GROUNDS[name])) for name in self.grounds]


def _palette(hue: Hue, ground: Colour) -> Palette:
    is_dark = contrast(WHITE, [ground]) > _ACCENT_ON_GROUND
    ink, steps = (WHITE, (0.66, 0.76, 0.86)) if is_dark else (shade(hue, 0.11, 0.5), (0.42, 0.36, 0.3, 0.24, 0.18))
    accents = (shade(hue, lightness, 1.15) for lightness in steps)
    return Palette(ground, ink, next((one for one in accents if contrast(one, [ground]) >= _ACCENT_ON_GROUND), ink))


def _look(grounds: str, align: Align, headline: Style, plain: str, **others: dict[str, Any]) -> BuiltInLook:
    styles: dict[Role, Style] = {"headline": headline, **dict.fromkeys(_PLAIN, Style(font=plain))}
    styles["price"] = Style(**{"font": headline.font, "weight": headline.weight} | others.get("price", {}))
    styles["button"] = Style(**{"font": plain} | others["button"])
    return BuiltInLook(tuple(grounds.split()), align, styles)


_GEOMETRIC, _HEAVY = Style(font="Poppins", weight=600, tracking=-0.02), Style(font="Lato", weight=900, tracking=-0.01)
_SERIF, _CONDENSED = (
    Style(font="DM Serif Display", weight=400),
    Style(font="Barlow Condensed", weight=700, uppercase=True),
)
_CAPITALS = {"uppercase": True, "tracking": 0.08}
_BADGE = {"shape": "ellipse"}

LOOKS = {
    "modern": _look("pale deep", "left", _GEOMETRIC, "Poppins", button={"radius": PILL, "weight": 600}),
    "editorial": _look("cream deep", "left", _SERIF, "Lato", button={"radius": 0, **_CAPITALS}),
    "bold": _look("black white", "left", _CONDENSED, "Lato", button={"radius": 0, **_CAPITALS}),
    "market": _look("tinted rich", "left", _HEAVY, "Lato", button={"radius": PILL}, price=_BADGE),
    "boutique": _look("deep pale", "centre", _SERIF, "Lato", button={"radius": PILL}),
    "clean": _look("white rich", "centre", _GEOMETRIC, "Lato", button={}),
}
