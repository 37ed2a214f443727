"""What a text's characters say about it: its scripts, its language, its emoji, and where its lines may break."""

import unicodedata
from functools import lru_cache

import regex
from fontTools.unicodedata import script, script_extension
from icu4py.breakers import CharacterBreaker, LineBreaker

COMMON = "Zyyy"
EUROPEAN = {"Latn", "Grek", "Cyrl"}
EAST_ASIAN = {"Hani", "Hira", "Kana", "Hang", "Bopo"}

_SHARED = {COMMON, "Zinh", "Zzzz"}
# The first that a text has decides.
_LANGUAGES = {"Hira": "ja", "Kana": "ja", "Hang": "ko"}
_EMOJI = regex.compile(r"\p{Emoji_Presentation}(?!\ufe0e)|\p{Emoji}[\ufe0f\u20e3\p{Emoji_Modifier}]")
# A word longer than this, such as an address, may be broken between any two clusters.
_LONGEST_WORD = 45
_LONGEST_PHRASE = 6


def clusters(text: str) -> list[str]:
    """Its grapheme clusters: each letter with its marks, and each emoji with its parts."""
    return list(text if text.isascii() else CharacterBreaker(text, "en"))


def is_emoji(cluster: str) -> bool:
    return _EMOJI.match(cluster) is not None


def is_wide(cluster: str) -> bool:
    return unicodedata.east_asian_width(cluster[0]) in "WFH" and not is_emoji(cluster)


@lru_cache(maxsize=4096)
def script_of(cluster: str) -> str:
    """As an ISO 15924 code. Spaces, digits, punctuation and symbols are `COMMON`."""
    code = script(cluster[0])
    return COMMON if code in _SHARED else code


def goes_with_its_word(cluster: str) -> bool:
    """A space, or a sign of a few scripts that is not European, such as the Arabic comma or the danda."""
    return cluster in " \u200b" or script_extension(cluster[0]).isdisjoint(_SHARED | EUROPEAN)


def language_of(text: str) -> str:
    """Only where it changes the shapes of letters that Japanese, Korean and Chinese share. Otherwise und."""
    scripts = set(map(script_of, text))
    return next((language for code, language in _LANGUAGES.items() if code in scripts), "und")


def break_units(paragraph: str, language: str) -> list[str]:
    """Cut at each place where a line may break. ICU finds the words of Thai, and the phrases of Japanese.

    Chinese may break after almost any character, but a short phrase between spaces reads better whole.
    """
    units: list[str] = []
    for phrase in regex.findall(r"[^ ]+ *", paragraph):
        is_short_chinese = len(phrase.rstrip()) <= _LONGEST_PHRASE and is_wide(phrase)
        units += [phrase] if is_short_chinese else LineBreaker(phrase, f"{language}@lw=phrase")
    return [part for unit in units for part in (_letters(unit) if len(unit) > _LONGEST_WORD else [unit])]


def _letters(unit: str) -> list[str]:
    word = unit.rstrip(" ")
    *letters, last = clusters(word)
    return [*letters, last + unit[len(word) :]]
