from collections import Counter, defaultdict
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pytest
from PIL import Image, ImageOps

from layoutloop.datasets.splitting import placed_by, split_samples
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Layout
from layoutloop.layout.samples import GROUP_PREFIX, Verdict
from layoutloop.params.data import SplitParams
from tests.builders import canvas_with_subject, ingested_of, layout_of

TITLE, TEXT = ("title", 10, 10, 50, 5), ("text", 10, 20, 80, 60)


PARAMS = SplitParams(test=0.2, calibration=0.1, siblings=True, most_siblings=100)


def split(samples, earlier=(), params=PARAMS):
    counts, sources = defaultdict(Counter), {one.source for one in samples}
    before = placed_by(split_samples(lambda: earlier, params, defaultdict(Counter), sources))
    kept = split_samples(lambda: samples, params, counts, sources, before)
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


def picture(seed, side=64, **saved_as):
    blots = np.random.default_rng(seed).integers(0, 256, (5, 5, 3), dtype=np.uint8)
    return encode_picture(Image.fromarray(blots).resize((side, side), Image.Resampling.BICUBIC), **saved_as)


def advert(number, variant, background=None, product=True, copy=True, mark=0):
    """Every advert has the same logo, under a class that does not say so, and the same button."""
    elements = [
        {"label": "text", "box": (variant, 0, 50, 10), "text": f"Offer {number}" if copy else None},
        {"label": "text", "box": (number / 10, 80, 30, 10), "text": f"Shop now{'!' * variant}" if copy else None},
        {"label": "mark", "box": (90, 0, 10, 10), "image": picture(9999 + mark)},
        *[{"label": "product", "box": (0, 20, 50, 50), "image": picture(number, 64 + variant)}] * product,
    ]
    canvas = Canvas(width=100, height=100, image=background)
    return ingested_of(f"{number}/{variant}", Layout(canvas=canvas, elements=elements))


def torn(kept):
    splits = defaultdict(set)
    for name, own in kept.items():
        splits[name.partition("/")[0]].add(own)
    return sum(len(own) > 1 for own in splits.values())


@pytest.mark.parametrize(
    "made",
    [
        lambda number, variant: advert(number, variant),
        lambda number, variant: advert(number, variant, mark=(3 * number + variant) % 17),
        lambda number, variant: advert(number, variant, picture(5000)),
        # Each of these backgrounds serves only nine adverts, but a chain of them would join all.
        lambda number, variant: advert(number, variant, picture(5000 + (number + 7 * variant * (number % 3 + 1)) % 20)),
        lambda number, variant: advert(
            number, variant, picture(number, 200 - 70 * variant, file_format="JPEG", quality=30), False, False
        ),
    ],
    ids=["product and copy", "beside shared badges", "on a stock background", "on several", "resized and recompressed"],
)
def test_variants_share_a_split_and_what_all_posters_share_joins_none(made):
    samples = [made(number, variant) for number in range(36) for variant in range(3)]
    kept, counts = split(samples)
    assert (len(kept), torn(kept)) == (108, 0)
    assert 3 <= counts["source"]["test"] <= 45


def variant_of(number, variant):
    """The whole picture, its mirror image, a wide crop and a mirrored tall one."""
    blots = np.random.default_rng(number).integers(0, 256, (9, 12, 3), dtype=np.uint8)
    whole = Image.fromarray(blots).resize((240, 180), Image.Resampling.BICUBIC)
    part = whole.crop([None, None, (10, 40, 240, 160), (50, 0, 200, 180)][variant])
    return encode_picture(ImageOps.mirror(part) if variant % 2 else part, "JPEG")


def test_mirrored_and_cropped_backgrounds_and_products_stay_with_their_originals():
    grounds = [advert(n, variant, variant_of(n, variant), False, False) for n in range(16) for variant in range(4)]
    products = [advert(n, variant) for n in range(16, 30) for variant in range(4)]
    for row, one in enumerate(products):
        *others, product = one.layout.elements
        shown = product.model_copy(update={"image": variant_of(16 + row // 4, row % 4)})
        products[row] = replace(one, layout=one.layout.model_copy(update={"elements": (*others, shown)}))
    kept = list(split_samples(lambda: [*grounds, *products], PARAMS, defaultdict(Counter), ["source"]))
    anchors = [{one.keys[0] for one in kept[row : row + 4]} for row in range(0, 120, 4)]
    assert {len(one) for one in anchors} == {1} and len(set().union(*anchors)) == 30


def test_siblings_that_are_found_later_change_only_where_they_leaked():
    samples = [advert(n, variant, variant_of(n, variant), False, False) for n in range(20) for variant in range(2)]
    before = list(split_samples(lambda: samples, PARAMS, defaultdict(Counter)))
    after = list(split_samples(lambda: samples, PARAMS, defaultdict(Counter), ["source"], placed_by(before)))
    apart = [row for row in range(0, 40, 2) if before[row].split != before[row + 1].split]
    assert apart and not torn({one.id: one.split for one in after})
    assert {row - row % 2 for row in range(40) if before[row] != after[row]} == set(apart)


def test_nothing_that_the_models_to_start_from_trained_on_is_held_out():
    samples, wider = posters("source", [None] * 100), PARAMS.model_copy(update={"test": 0.6})
    earlier = list(split_samples(lambda: samples, PARAMS, defaultdict(Counter)))
    learned = {key for one in earlier if one.split == "train" for key in one.keys}
    later = split_samples(lambda: samples, wider, defaultdict(Counter), learned=learned)
    assert [one.split for one in later] == [one.split for one in earlier] != list(split(samples, (), wider)[0].values())


def test_without_the_search_variants_leak():
    samples = [advert(number, variant) for number in range(30) for variant in range(3)]
    assert torn(split(samples, params=PARAMS.model_copy(update={"siblings": False}))[0]) > 10


def test_a_sample_keeps_its_split_when_its_siblings_arrive():
    first = [advert(number, 0) for number in range(60)]
    grown, _ = split([advert(number, variant) for number in range(60) for variant in (2, 1, 0)], earlier=first)
    assert split(first)[0].items() <= grown.items()
    assert not torn(grown)


def test_a_group_is_in_one_split_and_moves_no_sample_that_is_alone_in_it():
    plain = [ingested_of(f"{row // 5}/{row}", layout_of(("text", row / 20, 0, 10, 10))) for row in range(500)]
    kept, counts = split([replace(one, keys=(GROUP_PREFIX + one.id.partition("/")[0],)) for one in plain])
    assert (len(kept), torn(kept)) == (500, 0)
    assert 60 <= counts["source"]["test"] <= 140
    assert split([replace(one, keys=(GROUP_PREFIX + one.id,)) for one in plain])[0] == split(plain)[0]


def test_a_group_that_was_a_mistake_can_be_taken_back():
    plain = [ingested_of(str(row), layout_of(("text", row / 20, 0, 10, 10))) for row in range(100)]
    assert split(plain, earlier=[replace(one, keys=(GROUP_PREFIX + "all",)) for one in plain]) == split(plain)


def test_many_variants_of_few_posters_stay_together():
    samples = [advert(number, variant, picture(number), False, False) for number in range(24) for variant in range(14)]
    assert not torn(split(samples)[0])
