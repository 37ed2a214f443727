import json

import pytest

from layoutloop.errors import UserError
from layoutloop.params.data import Pinned
from tests.builders import write_json
from tests.readers.reading import Read, picture

NAMES = ["O1CN01a_!!12-0-alimamazszw", "O1CN01b_!!34-0-alimamacc"]
CATEGORIES = [
    {"id": number, "name": name, "supercategory": name}
    for number, name in enumerate(["Logo", "文字", "衬底", "符号元素", "强调突出子部分文字"], start=1)
]
BOXES = [
    [(1, [10, 10, 80, 30]), (2, [50, 100, 400, 60]), (5, [60, 100, 50, 60]), (2, [50, 600, 200, 80])],
    [(3, [40, 90, 300, 80]), (4, [5, 5, 20, 20])],
]


def content(suffix=".jpg"):
    return {
        "images": [
            {"id": 70 - row, "file_name": name + suffix, "width": 513, "height": 750} for row, name in enumerate(NAMES)
        ],
        "annotations": [
            [{"image_id": 70 - row, "category_id": kind, "area": 1, "bbox": box} for kind, box in boxes]
            for row, boxes in enumerate(BOXES)
        ],
        "categories": CATEGORIES,
    }


@pytest.fixture
def cgl(tmp_path):
    folder = tmp_path / "cgl"
    picture(folder / f"layout_imgs_6w_1/part/{NAMES[0]}.jpg"), picture(folder / f"layout_imgs_6w_2/{NAMES[1]}.png")
    write_json(folder / "layout_train_6w_fixed_v2.json", content())
    write_json(folder / "yinhe.json", {**content(), "annotations": [[], []]})
    return folder


def text(copy, left, top, right, bottom):
    points = [{"x": x, "y": y} for x, y in ((left, top), (right, top), (right, bottom), (left, bottom))]
    return {"categoryDesc": "文字", "points": points, "userSelectedValue": {"name": copy}}


def line(position, *texts):
    return {"isSample": "0", "image": f"ali_anno_1/{position}.png", "rotate": 0, "pin": "p", "data": list(texts)}


@pytest.fixture
def v2(tmp_path):
    folder, flat = tmp_path / "RADM_dataset", content("_mask002.jpg")
    flat["annotations"] = [annotation for group in flat["annotations"] for annotation in group]
    picture(folder / f"images/train/{NAMES[0]}_mask002.jpg"), picture(folder / f"cgl/{NAMES[1]}.jpg")
    (folder / "annotations").mkdir(), (folder / "texts").mkdir()
    write_json(folder / "annotations/train.json", flat)
    write_json(folder / "annotations/test.json", {**flat, "annotations": []})
    texts = [text("第二行", 50, 640, 250, 680), text("it's 新品", 52, 98, 448, 161), text("第一行", 50, 600, 250, 640)]
    (folder / "texts/train.txt").write_text(repr(line(0, *texts, text("stray", 0, 300, 50, 320))), "utf-8")
    return folder


def test_nested_annotations_and_chinese_classes(cgl):
    read = Read(cgl, "cgl")
    assert [[box[0] for box in boxes] for boxes in read.boxes.values()] == [
        ["logo", "text", "text"],
        ["underlay", "embellishment"],
    ]
    assert read.counts == {"read": 2, "unannotated": 2, "boxes_of_dropped_classes": 1}
    assert [(one.split, one.pictures.image.stem, one.pictures.shows_elements) for one in read.kept] == [
        ("train", name, True) for name in NAMES
    ]


def test_a_group_without_image_ids_belongs_to_the_image_at_its_position(cgl):
    clean, bare = Read(cgl, "cgl").boxes, content()
    for annotation in (annotation for group in bare["annotations"] for annotation in group):
        del annotation["image_id"]
    write_json(cgl / "layout_train_6w_fixed_v2.json", bare)
    assert Read(cgl, "cgl").boxes == clean


def test_highlights_can_be_kept(cgl):
    assert "highlight" in Read(cgl, "cgl", classes={"highlighted text": "highlight"}).kept[0].layout.labels


@pytest.mark.parametrize("as_json", [False, True])
def test_v2_ties_texts_to_boxes_by_place_and_to_posters_by_position(v2, as_json):
    if as_json:
        entry = line(0, text("第一行 第二行", 50, 600, 250, 680), text("it's 新品", 52, 98, 448, 161))
        (v2 / "texts/train.txt").write_text("\r\n" + json.dumps(entry), "utf-8-sig")
        (v2 / "texts").rename(v2 / "text_content")
    read = Read(v2, "cgl-v2")
    assert [[item.text for item in one.layout.elements] for one in read.kept] == [
        [None, "it's 新品", "第一行 第二行"],
        [None, None],
    ]
    assert read.counts["texts_without_a_box"] == (not as_json)


def test_v2_uses_an_erased_picture_and_else_erases_cgls(v2):
    assert [one.pictures.shows_elements for one in Read(v2 / "annotations/train.json", "cgl-v2").kept] == [False, True]


def test_boxes_in_v2s_test_file_are_nobodys_layouts(v2):
    (v2 / "annotations/test.json").write_bytes((v2 / "annotations/train.json").read_bytes())
    read = Read(v2, "cgl-v2")
    assert (list(read.boxes), read.counts["unannotated"]) == (["train/70", "train/69"], 2)


def test_a_poster_has_one_key_in_both_data_sets(cgl, v2):
    keys = [one.keys for one in Read(cgl, "cgl").kept]
    assert keys == [one.keys for one in Read(v2, "cgl-v2").kept]
    assert keys[0] != keys[1]


def test_split_lists_outrank_the_files_names(v2, tmp_path):
    for name, posters in {"train": "other", "val": "", "test": f"another\r\n{NAMES[0]}"}.items():
        (tmp_path / f"{name}.txt").write_text(posters)
    read = Read(v2, "cgl-v2", splits=Pinned(path=tmp_path))
    assert ([one.split for one in read.kept], read.reasons) == (["test"], {"train/69": "no place in the split lists"})


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("__import__('pathlib').Path('ran').touch()", "line 1: not a record"),
        ("[" * 5000, "line 1: not a record"),
        (repr(line(2)), "line 1: there is no image 2"),
        (repr(line(1, *[text("x", 0, 300, 50, 320)] * 11)), "lie on no text box"),
    ],
    ids=["code", "deep", "past the end", "of other posters"],
)
def test_bad_texts_are_refused_and_never_run(v2, tmp_path, written, message):
    (v2 / "texts/train.txt").write_text(written, "utf-8")
    with pytest.raises(UserError, match=message):
        Read(v2, "cgl-v2")
    assert not (tmp_path / "ran").exists()


def test_v2_without_its_texts_is_refused(v2):
    (v2 / "texts/train.txt").unlink()
    with pytest.raises(UserError, match=r"train\.txt does not exist"):
        Read(v2, "cgl-v2")
