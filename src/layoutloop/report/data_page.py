"""The data report for people: one HTML file that needs no network."""

from collections.abc import Mapping
from html import escape
from typing import Any

from layoutloop.report.pages import page, picture

_FLOW = ("read", "rejected", "duplicates", "leaked", "kept", "train", "calibration", "test")


def data_page(sources: Mapping[str, Mapping[str, Any]], sheet: bytes) -> str:
    """`sources` is the content of reports/data.json."""
    rows = "".join(
        f"<tr><th>{escape(name)}</th>{''.join(f'<td>{entry[key]:,}</td>' for key in _FLOW)}</tr>"
        for name, entry in sources.items()
    )
    sections = "".join(
        f"<h2>{escape(name)} <small>{escape(entry['origin'])}</small></h2><div class=charts>"
        + "".join(_chart(title, counts) for title, counts in entry.items() if isinstance(counts, dict) and counts)
        + "</div>"
        for name, entry in sources.items()
    )
    return page(
        "Data",
        f"<table><thead><tr><th></th>{''.join(f'<th>{key}</th>' for key in _FLOW)}</tr></thead>{rows}</table>"
        "<p>In layouts, read = rejected + duplicates + leaked + kept. The charts count those that were kept.</p>"
        f"{sections}<h2>Samples</h2>{picture(sheet, 'Training layouts of each source')}",
    )


def _chart(title: str, counts: Mapping[str, int]) -> str:
    most = max(counts.values())
    bars = "".join(
        f'<tr><th>{escape(name)}</th><td>{count:,}</td><td><div class=bar style="width:{90 * count / most:.0f}px">'
        "</div></td></tr>"
        for name, count in counts.items()
    )
    return f"<table><caption>{escape(title.replace('_', ' '))}</caption>{bars}</table>"
