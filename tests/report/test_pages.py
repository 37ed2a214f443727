import re
from base64 import b64decode
from html import escape

import pytest
from PIL import Image

from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import TASKS
from layoutloop.render.sheets import FINISHED_TITLE, write_sheet
from layoutloop.report.pages import annotation_page, data_page
from layoutloop.report.plots import plot_uri, thinned
from layoutloop.report.run_page import comparison_page, run_page
from layoutloop.report.runs import run_record, with_previous
from tests.builders import layout_of
from tests.report.reports import alignment, evaluator, model

TYPED = '<i>"it\'s" &#39;\n  {{ 1 }}</i>'
SHEET = encode_picture(Image.new("RGB", (8, 8)))
COUNTS = dict.fromkeys(("read", "rejected", "duplicates", "leaked", "kept", "train", "calibration", "test"), 1200)
SOURCES = {TYPED: {"origin": "real", **COUNTS, "labels": {TYPED: 3000, "logo": 1000}}}
POINT = {"temperature": 1, "pass_rate": 1, "qualified": 0.25, "diversity": 0.5, "covered_area": 0.2}
REPORTS = {
    "data": SOURCES,
    "rubric": {},
    "audit": {"batches": [{"batch": TYPED, "accepted": True}, {"batch": "second", "accepted": False}]},
    "annotation": {"people": [{"person": TYPED, "kappa": 0.5}], "human_pass_rate": {}, "not_counted": {}},
    "labels": {"label_source": "rules", "credits": [TYPED], "self_checked": 2, "train": {}, "test": {}},
    "evaluator": {
        "label_source": "rules",
        "accuracy": {"overall": 0.75},
        "ece": 0.1,
        **evaluator(75),
        "marks_alone": None,
        "layouts": {"overall": 100},
        "judges": {
            "mute": {"accuracy": {"overall": 0.3}, "unanswered": 40},
            "ready": {"accuracy": {"overall": 0.6}, "unanswered": 0},
        },
        "reliability": [{"score": 0.25, "qualified": 0.5, "layouts": 4}, {"score": 1, "qualified": 1, "layouts": 1}],
    },
    "alignment": {**alignment(model(41), model(60)), "curves": {"generator": {"before": [POINT]}}},
    "generator": {
        TASKS[0]: {"generated": {"ove": 0.1, "intervals": [{"measure": "ove", "mean": 0.1, "low": 0.08, "high": 0.12}]}}
    },
    "diffusion": {"skipped": TYPED},
}
DOMAIN = {
    **{"roles": {TYPED: "body"}, "nests": {TYPED: [TYPED]}, "overlaps": {TYPED: [TYPED]}},
    **{"may_be_empty": None, "alignment": "copy", "tolerances": {"overlap": 0.015}},
    "training_layouts": {"real": {"layouts": 30, "pass_rate": 0.5, "warning": TYPED}},
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """One sheet holds its text, and the others are as an earlier release wrote them."""
    path, cell = tmp_path_factory.mktemp("sheets") / "alignment.png", (layout_of(("text", 0, 0, 9, 9)), TYPED)
    write_sheet(
        path,
        [(title, [cell]) for title in (FINISHED_TITLE.format("generator"), FINISHED_TITLE.format("aligned"), TYPED)],
    )
    sheets = {"mistakes": SHEET, "alignment": path.read_bytes()}
    first, second = (
        run_record(REPORTS, {TYPED: value}, dict.fromkeys(("diffusion", "diffusion_lora"), "digest"), {})
        for value in (1, TYPED)
    )
    reports = REPORTS | {"run": with_previous(second, first)}
    curves = {"generator": {"loss": [(0, 4), (100, 2)], "held_out_loss": [(50, 3)]}, "fid": {}}
    curves |= {name: {"loss": [(0, 1)]} for name in ("diffusion", "diffusion_lora")}
    return {
        "data": data_page(SOURCES, {TYPED: DOMAIN}, SHEET),
        "annotation": annotation_page(REPORTS["annotation"], [], {}, lambda _: None),
        "run": run_page(reports, sheets, curves, {TYPED: TYPED}),
        "comparison": comparison_page(
            [TYPED, "b"], [first, second], [REPORTS["alignment"]] * 2, [sheets["alignment"]] * 2
        ),
    }


@pytest.mark.parametrize(("name", "places"), [("data", 9), ("annotation", 1), ("run", 14), ("comparison", 21)])
def test_users_text_stays_text(pages, name, places):
    assert pages[name].count(escape(TYPED)) == places
    assert "<i>" not in pages[name]


def test_a_column_of_text_is_aligned_left_and_numbers_are_rounded(pages):
    assert "<tr><th class=text>person</th><th>kappa</th></tr>" in pages["annotation"]
    assert "<td>0.500</td>" in pages["annotation"]


def test_a_sentence_that_spans_lines_of_a_template_keeps_its_spaces(pages):
    assert "with the inspector. An inspector" in pages["annotation"]
    assert "the evaluator prefers. Here the evaluator learned from the rubric" in pages["run"]


def test_charts_are_to_scale(pages):
    assert '<td>1,000</td><td><div class=bar style="width:30px">' in pages["data"]
    assert "<span>aligned</span><span>60.0% (50.2% to 69.1%)</span>" in pages["run"]
    assert '<span class=range style="left:50.2%;width:18.9%">' in pages["run"]
    assert "<td>0.100 ± 0.020</td>" in pages["run"]
    assert "<summary>2 audits, 1 passed</summary>" in pages["run"]


def test_a_plot_is_to_scale_and_the_same_every_time():
    series = {"ideal": [(0, 0), (4, 4)], "none": [], "ours": [(1, 2, 1, 4)]}
    uri = plot_uri(series, "across", "up")
    assert uri == plot_uri(series, "across", "up")
    svg = b64decode(uri.partition(",")[2]).decode()
    lines = re.findall(r'd="M (\S+) (\S+)\s+L (\S+) (\S+)\s+" clip-path[^>]*stroke: #(?:7b7f8a|2456d6)', svg)
    (left, bottom, right, top), interval = (
        [float(number) for number in line] for line in sorted(lines, key=lambda one: float(one[0]))
    )
    assert interval == pytest.approx([(3 * left + right) / 4, (3 * bottom + top) / 4, (3 * left + right) / 4, top])
    assert {"ideal", "ours", "across", "up"} <= set(re.findall(r">(\w+)</text>", svg)) and ">none<" not in svg


def test_diffusion_names_one_model(pages):
    assert "<h4>diffusion-base</h4>" in pages["run"] and pages["run"].count("<h4>diffusion</h4>") == 1
    assert re.findall(r'cards/(\w+)\.md">diffusion<', pages["run"]) == ["diffusion_lora"]


def test_a_long_curve_is_drawn_by_its_means():
    assert thinned([(step, step % 2) for step in range(1, 1001)]) == [(step, 0.5) for step in range(10, 1001, 10)]


def test_a_judges_silence_is_shown_beside_its_accuracy(pages):
    text = " ".join(pages["run"].split())
    assert "The judge mute gave no verdict on 40 of 100 layouts" in text and "The judge ready" not in text
