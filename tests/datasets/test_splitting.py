from collections import Counter, defaultdict

from layoutloop.datasets.splitting import split_samples
from layoutloop.layout.records import Canvas
from layoutloop.params.data import SplitParams
from tests.builders import canvas_with_subject, layout_of, sample_of

TITLE, TEXT = ("title", 10, 10, 50, 5), ("text", 10, 20, 80, 60)


def split(samples):
    counts = defaultdict(Counter)
    kept = split_samples(lambda: samples, SplitParams(test=0.2, calibration=0.1), counts)
    return {sample.id: sample.split for sample in kept}, counts


def test_a_samples_split_does_not_depend_on_the_others():
    samples = [sample_of(str(row), layout_of(("text", row / 20, 0, 10, 10))) for row in range(1000)]
    (whole, counts), (part, _) = split(samples), split(samples[::-3])
    assert part.items() <= whole.items()
    assert 160 < counts["source"]["test"] < 240
    assert 70 < counts["source"]["calibration"] < 130


def test_a_copy_at_another_scale_and_in_another_order_is_a_duplicate():
    doubled = [(label, *(2 * length for length in box)) for label, *box in (TEXT, TITLE)]
    copy = layout_of(*doubled, canvas=Canvas(width=200, height=200))
    kept, counts = split([sample_of("first", layout_of(TITLE, TEXT)), sample_of("copy", copy, source="other")])
    assert (list(kept), counts["other"]) == (["first"], {"duplicates": 1})


def test_a_test_picture_leaves_the_training_data_of_every_source():
    canvas = canvas_with_subject()
    kept, counts = split(
        [
            sample_of("train", layout_of(TITLE, canvas=canvas), "train", "other"),
            sample_of("test", layout_of(TEXT, canvas=canvas), "test"),
        ]
    )
    assert (kept, counts["other"]) == ({"test": "test"}, {"leaked": 1})
