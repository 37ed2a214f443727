from dataclasses import replace

import pytest

from layoutloop.datasets.validation import require_all_accounted_for, require_class_balance, require_no_leak
from layoutloop.errors import UserError
from layoutloop.store.tables import SAMPLES
from tests.builders import layout_of, sample_of

TEXT, LOGO = ("text", 10, 10, 50, 20), ("logo", 70, 10, 20, 20)


def table(folder, train, test, copies=1):
    rows = [("train", train), ("test", test)] * copies
    SAMPLES.write(folder, [sample_of(f"{split}{n}", layout_of(*boxes), split) for n, (split, boxes) in enumerate(rows)])
    return folder


def test_a_lost_layout_is_noticed(tmp_path):
    tables = [table(tmp_path / "t", [TEXT], [TEXT])]
    assert require_all_accounted_for(tables, {"source": {"read": 5, "rejected": 1, "duplicates": 1, "leaked": 1}})
    with pytest.raises(UserError, match=r"unaccounted.*first source"):
        require_all_accounted_for(tables, {"source": {"read": 3}})
    with pytest.raises(UserError, match="leaked_share"):
        require_all_accounted_for(tables, {"source": {"read": 5, "leaked": 3}})


def test_a_poster_in_two_splits_is_noticed_across_tables(tmp_path):
    sample = replace(sample_of("a", layout_of(TEXT), "train"), keys=("name", "picture"))
    SAMPLES.write(tmp_path / "one", [sample])
    SAMPLES.write(tmp_path / "other", [replace(sample, id="b", split="test", keys=("picture",))])
    assert require_no_leak([tmp_path / "one"])
    with pytest.raises(UserError, match="splits_of_its_poster"):
        require_no_leak([tmp_path / "one", tmp_path / "other"])


def test_more_logos_than_texts_fail_where_classes_are_only_numbers(tmp_path):
    folder = table(tmp_path / "t", [LOGO, LOGO, TEXT], [LOGO])
    assert require_class_balance(folder, [], 0.25)
    with pytest.raises(UserError, match="seem swapped"):
        require_class_balance(folder, ["source"], 0.25)


def test_classes_swapped_between_splits_fail(tmp_path):
    assert require_class_balance(table(tmp_path / "t", [TEXT, TEXT, LOGO], [TEXT, TEXT, LOGO], 200), [], 0.25)
    with pytest.raises(UserError, match="class_gap"):
        require_class_balance(table(tmp_path / "t", [TEXT, TEXT, LOGO], [TEXT, LOGO, LOGO], 200), [], 0.25)


def test_a_label_found_only_in_held_out_data_is_named(tmp_path):
    with pytest.raises(UserError, match="'logo' occurs only in held-out data, first in test1"):
        require_class_balance(table(tmp_path / "t", [TEXT], [TEXT, LOGO]), [], 0.25)
