"""What the HTML reports have in common."""

from collections.abc import Mapping, Sequence
from html import escape

_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 1240px; padding: 0 1em; color: #1c1c22 }
table { border-collapse: collapse } th { text-align: left; font-weight: 600 } td, th { padding: 2px 10px 2px 0 }
td { text-align: right; font-variant-numeric: tabular-nums } thead th { text-align: right; padding-left: 1em }
.charts { display: flex; flex-wrap: wrap; gap: 1em 2.5em; align-items: start } .charts th { font-weight: 400 }
caption { text-align: left; font-weight: 600; white-space: nowrap } img { max-width: 100% }
.bar { height: 11px; background: #3c6ef0 } small { color: #666; font-weight: 400 }
.gallery { display: flex; flex-wrap: wrap; gap: 10px } .gallery img { height: 230px }
"""


def page(title: str, body: str) -> str:
    head = f"<!doctype html><html lang=en><meta charset=utf-8><title>{title}</title><style>{_STYLE}</style>"
    return f"{head}<h1>{title}</h1>{body}</html>\n"


def table(rows: Sequence[Mapping[str, object]]) -> str:
    """The first row's keys are the columns."""
    head = "".join(f"<th>{escape(key.replace('_', ' '))}</th>" for key in rows[0])
    body = "".join(f"<tr>{''.join(f'<td>{_cell(value)}</td>' for value in row.values())}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead>{body}</table>"


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else escape(str(value))
