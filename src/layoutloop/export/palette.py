"""A poster's three colours. They depend on its pictures alone, so they are the same at every size."""

from collections.abc import Sequence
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
        return Look(**{name: f"#{colours.as_hex(colour)}" for name, colour in self._asdict().items()})


def palette_for(brief: Brief, accent_from_logo: bool = False) -> Palette:
    """The colours that its look gives, and others that go with them."""
    look = brief.canvas.look or Look()
    ground, ink, accent = (code and from_hex(code) for code in (look.ground, look.ink, look.accent))
    if not (ground and ink and accent):
        places = logo_places(brief)
        images = {place: one.image for place, one in enumerate(brief.elements) if one.image}
        photos = [images.pop(place) for place in list(images) if brief.roles[place] == "photo"]
        pictures = {place: cutout(image) for place, image in images.items()}
        logos = [pictures.pop(place) for place in places]
        main = brief.canvas.image or next(iter(photos), None)
        photo = None if main is None else colours.miniature(open_background(main))
        coloured = [*filter(None, [photo]), *(one.small for one in (*pictures.values(), *logos))]
        hue = colours.hue_and_saturation(colours.striking_colour(coloured[0])) if coloured else _PLAIN_HUE
        ground = ground or _ground(hue, ink or None, photo, list(pictures.values()), logos)
        inks = (shade(hue, 0.11, 0.5), WHITE, BLACK)
        ink = ink or colours.first_readable(inks, np.array([ground], dtype=np.uint8)) or BLACK
        accent = accent or _accent(hue, ground, ink, logos if accent_from_logo else [])
    if contrast(ink, [ground]) < LEAST_CONTRAST:
        raise UserError(
            f"the ink #{colours.as_hex(ink)} has a contrast of {contrast(ink, [ground]):.1f}:1 on the ground "
            f"#{colours.as_hex(ground)}, and type needs {LEAST_CONTRAST}:1; change one of them"
        )
    return Palette(ground, ink, accent)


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


def _accent(hue: tuple[float, float], ground: Colour, ink: Colour, logos: Sequence[Cutout]) -> Colour:
    for logo in logos:
        own = colours.striking_colour(logo.small)
        if colours.chroma(own) > _VIVID and contrast(own, [ground]) >= _OWN_ACCENT_ON_GROUND:
            return own
    steps = np.linspace(0.42, 0.1, 9) if colours.luminance(ground) > colours.luminance(ink) else (0.66, 0.76, 0.9)
    shades = (shade(hue, lightness) for lightness in steps)
    return next((colour for colour in shades if contrast(colour, [ground]) >= _ACCENT_ON_GROUND), ink)
