"""Unicode's bidirectional algorithm (UAX 9), which orders text that mixes directions."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from bidi import algorithm

_RIGHT_TO_LEFT = {"R", "AL"}
_NEEDS_LEVELS = {*_RIGHT_TO_LEFT, "AN", "RLE", "RLO"}
_CLOSING = {"(": ")", "[": "]", "{": "}", "\uff08": "\uff09"}
# Beside a bracket, numbers count as right to left.
_DIRECTIONS = {"L": "L", "R": "R", "EN": "R", "AN": "R"}


def is_right_to_left(text: str) -> bool:
    """If its first word is, or most of its words are: Arabic copy often starts with a brand's Latin name."""
    kinds = ([unicodedata.bidirectional(one) for one in word] for word in text.split())
    firsts = (next((kind for kind in word if kind in ("L", *_RIGHT_TO_LEFT)), None) for word in kinds)
    words = [kind != "L" for kind in firsts if kind]
    return bool(words) and (words[0] or 2 * sum(words) > len(words))


def bidi_levels(paragraph: str, is_rtl: bool) -> list[int]:
    """For each character. An odd level runs from right to left."""
    kinds = [unicodedata.bidirectional(one) or "ON" for one in paragraph]
    if not is_rtl and _NEEDS_LEVELS.isdisjoint(kinds):
        return [0] * len(paragraph)
    storage = algorithm.get_empty_storage()
    storage["base_level"] = int(is_rtl)
    storage["chars"] = [
        {"ch": paragraph[place], "level": int(is_rtl), "type": kind, "orig": kind, "place": place}
        for place, kind in enumerate(kinds)
    ]
    algorithm.explicit_embed_and_overrides(storage)
    algorithm.resolve_weak_types(storage)
    for run in storage["runs"]:
        _resolve_brackets(storage["chars"][run["start"] : run["start"] + run["length"]], run["sor"])
    algorithm.resolve_neutral_types(storage, False)
    algorithm.resolve_implicit_levels(storage, False)
    resolved = {character["place"]: character["level"] for character in storage["chars"]}
    levels = [int(is_rtl)]
    for place in range(len(paragraph)):  # the algorithm drops joiners, which belong to the letter before them
        levels.append(resolved.get(place, levels[-1]))
    return levels[1:]


def _resolve_brackets(characters: list[dict[str, Any]], before_run: str) -> None:
    """Rule N0, which python-bidi's steps leave out: both brackets of a pair take one direction."""
    opened: list[int] = []
    pairs = []
    for place, character in enumerate(characters):
        if character["ch"] in _CLOSING:
            opened.append(place)
        elif opened and character["ch"] == _CLOSING[characters[opened[-1]]["ch"]]:
            pairs.append((opened.pop(), place))

    def directions(start: int, end: int) -> list[str]:
        return [_DIRECTIONS[one["type"]] for one in characters[start:end] if one["type"] in _DIRECTIONS]

    for first, last in sorted(pairs):
        if inside := directions(first, last):
            own, before = "LR"[characters[first]["level"] % 2], [before_run, *directions(0, first)][-1]
            characters[first]["type"] = characters[last]["type"] = own if own in inside else before


def visual_order(levels: Sequence[int]) -> list[int]:
    """The indices of a line's runs, from left to right. Rule L2."""
    order = list(range(len(levels)))
    for level in range(max(levels, default=0), 0, -1):
        spans = [list(span) for _, span in groupby(order, [own >= level for own in levels].__getitem__)]
        order = [run for span in spans for run in (span[::-1] if levels[span[0]] >= level else span)]
    return order
