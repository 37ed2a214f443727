"""A run in brief: its params, its models and its headline figures. And what differs between two."""

import hashlib
import json
from collections.abc import Mapping
from math import hypot
from typing import Any

from layoutloop.models import FAMILIES
from layoutloop.report.comparisons import Report, comparisons_in, row_of
from layoutloop.report.terms import MODEL_NAMES, Interval, terms
from layoutloop.store import paths

Rows = list[dict[str, Any]]

_HEADLINES = (("usable", "repaired"), ("pass_rate", "raw"), ("layout_reward", "raw"), ("diversity", "raw"))
# What the figures are measured with, and the caveat if two runs differ in it.
_YARDSTICKS = {
    paths.SAMPLES: "The data differ, so the test briefs may too.",
    paths.ACCEPTED_LABELS: "The labels differ, so the evaluators may be tested on different ones.",
    paths.EVALUATOR: 'The evaluators differ, so "usable" and Layout Reward come from two judges.',
    paths.CONVENTIONS: 'The learned conventions differ, so "usable" and the pass rate follow two rubrics.',
}


def flattened(params: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in params.items():
        flat |= (
            flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) and value else {f"{prefix}{key}": value}
        )
    return flat


def as_typed(value: Any) -> str:
    """As it could stand in params.yaml."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def locked_params(locked: Mapping[str, Report]) -> dict[str, Any]:
    """Those that made the outputs, by the entries of dvc.lock. An entry of a source may outlast the source."""
    params: dict[str, Any] = {}
    for name in sorted(locked.keys() - {"report"}):
        own = flattened(locked[name].get("params", {}).get(str(paths.PARAMS), {}))
        params |= {
            key: one for key, one in own.items() if "@" not in name or not key.startswith(("sources.", "synthetic."))
        }
    return params


def locked_digests(locked: Mapping[str, Report]) -> dict[str, str]:
    return {output["path"]: output.get("md5") for entry in locked.values() for output in entry.get("outs", ())}


def headline_figures(reports: Mapping[str, Report]) -> Rows:
    judged = reports["evaluator"]
    found = [("evaluator", "accuracy", judged["interval"].get("overall")), ("evaluator", "pairs", judged.get("pairs"))]
    for comparison in comparisons_in(reports["alignment"]):
        for model, when in zip(FAMILIES[comparison["family"]], ("before", "after"), strict=True):
            found += [(model, key[0], (row_of(comparison, *key) or {}).get(when)) for key in _HEADLINES]
    return [
        {"model": model, "measure": measure, **{end: one[end] for end in ("mean", "low", "high")}}
        for model, measure, one in found
        if one and one["mean"] is not None
    ]


def run_record(
    reports: Mapping[str, Report], params: Mapping[str, Any], models: Mapping[str, str], digests: Mapping[str, str]
) -> dict[str, Any]:
    """`models` has each model's digest by its name, and `digests` are dvc.lock's. Its name follows from the rest."""
    record = {
        "params": params,
        "models": models,
        "measured_with": {str(path): digests.get(str(path)) for path in _YARDSTICKS},
        "figures": headline_figures(reports),
    }
    text = json.dumps(record, sort_keys=True, default=str)
    return {"name": f"run-{hashlib.sha256(text.encode()).hexdigest()[:8]}", **json.loads(text)}


def with_previous(record: Report, last: Report | None) -> dict[str, Any]:
    """`last` is the record that the workspace held. A run that repeats it keeps its `previous`."""
    if last is None or last["name"] == record["name"]:
        return {**record, "previous": last and last["previous"]}
    return {**record, "previous": {key: value for key, value in last.items() if key != "previous"}}


def difference(first: Interval, second: Interval) -> dict[str, float | None]:
    """Second less first, with Newcombe's interval. It takes the two as independent, which errs on the wide side."""
    mean = second["mean"] - first["mean"]
    if first["low"] is None or second["low"] is None:
        return {"mean": mean, "low": None, "high": None}
    below = hypot(second["mean"] - second["low"], first["high"] - first["mean"])
    above = hypot(second["high"] - second["mean"], first["mean"] - first["low"])
    return {"mean": mean, "low": mean - below, "high": mean + above}


def differences(first: Report, second: Report) -> dict[str, Any]:
    """Of two records: the `params` and `models` that differ, every figure of either, and `caveats` about those."""
    keys = sorted(first["params"].keys() | second["params"].keys())
    shown = (
        (key, *(as_typed(one["params"][key]) if key in one["params"] else "not set" for one in (first, second)))
        for key in keys
    )
    params = [{"param": key, "before": before, "after": after} for key, before, after in shown if before != after]
    figures: dict[tuple[str, str], dict[str, Any]] = {}
    for when, record in (("before", first), ("after", second)):
        for one in record["figures"]:
            key = (one["model"], one["measure"])
            figures.setdefault(key, {"model": one["model"], "measure": one["measure"]})[when] = one
    for row in figures.values():
        if "before" in row and "after" in row:
            row["change"] = difference(row["before"], row["after"])
            row["verdict"] = (
                "the same" if row["before"] == row["after"] else terms()[row["measure"]].verdict(row["change"])
            )
    caveats = [
        caveat
        for path, caveat in _YARDSTICKS.items()
        if first["measured_with"][str(path)] != second["measured_with"][str(path)]
    ]
    if any(row["param"].startswith("rubric.") for row in params):
        caveats.append('The rubric\'s params differ, so "usable" and the pass rate follow two rubrics.')
    names = dict.fromkeys([*first["models"], *second["models"]])
    models = [MODEL_NAMES[name] for name in names if first["models"].get(name) != second["models"].get(name)]
    return {"params": params, "models": models, "figures": list(figures.values()), "caveats": caveats}
