"""What a feed's cell means. Shops write HTML into cells, and spreadsheets leave their errors there."""

import html
import re
from functools import lru_cache

import ftfy
import lxml.html
from ftfy.fixes import remove_control_chars, remove_terminal_escapes, unescape_html
from lxml.etree import strip_elements
from lxml.html import defs

from layoutloop.errors import UserError

# Of Excel in its common languages, Google Sheets and LibreOffice. They are listed, since #SALE! is copy.
_SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?(DIV/0|VALUE|REF|NAME|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR|WERT|BEZUG|ZAHL|VALEUR"
    r"|NOM|NOMBRE|NUL|NULO|VALOR|VALORE|RIF|NOME|NÚM|WAARDE|VERW|NAAM|GETAL|DEEL/0|ДЕЛ/0|ЗНАЧ|ССЫЛКА|ИМЯ|ЧИСЛО)[!?]"
    r"|#(N/A|N/D|N/B|Н/Д|GETTING_DATA)\b|^(#NV|Err:\d{3}|#{4,})$"  # noqa: RUF001
)
_SHORTENED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d")
_FLOAT_NOISE = re.compile(r"(?<![\d.,])(\d+)([.,])(?=\d{12})(\d{0,6}(?:0{7}|9{7})\d*)")
_NUMBER = re.compile(r"(?:(?<!\w)[.,])?\d+(?:[.,'\u2019 \u00a0\u202f]\d+)*")
_WRITTEN_BREAK = re.compile(r"(?:\\r)?\\n|_x000[AD]_")
# Editors strew no-break spaces between words. Beside a number or a sign, as in French, one is meant.
_GLUED_WORDS = re.compile(r"(?<=[^\W\d]|[,.])\u00a0(?=[^\W\d])")
_TAG = re.compile(r"<!--.*?-->|<[!?][^<>]*>|<(/?)([a-z][\w:-]*)((?:\s[^<>]*|/)?)>", re.IGNORECASE | re.DOTALL)
_BLOCKS = (defs.block_tags | {"br", "section", "article", "figure", "figcaption"}) - {"del", "ins"}
_LOSES_MEANING = re.compile(r"<(del|s|strike)[\s>].*</\1>|line-through|\d[\s]*(<[^<>]*>)*<sup[^<>]*>\s*\d", re.I | re.S)
_NEXT_ADDRESS = re.compile(r"(?:[,|;]\s*|\s+)(?=https?://)")


def checked(cell: str) -> str:
    """The cell as it is. An error's message goes on from the column's name."""
    if found := _SPREADSHEET_ERROR.search(cell):
        raise UserError(f"holds the spreadsheet error {found[0]}; mend its formula, and export the feed again")
    if _SHORTENED_NUMBER.fullmatch(cell):
        raise UserError(f"holds {cell}, a number that a spreadsheet shortened; format the column as text")
    return cell


def picture_name(cell: str) -> str:
    """Of a list of addresses, as WooCommerce writes, the first is the main picture."""
    is_address = checked(cell).lower().startswith(("http://", "https://"))
    return _NEXT_ADDRESS.split(unescape_html(cell))[0] if is_address else cell


@lru_cache(maxsize=64)
def plain_text(cell: str) -> str:
    text = unescape_html(unescape_html(cell))  # a shop's HTML is often escaped again for its feed
    if "\ufffd" in text or ftfy.fix_encoding(text) != text:
        raise UserError(f"holds garbled text, {text[:60]!r}; export the feed again as UTF-8, from its source")
    text = "\n".join(_WRITTEN_BREAK.sub("\n", remove_terminal_escapes(text)).splitlines())
    text = _GLUED_WORDS.sub(" ", _without_tags(remove_control_chars(text)))
    return checked(_FLOAT_NOISE.sub(_rounded, text.strip()))


def amount(cell: str) -> str:
    """The one number in it, without its currency: 15.00 for `15.00 USD`, and 19.90 for 19.9."""
    if len(numbers := _NUMBER.findall(text := plain_text(cell))) != 1:
        raise UserError(f"holds {text[:60]!r}, which is not one amount; write one number there")
    sign = "-" if text.startswith(("-", "\u2212")) else ""
    return sign + re.sub(r"[.,]\d$", r"\g<0>0", numbers[0])


def _rounded(number: re.Match[str]) -> str:
    """19.899999999999999 is how some programs write 19.9."""
    return f"{float(f'{number[1]}.{number[3]}'):.6f}".rstrip("0").rstrip(".").replace(".", number[2])


def _without_tags(text: str) -> str:
    """What only looks like a tag stays, as in `Size <S>` or `a<b`."""
    closed = {tag[2].lower() for tag in _TAG.finditer(text) if tag[1]}

    def is_markup(tag: re.Match[str]) -> bool:
        name = (tag[2] or "").lower()
        is_known = name in defs.tags and (len(name) > 1 or name == "p" or "=" in tag[3])
        return not name or is_known or name in closed

    if not (tags := list(filter(is_markup, _TAG.finditer(text)))):
        return text
    if _LOSES_MEANING.search(text):
        raise UserError("holds struck-out text or raised digits, which would read as another price; write it plainly")
    starts, ends = [tag.start() for tag in tags], [0, *(tag.end() for tag in tags)]
    marked = "".join(html.escape(text[end:start]) + tag[0] for end, start, tag in zip(ends, starts, tags, strict=False))
    root = lxml.html.document_fromstring(f"<body>{marked}{html.escape(text[ends[-1] :])}")
    strip_elements(root, "script", "style", "title", with_tail=False)
    for block in root.iter(*_BLOCKS):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    return "\n".join(filter(None, (re.sub(r"[ \t]+", " ", line).strip() for line in root.text_content().splitlines())))
