import numpy as np
import pytest
from scipy.stats import spearmanr

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.layout.geometry import areas
from layoutloop.layout.records import TASKS
from layoutloop.metrics.protocols import measure_set, occlusion
from layoutloop.params.data import SyntheticSource
from layoutloop.rubric.criteria import find_faults


def drawn(count, seed=1):
    return [sample.layout for sample in synthesise("name", SyntheticSource(kind="posters", count=count, seed=seed))]


@pytest.fixture(scope="module")
def posters():
    return drawn(400)


def test_a_seed_fixes_each_sample_whatever_the_count(posters):
    assert drawn(3) == posters[:3] != drawn(3, seed=2)


def test_all_tasks_are_present_and_nearly_all_layouts_pass_the_rubric(layouts, rubric):
    assert {layout.task for layout in layouts} == set(TASKS)
    assert np.mean([not find_faults(layout, rubric) for layout in layouts]) > 0.9


def test_posters_vary_and_resemble_real_ones(posters):
    measured = measure_set(posters, "ralf")
    aspects = [poster.canvas.width / poster.canvas.height for poster in posters]
    counts = {len(poster.elements) for poster in posters}
    assert counts >= set(range(1, 9)) and max(counts) == 10  # nine or ten are too rare for both to be sure
    assert min(aspects) < 0.6 and max(aspects) > 1.8
    assert 0.7 < measured["with_underlay"] < 0.9
    assert measured["ove"] < 0.001
    assert 0.02 < measured["occ"] < occlusion(posters, shuffled=True) / 2


def test_longer_copy_has_a_larger_box(posters):
    pairs = [
        (len(element.text), area)
        for poster in posters
        for element, area in zip(poster.elements, areas(poster.edges), strict=True)
        if element.text
    ]
    assert spearmanr(pairs).statistic > 0.4


def test_adverts_have_roles_banners_products_with_buttons_and_many_elements(rubric):
    adverts = [sample.layout for sample in synthesise("name", SyntheticSource(kind="adverts", count=120, seed=1))]
    aspects = [one.canvas.width / one.canvas.height for one in adverts]
    assert {role for one in adverts for role in one.roles} >= {"headline", "subline", "price", "button", "small_print"}
    assert min(aspects) < 0.3 and max(aspects) > 6
    assert any({"picture", "button"} <= set(one.roles) for one in adverts)
    assert 10 < max(len(one.elements) for one in adverts) <= 16
    assert np.mean([not find_faults(one, rubric) for one in adverts]) > 0.8
