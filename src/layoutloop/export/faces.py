"""One face of a font file, and the faces that are installed."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from io import BytesIO
from pathlib import Path

import uharfbuzz as hb
from fontTools.ttLib.sfnt import SFNTReader, SFNTWriter
from fontTools.unicodedata import script

from layoutloop.errors import UserError
from layoutloop.layout.records import is_font_file

REGULAR, BOLD = 400, 700
USUAL_CAP_HEIGHT = 0.7
# The same letter widths, under the name that every machine with an office program knows.
TWINS = {"Liberation Sans": "Arial", "Liberation Serif": "Times New Roman", "Liberation Mono": "Courier New"}

# These describe a face. A web font's outlines are slow to unpack.
_DESCRIPTION = ("head", "maxp", "name", "OS/2", "post", "fvar", "STAT")
# A Latin font has up to this many Greek letters, as symbols.
_STRAY_LETTERS = 5
_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.fonts", "~/.local/share/fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts", "$WINDIR/Fonts"),
)
# Those of the built-in looks.
_PACKAGES = ("fontpkg_barlow_condensed", "fontpkg_dm_serif_display", "fontpkg_lato", "fontpkg_poppins")


@dataclass(frozen=True)
class Face:
    """`family` and `is_bold` are how an office program asks for it, such as Lato Light, and `typeface` is Lato.

    `weights` is the range of a variable font. An upright face with a `slant` stands in for an italic one.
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
    slant: float = 0.0

    @cached_property
    def font(self) -> hb.Font:
        """Its lengths are in font units."""
        font = hb.Font(hb.Face(_blob(self.path), self.index))
        if self.weights:
            font.set_variations({"wght": self.weight})
        font.synthetic_slant = self.slant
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

    @cached_property
    def scripts(self) -> set[str]:
        """Those that it was made for, as ISO 15924 codes."""
        counts = Counter(script(letter) for letter in map(chr, self.font.face.unicodes) if letter.isalpha())
        return {code for code, count in counts.items() if count > _STRAY_LETTERS}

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
def _blob(path: Path, tables: tuple[str, ...] | None = None) -> hb.Blob:
    """HarfBuzz reads no WOFF or WOFF2, so those are unpacked: all of their tables, or the given ones."""
    try:
        with path.open("rb") as file:
            if file.read(3) != b"wOF":
                return hb.Blob.from_file_path(path)
            file.seek(0)
            reader, unpacked = SFNTReader(file), BytesIO()
            tags = [tag for tag in reader.tables if tables is None or tag in tables]
            writer = SFNTWriter(unpacked, len(tags), reader.sfntVersion)
            for tag in tags:
                writer[tag] = reader[tag]
            writer.close()
            return hb.Blob(unpacked.getvalue())
    except Exception as error:  # fontTools fails on a damaged file in many ways
        raise UserError(f"cannot read the font {path} ({error}); get its file again") from error


@cache
def faces_in(path: Path) -> list[Face]:
    """Empty if it is not a font."""
    try:
        blob = _blob(path, _DESCRIPTION)
    except UserError:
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
    paths = sorted(path for folder in folders for path in folder.rglob("*") if is_font_file(path.name))
    # These come first, so that a machine's own copy of such a font changes no poster.
    paths[:0] = (path for name in _PACKAGES for path in sorted(Path(str(files(name))).rglob("*.ttf")))
    named: dict[str, list[Face]] = {}
    for face in (face for path in paths for face in faces_in(path)):
        for name in {face.family.lower(), face.typeface.lower()}:
            named.setdefault(name, []).append(face)
    return named
