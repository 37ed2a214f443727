"""Turns characters into placed glyphs, with HarfBuzz. Lengths are in ems, and y points up."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import uharfbuzz as hb

from layoutloop.export.faces import Face


class Style(NamedTuple):
    """What the characters of a run share. `script` is an ISO 15924 code, and `level` is the bidi level."""

    face: Face
    script: str
    level: int = 0
    language: str = "und"
    tracking: float = 0.0

    @property
    def is_rtl(self) -> bool:
        return self.level % 2 == 1


class Glyph(NamedTuple):
    """`cluster` is the index of its first character in the run. The id 0 stands for a glyph that the face lacks."""

    id: int
    cluster: int
    x: float
    y: float
    advance: float


@dataclass(frozen=True)
class Run:
    """`text` is in reading order, and `glyphs` go from left to right."""

    text: str
    style: Style
    glyphs: tuple[Glyph, ...]
    width: float

    def ink(self) -> tuple[float, float]:
        """How far it reaches above the baseline, and how far below."""
        face, above, below = self.style.face, 0.0, 0.0
        for glyph in self.glyphs:
            if extents := face.font.get_glyph_extents(glyph.id):
                top = glyph.y + extents.y_bearing / face.units_an_em
                above, below = max(above, top), max(below, -top - extents.height / face.units_an_em)
        return above, below


@lru_cache(maxsize=4096)
def shape(text: str, style: Style) -> Run:
    buffer = hb.Buffer()
    buffer.add_codepoints([ord(character) for character in text])
    buffer.direction = "rtl" if style.is_rtl else "ltr"
    buffer.script = style.script
    buffer.language = style.language
    hb.shape(style.face.font, buffer, {"liga": False, "clig": False} if style.tracking else None)
    glyphs, pen, em, infos = [], 0.0, style.face.units_an_em, buffer.glyph_infos
    for number, (info, place) in enumerate(zip(infos, buffer.glyph_positions, strict=True), 1):
        ends_cluster = number == len(infos) or infos[number].cluster != info.cluster
        advance = place.x_advance + (em * style.tracking if ends_cluster else 0)
        glyphs.append(
            Glyph(info.codepoint, info.cluster, (pen + place.x_offset) / em, place.y_offset / em, advance / em)
        )
        pen += advance
    return Run(text, style, tuple(glyphs), pen / em)
