from collections import Counter, defaultdict
from dataclasses import replace
from hashlib import sha256

import pytest

from layoutloop.datasets.splitting import split_samples
from layoutloop.layout.records import Canvas
from layoutloop.layout.samples import Verdict
from layoutloop.params.data import SplitParams
from tests.builders import canvas_with_subject, ingested_of, layout_of

TITLE, TEXT = ("title", 10, 10, 50, 5), ("text", 10, 20, 80, 60)


def split(samples):
    counts = defaultdict(Counter)
    kept = split_samples(lambda: samples, SplitParams(test=0.2, calibration=0.1), counts)
    return {sample.id: sample.split for sample in kept}, counts


def test_a_samples_split_does_not_depend_on_the_others():
    samples = [ingested_of(str(row), layout_of(("text", row / 20, 0, 10, 10))) for row in range(1000)]
    (whole, counts), (part, _) = split(samples), split(samples[::-3])
    assert part.items() <= whole.items()
    assert 160 < counts["source"]["test"] < 240
    assert 70 < counts["source"]["calibration"] < 130


def test_a_copy_at_another_scale_and_in_another_order_is_a_duplicate():
    doubled = [(label, *(2 * length for length in box)) for label, *box in (TEXT, TITLE)]
    copy = layout_of(*doubled, canvas=Canvas(width=200, height=200))
    kept, counts = split([ingested_of("first", layout_of(TITLE, TEXT)), ingested_of("copy", copy, source="other")])
    assert (list(kept), counts["other"]) == (["first"], {"duplicates": 1})


def test_a_test_picture_leaves_the_training_data_of_every_source():
    canvas = canvas_with_subject()
    kept, counts = split(
        [
            ingested_of("train", layout_of(TITLE, canvas=canvas), "train", "other"),
            ingested_of("its own", layout_of(TITLE), "test", "other"),
            ingested_of("test", layout_of(TEXT, canvas=canvas), "test"),
        ]
    )
    assert (kept, counts["other"]) == ({"test": "test", "its own": "test"}, {"leaked": 1, "test": 1})


def posters(source, splits, text=None):
    """The same posters in every source, by their keys."""
    layouts = [layout_of(("text", row / 20, 0, 10, 10, text)) for row in range(len(splits))]
    return [
        replace(ingested_of(f"{source}/{row}", layout, own, source), keys=(sha256(bytes(row)).hexdigest(),))
        for row, (layout, own) in enumerate(zip(layouts, splits, strict=True))
    ]


@pytest.mark.parametrize(
    ("own", "become"),
    [
        (["train"], {"train": {"train", "calibration", "test"}}),
        (["train", "calibration"], {"train": {"train", "calibration"}, "calibration": {"test"}}),
        (["train", "calibration", "test"], {"train": {"train"}, "calibration": {"calibration"}, "test": {"test"}}),
    ],
)
def test_a_source_is_divided_only_as_far_as_it_has_no_splits_of_its_own(own, become):
    samples = posters("source", own * 100)
    kept, _ = split(samples)
    assert {given: {kept[one.id] for one in samples if one.split == given} for given in own} == become


def test_a_source_without_splits_follows_the_copies_of_its_posters():
    kept, _ = split([*posters("v2", [None] * 200, "copy"), *posters("v1", ["train"] * 180 + ["test"] * 20)])
    assert [kept[f"v2/{row}"] for row in range(200)] == [kept[f"v1/{row}"] for row in range(200)]
    assert [row for row in range(200) if kept[f"v2/{row}"] == "test"] == list(range(180, 200))


def test_one_verdict_read_in_two_ways_is_kept_once():
    rows = [replace(row, verdict=Verdict("id", True, "them")) for row in posters("source", ["test", "test"])]
    assert list(split(rows)[0]) == ["source/0"]


def test_a_judged_layout_is_a_duplicate_only_of_one_with_its_verdict():
    (plain,) = posters("source", [None])
    verdicts = [None, *(Verdict(name, name != "b", "them") for name in "abc")]
    kept, _ = split([replace(plain, id=str(row), verdict=verdict) for row, verdict in enumerate(verdicts)])
    assert list(kept) == ["0", "1", "2"]
