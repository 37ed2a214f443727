"""Our metrics against the peers' own code. Where a peer has a defect, the test says which."""

import json
from pathlib import Path

import numpy as np
import pytest

from layoutloop.layout.geometry import areas, from_centres
from layoutloop.layout.records import Brief, Canvas, Element, Relation
from layoutloop.layout.relations import sample_relations, violations
from layoutloop.metrics import graphic
from layoutloop.metrics.frechet import frechet_distance, manifold_scores
from layoutloop.metrics.graphic import max_iou
from layoutloop.metrics.protocols import PROTOCOLS, figures, measure_set, measure_sets

GOLDEN = Path(__file__).parent / "golden"
CASES = [json.loads(line) for line in (GOLDEN / "cases.jsonl").read_text().splitlines()]
POSTERS = [case for case in CASES if "ralf" in case["expected"]]
MAX_IOU = json.loads((GOLDEN / "max_iou.json").read_text())
RELATIONS = [json.loads(line) for line in (GOLDEN / "relations.jsonl").read_text().splitlines()]
ralf, layoutdit, uni_layout = (PROTOCOLS[name] for name in ("ralf", "layoutdit", "uni-layout"))


def layout_for(case):
    name = case.get("canvas")
    pictures = {"image": GOLDEN / "canvases" / name, "saliency": GOLDEN / "saliency" / name} if name else None
    brief = Brief(canvas=Canvas(**(pictures or {"width": 512, "height": 512})))
    edges = from_centres(np.reshape(case["boxes"], (-1, 4)))
    return brief.placed([Element(id=place, label=label) for place, label in enumerate(case["labels"])], edges)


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


@each(POSTERS)
def test_layoutdit(case):
    ours = figures([layoutdit(layout_for(case))])
    for name, expected in case["expected"]["layoutdit"].items():
        if name == "validity" and not case["labels"]:  # the peer gives 0 where there is no box to judge
            expected = None
        assert ours[name] == close_to(0 if (name, expected) == ("rea", "nan") else expected), name


@each(RELATIONS)
def test_relations_and_their_violations(case):
    def our(kind, seen_from, seen, name):
        if kind == "canvas":
            return Relation(subject=seen_from, relation=name.replace("center", "middle"))
        names = {"top": "above", "bottom": "below", "left": "left_of", "right": "right_of", "center": "overlaps"}
        return Relation(subject=seen, relation={**names, "equal": "same_size"}.get(name, name), object=seen_from)

    real, generated = (
        layout_for({"boxes": case[key], "labels": ["text"] * len(case[key])}) for key in ("boxes", "generated_boxes")
    )
    relations, rng = [our(*row) for row in case["relations"]], np.random.default_rng(0)
    assert set(sample_relations(real, 1, rng)) == set(relations)
    assert len(sample_relations(real, 0.1, rng)) == case["sampled"]["total"]
    for key, given in (("all", relations), ("sampled", [relations[index] for index in case["sampled_indices"]])):
        layout = generated.model_copy(update={"relations": tuple(given)})
        assert sum(violations(layout)) == case[key]["violated"]
        assert figures([ralf(layout)])["vio"] == pytest.approx(case[key]["violated"] / case[key]["total"])


@pytest.mark.parametrize("case", json.loads((GOLDEN / "frechet.json").read_text()))
def test_fid_and_its_companions(case):
    real, generated = np.array(case["real"]), np.array(case["fake"])
    ours = {"fid": frechet_distance(real, generated), **manifold_scores(real, generated)}
    assert ours == pytest.approx(case["expected"], rel=1e-6)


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


@pytest.mark.slow
def test_a_set_is_pooled_as_the_peers_pool_it():
    layouts = [layout_for(case) for case in POSTERS if case["canvas"] != "11.png"]
    by_ralf, by_uni_layout = measure_set(layouts, "ralf"), measure_set(layouts, "uni-layout")
    expected = {"validity": 0.969135802, "ove": 0.0514578279, "und_l": 0.693965951, "und_s": 0.508090616}
    assert {name: by_ralf[name] for name in expected} == pytest.approx(expected, abs=2e-6)
    by_layoutdit = measure_sets({"it": layouts, "none": [None] * len(layouts)}, "layoutdit")["it"]
    expected = {"validity": 0.959876537, "occ": 0.118232404, "rea": 0.0230422862, "ove": 0.0523500824}
    expected |= {"und_l": 0.636440275, "und_s": 0.482142866}
    assert {name: by_layoutdit[name] for name in expected} == pytest.approx(expected, abs=2e-6)
    assert by_uni_layout["r_com"] == pytest.approx(17.4216213, rel=1e-5)
    assert by_uni_layout["r_occ"] == close_to(0.988023952)


@pytest.mark.parametrize("pair", MAX_IOU["pairs"])
def test_max_iou_of_two_layouts(pair):
    assert max_iou([layout_for(pair["a"])], [layout_for(pair["b"])]) == (close_to(pair["score"]), 1)


@pytest.mark.parametrize("case", MAX_IOU["sets"])
def test_max_iou_is_the_best_matching_even_where_the_peer_scrambles_unequal_groups(case):
    score, _ = max_iou(*([layout_for(entry) for entry in case[name]] for name in ("set_1", "set_2")))
    assert score == close_to(case["true_optimum"])
