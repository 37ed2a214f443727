"""Finds the fonts that the settings name, and the one that has each character."""

import logging
import os
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.metadata import distribution
from itertools import count, groupby
from pathlib import Path

from fontTools.ttLib import TTFont
from PIL import ImageFont

from layoutloop.errors import UserError

_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.fonts", "~/.local/share/fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts", "$WINDIR/Fonts"),
)
_REGULAR = ("regular", "book", "roman", "normal")
# Widths are measured at this size, where hinting no longer bends them.
_MEASURING_SIZE = 1000

logging.getLogger("fontTools").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Face:
    family: str
    is_bold: bool
    path: Path
    index: int = 0

    def at(self, size: float) -> ImageFont.FreeTypeFont:
        return _sized(self, size)

    def tables(self) -> TTFont:
        return TTFont(self.path, fontNumber=self.index, lazy=True, recalcTimestamp=False)

    @cached_property
    def characters(self) -> frozenset[int]:
        with self.tables() as tables:
            return frozenset(tables.getBestCmap() or ())

    def width(self, text: str) -> float:
        """In ems."""
        return self.at(_MEASURING_SIZE).getlength(text) / _MEASURING_SIZE


@lru_cache(maxsize=32)
def _sized(face: Face, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face.path, size, face.index)


@cache
def _faces_in(path: Path) -> list[tuple[Face, str]]:
    """Each with its style's name."""
    faces = []
    with suppress(OSError):  # past the last face, or in a font that does not scale
        for index in count():
            family, style = ImageFont.FreeTypeFont(path, 12, index).getname()
            faces.append(
                (Face(family or path.stem, "bold" in (style or "").lower(), path, index), (style or "").lower())
            )
    return faces


@cache
def _installed() -> list[Path]:
    folders = (Path(os.path.expandvars(folder)).expanduser() for folder in _FOLDERS)
    return sorted(path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)


def _family(name: str, folder: Path) -> tuple[Face, Face] | None:
    """Its regular and its bold face, which are the same if it has only one."""
    if name.lower().endswith(_SUFFIXES):
        path = folder / Path(name).expanduser()
        if not (faces := _faces_in(path)):
            raise UserError(f"cannot read the font {path}; correct its path, or give a TrueType or OpenType file")
        regular, paths = faces[0][0], sorted(one for one in path.parent.iterdir() if one.suffix == path.suffix)
    else:
        paths = _installed()
        named = [one for path in paths for one in _faces_in(path) if one[0].family.lower() == name.lower()]
        if not named:
            return None
        regular = next((face for face, style in named if style in _REGULAR), named[0][0])
    styles = {style: face for path in paths for face, style in _faces_in(path) if face.family == regular.family}
    return regular, styles.get("bold", regular)


def is_installed(name: str) -> bool:
    return _family(name, Path()) is not None


class Fonts:
    """Those of `names` that exist, each a family or a file, and last the DejaVu Sans that matplotlib carries."""

    def __init__(self, names: Sequence[str], folder: Path = Path()) -> None:
        built_in = str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"))
        self._families = [*filter(None, (_family(name, folder) for name in (*names, built_in)))]

    def runs(self, text: str, is_bold: bool) -> list[tuple[Face, str]]:
        """One face for the whole text if any has it all, and otherwise the first that has each character."""
        faces, codes = [family[is_bold] for family in self._families], set(map(ord, text))
        if whole := next((face for face in faces if codes <= face.characters), None):
            return [(whole, text)]

        def face_of(character: str) -> Face:
            if face := next((face for face in faces if ord(character) in face.characters), None):
                return face
            name = unicodedata.name(character, "unnamed")
            raise UserError(f"no font has {character!r} (U+{ord(character):04X} {name}); {_cure(character, name)}")

        return [(face, "".join(characters)) for face, characters in groupby(text, face_of)]


def _cure(character: str, name: str) -> str:
    script = name.split()[0].title()
    if unicodedata.category(character) == "So" and ord(character) > 0x2000:
        font = "Symbola (fonts-symbola on Debian)"
    elif unicodedata.east_asian_width(character) in "WFH":
        font = "Noto Sans CJK SC (fonts-noto-cjk on Debian)"
    elif unicodedata.category(character)[0] in "LM" and script not in ("Latin", "Greek", "Cyrillic", "Combining"):
        font = f"Noto Sans {script} (fonts-noto-core on Debian)"
    else:
        font = "Noto Sans Symbols 2 or Noto Sans (fonts-noto-core on Debian)"
    return f"install {font}, and list it under design.fonts in params.yaml if it is not there"
