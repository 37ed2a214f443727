"""Finds the fonts that the settings name, and the face for each part of a text."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache, lru_cache
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path

from fontTools.unicodedata import script_name

from layoutloop.errors import UserError
from layoutloop.export.faces import BOLD, REGULAR, TWINS, Face, faces_in, installed_faces
from layoutloop.export.scripts import (
    COMMON,
    EAST_ASIAN,
    EUROPEAN,
    clusters,
    goes_with_its_word,
    is_emoji,
    is_wide,
    script_of,
)
from layoutloop.export.shaping import Style, shape
from layoutloop.layout.records import Role, is_font_file

# A regular and a bold face, which are the same if the family has only one.
Family = tuple[Face, Face]

_NORMAL_STRETCH, _SLANT = 100, 0.25
# For a font that is not installed: a free one with the same letter widths, which office programs take too.
_STAND_INS = {name.lower(): twin for twin, name in TWINS.items()} | {
    **{"helvetica": "Liberation Sans", "times": "Liberation Serif", "courier": "Liberation Mono"},
    **{"calibri": "Carlito", "cambria": "Caladea", "georgia": "Gelasio", "arial narrow": "Liberation Sans Narrow"},
}
_BUILT_IN = "DejaVu Sans"
_EMOJI_FONTS = ("Noto Color Emoji", "Apple Color Emoji", "Segoe UI Emoji")
_SYMBOL_FONTS = ("Noto Sans", "Noto Sans Symbols", "Noto Sans Symbols2", "Noto Sans Symbols 2", "Noto Sans Math")
# By language. Chinese, and text that has only the characters that all three share, is und.
_EAST_ASIAN_FONTS = {
    "und": ("Noto Sans CJK SC", "Noto Sans SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Micro Hei"),
    "ja": ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "Meiryo", "IPAexGothic", "IPAPGothic"),
    "ko": ("Noto Sans CJK KR", "Noto Sans KR", "Apple SD Gothic Neo", "Malgun Gothic", "NanumGothic"),
}
_CHINESE_FONT = re.compile(r"\b(SC|TC|HK|CN|TW)\b|WenQuanYi|YaHei|JhengHei|SimHei|SimSun")


def _beside(regular: Face, siblings: Sequence[Face]) -> Family:
    """With the bold face of the same slant and width. A face that is at least bold is its own."""
    if regular.weights or regular.weight >= BOLD:
        return regular.at_weight(REGULAR), regular.at_weight(BOLD)
    kin = (regular.typeface, regular.is_italic, regular.stretch)
    bold = [face for face in siblings if face.is_bold and (face.typeface, face.is_italic, face.stretch) == kin]

    def oddness(face: Face) -> tuple[float, float]:
        """A web font has a file for each script, and only their names tell them apart."""
        return abs(face.weight - BOLD), -SequenceMatcher(None, face.path.name, regular.path.name).ratio()

    return regular, min(bold, key=oddness, default=regular)


def _family(name: str, folder: Path = Path()) -> Family | None:
    if is_font_file(name) or Path(name).is_absolute():
        path = folder / Path(name).expanduser()
        if not (faces := faces_in(path)):
            raise UserError(f"cannot read the font {path}; correct its path, or give a TTF, OTF, WOFF or WOFF2 file")
        return _beside(faces[0], _faces_beside(path))
    return _installed_family(name)


def _faces_beside(path: Path) -> list[Face]:
    return [face for one in sorted(path.parent.iterdir()) if is_font_file(one.name) for face in faces_in(one)]


def _installed_family(name: str) -> Family | None:
    if not (faces := installed_faces().get(name.lower(), [])):
        return None

    def oddness(face: Face) -> tuple[float, ...]:
        return face.is_italic, abs(face.stretch - _NORMAL_STRETCH), abs(face.at_weight(REGULAR).weight - REGULAR)

    regular = min(faces, key=oddness)
    return _beside(regular, installed_faces()[regular.typeface.lower()])


@lru_cache(maxsize=256)
def _varied(face: Face, weight: int, is_italic: bool) -> Face:
    """The nearest of its typeface. Regular and bold are the family's own, as they are in an office program."""
    wanted = face.weight if weight in (REGULAR, BOLD) else weight
    if wanted == face.weight and face.is_italic >= is_italic:
        return face
    installed = installed_faces().get(face.typeface.lower(), [])
    siblings = installed if any(one.path == face.path for one in installed) else _faces_beside(face.path)
    kin = (one.at_weight(wanted) for one in siblings if (one.typeface, one.stretch) == (face.typeface, face.stretch))
    best = min((face, *kin), key=lambda one: (one.is_italic != (is_italic or face.is_italic), abs(one.weight - wanted)))
    return replace(best, slant=_SLANT) if is_italic and not best.is_italic and not best.has_colour else best


def is_installed(name: str) -> bool:
    return _family(name) is not None


@cache
def _built_in() -> Family | None:
    return _family(str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")))


class Fonts:
    """Those of `names` that exist, each a family or a file.

    After them come the script's usual font, if it is installed, and the DejaVu Sans that matplotlib carries.
    """

    def __init__(
        self, names: Sequence[str], folder: Path = Path(), by_role: Mapping[Role, Sequence[str]] | None = None
    ) -> None:
        self._by_role = {role: Fonts(own, folder) for role, own in (by_role or {}).items() if own != names}
        self._listed = [*filter(None, (_family(name, folder) for name in names))]
        self._found: dict[str, Family | None] = {}
        self._weight, self._is_italic = REGULAR, False

    def for_role(self, role: Role) -> "Fonts":
        return self._by_role.get(role, self)

    def family(self, name: str) -> Family | None:
        """That a style names: a file, one of these fonts, or an installed one."""
        if is_font_file(name):
            return _family(name) if faces_in(Path(name)) else None
        listed = (family for fonts in (self, *self._by_role.values()) for family in fonts._listed)
        own = (one for one in listed if one[0].family.lower() == name.lower())
        return next(own, None) or _installed_family(name)

    def names_for(self, faces: set[Face]) -> list[str]:
        """For a style: the first font, and the others that have those faces. One that is not installed is a file."""
        typefaces = {face.typeface for face in faces}
        used = [*self._listed[:1], *(one for one in self._listed[1:] if one[0].typeface in typefaces)]
        return [*dict.fromkeys(map(_name_of, used))] or [_BUILT_IN]

    def runs(self, text: str, is_bold: bool, language: str = "und") -> list[tuple[Face, str]]:
        """Each word is in the first face that has it. So is each digit and sign, unless it goes with its word."""
        parts: list[tuple[Face, str]] = []
        for script, group in groupby(clusters(text), script_of):
            letters = list(group)
            whole = None if script == COMMON else self._face(letters, is_bold, language)
            for cluster in letters:
                face = whole
                if script == COMMON and parts and goes_with_its_word(cluster) and not is_emoji(cluster):
                    before = parts[-1][0]
                    face = before if not before.has_colour and _draws(before, cluster) else None
                face = face or self._face([cluster], is_bold, language)
                if face is None:
                    raise _missing(cluster, language)
                parts.append((face, cluster))
        return [(face, "".join(part for _, part in run)) for face, run in groupby(parts, lambda part: part[0])]

    def lacking(self, text: str, is_bold: bool) -> tuple[str, list[str]]:
        """The first font's family, and the characters of its own scripts that it lacks. Western signs are Latin."""
        if not self._listed:
            return "", []
        face = _varied(self._listed[0][is_bold], self._weight, self._is_italic)

        def is_own(cluster: str) -> bool:
            if script_of(cluster) != COMMON:
                return script_of(cluster) in face.scripts
            return "Latn" in face.scripts and cluster.encode("cp1252", "ignore").decode("cp1252") == cluster

        return face.family, [one for one in dict.fromkeys(clusters(text)) if is_own(one) and not _draws(face, one)]

    def _face(self, letters: list[str], is_bold: bool, language: str) -> Face | None:
        families = self._candidates(letters[0], language)
        faces = (_varied(family[is_bold], self._weight, self._is_italic) for family in families)
        return next((face for face in faces if all(_draws(face, cluster) for cluster in letters)), None)

    def _candidates(self, cluster: str, language: str) -> Iterator[Family]:
        """In order. The installed fonts are searched only if they are needed."""
        listed = self._listed
        if is_emoji(cluster):
            yield from (family for family in listed if family[0].has_colour)
            yield from self._installed(_EMOJI_FONTS)
        elif language != "und" and is_wide(cluster):
            listed = [family for family in listed if not _CHINESE_FONT.search(family[0].family)]
        # An emoji font has digits and spaces too, as parts of its keycaps.
        yield from (family for family in listed if family[0].family not in _EMOJI_FONTS)
        yield from self._installed(_usual_fonts(cluster, language))
        yield from filter(None, [_built_in()])
        yield from self._listed
        yield from self._installed((*_SYMBOL_FONTS, *_EMOJI_FONTS, *_EAST_ASIAN_FONTS["und"]))
        if script_of(cluster) == COMMON:  # some signs are only in the font of a script that uses them
            yield from self._installed([name for name in installed_faces() if name.startswith("noto sans ")])

    def _installed(self, names: Sequence[str]) -> Iterator[Family]:
        for name in names:
            if name not in self._found:
                self._found[name] = _family(name)
            yield from filter(None, [self._found[name]])


@lru_cache(maxsize=256)
def fonts_in_style(known: Fonts, names: tuple[str, ...], weight: int, is_italic: bool) -> Fonts:
    """Those names, or else `known` itself, at that weight and slant."""
    fonts, found = Fonts([]), (known.family(name) or stand_in(name) for name in names)
    fonts._listed = [*filter(None, found)] if names else known._listed
    fonts._weight, fonts._is_italic = weight, is_italic
    return fonts


def stand_in(name: str) -> Family | None:
    return _built_in() if name == _BUILT_IN else _installed_family(_STAND_INS.get(name.lower(), ""))


@lru_cache(maxsize=64)
def _name_of(family: Family) -> str:
    face = family[0]
    is_by_name = _installed_family(face.family) == family or not is_font_file(face.path.name)
    return face.family if is_by_name else str(face.path.absolute())


def _usual_fonts(cluster: str, language: str) -> Sequence[str]:
    script = script_of(cluster)
    if script in EAST_ASIAN or (script == COMMON and is_wide(cluster)):
        return (*_EAST_ASIAN_FONTS[language], *_EAST_ASIAN_FONTS["ko" if script == "Hang" else "und"])
    if script == COMMON or script in EUROPEAN:
        return ()
    return f"Noto Sans {script_name(script)}", f"Noto Serif {script_name(script)}"


@lru_cache(maxsize=4096)
def _draws(face: Face, cluster: str) -> bool:
    """A flag, a skin tone or a joined emoji must come out as one picture, and not as its parts."""
    glyphs = shape(cluster, Style(face, script_of(cluster))).glyphs
    is_in_parts = is_emoji(cluster) and sum(glyph.advance > 0 for glyph in glyphs) > 1
    return all(glyph.id for glyph in glyphs) and not is_in_parts


def _missing(cluster: str, language: str) -> UserError:
    if is_emoji(cluster):
        font, package = _EMOJI_FONTS[0], "fonts-noto-color-emoji"
    else:
        font = (*_usual_fonts(cluster, language), "Noto Sans" if cluster[0].isalpha() else "Noto Sans Symbols2")[0]
        package = "fonts-noto-cjk" if "CJK" in font else "fonts-noto-core"
    codes = ", ".join(f"U+{ord(one):04X} {unicodedata.name(one, '')}".strip() for one in cluster)
    if is_installed(font):
        cure = f"the installed {font} lacks it too, so leave it out, or list a font that has it under design.fonts"
    else:
        cure = f"install {font} ({package} on Debian)"
    return UserError(f"no font has '{cluster}' ({codes}); {cure}")
