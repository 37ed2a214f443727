"""Parses the layouts that Uni-Layout's conversations hold as text.

They are neither JSON nor Python: `Layout:{logo: [[24, 24, 144, 72]], text: ['Spring sale': [40, 90, 400, 150]]}`.
"""

import re
from typing import NamedTuple

from layoutloop.datasets.readers.raw import Unusable, four_numbers

LONGEST_TEXT = 20_000

_NUMBER = r"[-+]?\d{1,9}(?:\.\d*)?"
_BOX = rf"[\[(]\s*{_NUMBER}(?:\s*,\s*{_NUMBER}){{3}}\s*[\])]"
_COLON = r"\s*[:\uff1a]\s*"
_CLASS = re.compile(rf"""[\s,;]*["']?(\w[\w -]{{0,40}}?)["']?{_COLON}""")
_ANY_CLASS = re.compile(rf"""(?<!\w)["']?\w{{1,40}}["']?{_COLON}(?=\[\s*[\[('"\d])""")
_BARE_BOX = re.compile(rf"[\s,]*({_BOX})")
_QUOTED = re.compile(rf"""[\s,]*(["'])((?:\\.|(?!\1)[^\\])*)\1{_COLON}({_BOX})""", re.DOTALL)
# Copy may be unescaped, or even unquoted. It then runs to the first colon that a bracket follows.
_UNESCAPED = re.compile(
    rf"""[\s,]*+(["'])((?:(?!{_BOX}|{_COLON}[\[({{]|\1\s*,\s*\1).)*?)\1{_COLON}({_BOX})""", re.DOTALL
)
_UNQUOTED = re.compile(rf"""[\s,]*+(?!["'])([^\[\]{{}}]+?){_COLON}({_BOX})""")
_OPENING, _CLOSING = re.compile(r"[\s,]*[\[{]"), re.compile(r"[\s,]*[\]}]")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[\\'\"nrt])")
_SIZE = re.compile(r"(?<![\d.])(\d{2,5})\s*[*xX\u00d7]\s*(\d{2,5})(?!\d)")
_BEFORE_SIZE = re.compile(r"(canvas|background|resolution|size|画布)[^.\d]*$", re.IGNORECASE)
_MOST_BRACES = 50


class Entry(NamedTuple):
    label: str
    copy: str | None
    numbers: tuple[float, ...]


def find_layout(text: str) -> tuple[list[Entry], str]:
    """The one layout in `text`, and the text around it. No entries if it has none; never part of a layout."""
    if len(text) > LONGEST_TEXT:
        raise Unusable(f"a turn of over {LONGEST_TEXT:,} characters")
    found, end = [], 0
    for brace in list(re.finditer("{", text))[:_MOST_BRACES]:
        if brace.start() >= end:
            entries, after = _classes(text, brace.end())
            if entries and (closing := _CLOSING.match(text, after)):
                end = closing.end()
                found.append((entries, text[: brace.start()] + text[end:]))
            elif entries:
                raise Unusable("a layout that breaks off", text[after : after + 80])
    if len(found) > 1:
        raise Unusable("several layouts")
    if found:
        return found[0]
    if "{" not in text and (first := _ANY_CLASS.search(text)):
        entries, after = _classes(text, first.start())
        around = text[: first.start()] + text[after:]
        if not re.search(_BOX, around):
            return entries, around
    if box := re.search(_BOX, text):
        raise Unusable("a layout that cannot be parsed", text[max(box.start() - 60, 0) : box.end() + 20])
    return [], text


def _classes(text: str, position: int) -> tuple[list[Entry], int]:
    """As many whole classes as follow `position`, and where they end."""
    entries: list[Entry] = []
    while (name := _CLASS.match(text, position)) and (group := _group(name[1].strip().lower(), text, name.end())):
        entries, position = entries + group[0], group[1]
    return entries, position


def _group(label: str, text: str, position: int, *, is_inner: bool = False) -> tuple[list[Entry], int] | None:
    if box := _BARE_BOX.match(text, position):
        return [Entry(label, None, four_numbers(box[1]))], box.end()
    if not (opening := _OPENING.match(text, position)):
        return None
    entries: list[Entry] = []
    position = opening.end()
    while not (closing := _CLOSING.match(text, position)):
        if item := _BARE_BOX.match(text, position):
            entries.append(Entry(label, None, four_numbers(item[1])))
        elif item := _QUOTED.match(text, position):
            entries.append(Entry(label, _unescaped(item[2]), four_numbers(item[3])))
        elif item := _UNESCAPED.match(text, position) or _UNQUOTED.match(text, position):
            entries.append(Entry(label, item.groups()[-2], four_numbers(item.groups()[-1])))
        elif not is_inner and (inner := _group(label, text, position, is_inner=True)):
            entries, position = entries + inner[0], inner[1]
            continue
        else:
            return None
        position = item.end()
    return entries, closing.end()


def _unescaped(copy: str) -> str:
    def letter(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if code[0] == "u" else {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)

    # JSON writes a rare character as two escapes.
    return _ESCAPE.sub(letter, copy).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def canvas_size(prompt: str) -> tuple[float, float] | None:
    """Like `513*750`. Where the copy has such numbers too, the pair that the prompt calls its canvas."""
    pairs = list(_SIZE.finditer(prompt))
    called = [pair for pair in pairs if _BEFORE_SIZE.search(prompt[max(pair.start() - 60, 0) : pair.start()])]
    sizes = {(float(pair[1]), float(pair[2])) for pair in called or pairs}
    if len(sizes) > 1:
        raise Unusable("several canvas sizes", ", ".join(pair[0] for pair in called or pairs))
    return next(iter(sizes), None)
