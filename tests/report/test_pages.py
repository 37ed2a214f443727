from html import escape

import pytest
from PIL import Image

from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import TASKS
from layoutloop.report.pages import annotation_page, data_page, run_page

TYPED = '<i>"it\'s" &#39;\n  {{ 1 }}</i>'
SHEET = encode_picture(Image.new("RGB", (8, 8)))
COUNTS = dict.fromkeys(("read", "rejected", "duplicates", "leaked", "kept", "train", "calibration", "test"), 1200)
SOURCES = {TYPED: {"origin": "real", **COUNTS, "labels": {TYPED: 3000, "logo": 1000}}}
MEASURES = {"layout_reward": 0.5, "pass_rate": 0.5}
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
        "interval": {},
        "layouts": {},
        "marks_alone": None,
        "reliability": [{"score": 0.25, "qualified": 0.5, "layouts": 4}, {"score": 1, "qualified": 1, "layouts": 1}],
    },
    "alignment": {
        "label_source": "rules",
        "briefs": 4,
        "curves": {"diffusion": {"before": [{"temperature": 1, "pass_rate": 1, "qualified": 0.25, "diversity": 0.5}]}},
        **dict.fromkeys(("before", "before_at_best_temperature", "after", "after_repaired"), MEASURES),
    },
    "generator": {TASKS[0]: {"generated": {"ove": 0.1}}},
    "diffusion": {"skipped": TYPED},
}
DOMAIN = {
    **{"roles": {TYPED: "body"}, "nests": {TYPED: [TYPED]}, "overlaps": {TYPED: [TYPED]}},
    **{"may_be_empty": None, "alignment": "copy", "tolerances": {"overlap": 0.015}},
    "training_layouts": {"real": {"layouts": 30, "pass_rate": 0.5, "warning": TYPED}},
}


@pytest.fixture
def pages():
    return {
        "data": data_page(SOURCES, {TYPED: DOMAIN}, SHEET),
        "annotation": annotation_page(REPORTS["annotation"], [], {}, lambda _: None),
        "run": run_page(REPORTS, dict.fromkeys(("data", "mistakes", "alignment"), SHEET), {TYPED: TYPED}),
    }


@pytest.mark.parametrize(("name", "places"), [("data", 9), ("annotation", 1), ("run", 9)])
def test_users_text_stays_text(pages, name, places):
    assert pages[name].count(escape(TYPED)) == places
    assert "<i>" not in pages[name]


def test_a_column_of_text_is_aligned_left_and_numbers_are_rounded(pages):
    assert "<tr><th class=text>person</th><th>kappa</th></tr>" in pages["annotation"]
    assert "<td>0.500</td>" in pages["annotation"]


def test_a_sentence_that_spans_lines_of_a_template_keeps_its_spaces(pages):
    assert "with the inspector. An inspector" in pages["annotation"]
    assert "<p>4 briefs. The reward was optimised, so it is no independent evidence. Under rule" in pages["run"]
    assert "3,000, logo 1,000</li>" in pages["run"]


def test_charts_are_to_scale(pages):
    assert '<td>1,000</td><td><div class=bar style="width:30px">' in pages["data"]
    assert '<polyline points="65.0,130.0 260.0,0.0" fill' in pages["run"]
    assert '<circle cx="130.0" cy="195.0" r="4"><title>temperature 1<' in pages["run"]
    assert "<summary>2 audits, 1 passed</summary>" in pages["run"]
