"""A poster's three colours. They depend on its pictures alone, so they are the same at every size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export import colours
from layoutloop.export.backgrounds import open_background
from layoutloop.export.colours import BLACK, LEAST_CONTRAST, WHITE, Colour, contrast, from_hex, shade, tone
from layoutloop.export.cutouts import Cutout, cutout
from layoutloop.export.roles import logo_places
from layoutloop.layout.records import Brief, Look

_PLAIN_HUE = (0.6, 0.45)
_PALE, _PALE_BEHIND_WHITE, _DEEP = 0.945, 0.86, 0.13
_DARK_PICTURE, _NEARLY_WHITE = 0.13, 0.7
_VIVID = 0.2
_ACCENT_ON_GROUND, _OWN_ACCENT_ON_GROUND = 5.0, 2.5


class Palette(NamedTuple):
    """`ground` is for panels, `ink` for type, and `accent` for buttons and prices."""

    ground: Colour
    ink: Colour
    accent: Colour

    @property
    def look(self) -> Look:
        return Look(**{name: colours.hex_colour(colour) for name, colour in self._asdict().items()})


@dataclass(frozen=True)
class Pictures:
    """A brief's pictures, as far as they decide its colours."""

    photo: Image.Image | None
    products: list[Cutout]
    logos: list[Cutout]

    @classmethod
    def of(cls, brief: Brief) -> "Pictures":
        images = {place: one.image for place, one in enumerate(brief.elements) if one.image}
        photos = [images.pop(place) for place in list(images) if brief.roles[place] == "photo"]
        pictures = {place: cutout(image) for place, image in images.items()}
        logos, main = (
            [pictures.pop(place) for place in logo_places(brief)],
            brief.canvas.image or next(iter(photos), None),
        )
        return cls(None if main is None else colours.miniature(open_background(main)), list(pictures.values()), logos)

    @cached_property
    def hue(self) -> tuple[float, float]:
        coloured = [*filter(None, [self.photo]), *(one.small for one in (*self.products, *self.logos))]
        return colours.hue_and_saturation(colours.striking_colour(coloured[0])) if coloured else _PLAIN_HUE

    @cached_property
    def _logo_colours(self) -> list[Colour]:
        own = (colours.striking_colour(logo.small) for logo in self.logos)
        return [one for one in own if colours.chroma(one) > _VIVID]

    def _logos_accent(self, ground: Colour) -> Colour | None:
        return next((one for one in self._logo_colours if contrast(one, [ground]) >= _OWN_ACCENT_ON_GROUND), None)

    def first_suited(self, palettes: Sequence[Palette]) -> Palette | None:
        """On whose ground every logo and product shows as it is. A logo's own colour becomes the accent."""
        is_white = any(tone(one.small) > _NEARLY_WHITE for one in self.products)
        for palette in palettes:
            ground = np.array([palette.ground], dtype=np.uint8)
            carded = (
                one.own_ground and one.card_on(ground, is_logo=one in self.logos)
                for one in (*self.logos, *self.products)
            )
            is_lost = is_white and colours.luminance(palette.ground) > _NEARLY_WHITE
            if all(one.shows_on(ground) for one in self.logos) and not any(carded) and not is_lost:
                return palette._replace(accent=self._logos_accent(palette.ground) or palette.accent)
        return None

    def palette(self, look: Look, accent_from_logo: bool = True) -> Palette:
        """The colours that the look gives, and others that go with them."""
        ground, ink, accent = (code and from_hex(code) for code in (look.ground, look.ink, look.accent))
        ground = ground or _ground(self.hue, ink or None, self.photo, self.products, self.logos)
        inks = (shade(self.hue, 0.11, 0.5), WHITE, BLACK)
        ink = ink or colours.first_readable(inks, np.array([ground], dtype=np.uint8)) or BLACK
        accent = accent or (self._logos_accent(ground) if accent_from_logo else None)
        return _readable(Palette(ground, ink, accent or _accent(self.hue, ground, ink)))


def palette_for(brief: Brief) -> Palette:
    look = brief.canvas.look or Look()
    if look.ground and look.ink and look.accent:
        return _readable(Palette(*map(from_hex, (look.ground, look.ink, look.accent))))
    return Pictures.of(brief).palette(look, accent_from_logo=False)


def _readable(palette: Palette) -> Palette:
    ground, ink, _ = palette
    if contrast(ink, [ground]) < LEAST_CONTRAST:
        raise UserError(
            f"the ink {colours.hex_colour(ink)} has a contrast of {contrast(ink, [ground]):.1f}:1 on the ground "
            f"{colours.hex_colour(ground)}, and type needs {LEAST_CONTRAST}:1; change one of them"
        )
    return palette


def _ground(
    hue: tuple[float, float],
    ink: Colour | None,
    photo: Image.Image | None,
    products: Sequence[Cutout],
    logos: Sequence[Cutout],
) -> Colour:
    """As the ink and the logo need it; else the pictures' own, or like the photograph, or unlike a white product."""
    is_white = any(tone(one.small) > _NEARLY_WHITE for one in products)
    pale, deep = shade(hue, _PALE_BEHIND_WHITE if is_white else _PALE, 0.6), shade(hue, _DEEP, 0.7)
    is_dark = tone(photo) < _DARK_PICTURE if photo else is_white
    own = filter(None, (one.own_ground for one in (*products, *logos)))
    grounds = [*own, *((deep, pale) if is_dark else (pale, deep))]

    def objections(ground: Colour) -> tuple[bool, int]:
        is_unreadable = ink is not None and contrast(ink, [ground]) < LEAST_CONTRAST
        return is_unreadable, sum(not one.shows_on([ground]) for one in logos)

    return min([*grounds, WHITE, BLACK], key=objections)


def _accent(hue: tuple[float, float], ground: Colour, ink: Colour) -> Colour:
    steps = np.linspace(0.42, 0.1, 9) if colours.luminance(ground) > colours.luminance(ink) else (0.66, 0.76, 0.9)
    shades = (shade(hue, lightness) for lightness in steps)
    return next((colour for colour in shades if contrast(colour, [ground]) >= _ACCENT_ON_GROUND), ink)
