import numpy as np
import pytest

from layoutloop.evaluation.pages import PageTable
from tests.builders import layout_of


def page(*tops, left=10):
    return layout_of(*(("text", left + place, top, 50, 20) for place, top in enumerate(tops)), domain="document")


def test_table_3_has_the_figures_worked_out_on_paper():
    table = PageTable([page(10, 50), page(0, 30, 60)], [page(10, 60), page(10)])
    *published, real, copied = table.baselines(np.random.default_rng(0))
    assert [row["page_iou"] for row in published] == [0.348, 0.35, 0.16]
    assert (real["pages"], real["page_iou"]["mean"], real["page_copies"]["mean"]) == (2, None, 0)
    assert (copied["pages"], copied["page_copies"]["mean"]) == (1, 1)
    assert copied["page_iou"]["mean"] == pytest.approx((1 + 1 / 3) / 2)
    row = table.row("model", [page(10, 20)])
    means = [row[name]["mean"] for name in ("page_overlap", "page_alignment", "page_area", "page_copies")]
    assert means == pytest.approx([49 / 50 / 2, -100 * np.log(0.99), 0.2, 0])
