"""People are asked about what `generate` makes."""

from dataclasses import replace

import pytest

from layoutloop.export.dressing import is_all_dressed
from layoutloop.label_commands.sync import forms_of
from layoutloop.label_sampling import open_due_batches
from layoutloop.labeling.journal import Journal
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.pairs import layouts_in
from layoutloop.layout.records import Layout
from layoutloop.params.labels import PeopleParams
from layoutloop.scaffold.presets import preset_params
from layoutloop.store import paths
from layoutloop.store.tables import CANDIDATES
from tests.builders import section
from tests.designs import ad
from tests.labeling.team import ROSTER, siblings


def opened(workspace, **people):
    """Each batch's items, from raw samples whose two texts overlap."""

    def raw(one, row):
        texts = [{"label": "text", "box": (row, 10, 200, 80), "text": text} for text in (one.sample_id, "Shop now")]
        return replace(one, layout=Layout(canvas={"width": 400, "height": 400}, elements=texts))

    (workspace / paths.PARAMS).write_text(preset_params("tune"))
    CANDIDATES.write(workspace / paths.CANDIDATES, map(raw, siblings(12), range(24)))
    ledger = Ledger(Journal(workspace / "journal"))
    for name in open_due_batches(workspace, ledger, section(PeopleParams, **ROSTER, **people), "ours"):
        layouts = ledger.layouts(name)
        yield [[layouts[one] for one in layouts_in(item)] for item in ledger.batch(name).opening.items]


@pytest.mark.slow
def test_pairs_are_options_of_one_brief_and_single_posters_have_raw_samples_among_them(tmp_path):
    pairs, singles = opened(tmp_path, items={"train": 12, "test": 0}, pairs={"train": 4, "test": 0})
    assert len(pairs) == 4 and all(is_all_dressed(one.layout) for pair in pairs for one in pair)
    assert all(left.sample_id == right.sample_id and left.id != right.id for left, right in pairs)
    assert len(singles) == 12 and 6 <= sum(is_all_dressed(one.layout) for (one,) in singles) < 12


def test_without_posters_they_are_all_raw(tmp_path):
    (singles,) = opened(tmp_path, items={"train": 12, "test": 0}, posters=False)
    assert not any(is_all_dressed(one.layout) for (one,) in singles)


def test_a_design_keeps_its_proportions_on_the_screen(workspace):
    drawn = []
    replace(forms_of(workspace), draw_poster=drawn.append)._poster_uri(ad())
    assert drawn[0].canvas.width == 1000 and drawn[0].elements[1].style.size == 80
