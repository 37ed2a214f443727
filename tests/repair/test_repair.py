from itertools import combinations

import numpy as np
import pytest

from layoutloop.diffusion.briefs import shuffled
from layoutloop.layout.records import Brief, Element, Relation
from layoutloop.layout.relations import sample_relations, violations
from layoutloop.repair import program
from layoutloop.repair.proofs import Impossible, require_possible
from layoutloop.repair.solver import NoSolutionFound, refuse, try_repair
from tests.builders import BLANK, layout_of


def repair(brief, raw):
    return try_repair(brief, raw) or refuse(brief)


def corners(element):
    left, top, width, height = element.box
    return left, top, left + width, top + height


def overlap(first, second):
    one, other = corners(first), corners(second)
    return all(min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]) > 1e-6 for axis in (0, 1))


def holds(outer, inner):
    return all(np.subtract(corners(inner), corners(outer)) * (1, 1, -1, -1) >= -1e-6)


def area(layout):
    return sum(element.box[2] * element.box[3] for element in layout.elements)


def assert_sound(brief, layout):
    """In pixels, and apart from the solver's own tests."""
    assert layout.labels[: len(brief.elements)] == brief.labels
    assert layout.relations == brief.relations and not any(violations(layout))
    for asked, placed in zip(brief.elements, layout.elements, strict=False):
        assert asked.box in (None, placed.box) and asked.size in (None, placed.box[2:])
    for element in layout.elements:
        left, top, right, bottom = corners(element)
        assert min(left, top) >= 0 and right <= brief.canvas.width + 1e-9 and bottom <= brief.canvas.height + 1e-9
    foreground = [element for element in layout.elements if element.label != "underlay"]
    assert not any(overlap(*pair) for pair in combinations(foreground, 2))
    for underlay in (element for element in layout.elements if element.label == "underlay"):
        assert any(holds(underlay, element) for element in foreground)


def brief_of(*elements, relations=(), **more):
    """Elements are named a, b, c, and a relation is typed as "a above b"."""
    named = [{"id": "abcdef"[place], "label": "text", **element} for place, element in enumerate(elements)]
    related = [dict(zip(("subject", "relation", "object"), words.split(), strict=False)) for words in relations]
    return Brief(id="it", canvas=BLANK, elements=named, relations=related, **more)


def raw_for(brief, *boxes):
    return layout_of(*((label, *box) for label, box in zip(brief.labels, boxes, strict=True)))


@pytest.mark.parametrize(("share", "noise"), [(0, 0.02), (0.1, 0.05), (0.5, 0.05), (1, 0.02), (1, 0.2)])
def test_whatever_a_real_layout_meets_is_met_again_from_a_shaken_one(layouts, share, noise):
    rng = np.random.default_rng(round(100 * share + 100 * noise))
    for real in (shuffled(layout, rng) for layout in layouts[:30]):
        kinds = rng.choice(["box", "size", "label"], len(real.elements), p=[0.1, 0.2, 0.7])
        elements = [
            Element(
                id=one.id, label=one.label, **{"box": {"box": one.box}, "size": {"size": one.box[2:]}}.get(kind, {})
            )
            for one, kind in zip(real.elements, kinds, strict=True)
        ]
        relations = sample_relations(real, share, rng) if share else ()
        brief = Brief(canvas=real.canvas, elements=elements, relations=relations)
        edges = real.edges + np.tile(rng.normal(0, noise, (len(elements), 2)), 2)
        edges[:, 2:] += (edges[:, 2:] - edges[:, :2]) * rng.uniform(-0.2, 0.2, (len(elements), 2))
        raw = brief.answered(elements, edges)
        repaired = repair(brief, raw)
        assert_sound(brief, repaired)
        assert area(repaired) == pytest.approx(area(raw), rel=0.1)
        assert repair(brief, repaired).edges == pytest.approx(repaired.edges, abs=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_boxes_thrown_anywhere_come_apart(seed):
    rng = np.random.default_rng(seed)
    labels = ["text", *rng.choice(["text", "logo", "underlay"], rng.integers(1, 6))]
    raw = layout_of(*((label, *rng.uniform(-10, 80, 2), *rng.uniform(5, 35, 2)) for label in labels))
    brief = Brief(canvas=BLANK, elements=[Element(label=label) for label in labels])
    repaired = repair(brief, raw)
    assert_sound(brief, repaired)
    assert area(repaired) == pytest.approx(area(raw), rel=0.1)


def test_a_sound_layout_keeps_its_very_numbers(layouts):
    for layout in layouts:
        brief = Brief(canvas=layout.canvas, elements=[Element(label=label) for label in layout.labels])
        assert [one.box for one in repair(brief, layout).elements] == [one.box for one in layout.elements]


def test_it_takes_the_shortest_way_out():
    brief = brief_of({"box": [10, 10, 50, 20]}, {}, {})
    repaired = repair(brief, raw_for(brief, (10, 10, 50, 20), (20, 27, 30, 10), (70, 70, 10, 10)))
    assert repaired.elements[1].box == pytest.approx((20, 30, 30, 10), abs=0.03)
    assert repaired.elements[2].box == (70, 70, 10, 10)


def test_an_exact_fit_is_found():
    brief = brief_of({"box": [0, 0, 100, 40]}, {"box": [0, 60, 100, 40]}, {"size": [100, 20]})
    repaired = repair(brief, raw_for(brief, (0, 0, 100, 40), (0, 60, 100, 40), (5, 5, 100, 20)))
    assert repaired.elements[2].box == pytest.approx((0, 40, 100, 20), abs=1e-9)


def test_locks_and_relations_outrank_the_rules():
    boxes = [(-10, 0, 50, 20), (20, 10, 50, 20), (10, 50, 20, 10), (60, 80, 20, 10), (60, 50, 30, 20)]
    relations = ["c overlaps d", "e below a", "e below b", "e below c", "e below d"]
    brief = brief_of({"box": boxes[0]}, {"box": boxes[1]}, {}, {}, {"label": "underlay"}, relations=relations)
    repaired = repair(brief, raw_for(brief, *boxes))
    assert [element.box for element in repaired.elements[:2]] == boxes[:2]
    assert not any(violations(repaired))


def test_only_the_models_own_elements_are_ever_removed():
    brief = brief_of({"box": [0, 0, 100, 100]}, complete=True)
    assert repair(brief, layout_of(("text", 0, 0, 100, 100), ("logo", 5, 5, 20, 20))).labels == ["text"]
    assert repair(Brief(canvas=BLANK), layout_of(("underlay", 5, 5, 20, 20))).labels == []
    lone = brief_of({"label": "underlay"})
    assert repair(lone, raw_for(lone, (5, 5, 20, 20))).labels == ["underlay"]


@pytest.mark.parametrize(
    ("elements", "relations", "named"),
    [
        ([{}] * 3, ["a above b", "b above c", "c above a"], ["'a' above 'b'", "'b' above 'c'", "'c' above 'a'"]),
        ([{}] * 2, ["a larger b", "b larger a"], ["'a' larger 'b'", "'b' larger 'a'"]),
        ([{}] * 2, ["a left_of b", "a above b"], ["'a' left_of 'b'", "'a' above 'b'"]),
        ([{"box": [0, 80, 10, 10]}], ["a top"], ["the box of 'a'", "'a' top"]),
        ([{"size": [120, 10]}], [], ["the size of 'a'", "'a' stays on the canvas"]),
        ([{"size": [10, 10]}, {"size": [20, 20]}], ["a same_size b"], ["size of 'a'", "size of 'b'", "same_size"]),
        ([{"size": [70, 70]}] * 2, [], ["size of 'a'", "size of 'b'", "do not overlap"]),
        ([{"size": [52, 21]}] * 5, [], ["size of 'a'", "size of 'e'", "do not overlap"]),
        ([{"box": [0, -20, 10, 10]}, {}], ["b above a"], ["box of 'a'", "'b' above 'a'", "'b' stays on the canvas"]),
    ],
)
def test_an_impossible_brief_names_what_conflicts_and_nothing_else(elements, relations, named):
    bystander = "abcdef"[len(elements)]
    brief = brief_of(*elements, {"size": [5, 5]}, relations=[*relations, f"{bystander} bottom"])
    with pytest.raises(Impossible, match="it: impossible") as refusal:
        repair(brief, raw_for(brief, *[(10, 10, 10, 10)] * len(brief.elements)))
    assert all(text in str(refusal.value) for text in named)
    assert f"'{bystander}'" not in str(refusal.value)


@pytest.mark.parametrize("left", range(0, 40, 3))
def test_a_ratio_on_the_boundary_is_judged_alike_wherever_the_boxes_stand(left):
    boxes = (left + 0.1, 0, 10, 5), (left + 19, 40, 11, 5)
    larger, same = (
        brief_of(*({"box": box} for box in boxes), relations=[f"b {name} a"]) for name in ("larger", "same_size")
    )
    assert not any(violations(repair(larger, raw_for(larger, *boxes))))
    assert try_repair(same, raw_for(same, *boxes)) is None


def test_a_box_shrinks_to_a_strip_if_nothing_else_is_left_and_a_speck_of_the_models_goes():
    brief = brief_of({"box": [0, 0, 100, 98]}, {})
    assert_sound(brief, repair(brief, raw_for(brief, (0, 0, 100, 98), (10, 80, 50, 10))))
    assert repair(Brief(canvas=BLANK), layout_of(("text", 5, 5, 50, 9), ("logo", 9, 50, 1, 1))).labels == ["text"]


def test_the_work_on_a_hopeless_packing_is_bounded(monkeypatch):
    solve, sizes = program.Program.solve, []
    monkeypatch.setattr(
        program.Program, "solve", lambda self: sizes.append(sum(one[3] for one in self.variables)) or solve(self)
    )
    brief = Brief(canvas=BLANK, elements=[Element(label="text", size=(34, 34))] * 8)
    assert try_repair(brief, raw_for(brief, *((9 * row, 7 * row, 34, 34) for row in range(8)))) is None
    assert sum(size > 40 for size in sizes) <= 2


def test_a_search_that_gives_up_does_not_claim_a_proof(monkeypatch):
    brief = brief_of({}, {}, relations=["a above b"])
    monkeypatch.setattr(program.Program, "solve", lambda _: (None, False))
    require_possible(brief)
    with pytest.raises(NoSolutionFound, match=r"no solution found.*'a' above 'b'") as refusal:
        repair(brief, raw_for(brief, (10, 50, 10, 10), (10, 10, 10, 10)))
    assert "impossible" not in str(refusal.value)


def test_a_relation_needs_two_elements():
    with pytest.raises(ValueError, match="both subject and object"):
        Brief(
            canvas=BLANK,
            elements=[Element(id="a", label="text")],
            relations=[Relation(subject="a", relation="above", object="a")],
        )
