import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutloop.layout.geometry import collision_depths, covered_area, widest_blank_band
from layoutloop.layout.reading_order import reading_order
from layoutloop.layout.structure import containers
from tests.builders import layout_of

corner, side = st.integers(0, 60), st.integers(1, 40)
boxes = st.lists(st.tuples(st.sampled_from(["text", "logo", "underlay"]), corner, corner, side, side), max_size=8)


@given(boxes)
def test_covered_area_equals_the_count_of_painted_pixels(drawn):
    painted = np.zeros((100, 100))
    for _, left, top, width, height in drawn:
        painted[top : top + height, left : left + width] = 1
    assert covered_area(layout_of(*drawn).edges) == pytest.approx(painted.mean())


@given(boxes)
def test_reading_order_holds_each_element_once(drawn):
    assert sorted(reading_order(layout_of(*drawn))) == list(range(len(drawn)))


@given(boxes)
def test_a_brief_made_from_a_layout_does_not_tell_its_order(drawn):
    assert layout_of(*drawn).brief() == layout_of(*reversed(drawn)).brief()


def test_columns_are_read_one_after_the_other():
    columns = [("text", left, top, 35, 30) for left in (55, 10) for top in (60, 20)]
    assert reading_order(layout_of(*columns, ("title", 10, 5, 80, 10))) == [4, 3, 2, 1, 0]


def test_only_what_sticks_out_of_an_underlay_collides_with_it():
    layout = layout_of(("underlay", 10, 10, 50, 50), ("text", 20, 20, 10, 10), ("text", 20, 40, 43, 10))
    assert collision_depths(layout.edges, containers(layout))[0] == pytest.approx([0, 0, 0.03])


def test_a_blank_band_may_run_either_way():
    assert widest_blank_band(layout_of(("text", 0, 0, 100, 30)).edges) == pytest.approx(0.7)
    assert widest_blank_band(layout_of(("text", 0, 0, 20, 100), ("text", 80, 0, 20, 100)).edges) == pytest.approx(0.6)
