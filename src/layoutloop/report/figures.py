"""The figures that the terminal, Prefect, the run's page and the model cards all show, picked from the reports."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from layoutloop.layout.records import TASKS
from layoutloop.report.comparisons import comparisons_in, in_words, row_of
from layoutloop.store.atomic import read_json

Report = Mapping[str, Any]
Rows = list[dict[str, Any]]

SHOWN_REPORTS = (
    *("data", "rubric", "audit", "annotation", "labels"),
    *("evaluator", "alignment", "generator", "diffusion", "distillation", "brand"),
)

_DIFFUSION_MEASURES = ("occ", "rea", "ove", "und_l", "und_s", "vio", "fid", "covered_area", "refused")
_DISTILLATION_MEASURES = ("pass_rate", "qualified", "occ", "und_s", "vio", "fid", "diversity", "covered_area")
_ALIGNMENT_MEASURES = ("pass_rate", "layout_reward", "diversity", "covered_area", "elements")
_CURVE_MEASURES = ("temperature", "pass_rate", "qualified", "diversity", "covered_area")
_SPLIT_COUNTS = ("origin", "read", "rejected", "duplicates", "leaked", "train", "calibration", "test")


def read_reports(folder: Path) -> dict[str, Report]:
    names = (*SHOWN_REPORTS, "run")
    return {name: read_json(path) for name in names if (path := folder / f"{name}.json").exists()}


def with_intervals(part: Any) -> Any:
    """Of a report or a part of one. Each figure that has an interval is replaced with it."""
    if isinstance(part, list):
        return [with_intervals(one) for one in part]
    if not isinstance(part, Mapping):
        return part
    own = {one["measure"]: one for one in part.get("intervals", ())} if isinstance(part.get("intervals"), list) else {}
    return {key: with_intervals(value) for key, value in part.items()} | own


def _rows(heading: str, entries: Report, columns: Sequence[str]) -> Rows:
    return [{heading: name, **{key: entry.get(key) for key in columns}} for name, entry in entries.items()]


def _data(report: Report) -> Rows:
    return _rows("source", report, _SPLIT_COUNTS)


def _audits(report: Report) -> Rows:
    rows = list(report["batches"])
    return [row | {"admitted": "admitted" in row} for row in rows] if any("admitted" in row for row in rows) else rows


def _labels(report: Report) -> Rows:
    return [
        {"split": split, "task": task, **counts}
        for split in ("train", "test")
        for task, counts in report[split].items()
    ]


def _rubric(report: Report) -> Rows:
    return _rows("source", report, ("origin", "layouts", "pass_rate"))


def _evaluator(report: Report) -> Rows:
    intervals, counts = dict(report["interval"]), dict(report["layouts"])
    if pairs := report.get("pairs"):
        intervals["pairs"], counts["pairs"] = pairs, 2 * pairs["pairs"]
    return [
        {
            "task": task,
            "layouts": counts[task],
            "accuracy": one["mean"],
            "from": one["low"],
            "to": one["high"],
        }
        for task, one in intervals.items()
    ]


def _alignment(report: Report) -> Rows:
    """All at temperature 1."""
    names = [name for name in ("before", "after", "before_repaired", "after_repaired") if name in report]
    return _rows("generator", {name.replace("_", " "): report[name] for name in names}, _ALIGNMENT_MEASURES)


def _curve(model: str, report: Report) -> Rows:
    """A frozen `evaluate_alignment` may have written none."""
    states = report.get("curves", {}).get(model, {})
    return [
        {model: state, **{key: point[key] for key in _CURVE_MEASURES}}
        for state, points in states.items()
        for point in points
    ]


def _generator(report: Report) -> Rows:
    by_task = {task: report[task] for task in TASKS if task in report}
    return [
        {"task": task, **row}
        for task, one in by_task.items()
        for row in _rows("layouts", one, ("ove", "ali", "max_iou"))
    ]


def _diffusion(report: Report) -> Rows:
    held_out = {"held-out layouts": {"": report["held_out"]}} if "held_out" in report else {}
    by_task = {
        task: {state: report[state][task] for state in ("base", "raw", "repaired") if task in report.get(state, ())}
        for task in report["raw"]
    }
    bare = {
        f"{source} (bare canvases)": {state: entry[state] for state in ("raw", "repaired")}
        for source, entry in report.get("unannotated", {}).items()
    }
    entries = (held_out | by_task | bare).items()
    return [{"task": task, **row} for task, states in entries for row in _rows("state", states, _DIFFUSION_MEASURES)]


def _distillation(report: Report) -> Rows:
    tasks = report["tasks"].items()
    return [{"task": task, **row} for task, models in tasks for row in _rows("model", models, _DISTILLATION_MEASURES)]


TABLES = {
    "data": _data,
    "audit": _audits,
    "labels": _labels,
    "rubric": _rubric,
    "evaluator": _evaluator,
    "alignment": _alignment,
    "generator": _generator,
    "diffusion": _diffusion,
    "distillation": _distillation,
}
# Further tables of the report `alignment`.
CURVES = {f"{model}_curve": partial(_curve, model) for model in ("generator", "diffusion")}


def provenance(report: Report) -> str:
    """Where a report's data, labels and reasoning came from."""
    parts = {
        "Data": ", ".join(f"{source} ({origin})" for source, origin in report.get("data", {}).items()),
        "Labels": report.get("label_source"),
        "Not accepted": _not_accepted(report),
        "Reasoning": report.get("reasoning_writer"),
    }
    return " ".join(f"{name}: {value}." for name, value in parts.items() if value)


def _not_accepted(report: Report) -> str | None:
    counts = {"labels": report.get("not_accepted"), "test labels": report.get("not_accepted_in_test")}
    which = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return f"{which}, from batches that failed their audits" if which else None


def headlines(reports: Mapping[str, Report]) -> list[str]:
    lines = []
    judged = reports.get("evaluator", {})
    if pairs := judged.get("pairs"):
        lines.append(
            f"evaluator: {pairs['mean']:.1%} of {pairs['pairs']} pairs in order (labels: {judged['label_source']})"
        )
    if judged.get("ece") is not None:
        lines.append(
            f"evaluator: {judged['accuracy']['overall']:.1%} right on a balanced set, ECE {judged['ece']:.3f} "
            f"(labels: {judged['label_source']})"
        )
    if which := _not_accepted(judged):
        lines.append(f"not accepted: {which}")
    for comparison in comparisons_in(reports["alignment"]) if "alignment" in reports else ():
        name = "alignment" if comparison["family"] == "generator" else "diffusion alignment"
        rows = (row_of(comparison, *key) for key in (("usable", "repaired"), ("pass_rate", "raw")))
        lines += [f"{name}: {in_words(row)}" for row in rows if row and "after" in row]
    if raw := reports.get("diffusion", {}).get("raw"):
        occlusion, broken = raw["unconditional"]["occ"], raw["relation"]["vio"]
        parts = [] if occlusion is None else [f"Occ {occlusion:.3f} with nothing given"]
        parts += [] if broken is None else [f"{broken:.1%} of the relations broken"]
        lines.append(f"diffusion, before repair: {', '.join(parts)}")
    if nearest := reports.get("brand", {}).get("guided_by", {}).get("nearest"):
        figures = ", ".join(f"{name} {one['iou']['mean']:.2f}" for name, one in nearest.items())
        lines.append(f"mean IoU with {reports['brand']['held_out']} held-out ads: {figures}")
    return lines
