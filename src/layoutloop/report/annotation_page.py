"""The annotation report for people: one HTML file that needs no network."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import islice
from typing import Any

from layoutloop.evaluation.annotation import Example
from layoutloop.layout.records import Layout
from layoutloop.render.vector import layout_uri
from layoutloop.report.pages import page, table

_GROUPS, _PICTURES = 9, 6


def annotation_page(
    report: Mapping[str, Any],
    audits: Sequence[Mapping[str, Any]],
    galleries: Mapping[str, Mapping[str, list[Example]]],
    layout_of: Callable[[Example], Layout],
) -> str:
    """`report` is the content of reports/annotation.json, and `galleries` has groups of examples under headings."""
    if not report["people"]:
        return page("Annotation", "<p>People have finished no stage of a batch yet.</p>")
    rates = [
        {"batch": batch, "model": model, **rate}
        for batch, models in report["human_pass_rate"].items()
        for model, rate in models.items()
    ]
    refused = [{"reason": reason, "answers": count} for reason, count in report["not_counted"].items()]
    tables = {"People": report["people"], "Audits": audits, "Human Pass Rate": rates, "Not counted": refused}
    parts = [
        "<p>An annotator is compared with the accepted verdict, and until there is one with the inspector. "
        "An inspector and an auditor are compared with each other. Cohen's kappa is 0 by chance and 1 at best.</p>",
        *(f"<h2>{heading}</h2>{table(rows)}" for heading, rows in tables.items() if rows),
    ]
    for heading, groups in galleries.items():
        parts += [f"<h2>{heading}</h2>"] * bool(groups)
        for name, examples in islice(groups.items(), _GROUPS):
            pictures = "".join(
                f'<img alt="{escape(one.item)}" title="{escape(one.item)}" '
                f'src="{layout_uri(layout_of(one), one.flagged)}">'
                for one in examples[:_PICTURES]
            )
            title = f"{escape(name.replace('_', ' '))} <small>{len(examples):,}</small>"
            parts.append(f"<h3>{title}</h3><div class=gallery>{pictures}</div>")
    return page("Annotation", "".join(parts))
