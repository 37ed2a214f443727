"""Wraps copy and fits it to a box. Lengths are in ems unless they are named pixels."""

import unicodedata
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, groupby, pairwise

import regex

from layoutloop.errors import UserError
from layoutloop.export.direction import bidi_levels, is_right_to_left
from layoutloop.export.faces import USUAL_CAP_HEIGHT, Face
from layoutloop.export.fonts import Fonts
from layoutloop.export.scripts import COMMON, EUROPEAN, break_units, ends_clause, is_wide, language_of, script_of
from layoutloop.export.shaping import Run, Style, shape

SMALLEST_TYPE = 12
MOST_CHARACTERS = 2000
SOFT_HYPHEN = "\xad"

_LEADING, _BOLD_LEADING = 1.2, 1.1
# Other scripts fill their lines from top to bottom, and so need a gap between them.
_OTHER_LEADING, _OTHER_GAP = 1.25, 0.05
# Tracking would tear their letters apart.
_JOINED = ("Arab", "Syrc", "Mong", "Nkoo")
# Controls, the byte order mark, annotation marks, and the isolate that takes its direction from what follows.
_DROPPED = regex.compile(r"[\p{Cc}\p{Cs}\ufeff\u2068\ufff9-\ufffb\ufffe\uffff]")
_BLANK = regex.compile(r"[\s\p{Default_Ignorable_Code_Point}]*")
_EDGES = regex.compile(r"^[\s\u200b\xad]+|[\s\u200b\xad]+$")
# python-bidi's steps know embeddings, but not the isolates that succeeded them.
_REPLACED = str.maketrans("\t\u2066\u2067\u2069", " \u202a\u202b\u202c")


@lru_cache(maxsize=256)
def cleaned(text: str) -> str:
    """As it is set: composed, with plain line ends and spaces. Joiners, selectors and hints for breaks are kept."""
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"a text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}; shorten it")
    lines = (_DROPPED.sub("", line) for line in unicodedata.normalize("NFC", text).translate(_REPLACED).splitlines())
    return "\n".join("" if _BLANK.fullmatch(line) else _EDGES.sub("", line) for line in lines).strip()


@dataclass(frozen=True)
class Line:
    """`text` keeps the space at which it was broken, and `width` leaves that out. `start` is its index in the copy."""

    text: str
    width: float
    ends_paragraph: bool
    height: float
    start: int


class Copy:
    """A cleaned text in its fonts, cut at each place where a line may break.

    Each line is `leading` high, and holds all of its ink. Its baseline is `baseline` under its top, which puts its
    capitals in the middle.
    """

    def __init__(self, text: str, fonts: Fonts, is_bold: bool, tracking: float = 0.0) -> None:
        self.text, self.is_bold, self.fonts, self.tracking = text, is_bold, fonts, tracking
        self.is_rtl, self.language = is_right_to_left(text), language_of(text)
        self._is_east_asian = any(map(is_wide, text))
        # By the character's index in the text, where a line end has none.
        self._styles: dict[int, Style] = {}
        # For each paragraph, where it starts and its units: their end, their width at a line's end, and their advance.
        self._paragraphs: list[tuple[int, list[tuple[int, float, float]]]] = []
        start, runs = 0, list[Run]()
        for paragraph in text.split("\n"):
            self._styles.update(enumerate(self._styled(paragraph), start))
            shaped = self.runs(start, start + len(paragraph))
            self._paragraphs.append((start, self._measured(paragraph, start, shaped)))
            start, runs = start + len(paragraph) + 1, runs + shaped
        self.leading, self.baseline = _spacing(runs, is_bold)

    def _styled(self, paragraph: str) -> Iterator[Style]:
        """Spaces, digits and punctuation are shaped with the letters before them."""
        faces = (face for face, run in self.fonts.runs(paragraph, self.is_bold, self.language) for _ in run)
        scripts = [script_of(character) for character in paragraph]
        script = next((own for own in scripts if own != COMMON), "Latn")
        for face, own, level in zip(faces, scripts, bidi_levels(paragraph, self.is_rtl), strict=True):
            script = script if own == COMMON else own
            yield Style(face, script, level, self.language, 0.0 if script in _JOINED else self.tracking)

    def _measured(self, paragraph: str, start: int, shaped: list[Run]) -> list[tuple[int, float, float]]:
        """A unit's advance is taken from the whole paragraph, and so includes the kerning with the next unit."""
        advances = []
        for run in shaped:
            own = [0.0] * len(run.text)
            for glyph in run.glyphs:
                own[glyph.cluster] += glyph.advance
            advances += own
        units = []
        for first, last in pairwise(accumulate(map(len, break_units(paragraph, self.language)), initial=0)):
            bare = span(self.runs(start + first, start + len(paragraph[:last].rstrip(" "))))
            units.append((start + last, bare, sum(advances[first:last])))
        return units

    def runs(self, start: int, end: int) -> list[Run]:
        """That part of a paragraph as a line, in reading order. A soft hyphen at its end is shown."""
        runs = []
        for style, group in groupby(range(start, end), self._styles.__getitem__):
            first, *others = group
            last = first + len(others) + 1
            text = self.text[first:last]
            runs.append(shape(f"{text[:-1]}-" if last == end and text[-1] == SOFT_HYPHEN else text, style))
        return runs

    def width(self, text: str) -> float:
        """Of any text on one line, in this copy's fonts and weight."""
        return _width(text, self.fonts, self.is_bold, self.tracking)

    def spaced(self, leading: float, baseline: float) -> "Copy":
        other = copy(self)
        other.leading, other.baseline = leading, baseline
        return other

    @cached_property
    def faces(self) -> set[Face]:
        return {style.face for style in self._styles.values()}

    def _by_clauses(self) -> "Copy":
        """The same copy, which breaks only where an East Asian clause ends."""
        other = copy(self)
        other._paragraphs = []
        for start, units in self._paragraphs:
            clauses, before = [], 0.0
            for end, bare, advance in units:
                if end == units[-1][0] or ends_clause(self.text[start:end][-4:]):
                    clauses.append((end, before + bare, before + advance))
                    before = 0.0
                else:
                    before += advance
            other._paragraphs.append((start, clauses))
        return other

    def _breaks(self, measure: float) -> list[tuple[int, int, float, bool]]:
        """For each line: its start, its end, its width, and whether it ends its paragraph."""
        lines = []
        for start, units in self._paragraphs:
            end, width, advance = start, 0.0, 0.0
            for unit_end, bare, spaced in units:
                if end > start and advance + bare > measure:
                    lines.append((start, end, width, False))
                    start, advance = end, 0.0
                end, width, advance = unit_end, advance + bare, advance + spaced
            lines.append((start, end, width, True))
        return lines

    def wrap(self, measure: float) -> list[Line]:
        """Each line takes what it can. A word that is wider than `measure` has a line to itself."""
        return [
            Line(self.text[start:end], width, is_last, self.leading, start)
            for start, end, width, is_last in self._breaks(measure)
        ]

    def balanced(self, measure: float) -> list[Line]:
        """As few lines as `measure` allows, and as even as they can be, so that no word is left alone on the last.

        Chinese breaks at its commas, if that takes no more lines.
        """
        lines = self._evened(measure)
        if self._is_east_asian:
            clauses = self._by_clauses()._evened(measure)
            if len(clauses) <= len(lines) and extent(clauses)[0] <= measure:
                return clauses
        return lines

    def _evened(self, measure: float) -> list[Line]:
        count, narrow = len(self._breaks(measure)), 0.0
        for _ in range(12 if count > len(self._paragraphs) else 0):
            middle = (narrow + measure) / 2
            narrow, measure = (narrow, middle) if len(self._breaks(middle)) == count else (middle, measure)
        return self.wrap(measure)

    def largest_size(self, width_pixels: float, height_pixels: float) -> float:
        fits, too_large = 0.0, height_pixels / self.leading + 1e-6
        for _ in range(20):
            size = (fits + too_large) / 2
            widths = [line[2] for line in self._breaks(width_pixels / size)]
            is_inside = max(widths) * size <= width_pixels and len(widths) * self.leading * size <= height_pixels
            fits, too_large = (size, too_large) if is_inside else (fits, size)
        return fits


@lru_cache(maxsize=256)
def copy_of(text: str, fonts: Fonts, is_bold: bool, tracking: float = 0.0, is_uppercase: bool = False) -> Copy:
    return Copy(cleaned(text).upper() if is_uppercase else cleaned(text), fonts, is_bold, tracking)


def span(runs: list[Run]) -> float:
    """Without the tracking after the last letter."""
    return sum(run.width for run in runs) - (runs[-1].style.tracking if runs else 0)


def extent(lines: list[Line]) -> tuple[float, float]:
    return max(line.width for line in lines), sum(line.height for line in lines)


@lru_cache(maxsize=1024)
def _width(text: str, fonts: Fonts, is_bold: bool, tracking: float) -> float:
    line = text.replace("\n", " ")
    return span(Copy(line, fonts, is_bold, tracking).runs(0, len(line)))


def _spacing(runs: list[Run], is_bold: bool) -> tuple[float, float]:
    """The height of a line, and the depth of its baseline. The longest run of letters gives the cap height."""
    lettered = [run for run in runs if not run.style.face.has_colour]
    cap_height = max(lettered, key=lambda run: run.width).style.face.cap_height if lettered else USUAL_CAP_HEIGHT
    leading, gap = _BOLD_LEADING if is_bold else _LEADING, 0.0
    if any(run.style.script not in EUROPEAN for run in runs):
        leading, gap = _OTHER_LEADING, _OTHER_GAP
    for above, below in (run.ink() for run in runs):
        leading = max(leading, cap_height + 2 * max(above - cap_height, below) + gap)
    return leading, (leading + cap_height) / 2
