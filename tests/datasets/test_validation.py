from dataclasses import replace

import pytest

from layoutloop.datasets.validation import validate_table
from layoutloop.errors import UserError
from layoutloop.store.tables import CANDIDATES, SAMPLES
from tests.builders import candidate_of, canvas_with_subject, layout_of, sample_of

LIMITS = {"poster": 2}
TEXT = ("text", 10, 10, 50, 20)
GOOD = sample_of("good", layout_of(TEXT), "train")


def test_a_sound_table_passes(tmp_path):
    SAMPLES.write(tmp_path / "table", [GOOD])
    assert validate_table(tmp_path / "table", LIMITS)["rows"] == 1


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (sample_of("bad", layout_of(("text", 90, 10, 50, 20)), "train"), "boxes_off_canvas"),
        (sample_of("bad", layout_of(("text", 10, 10, 0, 20)), "train"), "boxes_without_area"),
        (sample_of("bad", layout_of(), "train"), "element_count"),
        (sample_of("bad", layout_of(TEXT, TEXT, TEXT), "train"), "elements_over_limit"),
        (sample_of("bad", layout_of(TEXT), None), "not_be_null on split"),
        (sample_of("bad", layout_of(TEXT, canvas=canvas_with_subject()), "train"), "maps_without_method"),
        (replace(GOOD, id="bad", origin="found"), "origin"),
    ],
)
def test_a_bad_row_stops_the_run_and_is_named(tmp_path, bad, message):
    SAMPLES.write(tmp_path / "table", [GOOD, bad])
    with pytest.raises(UserError, match=f"{message}.*first bad"):
        validate_table(tmp_path / "table", LIMITS)


@pytest.mark.parametrize(("rows", "message"), [([], "row_count"), ([GOOD, GOOD], "unique on id")])
def test_an_empty_table_or_a_repeated_id_stops_the_run(tmp_path, rows, message):
    SAMPLES.write(tmp_path / "table", rows)
    with pytest.raises(UserError, match=message):
        validate_table(tmp_path / "table", LIMITS)


def test_candidates_of_one_brief_may_not_straddle_splits(tmp_path):
    CANDIDATES.write(tmp_path / "table", [candidate_of(split, GOOD.layout, split) for split in ("train", "test")])
    with pytest.raises(UserError, match="splits_of_its_brief"):
        validate_table(tmp_path / "table", LIMITS)
