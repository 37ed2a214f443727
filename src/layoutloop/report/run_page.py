"""What the run's page and the comparison's page show, picked from the reports, the sheets and the curves."""

from collections.abc import Mapping, Sequence
from typing import Any

from layoutloop.models import FAMILIES, LAYOUT_MODELS
from layoutloop.render.sheets import FINISHED_TITLE, read_sheet
from layoutloop.report.comparisons import comparisons_in, counted_share
from layoutloop.report.decision import better_run, choices
from layoutloop.report.figures import CURVES, TABLES, Report, with_intervals
from layoutloop.report.pages import render
from layoutloop.report.plots import Point
from layoutloop.report.runs import differences
from layoutloop.report.terms import terms
from layoutloop.report.warnings import warnings

# By the folder of the trained model and then by measure, each step's value.
Curves = Mapping[str, Mapping[str, Sequence[Point]]]

# Its lines by name, and the names of its axes.
Plot = tuple[Mapping[str, Sequence[Point]], str, str]

_FURTHER_CURVES = ("reward", "preference_accuracy", "margin", "reference_distance", "learning_rate", "grad_norm")


def _posters(sheet: bytes) -> dict[str, Report]:
    """By model, its row of the alignment's sheet."""
    rows = {row["title"]: row for row in read_sheet(sheet) or ()}
    return {name: rows[title] for name in LAYOUT_MODELS if (title := FINISHED_TITLE.format(name)) in rows}


def _point(x: float, one: Report) -> Point:
    """An interval by Student's t may reach past what a share can be."""
    return (x, one["mean"]) if one["low"] is None else (x, one["mean"], max(one["low"], 0), min(one["high"], 1))


def _trade_offs(states: Mapping[str, Sequence[Report]], family: str) -> list[Plot]:
    if not states.get("before"):
        return []
    names = dict(zip(("before", "after"), FAMILIES[family], strict=True))

    def point(one: Report, measure: str) -> Point:
        x, y = one["diversity"] or 0, with_intervals(one)[measure]
        return _point(x, y) if isinstance(y, Mapping) else (x, y)

    return [
        (
            {names[when]: [point(one, measure) for one in points] for when, points in states.items()},
            "diversity",
            f"share that {terms()[measure].name}",
        )
        for measure in ("pass_rate", "qualified")
    ]


def _training_plots(curves: Mapping[str, Sequence[Point]]) -> dict[str, Plot]:
    """By measure. The first is the one to judge by: an alignment's reward, or else the losses."""

    def of(*measures: str) -> Plot:
        series = {terms()[one].name: curves.get(one, ()) for one in measures}
        return series, "step", terms()[measures[0]].name

    plots = {"loss": of("loss", "held_out_loss")} | {one: of(one) for one in _FURTHER_CURVES if curves.get(one)}
    return dict(sorted(plots.items(), key=lambda item: item[0] != "reward"))


def _evaluator_plots(evaluator: Report) -> dict[str, Plot]:
    plots: dict[str, Plot] = {}
    series: dict[str, Sequence[Point]]
    if bins := evaluator["reliability"]:
        series = {
            "ideal": [(0, 0), (1, 1)],
            "evaluator": [_point(one["score"], counted_share(one["qualified"], one["layouts"])) for one in bins],
        }
        plots["reliability"] = (series, "the evaluator's score", "share labelled qualified")
    if points := evaluator.get("learning_curve"):
        series = {"geometry branch": [_point(one["labels"], one) for one in points]}
        plots["learning"] = (series, "training labels", "test accuracy")
    return plots


def run_page(
    reports: Mapping[str, Report], sheets: Mapping[str, bytes], curves: Curves, licences: Mapping[str, str]
) -> str:
    """`reports` and `sheets` are the contents of reports/ by name, and `licences` the sources'."""
    run, alignment = reports["run"], reports["alignment"]
    rates = {name: entry["pass_rate"] for name, entry in reports["rubric"].items()}
    chosen = choices(alignment, reports.get("brand"))
    return render(
        "run.html",
        reports=reports,
        run=run,
        sheets=sheets,
        choices=chosen,
        warnings=warnings(reports),
        changes=run["previous"] and differences(run["previous"], run),
        families=FAMILIES,
        comparisons=sorted(comparisons_in(alignment), key=lambda one: one["family"] != chosen[0].family),
        posters=_posters(sheets["alignment"]),
        poster_titles=[FINISHED_TITLE.format(name) for name in LAYOUT_MODELS],
        trade_offs={family: _trade_offs(alignment.get("curves", {}).get(family, {}), family) for family in FAMILIES},
        evaluator_plots=_evaluator_plots(reports["evaluator"]),
        trainings={name: _training_plots(own) for name, own in curves.items() if own.get("loss")},
        rows_of=lambda name: TABLES[name](with_intervals(reports[name])),
        curve_rows=lambda family: CURVES[f"{family}_curve"](with_intervals(alignment)),
        sources=[
            {**row, "pass_rate": rates.get(row["source"]), "licence": licences[row["source"]]}
            for row in TABLES["data"](reports["data"])
        ],
        origins={name: entry["origin"] for name, entry in reports["data"].items()},
        judges=[{"judge": name, **one["accuracy"]} for name, one in reports["evaluator"].get("judges", {}).items()],
    )


def comparison_page(
    names: Sequence[str], records: Sequence[Report], reports: Sequence[Report], sheets: Sequence[bytes]
) -> str:
    """Each argument has an entry for each of two runs: its name, its record, and its alignment's report and sheet."""
    (first, second), changes = map(_posters, sheets), differences(*records)
    pairs: dict[str, Any] = {}
    for model in first.keys() & second.keys():
        others = {cell["id"]: cell for cell in second[model]["cells"]}
        if shared := [(cell, others[cell["id"]]) for cell in first[model]["cells"] if cell["id"] in others]:
            differs = any(one["picture"].tobytes() != other["picture"].tobytes() for one, other in shared)
            pairs[model] = {
                "cells": shared,
                "differs": differs,
                "legend": first[model]["legend"] | second[model]["legend"],
            }
    return render(
        "comparison.html",
        names=names,
        reports=reports,
        changes=changes,
        conclusion=better_run(names, changes),
        posters={model: pairs[model] for model in reversed(LAYOUT_MODELS) if model in pairs},
    )
