"""One face of a font file, and the faces that are installed."""

import os
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import uharfbuzz as hb

SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
REGULAR, BOLD = 400, 700
USUAL_CAP_HEIGHT = 0.7

_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.fonts", "~/.local/share/fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts", "$WINDIR/Fonts"),
)


@dataclass(frozen=True)
class Face:
    """`family` and `is_bold` are how an office program asks for it, such as Lato Light, and `typeface` is Lato.

    `weights` is the range of a variable font.
    """

    family: str
    is_bold: bool
    path: Path
    index: int
    typeface: str
    weight: float
    is_italic: bool
    stretch: float
    weights: tuple[float, float] | None

    @cached_property
    def font(self) -> hb.Font:
        """Its lengths are in font units."""
        font = hb.Font(hb.Face(hb.Blob.from_file_path(self.path), self.index))
        if self.weights:
            font.set_variations({"wght": self.weight})
        return font

    @cached_property
    def units_an_em(self) -> int:
        return self.font.face.upem

    @cached_property
    def cap_height(self) -> float:
        """In ems."""
        height = self.font.get_metric_position_with_fallback(hb.OTMetricsTag.CAP_HEIGHT)
        return height / self.units_an_em if height > 0 else USUAL_CAP_HEIGHT

    @cached_property
    def has_colour(self) -> bool:
        face = self.font.face
        return face.has_color_png or face.has_color_paint or face.has_color_layers

    def at_weight(self, weight: float) -> "Face":
        """As near to it as a variable font comes. Any other face stays as it is."""
        if self.weights is None:
            return self
        weight = min(max(weight, self.weights[0]), self.weights[1])
        return replace(self, weight=weight, is_bold=weight > (REGULAR + BOLD) / 2)

    def __getstate__(self) -> dict[str, object]:
        """HarfBuzz's objects cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "font"}


@cache
def faces_in(path: Path) -> list[Face]:
    """Empty if it is not a font."""
    try:
        blob = hb.Blob.from_file_path(path)
    except hb.HarfBuzzError:
        return []
    faces = (hb.Face(blob, index) for index in range(hb.Face(blob).count))
    return [_described(face, path) for face in faces if face.glyph_count]


def _described(face: hb.Face, path: Path) -> Face:
    names, style = hb.OTNameIdPredefined, hb.Font(face).get_style_value
    family = face.get_name(names.FONT_FAMILY) or path.stem
    typeface = face.get_name(names.TYPOGRAPHIC_FAMILY) or family
    weights = next(((axis.min_value, axis.max_value) for axis in face.axis_infos if axis.tag == "wght"), None)
    return Face(
        family=typeface if weights else family,
        is_bold="bold" in (face.get_name(names.FONT_SUBFAMILY) or "").lower(),
        path=path,
        index=face.index,
        typeface=typeface,
        weight=style(hb.StyleTag.WEIGHT),
        is_italic=bool(style(hb.StyleTag.ITALIC) or style(hb.StyleTag.SLANT_ANGLE)),
        stretch=style(hb.StyleTag.WIDTH),
        weights=weights,
    )


@cache
def installed_faces() -> dict[str, list[Face]]:
    """By the name of their family and of their typeface, in lower case."""
    folders = (Path(os.path.expandvars(folder)).expanduser() for folder in _FOLDERS)
    paths = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    named: dict[str, list[Face]] = {}
    for face in (face for path in paths for face in faces_in(path)):
        for name in {face.family.lower(), face.typeface.lower()}:
            named.setdefault(name, []).append(face)
    return named
