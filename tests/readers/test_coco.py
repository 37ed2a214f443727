import json

import pytest

from layoutloop.errors import UserError
from tests.builders import coco, write_json
from tests.readers.reading import Read, picture


def test_pages_become_layouts(tmp_path):
    read = Read(write_json(tmp_path / "all.json", coco()), "coco")
    assert read.boxes["all/1"] == [("title", 50, 41, 300, 30), ("text", 50, 91, 500, 500)]
    assert {(one.split, one.layout.domain, one.pictures.missing) for one in read.kept} == {(None, "document", None)}


@pytest.mark.parametrize(
    ("name", "split"),
    [
        *((name, "train") for name in ("train", "TrainingSet", "trainval2017", "train/_annotations.coco")),
        *((name, "calibration") for name in ("instances_minival2014", "publaynetVal", "valid/_annotations.coco")),
        *((name, "test") for name in ("TEST", "testing", "testA", "test_set/ann", "test2017/annotations/all")),
        *((name, None) for name in ("interval", "latest", "values", "testimonials")),
    ],
)
def test_a_files_name_or_its_folders_gives_its_split(tmp_path, name, split):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    write_json(tmp_path / f"{name}.json", coco())
    assert {one.split for one in Read(tmp_path, "coco").kept} == {split}
    assert {one.split for one in Read(tmp_path, "coco", splits="hash").kept} == {None}


def test_a_name_of_both_kinds_is_refused(tmp_path):
    with pytest.raises(UserError, match="both training and held-out"):
        Read(write_json(tmp_path / "train_val.json", coco()), "coco")


def test_the_way_a_file_was_saved_changes_nothing(tmp_path):
    clean, content = Read(write_json(tmp_path / "a.json", coco()), "coco"), dict(reversed(coco().items()))
    for annotation in content["annotations"]:
        annotation |= {"image_id": str(annotation["image_id"]), "category_id": float(annotation["category_id"])}
        annotation["bbox"] = str(tuple(annotation["bbox"]))
    content["categories"][0]["name"] = " TEXT"
    (tmp_path / "a.json").write_text(json.dumps({"info": {}, **content}, indent=1), "utf-8-sig", newline="\r\n")
    assert Read(tmp_path / "a.json", "coco").kept == clean.kept


@pytest.mark.parametrize(
    ("box", "kept", "count"),
    [
        ([-4, 10, 104, 20], (0, 10, 100, 20), "boxes_cut_to_the_canvas"),
        ([150, 30, -100, -20], (50, 10, 100, 20), "boxes_with_reversed_corners"),
    ],
)
def test_a_slight_overshoot_and_reversed_corners_are_mended_and_counted(tmp_path, box, kept, count):
    content = coco()
    content["annotations"][0]["bbox"] = box
    read = Read(write_json(tmp_path / "a.json", content), "coco")
    assert (read.boxes["a/0"][0][1:], read.counts) == (kept, {"read": 3, count: 1})


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"attributes": {"rotation": "left"}}, "a rotation that is no number"),
        ({"bbox": [500, 10, 300, 5]}, "a box far outside the canvas"),
        ({"bbox": [1, 2, 3]}, "a box that is not four numbers"),
        ({"bbox": [1, 2, 3, float("nan")]}, "a box that is not four numbers"),
        ({"bbox": None}, "a box that is not four numbers"),
        ({"category_id": 9}, "a box of an unknown class"),
        ({"text": "a" * 100_001}, "a record that is no layout"),
    ],
)
def test_a_bad_box_rejects_its_page_only(tmp_path, change, reason):
    content = coco()
    content["annotations"][2] |= change
    read = Read(write_json(tmp_path / "a.json", content), "coco")
    assert [(reject.file, reject.record, reject.reason) for reject in read.rejects] == [("a.json", "a/1", reason)]
    assert list(read.boxes) == ["a/0", "a/2"]


def test_boxes_without_their_image_are_one_reject(tmp_path):
    read = Read(write_json(tmp_path / "a.json", {**coco(), "images": coco(2)["images"]}), "coco")
    assert read.reasons == {"a/2": "boxes of an image that is not listed"}


def test_a_page_over_the_limit_is_rejected_not_shortened(tmp_path):
    assert Read(write_json(tmp_path / "a.json", coco(1)), "coco", limit=1).reasons == {"a/0": "more than 1 elements"}


def test_classes_can_be_renamed_and_dropped(tmp_path):
    read = Read(write_json(tmp_path / "a.json", coco(1)), "coco", classes={"Title": "underlay", "text": None})
    assert (read.boxes, read.counts["boxes_of_dropped_classes"]) == ({"a/0": [("underlay", 50, 40, 300, 30)]}, 1)


def test_other_json_files_in_a_folder_are_passed_over(tmp_path):
    write_json(tmp_path / "train.json", coco(2))
    write_json(tmp_path / "test.json", {"images": coco(5)["images"]})
    write_json(tmp_path / "notes.json", {"version": 2})
    (tmp_path / "._train.json").write_bytes(b"\0\5")
    assert Read(tmp_path, "coco").counts == {"read": 2, "unannotated": 5}


def test_a_posters_picture_is_to_be_erased_unless_a_clean_one_lies_beside_it(tmp_path):
    write_json(tmp_path / "all.json", coco())
    finished = [picture(tmp_path / f"images/{page}.jpg") for page in range(2)]
    clean, mask = picture(tmp_path / "clean/1.png"), picture(tmp_path / "saliency/1.png")
    first, second, third = (one.pictures for one in Read(tmp_path, "coco", domain="poster").kept)
    assert (first.image, first.shows_elements, first.maps) == (finished[0], True, ())
    assert (second.image, second.shows_elements, second.maps) == (clean, False, (mask,))
    assert "holds no 2.jpg" in third.missing
    assert not Read(tmp_path, "coco", domain="poster", pictures="clean").kept[0].pictures.shows_elements


def test_a_picture_of_another_split_never_stands_in(tmp_path):
    for split in ("train", "val"):
        write_json(tmp_path / f"{split}.json", coco(2))
        picture(tmp_path / f"{split}2017/0.jpg")
    picture(tmp_path / "val2017/1.jpg")
    found = [one.pictures.image for one in Read(tmp_path, "coco", domain="poster").kept]
    assert [path and path.parent.name for path in found] == ["train2017", None, "val2017", "val2017"]


@pytest.mark.parametrize(
    ("file_name", "present", "found"),
    [
        ("summer/1.jpg", ["winter/1.jpg", "clean/winter/1.jpg"], None),
        ("summer/1.jpg", ["summer/1.jpg", "winter/1.jpg", "clean/winter/1.jpg"], "summer/1.jpg"),
        ("images\\1.jpg", ["images/1.jpg", "clean/1.png"], "clean/1.png"),
        ("1.jpg", ["images/1.jpg", "masks/val/1.png"], "images/1.jpg"),
        ("images/1.jpg", ["images/1.jpg", "images/thumbs/1.jpg"], "images/1.jpg"),
        ("1.jpg", ["train_images/1.jpg"], "train_images/1.jpg"),
        ("/home/them/export/1.jpg", ["pictures/1.jpg"], "pictures/1.jpg"),
    ],
)
def test_a_record_gets_its_own_picture_or_none(tmp_path, file_name, present, found):
    content = coco(1)
    content["images"][0]["file_name"] = file_name
    write_json(tmp_path / "val.json", content)
    for name in present:
        picture(tmp_path / name, (6, 8))
    assert Read(tmp_path, "coco", domain="poster").kept[0].pictures.image == (found and tmp_path / found)


def test_a_class_may_be_renamed_by_its_number_but_not_by_a_slip(tmp_path):
    path = write_json(tmp_path / "a.json", coco(1))
    assert Read(path, "coco", classes={2: "heading"}).kept[0].layout.labels == ["heading", "text"]
    with pytest.raises(UserError, match="no class 'tilte' to rename; its classes are text, title"):
        Read(path, "coco", classes={"tilte": "heading"})


def test_two_pictures_of_one_name_are_not_guessed_between(tmp_path):
    write_json(tmp_path / "all.json", coco(1))
    picture(tmp_path / "spring/0.jpg"), picture(tmp_path / "autumn/0.jpg")
    assert Read(tmp_path, "coco", domain="poster").reasons == {"all/0": "several pictures of its name"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(coco())[:-30], "not valid JSON"),
        ("", "not valid JSON"),
        (json.dumps({**coco(), "images": []}), "has no 'images'"),
        (json.dumps({**coco(), "categories": []}), "has no 'categories'"),
        (json.dumps({**coco(), "images": [{"width": 5}]}), "images entry 1: it has no id"),
        (json.dumps({**coco(), "images": coco()["images"] * 2}), "several images have the id 0"),
        (json.dumps(coco()).replace('"id": 2, "name"', '"id": 1, "name"'), "several categories have the id 1"),
        ('{"images": [' + "[" * 10**5, "nested too deeply"),
    ],
    ids=["cut short", "empty", "no images", "no categories", "no id", "repeated id", "repeated class", "deep"],
)
def test_a_malformed_file_is_named(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(UserError, match=rf"a\.json.*{message}"):
        Read(tmp_path / "a.json", "coco")
