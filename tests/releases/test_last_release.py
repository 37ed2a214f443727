"""The workspace that release 0.2.0 left behind opens whole, and nothing in it is retrained."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from layoutloop import Designer
from layoutloop.layout.files import read_layouts
from layoutloop.models import LAYOUT_MODELS
from layoutloop.store import paths
from layoutloop.store.graph import changes
from layoutloop.store.tables import CANDIDATES, INGESTED, LABELS, REASONING, SAMPLES, read_pairs
from layoutloop.tasks.stage import all_stages
from layoutloop.tasks.training import TrainingStage
from tests.pipeline.workspaces import digests, ran, run, run_stages
from tests.releases.fixtures import JOURNAL, LAST_RELEASE, released_workspace

TRAININGS = {name for name, stage in all_stages().items() if isinstance(stage, TrainingStage)}
RESULTS = ("beside-a-panel", "on-a-photograph", "product")


def stored(workspace):
    kept = ("data/models", paths.SAMPLES, paths.ACCEPTED_LABELS, paths.LABEL_SNAPSHOT, JOURNAL, "exported", "posters")
    return {folder: digests(workspace / folder) for folder in kept}


def upgraded_in(folder):
    before = stored(released_workspace(folder, LAST_RELEASE))
    run(folder, "layoutloop", "init", ".")
    assert stored(folder) == before and all(before.values())
    return folder


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    return upgraded_in(tmp_path_factory.mktemp("released"))


def test_no_training_is_stale_and_nothing_is_drawn_anew(upgraded):
    assert not {name.partition("@")[0] for name in changes(upgraded)} & {*TRAININGS, "synthesise"}


def test_every_row_of_its_tables_is_read(upgraded):
    tables = {
        paths.source_samples("ours"): INGESTED,
        paths.SAMPLES: SAMPLES,
        paths.CANDIDATES: CANDIDATES,
        paths.ACCEPTED_LABELS: LABELS,
        paths.REASONING: REASONING,
    }
    for folder, table in tables.items():
        ids = pq.read_table(sorted((upgraded / folder).glob(paths.SHARDS)))["id"].to_pylist()
        assert [row.id for row in table.read(upgraded / folder)] == ids != []


def test_its_journal_gives_the_same_verdicts_pairs_and_picks(upgraded):
    def accepted():
        return list(LABELS.read(upgraded / paths.ACCEPTED_LABELS)), list(read_pairs(upgraded / paths.ACCEPTED_LABELS))

    status = run(upgraded, "layoutloop", "labels", "status").stdout
    for words in ("16 pairs: accepted", "24 items: accepted", "0 of 8 answered", "withdrawn", "6 pairs from 3 picks"):
        assert words in status
    labels, pairs = accepted()
    assert {pair.better.credit for pair in pairs} == {None, "A script", "unaudited picks in the web page"}
    assert sum(label.credit == "A script" for label in labels) == 20
    run_stages(upgraded, "labels")
    assert accepted() == (labels, pairs)


def test_its_models_and_those_of_its_export_lay_out_and_judge_alike(upgraded):
    own, exported = Designer.load(upgraded), Designer.load(upgraded / "exported")
    brief = {"canvas": {"width": 300, "height": 400}, "elements": [{"label": "text", "text": "Spring sale"}]}
    for model in LAYOUT_MODELS:
        layout = own.generate(brief, model=model, raw=True)
        assert "text" in layout.labels and layout == exported.generate(brief, model=model, raw=True)
    for layout in (one for name in RESULTS for one in read_layouts(upgraded / "posters" / name / "layouts.jsonl")):
        assert 0 < own.score(layout).reward == exported.score(layout).reward < 1


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULTS)
def test_its_results_are_drawn_as_they_were(upgraded, name, tmp_path):
    """Up to the type, which depends on this machine's fonts, and what `refine` tidies."""
    folder = upgraded / "posters" / name
    run(upgraded, "layoutloop", "refine", folder / "layouts.jsonl", "--out", tmp_path)
    for layout in read_layouts(folder / "layouts.jsonl"):
        then, now = (np.array(Image.open(one / f"{layout.id}.png").convert("RGB"), int) for one in (folder, tmp_path))
        assert np.mean(abs(then - now).max(axis=2) > 16) < 0.12


@pytest.mark.slow
def test_a_run_retrains_nothing(tmp_path):
    before = stored(upgraded_in(tmp_path))
    assert not ran(tmp_path) & TRAININGS
    after = stored(tmp_path)
    del after["data/models"][paths.RECOMMENDED.name]  # that release kept no recommendation
    assert after == before and not changes(tmp_path) and not (tmp_path / paths.SET_ASIDE).exists()
