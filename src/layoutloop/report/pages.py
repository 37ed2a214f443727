"""HTML pages, from the Jinja2 templates beside this file. Each is one file that needs no network."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension
from PIL import Image

from layoutloop.layout.conventions import PLAIN
from layoutloop.layout.data_uris import data_uri
from layoutloop.layout.pictures import encode_picture, open_picture
from layoutloop.layout.records import Layout
from layoutloop.render.sheets import read_sheet
from layoutloop.render.vector import layout_uri
from layoutloop.report import figures
from layoutloop.report.figures import TABLES, Report
from layoutloop.report.plots import plot_uri
from layoutloop.report.runs import as_typed
from layoutloop.report.terms import MODEL_NAMES, terms

if TYPE_CHECKING:
    from layoutloop.evaluation.annotation import Example

_BREAK = re.compile(r"\n\s*")
_BREAK_BESIDE_A_TAG = re.compile(r"(?<=[>}])\n\s*|\n\s*(?=[<{])")


def data_page(sources: Mapping[str, Report], domains: Mapping[str, Report], sheet: bytes) -> str:
    """`sources` and `domains` are the contents of reports/data.json and reports/conventions.json."""
    return render("data.html", sources=sources, domains=domains, sheet=sheet, class_rows=_class_rows)


def _class_rows(domain: Report) -> list[dict[str, str]]:
    roles, nests, overlaps = domain["roles"], domain["nests"], domain["overlaps"]
    names = {*roles, *nests, *overlaps}
    return [
        {
            "class": name,
            "role": roles.get(name) or PLAIN.role_of(name),
            "holds": ", ".join(nests.get(name, ())),
            "overlaps": ", ".join(
                sorted({*overlaps.get(name, ()), *(one for one in overlaps if name in overlaps[one])})
            ),
        }
        for name in sorted(names)
    ]


def annotation_page(
    report: Report,
    audits: Sequence[Report],
    galleries: Mapping[str, Mapping[str, list["Example"]]],
    layouts_of: Callable[["Example"], Sequence[Layout]],
) -> str:
    """`report` is the content of reports/annotation.json, and `galleries` has groups of examples under headings."""
    return render(
        "annotation.html",
        people=report["people"],
        audits=TABLES["audit"]({"batches": audits}),
        not_accepted=report.get("not_accepted", []),
        pass_rates=[
            {"batch": batch, "model": model, **rate, "accepted": batch not in report.get("not_accepted", ())}
            for batch, models in report["human_pass_rate"].items()
            for model, rate in models.items()
        ],
        not_counted=[{"reason": reason, "answers": count} for reason, count in report["not_counted"].items()],
        galleries=galleries,
        layouts_of=layouts_of,
    )


def cell_text(value: object) -> str:
    if isinstance(value, Mapping):  # a mean with its interval
        reach = "" if value["low"] is None else f" ± {cell_text(value['high'] - value['mean'])}"
        return cell_text(value["mean"]) + reach
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.{5 if 0 < abs(value) < 5e-5 else 4 if 0 < abs(value) < 0.01 else 3}f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _image_uri(image: Image.Image) -> str:
    """As WebP, since a sheet of photographs is ten times as large in PNG."""
    return data_uri(encode_picture(image, "WEBP", quality=85), "image/webp")


def picture_uri(content: bytes) -> str:
    return _image_uri(open_picture(content))


def _text_columns(rows: Sequence[Mapping[str, object]]) -> set[str]:
    return {key for row in rows for key, value in row.items() if isinstance(value, str)}


class _JoinLines(Extension):
    """Indenting an HTML template changes no page: a line break beside a tag is dropped, and any other is a space."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        if name and name.endswith(".html"):
            return _BREAK.sub(" ", _BREAK_BESIDE_A_TAG.sub("", source))
        return source


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("layoutloop.report"),
        autoescape=True,
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        extensions=[_JoinLines],
    )
    environment.filters.update(
        cell_text=cell_text,
        layout_uri=layout_uri,
        picture_uri=picture_uri,
        image_uri=_image_uri,
        read_sheet=read_sheet,
        as_typed=as_typed,
        thousands="{:,}".format,
    )
    environment.globals.update(
        figures=figures, plot_uri=plot_uri, model_names=MODEL_NAMES, terms=terms(), text_columns=_text_columns
    )
    page = environment.get_template(template).render(values)
    # Pages are stages' outputs, whose bytes are fixed, and they spell quotes as `html.escape` does.
    return page.replace("&#34;", "&quot;").replace("&#39;", "&#x27;")
