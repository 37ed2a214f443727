"""What a feed's cell means. Shops write HTML into cells, and spreadsheets leave their errors there."""

import html
import re
from functools import lru_cache
from itertools import pairwise

import ftfy
import lxml.html
from ftfy.fixes import remove_control_chars, remove_terminal_escapes, unescape_html
from lxml.etree import strip_elements
from lxml.html import defs

from layoutloop.errors import UserError

# Of Excel in its languages, Google Sheets and LibreOffice. They are listed, since #SALE! is copy.
_SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?([\w.]+/0|VALUE|REF|NAME|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR|WERT|BEZUG|ZAHL"
    r"|ÜBERLAUF|VALEUR|NOM|NOMBRE|NUL|EPARS|NULO|VALOR|DESBORDAMIENTO|VALORE|RIF|NOME|NÚM|WAARDE|VERW|NAAM|GETAL|LEEG"
    r"|ARG|ADR|NAZWA|LICZBA|SAKNAS|VÄRDEFEL|REFERENS|NAMN|OGILTIGT|VÆRDI|VERDI|REFERENCE|NAVN|PUUTTUU|ARVO|VIITTAUS"
    r"|NIMI|LUKU|DEĞER|BAŞV|AD|SAYI|ÉRTÉK|HIV|NÉV|SZÁM|ZÉRÓOSZTÓ|HODNOTA|ODKAZ|NÁZEV|ČÍSLO|DĚLENÍ_NULOU"
    r"|ΤΙΜΗ|ΑΝΑΦ|ΟΝΟΜΑ|ΑΡΙΘ|ЗНАЧ|ССЫЛКА|ИМЯ|ЧИСЛО|ПУСТО)[!?]"  # noqa: RUF001
    r"|#(N/A|N/D|N/DISP|N/B|I/T|Н/Д|Δ/Υ|HIÁNYZIK|NENÍ_K_DISPOZICI|GETTING_DATA)\b"  # noqa: RUF001
    r"|^(#NV|#YOK|(Err|Fehler) ?:\d{3}|#{4,})$"
)
_SHORTENED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d")
_FLOAT_NOISE = re.compile(r"(?<![\d.,])(\d+)([.,])(?=\d{12})(\d{0,6}(?:0{7}|9{7})\d*)")
_NUMBER = re.compile(r"(?:(?<!\w)[.,])?\d+(?:[.,'\u2019 \u00a0\u202f]\d+)*")
_LONG_DECIMALS = re.compile(r"^(\d+)([.,])(\d{4,})$")
_THOUSANDS = re.compile(r"\d\s?([kKM](?!\w)|[千万萬億만])")
# A Windows path has no line break, and neither has WooCommerce's doubled backslash.
_WRITTEN_BREAK = re.compile(
    r"((?<!\w)[A-Z]:(?:\\(?!n[^a-z])\w+)+)|\\(\\n)|(?:\\r|_x000D_|\n)?(?:\\n|_x000A_)|_x000D_\n?"
)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_POWER = re.compile(r"(?<=[^\W\d])<sup>([23])</sup>")
_HIDDEN = "//body//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
# As in MAÇÃ before a no-break space, which is also how a garbled à looks.
_CAPITAL_TILDE = re.compile(r"(?<=[A-ZÇ]Ã)\u00a0(?=\w)")
# UTF-8 that was read as Windows-1251, which ftfy misses in short texts.
_GARBLED_CYRILLIC = re.compile(f"(?:[\u0420\u0421][{bytes(range(0x80, 0xC0)).decode('cp1251', 'ignore')}]){{3}}")
# Editors strew no-break spaces between words. Beside a number or a sign, as in French, one is meant.
_GLUED_WORDS = re.compile(r"(?<=[^\W\d]|[,.])\u00a0(?=[^\W\d])")
_TAG = re.compile(r"<!--.*?-->|<[!?][^<>]*>|<(/?)([a-z][\w:-]*)((?:\s[^<>]*|/)?)>", re.IGNORECASE | re.DOTALL)
_BLOCKS = (defs.block_tags | {"br", "section", "article", "figure", "figcaption"}) - {"del", "ins"}
_NO_WORDS = {"br", "hr", "p", "li", "ul", "div"}
_ANOTHER_PRICE = "holds struck-out text or raised digits, which would read as another price; write it plainly"
_LOSES_MEANING = re.compile(r"<(del|s|strike)[\s>].*</\1>|line-through|\d\s*(<[^<>]*>)*<sup[^<>]*>\s*\d", re.I | re.S)
_NEXT_ADDRESS = re.compile(r"(?:[,|;]\s*|\s+)(?=https?://)")


def checked(cell: str) -> str:
    """The cell as it is. An error's message goes on from the column's name."""
    if found := _SPREADSHEET_ERROR.search(cell):
        raise UserError(f"holds the spreadsheet error {found[0]}; mend its formula, and export the feed again")
    if _SHORTENED_NUMBER.fullmatch(cell):
        raise UserError(f"holds {cell}, a number that a spreadsheet shortened; format the column as text")
    return cell


def price(cell: str) -> str:
    """Words that programs write for no value. In other copy they may be meant."""
    if cell.lower().lstrip("-") in ("nan", "inf", "infinity", "null", "none", "undefined", "n/a", "na", "\\n"):
        raise UserError(f"holds {cell}, which is no price; fill it in")
    return cell


def picture_name(cell: str) -> str:
    """Of a list of addresses, as WooCommerce writes, the first is the main picture."""
    is_address = checked(cell).lower().startswith(("http://", "https://"))
    return _NEXT_ADDRESS.split(unescape_html(cell))[0] if is_address else cell


@lru_cache(maxsize=64)
def plain_text(cell: str) -> str:
    text = cell
    while text != (text := unescape_html(text)):  # each program on its way may have escaped it again
        pass
    text = _CAPITAL_TILDE.sub(" ", _CDATA.sub(r"\1", text))
    if "\ufffd" in text or ftfy.fix_encoding(text) != text or _GARBLED_CYRILLIC.search(text):
        raise UserError(f"holds garbled text, {text[:60]!r}; export the feed again as UTF-8, from its source")
    lines = _WRITTEN_BREAK.sub(lambda found: found[1] or found[2] or "\n", remove_terminal_escapes(text)).splitlines()
    text = _GLUED_WORDS.sub(" ", _without_tags(remove_control_chars("\n".join(lines))))
    return checked(_FLOAT_NOISE.sub(_rounded, text.strip()))


def amount(cell: str) -> str:
    """The one number in it, without its currency: 15.00 for `15.00 USD`, and 19.90 for 19.9."""
    if len(numbers := _NUMBER.findall(text := plain_text(cell))) != 1 or _THOUSANDS.search(text):
        raise UserError(f"holds {text[:60]!r}, which is not one amount; write one number there")
    sign = "-" if re.search(r"^[-\u2212]|(?<!\w)[-\u2212]\d", text) else ""
    return sign + re.sub(r"[.,]\d$", r"\g<0>0", _LONG_DECIMALS.sub(_in_cents, numbers[0]))


def _in_cents(number: re.Match[str]) -> str:
    """Magento writes 19.9900, and a formula 16.6666667. A price such as 0.0125 is meant."""
    if len(decimals := number[3].rstrip("0")) < 6:
        return number[1] + number[2] + decimals.ljust(2, "0")
    return f"{float(f'{number[1]}.{decimals}'):.2f}".replace(".", number[2])


def _rounded(number: re.Match[str]) -> str:
    """19.899999999999999 is how some programs write 19.9."""
    return f"{float(f'{number[1]}.{number[3]}'):.6f}".rstrip("0").rstrip(".").replace(".", number[2])


def _without_tags(text: str) -> str:
    """What only looks like a tag stays, as in `Size <S>` or `a<b`."""
    text = _POWER.sub(lambda found: {"2": "²", "3": "³"}[found[1]], re.sub(r"(?i)</br>", "<br>", text))
    closed = {tag[2].lower() for tag in _TAG.finditer(text) if tag[1]}

    def is_markup(tag: re.Match[str]) -> bool:
        if not tag[2] or (name := tag[2].lower()) in closed:
            return True
        is_word = not (text[: tag.start()][-1:] + text[tag.end() :][:1]).strip()
        is_cut_short = tag[2].islower() and not is_word
        return name in defs.tags and (name in _NO_WORDS or "=" in tag[3] or is_cut_short)

    if not (tags := list(filter(is_markup, _TAG.finditer(text)))):
        return text
    if _LOSES_MEANING.search(text):
        raise UserError(_ANOTHER_PRICE)
    starts, ends = [tag.start() for tag in tags], [0, *(tag.end() for tag in tags)]
    marked = "".join(html.escape(text[end:start]) + tag[0] for end, start, tag in zip(ends, starts, tags, strict=False))
    root = lxml.html.document_fromstring(f"<body>{marked}{html.escape(text[ends[-1] :])}")
    strip_elements(root, "script", "style", "title", with_tail=False)
    for hidden in root.xpath(_HIDDEN):
        hidden.drop_tree()
    for block in root.iter(*_BLOCKS):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    if any(one[-1:].isdigit() and other[:1].isdigit() for one, other in pairwise(root.itertext())):
        raise UserError(_ANOTHER_PRICE)
    return "\n".join(filter(None, (re.sub(r"[ \t]+", " ", line).strip() for line in root.text_content().splitlines())))
