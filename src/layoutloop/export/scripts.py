"""What a text's characters say about it: its scripts, its language, its emoji, and where its lines may break."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise

import regex
from fontTools.unicodedata import script, script_extension
from icu4py.breakers import CharacterBreaker, LineBreaker, WordBreaker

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
_HAN = regex.compile(r"\p{Han}")
_CLAUSE_END = regex.compile(r"([\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f]|\p{Han}[ ,;:!?])[\p{Pe}\p{Pf} ]*$")
_SPACE_THAT_HOLDS = regex.compile(
    r"""(?<=\s)(?:
        [:;!?%\u2030\u061f\u061b]                                     # before the signs that French sets off
      | (?![&\#\xa7\xa1\xbf])[\p{Po}\p{Pd}\p{Pe}\p{Pf}|]\p{P}*(?!\S)  # before any other closing mark that stands alone
      | \p{Sc}(?!\d) | \xb0                                           # before a unit
      | (?<=\d\s)\d{3}(?!\d)                                          # between thousands
      | (?<=(?<![\w.,!?])[\p{Ps}\p{Pi}\xa7\xa1\xbf]\s+)               # after an opening mark
      | (?<=(?<!\d\s*)\p{Sc}\s)\d                                     # between a currency and its amount
    )""",
    regex.VERBOSE,
)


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
    """Cut at each place where a line may break. ICU finds the words of Thai and Chinese, and the phrases of Japanese.

    A short Chinese clause reads better whole.
    """
    units: list[str] = []
    for phrase in regex.findall(r"[^ ]+ *", paragraph):
        pieces = list(LineBreaker(phrase, f"{language}@lw=phrase"))
        if len(phrase.rstrip()) <= _LONGEST_PHRASE and is_wide(phrase):
            pieces = [phrase]
        elif language == "und" and _HAN.search(phrase):
            pieces = list(_chinese_words(pieces))
        units += (part for unit in pieces for part in (_letters(unit) if len(unit) > _LONGEST_WORD else [unit]))
    joined = units[:1]
    for unit in units[1:]:
        if _SPACE_THAT_HOLDS.match(joined[-1] + unit, pos=len(joined[-1])):
            joined[-1] += unit
        else:
            joined.append(unit)
    return joined


def ends_clause(text: str) -> bool:
    return _CLAUSE_END.search(text) is not None


def _chinese_words(pieces: list[str]) -> Iterator[str]:
    """Joins the pieces between which a line could break. ICU gives a word that it does not know as lone characters."""
    clause: list[str] = []
    for number, piece in enumerate(pieces, 1):
        clause.append(piece)
        if ends_clause(piece) or number == len(pieces):
            text, cuts = "".join(clause), set()
            if len(regex.findall(r"\w", text)) > _LONGEST_PHRASE:
                words = list(WordBreaker(text, "zh"))
                ends = zip(accumulate(map(len, words)), pairwise(words), strict=False)
                cuts = {end for end, pair in ends if not (all(map(_HAN.fullmatch, pair)) or _is_amount(*pair))}
            cuts &= set(accumulate(map(len, clause)))
            yield from (text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)]))
            clause = []


def _is_amount(word: str, following: str) -> bool:
    """A number and its measure word, such as the yuan."""
    return word.isnumeric() and _HAN.match(following) is not None


def _letters(unit: str) -> list[str]:
    word = unit.rstrip(" ")
    *letters, last = clusters(word)
    return [*letters, last + unit[len(word) :]]
