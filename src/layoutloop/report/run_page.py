"""The run, for people: one HTML file that needs no network."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from layoutloop.report.figures import TABLES, Report, headlines, provenance, warnings
from layoutloop.report.pages import page, picture, table

_PLOT = 260


def run_page(reports: Mapping[str, Report], sheets: Mapping[str, bytes], licences: Mapping[str, str]) -> str:
    """`reports` and `sheets` are the contents of reports/ by name, and `licences` the sources'."""
    sections = {
        "Data": _data(reports, sheets, licences),
        "Annotation": _annotation(reports),
        "Evaluator": _evaluator(reports["evaluator"], sheets),
        "Alignment": _alignment(reports, sheets),
        "Diffusion": _diffusion(reports["diffusion"], sheets),
    }
    top = [
        f"<nav>{' '.join(f'<a href=#{name.lower()}>{name}</a>' for name in sections)}</nav>",
        *(f"<p class=warning role=alert><b>Warning:</b> {escape(line)}.</p>" for line in warnings(reports)),
        _list(headlines(reports)),
        _note("The models are measured on held-out data. Shares are 0..1, and an empty cell is undefined."),
    ]
    parts = (f"<section id={name.lower()}><h2>{name}</h2>{''.join(body)}</section>" for name, body in sections.items())
    return page("The run", "".join([*top, *parts]))


def _note(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _list(lines: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"


def _origin(report: Report) -> str:
    return f"<p class=origin>{escape(provenance(report))}</p>"


def _data(reports: Mapping[str, Report], sheets: Mapping[str, bytes], licences: Mapping[str, str]) -> list[str]:
    rates = {name: entry["pass_rate"] for name, entry in reports["rubric"].items()}
    rows = [
        {**row, "pass_the_rubric": rates.get(row["source"]), "licence": licences[row["source"]]}
        for row in TABLES["data"](reports["data"])
    ]
    classes = [
        f"{name}: {', '.join(f'{label} {count:,}' for label, count in entry['labels'].items())}"
        for name, entry in reports["data"].items()
        if "labels" in entry
    ]
    return [table(rows), "<h3>Boxes by class</h3>", _list(classes), picture(sheets["data"], "Samples of each source")]


def _annotation(reports: Mapping[str, Report]) -> list[str]:
    labels, people = reports["labels"], reports["annotation"]["people"]
    sources = {name: entry["origin"] for name, entry in reports["data"].items()}
    parts = [_origin({"data": sources, **labels})]
    if "rules" in labels["label_source"]:
        parts.append(_note("Rule labels are the rubric's verdicts under simulated mistakes, not human feedback."))
    if labels["credits"]:
        parts.append(_note(f"Imported labels are the work of: {'; '.join(labels['credits'])}."))
    if labels["self_checked"]:
        parts.append(_note(f"{labels['self_checked']:,} labels were checked by the person who gave them."))
    parts += ["<h3>Accepted labels</h3>", table(TABLES["labels"](labels))]
    parts += ["<h3>People</h3>", table(people)] if people else [_note("People have finished no stage of a batch.")]
    if audits := TABLES["audit"](reports["audit"]):
        accepted = sum(row["accepted"] for row in audits)
        parts.append(f"<details><summary>{len(audits)} audits, {accepted} passed</summary>{table(audits)}</details>")
    return parts


def _evaluator(report: Report, sheets: Mapping[str, bytes]) -> list[str]:
    others = [{"judge": name, **one["accuracy"]} for name, one in report.get("judges", {}).items()]
    marks = report["marks_alone"]
    return [
        _origin(report),
        f"<div class=charts>{table(TABLES['evaluator'](report))}{_reliability(report['reliability'])}</div>",
        _note(f"ECE is {report['ece']:.3f}. A calibrated evaluator's points lie on the diagonal."),
        "" if marks is None else _note(f"One threshold on the picture's marks, with no model, scores {marks:.3f}."),
        table(others),
        "<h3>Worst mistakes</h3>",
        picture(sheets["mistakes"], "The verdicts that the evaluator was surest of and got wrong"),
    ]


def _reliability(bins: Sequence[Mapping[str, Any]]) -> str:
    points = [(_PLOT * one["score"], _PLOT * (1 - one["qualified"]), one["layouts"]) for one in bins]
    most = max(count for *_, count in points)
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y, _ in points)
    dots = "".join(
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{2 + 6 * (count / most) ** 0.5:.1f}">'
        f"<title>{count} layouts</title></circle>"
        for x, y, count in points
    )
    ticks = "".join(
        f'<text x="{_PLOT * share}" y="{_PLOT + 18}">{share:g}</text>'
        f'<text x="-18" y="{_PLOT * (1 - share) + 4}">{share:g}</text>'
        for share in (0, 0.5, 1)
    )
    return (
        f'<svg role=img aria-label="Reliability curve" width="{_PLOT + 70}" '
        f'viewBox="-55 -15 {_PLOT + 70} {_PLOT + 60}" '
        f'font-size="12" text-anchor="middle"><path d="M0 0V{_PLOT}H{_PLOT}V0ZM0 {_PLOT}L{_PLOT} 0" fill="none" '
        f'stroke="#bbb"/><polyline points="{line}" fill="none" stroke="#3c6ef0"/><g fill="#3c6ef0">{dots}</g>{ticks}'
        f'<text x="{_PLOT / 2}" y="{_PLOT + 38}">the evaluator\'s score</text>'
        f'<text transform="rotate(-90)" x="{-_PLOT / 2}" y="-40">share labelled qualified</text></svg>'
    )


def _alignment(reports: Mapping[str, Report], sheets: Mapping[str, bytes]) -> list[str]:
    report = reports["alignment"]
    caution = " Under rule labels, neither is the rubric." * ("rules" in report["label_source"])
    return [
        _origin(report),
        table(TABLES["alignment"](report)),
        _note(f"{report['briefs']:,} briefs. The reward was optimised, so it is no independent evidence.{caution}"),
        picture(sheets["alignment"], "The same briefs before and after alignment"),
        f"<details><summary>Metrics by task</summary>{table(TABLES['generator'](reports['generator']))}</details>",
    ]


def _diffusion(report: Report, sheets: Mapping[str, bytes]) -> list[str]:
    if "skipped" in report:
        return [_note(f"Skipped, since {report['skipped']}.")]
    return [
        _origin(report),
        _note(f"{report['canvases']:,} {report['split']} canvases, by the {report['protocol']} protocol. No labels."),
        _note(f"The base model is that before fine-tuning. FID is {report['fid_note']}.") if report["raw"] else "",
        table(TABLES["diffusion"](report)),
        picture(sheets["diffusion"], "Each task on the same canvases"),
    ]
