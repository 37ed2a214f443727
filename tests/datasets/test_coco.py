import json

import pytest

from layoutloop.datasets.coco import read_coco
from layoutloop.errors import UserError
from layoutloop.layout.samples import Reject
from layoutloop.params.sources import FileSource
from tests.builders import coco, write_json


def read(path, limit=25):
    return list(read_coco("pages", FileSource(format="coco", path=path, domain="document", origin="real"), limit))


def test_pages_become_layouts(tmp_path):
    first, second, _ = read(write_json(tmp_path / "all.json", coco()))
    assert (first.id, first.origin, first.split, first.layout.task) == ("pages/all/0", "real", None, "BFEF")
    assert [(item.label, item.box) for item in second.layout.elements] == [
        ("title", (50, 41, 300, 30)),
        ("text", (50, 91, 500, 500)),
    ]


@pytest.mark.parametrize(
    ("name", "split"),
    [
        *((name, "train") for name in ("train", "TrainingSet", "trainval2017")),
        *((name, "test") for name in ("instances_minival2014", "TEST", "testing", "testA", "publaynetVal", "valset")),
        *((name, None) for name in ("interval", "latest", "values", "testimonials")),
    ],
)
def test_a_files_name_gives_its_split(tmp_path, name, split):
    write_json(tmp_path / "val.json", coco())
    write_json(tmp_path / f"{name}.json", coco())
    assert {sample.split for sample in read(tmp_path) if f"/{name}/" in sample.id} == {split}


def test_a_folder_may_name_the_split(tmp_path):
    (tmp_path / "valid").mkdir()
    assert read(write_json(tmp_path / "valid/_annotations.coco.json", coco()))[0].split == "test"


def test_a_source_without_a_held_out_file_is_left_to_be_divided(tmp_path):
    assert read(write_json(tmp_path / "train.json", coco()))[0].split is None


def test_a_name_of_both_kinds_is_refused(tmp_path):
    with pytest.raises(UserError, match="both training and held-out"):
        read(write_json(tmp_path / "train_val.json", coco()))


def test_a_byte_order_mark_key_order_and_quoted_ids_change_nothing(tmp_path):
    clean, content = read(write_json(tmp_path / "a.json", coco())), dict(reversed(coco().items()))
    for annotation in content["annotations"]:
        annotation["image_id"] = str(annotation["image_id"])
    (tmp_path / "a.json").write_text(json.dumps(content, indent=1), encoding="utf-8-sig", newline="\r\n")
    assert read(tmp_path / "a.json") == clean


@pytest.mark.parametrize(
    ("box", "kept"), [([-4, 10, 104, 20], (0, 10, 100, 20)), ([150, 30, -100, -20], (50, 10, 100, 20))]
)
def test_a_slight_overshoot_is_cut_and_reversed_corners_are_turned(tmp_path, box, kept):
    content = coco()
    content["annotations"][0]["bbox"] = box
    assert read(write_json(tmp_path / "a.json", content))[0].layout.elements[0].box == kept


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"bbox": [10, 10, 0, 5]}, "a box without area"),
        ({"bbox": [500, 10, 300, 5]}, "a box far outside the page"),
        ({"category_id": 9}, "a box of an unknown class"),
    ],
)
def test_a_bad_box_rejects_its_page_only(tmp_path, change, reason):
    content = coco()
    content["annotations"][2] |= change
    results = read(write_json(tmp_path / "a.json", content))
    assert [result for result in results if isinstance(result, Reject)] == [Reject("a.json", "1", reason)]
    assert len(results) == 3


def test_a_page_over_the_limit_is_rejected_not_shortened(tmp_path):
    assert read(write_json(tmp_path / "a.json", coco(1)), limit=1) == [Reject("a.json", "0", "more than 1 elements")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(coco())[:-30], "not valid JSON"),
        ("", "not valid JSON"),
        (json.dumps({**coco(), "annotations": []}), "has no 'annotations'"),
        (json.dumps({**coco(), "images": [{"id": 0, "width": 5}]}), "images entry 1: height: missing"),
        (json.dumps({**coco(), "images": coco(1)["images"]}), "annotations entry 3: no image has the id 1"),
        (json.dumps({**coco(), "images": coco()["images"] * 2}), "several images have the id 0"),
        (json.dumps(coco()).replace('"id": 2, "name"', '"id": 1, "name"'), "several categories have the id 1"),
    ],
    ids=["cut short", "empty", "no annotations", "no height", "no such image", "repeated id", "repeated class"],
)
def test_a_malformed_file_is_named(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(UserError, match=rf"a\.json.*{message}"):
        read(tmp_path / "a.json")
