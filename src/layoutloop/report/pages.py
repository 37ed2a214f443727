"""What the HTML reports have in common."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape

from layoutloop.layout.pictures import encode_picture, open_picture

_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 1240px; padding: 0 1em; color: #1c1c22 }
table { border-collapse: collapse } th { text-align: left; font-weight: 600 } td, th { padding: 2px 10px 2px 0 }
td { text-align: right; font-variant-numeric: tabular-nums } thead th { text-align: right; padding-left: 1em }
.charts { display: flex; flex-wrap: wrap; gap: 1em 2.5em; align-items: start } .charts th { font-weight: 400 }
caption { text-align: left; font-weight: 600; white-space: nowrap } img { max-width: 100% }
.bar { height: 11px; background: #3c6ef0 } small { color: #666; font-weight: 400 }
.gallery { display: flex; flex-wrap: wrap; gap: 10px } .gallery img { height: 230px }
.text, thead th.text { text-align: left; padding-left: 0 } tr:nth-child(even) { background: #f5f5f8 }
nav a { margin-right: 1em } h2 { border-top: 1px solid #ddd; padding-top: .8em }
summary { cursor: pointer; margin: .8em 0 }
.origin { color: #555 } .warning { background: #fff3d6; border-left: 4px solid #d98e00; padding: .6em 1em }
"""


def page(title: str, body: str) -> str:
    head = f"<!doctype html><html lang=en><meta charset=utf-8><title>{title}</title><style>{_STYLE}</style>"
    return f"{head}<h1>{title}</h1>{body}</html>\n"


def table(rows: Sequence[Mapping[str, object]]) -> str:
    """The first row's keys are the columns."""
    if not rows:
        return ""

    def cell(tag: str, key: str, text: str) -> str:
        is_text = any(isinstance(row.get(key), str) for row in rows)
        return f"<{tag}{' class=text' * is_text}>{escape(text)}</{tag}>"

    head = "".join(cell("th", key, key.replace("_", " ")) for key in rows[0])
    body = "".join(f"<tr>{''.join(cell('td', key, cell_text(row.get(key))) for key in rows[0])}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead>{body}</table>"


def cell_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}" if 0 < abs(value) < 0.01 else f"{value:.3f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def picture_uri(content: bytes) -> str:
    """As WebP, since a sheet of photographs is ten times as large in PNG."""
    return f"data:image/webp;base64,{b64encode(encode_picture(open_picture(content), 'WEBP', quality=85)).decode()}"


def picture(content: bytes, description: str) -> str:
    return f'<p><img alt="{escape(description)}" src="{picture_uri(content)}"></p>'
