"""Wraps copy and fits it to a box. Lengths are in ems unless they are named pixels."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from uniseg.linebreak import line_break_units

from layoutloop.errors import UserError
from layoutloop.export.fonts import Face, Fonts

SMALLEST_TYPE = 12
MOST_CHARACTERS = 2000

_LEADING, _BOLD_LEADING, _CAP_HEIGHT = 1.2, 1.1, 0.7
_UNSEEN = {"Cc", "Cf"}
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
# A word longer than this, such as an address, may be broken anywhere.
_LONGEST_WORD = 45
_LONGEST_PHRASE = 6


def cleaned(text: str) -> str:
    """As it is shown: composed, with plain line ends and spaces, and without what has no shape."""
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"a text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}; shorten it")
    lines = [
        "".join(
            one for one in line if unicodedata.category(one) not in _UNSEEN and ord(one) not in _VARIATION_SELECTORS
        )
        for line in unicodedata.normalize("NFC", text).replace("\t", " ").splitlines()
    ]
    if any(unicodedata.bidirectional(one) in ("R", "AL") for line in lines for one in line):
        raise UserError(f"{text[:20]!r} runs from right to left, which cannot be set; give it as an element's image")
    return "\n".join(line.strip() for line in lines).strip()


@dataclass(frozen=True)
class Line:
    """`text` keeps the space at which it was broken, and `width` leaves that out."""

    text: str
    width: float
    ends_paragraph: bool
    height: float


class Copy:
    """A cleaned text in its fonts, cut at each place where a line may break."""

    def __init__(self, text: str, fonts: Fonts, is_bold: bool) -> None:
        self.text, self.is_bold = text, is_bold
        self.is_rtl = False
        self.leading = _BOLD_LEADING if is_bold else _LEADING
        self.baseline = (self.leading + _CAP_HEIGHT) / 2
        runs = fonts.runs(text.replace("\n", ""), is_bold)
        self._faces = {character: face for face, run in runs for character in run}
        self._paragraphs = [
            [(unit, self.width(unit.rstrip(" ")), self.width(unit)) for unit in _units(paragraph)]
            for paragraph in text.split("\n")
        ]

    def runs(self, text: str) -> list[tuple[Face, str]]:
        runs: list[tuple[Face, str]] = []
        for character in text:
            face = self._faces[character]
            runs.append((face, (runs.pop()[1] if runs and runs[-1][0] is face else "") + character))
        return runs

    def width(self, text: str) -> float:
        return sum(face.width(run) for face, run in self.runs(text))

    def wrap(self, measure: float) -> list[Line]:
        """Each line takes what it can. A word that is wider than `measure` has a line to itself."""
        lines = []
        for units in self._paragraphs:
            text, width, advance = "", 0.0, 0.0
            for unit, bare, spaced in units:
                if text and advance + bare > measure:
                    lines.append(Line(text, width, False, self.leading))
                    text, advance = "", 0.0
                text, width, advance = text + unit, advance + bare, advance + spaced
            lines.append(Line(text, width, True, self.leading))
        return lines

    def balanced(self, measure: float) -> list[Line]:
        """As few lines as `measure` allows, and as even as they can be, so that no word is left alone on the last."""
        lines, narrow = self.wrap(measure), 0.0
        for _ in range(12 if len(lines) > len(self._paragraphs) else 0):
            middle = (narrow + measure) / 2
            if len(narrower := self.wrap(middle)) == len(lines):
                lines, measure = narrower, middle
            else:
                narrow = middle
        return lines

    def largest_size(self, width_pixels: float, height_pixels: float) -> float:
        fits, too_large = 0.0, height_pixels / self.leading + 1e-6
        for _ in range(20):
            size = (fits + too_large) / 2
            across, down = extent(self.wrap(width_pixels / size))
            is_inside = across * size <= width_pixels and down * size <= height_pixels
            fits, too_large = (size, too_large) if is_inside else (fits, size)
        return fits


@lru_cache(maxsize=64)
def copy_of(text: str, fonts: Fonts, is_bold: bool) -> Copy:
    return Copy(cleaned(text), fonts, is_bold)


def extent(lines: list[Line]) -> tuple[float, float]:
    return max(line.width for line in lines), sum(line.height for line in lines)


def _units(paragraph: str) -> list[str]:
    """Chinese may break after almost any character, but a short phrase between spaces reads better whole."""
    units: list[str] = []
    for phrase in re.findall(r"[^ ]+ *", paragraph):
        is_short_chinese = len(phrase.rstrip()) <= _LONGEST_PHRASE and unicodedata.east_asian_width(phrase[0]) == "W"
        units += [phrase] if is_short_chinese else line_break_units(phrase)
    return [part for unit in units for part in (unit if len(unit) > _LONGEST_WORD else [unit])]
