"""Our metrics against the peers' own code. Where a peer has a defect, the test says which."""

import json
from pathlib import Path

import numpy as np
import pytest

from layoutloop.layout.geometry import areas, from_centres
from layoutloop.layout.records import Brief, Canvas, Element
from layoutloop.metrics import graphic
from layoutloop.metrics.max_iou import max_iou
from layoutloop.metrics.protocols import figures, measure_set, ralf, uni_layout

GOLDEN = Path(__file__).parent / "golden"
CASES = [json.loads(line) for line in (GOLDEN / "cases.jsonl").read_text().splitlines()]
POSTERS = [case for case in CASES if "ralf" in case["expected"]]
MAX_IOU = json.loads((GOLDEN / "max_iou.json").read_text())


def layout_for(case):
    name = case.get("canvas")
    pictures = {"image": GOLDEN / "canvases" / name, "saliency": GOLDEN / "saliency" / name} if name else None
    brief = Brief(canvas=Canvas(**(pictures or {"width": 512, "height": 512})))
    edges = from_centres(np.reshape(case["boxes"], (-1, 4)))
    return brief.placed([Element(label=label) for label in case["labels"]], edges)


def close_to(expected):
    return None if expected is None else pytest.approx(expected, abs=2e-6)


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["id"])


@each([case for case in POSTERS if case["expected"]["ralf"]["kept"]])
def test_ralf(case):
    layout, expected = layout_for(case), case["expected"]["ralf"]
    ours = figures([ralf(layout)])
    for name in ("validity", "occ", "uti", "ove", "und_l", "und_s", "overlap"):
        assert ours[name] == close_to(expected[name]), name
    # The peer divides 0 by 0 on a flat picture.
    assert ours["rea"] == close_to(0 if expected["rea"] == "nan" else expected["rea"])

    # The peer pads to ten slots, and aligns to the padding as to a box at the origin.
    edges = layout.edges[areas(layout.edges) > 0.001]
    padded = np.vstack([edges, np.zeros((10 - len(edges), 4))])
    with_padding = graphic.line_distances(padded, clip_edges=True)[: len(edges)]
    assert -np.log10(1 - with_padding).mean() == close_to(expected["alignment"])
    if (with_padding == graphic.line_distances(edges, clip_edges=True)).all():
        assert ours["alignment"] == close_to(expected["alignment"])


@each([case for case in POSTERS if not case["expected"]["ralf"]["kept"]])
def test_a_layout_without_valid_boxes_gets_no_stand_in(case):
    ours = figures([ralf(layout_for(case))])
    assert (ours["occ"], ours["uti"], ours["rea"], ours["alignment"], ours["ove"]) == (0, 0, 0, None, None)


@each(CASES)
def test_uni_layout(case):
    ours, expected = figures([uni_layout(layout_for(case))]), case["expected"]
    peers = {
        "ove": expected["posterlayout"]["ove"],
        "ali": expected["const_layout"]["alignment"],
        "overlap": expected["const_layout"]["overlap"],
    }
    for name, value in peers.items():
        assert ours[name] == close_to(None if value in ("nan", "error") else value), name
    if "radm" in expected:
        assert ours["r_occ"] == expected["radm"]["r_occ"]
        # The peer gives 0 where there is no text to measure.
        assert (ours["r_com"] or 0) == pytest.approx(expected["radm"]["r_com"], rel=1e-5)


def test_a_set_is_pooled_as_the_peers_pool_it():
    layouts = [layout_for(case) for case in POSTERS if case["canvas"] != "11.png"]
    by_ralf, by_uni_layout = measure_set(layouts, "ralf"), measure_set(layouts, "uni-layout")
    expected = {"validity": 0.969135802, "ove": 0.0514578279, "und_l": 0.693965951, "und_s": 0.508090616}
    assert {name: by_ralf[name] for name in expected} == pytest.approx(expected, abs=2e-6)
    assert by_uni_layout["r_com"] == pytest.approx(17.4216213, rel=1e-5)
    assert by_uni_layout["r_occ"] == close_to(0.988023952)


@pytest.mark.parametrize("pair", MAX_IOU["pairs"])
def test_max_iou_of_two_layouts(pair):
    assert max_iou([layout_for(pair["a"])], [layout_for(pair["b"])]) == (close_to(pair["score"]), 1)


@pytest.mark.parametrize("case", MAX_IOU["sets"])
def test_max_iou_is_the_best_matching_even_where_the_peer_scrambles_unequal_groups(case):
    score, _ = max_iou(*([layout_for(entry) for entry in case[name]] for name in ("set_1", "set_2")))
    assert score == close_to(case["true_optimum"])
