"""Exports of labelling tools: their COCO, YOLO, Pascal VOC, and Label Studio's own JSON."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.layout.pictures import open_picture
from tests.builders import write_json
from tests.readers.reading import Read, picture

HERE, SIZE = Path(), (200, 300)
BOX = ("text", 20, 30, 100, 60)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


def coco(*annotations, categories=1, **image):
    content = {
        "images": [{"id": 0, "file_name": "a.png", "width": 200, "height": 300, **image}],
        "annotations": [{"image_id": 0, "category_id": 1, "bbox": BOX[1:], **one} for one in annotations or [{}]],
        "categories": [{"id": 1, "name": "text"}] * categories,
    }
    return write_json(Path("a.json"), content).parent


def test_cvats_rotation_and_text_are_read():
    turned = {"bbox": [10, 135, 180, 30], "attributes": {"occluded": False, "rotation": 90.0, "Text": "Sale"}}
    slanted = {"bbox": [0, 0, 100, 100], "attributes": {"rotation": 45, "text": ""}}
    read = Read(coco(turned, slanted), "coco")
    assert read.boxes["a/0"] == [("text", 85, 60, 30, 180), ("text", 0, 0, 120.71, 120.71)]
    assert ([one.text for one in read.kept[0].layout.elements], read.counts["rotated_boxes"]) == (["Sale", None], 2)


def test_ignored_regions_and_empty_boxes_are_dropped_and_counted():
    others = [{"iscrowd": 1}, {"ignore": True}, {"attributes": {"ignore": "true"}}, {"bbox": [5, 5, 9, 0]}]
    read = Read(coco({"iscrowd": "0", "ignore": 0}, *others, {"bbox": [200, 5, 2, 9]}, categories=2), "coco", limit=2)
    assert (read.boxes, read.counts) == ({"a/0": [BOX]}, {"read": 1, "ignored_regions": 3, "boxes_without_area": 2})


def test_unannotated_pictures_are_counted_and_are_no_rejects():
    content = json.loads((coco() / "a.json").read_text())
    content["images"] += [{"id": number, "file_name": "b.png", "width": None, "height": 0} for number in (1, 2)]
    assert Read(write_json(Path("a.json"), content), "coco").counts == {"read": 1, "unannotated": 2}


def test_fractions_are_rejected_until_the_source_names_them():
    folder = coco({"bbox": [0.1, 0.1, 0.5, 0.2]})
    assert Read(folder, "coco").reasons == {"a/0": "boxes in fractions of the canvas"}
    assert Read(folder, "coco", units="fractions").boxes == {"a/0": [BOX]}


@pytest.mark.parametrize(
    ("file_name", "present"),
    [
        ("..\\..\\studio\\media\\upload\\3\\0a1b2c3d-7.png", "0a1b2c3d-7.png"),
        ("/data/upload/3/0a1b2c3d-7.png", "7.png"),
        ("/data/local-files/?d=ads%2Fmy%20ad.png", "my ad.png"),
        ("images/caf%C3%A9.png", "cafe\u0301.png"),
        ("images/100%25.png", "100%25.png"),
        ("s3://bucket/ads/7.png", "7.png"),
        ("https://example.com/ads/7.png?signature=a/b.c", "7.png"),
        ("C:\\Users\\me\\ads\\7.png", "7.png"),
    ],
)
def test_a_picture_is_found_by_its_storage_path_or_url(file_name, present):
    expected = picture(Path("images", present), SIZE)
    assert Read(coco(file_name=file_name), "coco", domain="poster").kept[0].pictures.image == expected


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_and_maps_on_the_stored_pixels_turn_with_the_picture(orientation):
    stored, exif = Image.new("L", SIZE), Image.Exif()
    stored.paste(255, (20, 30, 120, 90))
    exif[0x0112] = orientation
    stored.save("a.png", exif=exif)
    Path("saliency").mkdir()
    stored.save("saliency/a.png")
    one = Read(coco(), "coco", domain="poster", boxes_on="stored").kept[0]
    upright, (left, top, width, height) = open_picture(Path("a.png"), "L"), one.layout.elements[0].box
    assert upright.size == (one.layout.canvas.width, one.layout.canvas.height)
    assert upright.getbbox() == (left, top, left + width, top + height)
    assert np.array_equal(open_picture(one.pictures.maps[0], "L"), upright)


def test_boxes_on_the_upright_picture_keep_their_place_though_the_record_has_the_stored_size():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", SIZE).save("a.png", exif=exif)
    read = Read(coco(), "coco", domain="poster", boxes_on="upright")
    assert (read.boxes, read.kept[0].layout.canvas.width) == ({"a/0": [BOX]}, 300)


@pytest.mark.parametrize(
    ("labels", "pictures", "classes"),
    [
        ("labels/val", "images/val", ("data.yaml", "names:\n  0: logo\n  1: Text\nval: images/val")),
        ("valid/labels", "valid/images", ("data.yaml", "nc: 2\nnames: ['logo', 'text']")),
        ("val", "val", ("val/classes.txt", "\ufefflogo\r\ntext\r\n")),
        ("obj_data", "obj_data", ("obj.names", "logo\ntext\n")),
        ("txt", "photos", ("classes.txt", "logo\ntext")),
    ],
    ids=["Ultralytics", "Roboflow", "labelImg", "Darknet", "apart"],
)
def test_yolo_in_each_tools_folders(labels, pictures, classes):
    write(*classes), write("README.roboflow.txt", "2 images"), write("valid.txt", "data/obj_data/taste_test.png\n")
    write(f"{labels}/taste_test.txt", "1 0.35 0.2 0.5 0.2\n\n"), write(f"{labels}/empty.txt", "")
    found, *_ = (picture(Path(pictures, f"{name}.png"), SIZE) for name in ("taste_test", "empty", "bare"))
    read = Read(HERE, "yolo")
    assert (read.boxes, read.counts) == ({f"{labels}/taste_test": [BOX]}, {"read": 1, "unannotated": 2})
    assert (read.kept[0].split, read.kept[0].pictures.image) == ("calibration", found)


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("0 0.35 0.2 0.5 0.2 0.97", BOX),
        ("0.0\t0,35\t0,2\t0,5\t0,2", BOX),
        ("0 0.1 0.2 0.35 0.1 0.6 0.2 0.35 0.3", BOX),
        ("0 70 60 100 60", "a box that is not in fractions of its picture"),
        ("0 0.35 0.2 0.5", "a line that is no class number and box"),
        ("3 0.35 0.2 0.5 0.2", "a box of an unknown class"),
    ],
)
def test_yolos_lines(line, result):
    write("a.txt", line), picture(Path("a.png"), SIZE)
    read = Read(HERE, "yolo", classes={0: "text"}, pictures="ignore")
    assert [*read.reasons.values(), *read.boxes.get("a", ())] == [result]


def test_labels_that_label_studio_named_find_the_picture_that_was_uploaded():
    write("classes.txt", "text"), write("labels/0a1b2c3d-my%20ad.txt", "0 0.35 0.2 0.5 0.2")
    found = picture(Path("images/my ad.png"), SIZE)
    read = Read(HERE, "yolo")
    assert (read.kept[0].pictures.image, read.counts) == (found, {"read": 1})


def test_yolo_takes_no_picture_of_another_split_and_no_keypoint_for_a_corner():
    write("data.yaml", "kpt_shape: [2, 2]\nnames: [no]")
    for split in ("train", "test"):
        write(f"{split}/labels/1.txt", "0 0.35 0.2 0.5 0.2 0.9 0.9 0 0")
    picture(Path("test/images/1.png"), SIZE)
    read = Read(HERE, "yolo")
    assert read.boxes == {"test/labels/1": [("no", *BOX[1:])]}
    assert read.reasons == {"train/labels/1": "no picture to take its size from"}


def voc(*objects, size=SIZE):
    head = f"<filename>old.png</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    corners = "<bndbox><ymin>30</ymin><xmin>20.0</xmin><xmax>120</xmax><ymax>90</ymax></bndbox>"
    listed = "".join(f"<object><name>Text</name>{one}{corners}</object>" for one in objects)
    return f"<annotation>{head}{listed}</annotation>"


def test_voc_with_its_lists_parts_and_cvats_attributes():
    part = "<difficult>1</difficult><part><name>hand</name><bndbox><xmin>1</xmin></bndbox></part>"
    pairs = (("rotation", "90.0"), ("text", "Tea &amp; cake"))
    extra = "".join(f"<attribute><name>{name}</name><value>{value}</value></attribute>" for name, value in pairs)
    write("Annotations/a.xml", voc(part, f"<attributes>{extra}</attributes>", "<ignore>1</ignore>"))
    write("Annotations/b.xml", voc("", size=(0, 0))), write("Annotations/c.xml", voc())
    write("ImageSets/Main/test.txt", "a\n"), write("ImageSets/Main/trainval.txt", "b\n")
    found = [picture(Path(f"JPEGImages/{name}.png"), SIZE) for name in ("a", "old")]
    read = Read(HERE, "voc")
    assert read.boxes == {"Annotations/a": [BOX, ("text", 40, 10, 60, 100)], "Annotations/b": [BOX]}
    assert [(one.split, one.pictures.image) for one in read.kept] == [("test", found[0]), (None, found[1])]
    assert (read.kept[0].layout.elements[1].text, read.counts["unannotated"]) == ("Tea & cake", 1)


@pytest.mark.parametrize("text", ['<!DOCTYPE a [<!ENTITY b SYSTEM "b.txt">]><annotation>&b;</annotation>', "<annotat"])
def test_xml_that_is_cut_short_or_declares_entities_is_rejected(text):
    write("a.xml", text), write("b.txt", "private")
    assert Read(HERE, "voc").reasons == {"a": "a file that is not plain, valid XML"}


def region(name="r", **value):
    place = {"x": 10, "y": 10, "width": 50, "height": 20, "rotation": 0}
    return {"id": name, "original_width": 200, "original_height": 300, "value": {**place, **value}}


def test_label_studio_gives_the_latest_annotation_with_its_transcriptions():
    ocr = [region(), region(labels=["Text"]), region(text=["Big", "sale"]), {"value": {"choices": ["ad"]}}]
    # A quarter turn about its first corner at 100, 30 leaves it to the left of that corner.
    turned = region("s", x=50, rotation=90, rectanglelabels=["logo"])
    outline = {**region("t"), "value": {"points": [[10, 10], [60, 20], [20, 30]], "polygonlabels": ["text"]}}
    annotations = [
        {"updated_at": "2024-02-01", "result": [*ocr, turned, outline]},
        {"updated_at": "2024-01-01", "result": [region(rectanglelabels=["old"])]},
        {"updated_at": "2024-03-01", "was_cancelled": True, "result": []},
    ]
    data = {"ocr": "/data/upload/1/0a1b2c3d-a.png"}
    guessed = {"id": 8, "data": data, "annotations": [], "predictions": annotations}
    write_json(Path("export.json"), [{"id": 7, "data": data, "annotations": annotations}, guessed])
    found = picture(Path("a.png"), SIZE)
    read = Read(HERE, "label-studio")
    assert read.boxes == {"export/7": [BOX, ("logo", 40, 30, 60, 100), BOX]}
    assert (read.kept[0].layout.elements[0].text, read.kept[0].pictures.image) == ("Big\nsale", found)
    assert read.counts["unannotated"] == 1


def test_label_studios_json_min_gives_each_tasks_latest_row():
    flat = {**region(rectanglelabels=["text"])["value"], "original_width": 200, "original_height": 300}
    first, latest, second = (
        {"id": 1, "image": "a.png", "label": [{**flat, "x": x}], "updated_at": f"2026-01-0{day}"}
        for x, day in ((30, 1), (10, 3), (20, 2))
    )
    write_json(Path("min.json"), [first, latest, {"id": 2, "image": "b.png"}, second])
    read = Read(HERE, "label-studio")
    assert (read.boxes, read.counts) == ({"min/1": [BOX]}, {"read": 1, "unannotated": 1})


def test_class_lists_that_disagree_are_refused():
    write("a.txt", "0 0.35 0.2 0.5 0.2"), write("classes.txt", "text"), write("obj.names", "logo")
    with pytest.raises(UserError, match="name the classes differently"):
        Read(HERE, "yolo")


def test_a_linked_folder_is_read_once_and_a_loop_ends(caplog):
    write("elsewhere/a.xml", voc(""))
    Path("source").mkdir()
    for name, target in {"linked": "../elsewhere", "twice": "../elsewhere", "up": ".."}.items():
        Path("source", name).symlink_to(target)
    assert Read(Path("source"), "voc").boxes == {"linked/a": [BOX]}
    assert "twice is not followed" in caplog.text
