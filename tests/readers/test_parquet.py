"""The Hub copies are written by `datasets` itself, with the columns of their loading scripts."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import ClassLabel, Dataset, Features, List, Value
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.layout.pictures import encode_picture
from tests.readers.reading import Read

GREY, DARK, LIGHT = (
    {"bytes": encode_picture(Image.new("L", (24, 35), level)), "path": None} for level in (128, 9, 200)
)
CGL = ["logo", "text", "underlay", "embellishment", "highlighted text"]
NAME = "O1CN01a_!!12-0-alimamazszw"


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def cgl_row(**more):
    categories = [{"category_id": 2, "name": 1, "supercategory": "text"}, {"category_id": 1, "name": 0}]
    annotations = {"area": [1, 1], "bbox": [[50, 100, 400, 60], [10, 10, 80, 30]], "category": categories}
    return {"image_id": 7, "file_name": f"{NAME}.jpg", "width": 513, "height": 750, "annotations": annotations, **more}


CGL_BOXES = {"train/7": [("text", 50, 100, 400, 60), ("logo", 10, 10, 80, 30)]}


def test_cgl_as_a_struct_of_lists_or_a_list_of_structs(tmp_path):
    row = cgl_row(image=GREY)
    listed = [
        dict(zip(row["annotations"], cells, strict=True)) for cells in zip(*row["annotations"].values(), strict=True)
    ]
    for annotations in (row["annotations"], listed):
        read = Read(write(tmp_path / "train-00000-of-00001.parquet", [row | {"annotations": annotations}]), "parquet")
        assert read.boxes == CGL_BOXES
        assert (read.kept[0].pictures.image, read.kept[0].pictures.shows_elements) == (GREY["bytes"], True)


@pytest.mark.parametrize("names", [CGL[::-1], ["衬底", "Logo", "文字"]])
def test_class_names_come_from_the_files_own_description(tmp_path, names):
    def number(*spellings):
        return next(position for position, name in enumerate(names) if name in spellings)

    row = cgl_row()
    row["annotations"] = {"bbox": row["annotations"]["bbox"], "category": [{"name": number("text", "文字")}]}
    row["annotations"]["category"].append({"name": number("logo", "Logo")})
    annotations = {"bbox": List(List(Value("int64"))), "category": List({"name": ClassLabel(names=names)})}
    plain = {key: Value("string" if key == "file_name" else "int64") for key in row}
    Dataset.from_list([row], Features(plain | {"annotations": annotations})).to_parquet(tmp_path / "train.parquet")
    assert Read(tmp_path, "parquet").boxes == CGL_BOXES


def test_v2_in_ralf_style_has_texts_a_clean_canvas_and_two_maps(tmp_path):
    data = {
        "category_description": ["文字"],
        "points": [{"x": [50, 450], "y": [100, 160]}],
        "user_selected_value": [{"name": "新品"}],
    }
    pictures = {"original_poster": GREY, "inpainted_poster": DARK, "saliency_map": LIGHT, "saliency_map_sub": GREY}
    rows = [cgl_row(**pictures, text_annotations={"data": data}), cgl_row(**pictures, text_annotations=None)]
    with_text, without = Read(write(tmp_path / "validation.parquet", rows), "parquet").kept
    assert [item.text for item in (*with_text.layout.elements, *without.layout.elements)] == ["新品", None, None, None]
    assert (with_text.split, with_text.pictures.image, with_text.pictures.shows_elements) == (
        "calibration",
        DARK["bytes"],
        False,
    )
    assert with_text.pictures.maps == (LIGHT["bytes"], GREY["bytes"])
    assert without.layout.id == "validation/7#2"


def test_v2s_own_test_rows_are_bare_whatever_boxes_they_have_and_a_crowd_is_no_element(tmp_path):
    row = cgl_row(image=GREY, text_annotations=None)
    row["annotations"]["iscrowd"] = [False, True]
    write(tmp_path / "train.parquet", [row]), write(tmp_path / "test.parquet", [row])
    read = Read(tmp_path, "parquet")
    assert read.boxes == {"train/7": CGL_BOXES["train/7"][:1]}
    assert read.counts == {"read": 1, "unannotated": 1, "ignored_regions": 1}


def test_pku_counts_its_classes_from_zero_and_its_test_rows_are_bare(tmp_path):
    def row(poster, kinds):
        boxes, paths = [[30, 40, 330, 140]] * len(kinds), [f"train/{poster}.png"] * len(kinds)
        annotations = {"poster_path": paths, "cls_elem": kinds, "box_elem": boxes}
        return {"inpainted_poster": GREY, "canvas": None, "pfpn_saliency_map": DARK, "annotations": annotations}

    bare = {"inpainted_poster": None, "canvas": GREY, "annotations": None}
    read = Read(write(tmp_path / "train.parquet", [row(5, [0, 1, 2]), row(6, [3]), bare]), "parquet")
    assert read.boxes == {"train/5": [(label, 30, 40, 300, 100) for label in ("text", "logo", "underlay")]}
    assert (read.reasons, read.counts["unannotated"]) == ({"train/6": "a box of an unknown class"}, 1)


def test_publaynet_is_a_document_without_a_background(tmp_path):
    row = cgl_row(image=GREY, file_name="PMC1_00004.jpg")
    row["annotations"] |= {"annotation_id": [1, 2], "category_id": [2, 1]}
    (page,) = Read(write(tmp_path / "train.parquet", [row]), "parquet").kept
    assert (page.layout.domain, page.layout.labels, page.pictures.image) == ("document", ["title", "text"], None)


def test_bare_class_numbers_need_names(tmp_path):
    path = write(tmp_path / "a.parquet", [cgl_row(annotations=[{"bbox": [1, 1, 9, 9], "category_id": 4}])])
    assert "'4'" in Read(path, "parquet").rejects[0].detail
    assert Read(path, "parquet", classes={4: "table"}).kept[0].layout.labels == ["table"]


def test_one_configuration_must_be_chosen(tmp_path):
    for configuration in ("data", "ralf-style"):
        write(tmp_path / configuration / "train-00000-of-00001.parquet", [cgl_row()])
    with pytest.raises(UserError, match="several configurations"):
        Read(tmp_path, "parquet")
    assert Read(tmp_path, "parquet", files="ralf-style/*").boxes == CGL_BOXES


def ralf_row(**changes):
    lists = {"label": ["text"], "center_x": [0.1], "center_y": [0.7], "width": [0.2], "height": [0.6]}
    return {"id": NAME, "image_width": 500, "image_height": 700, "image": GREY, "saliency": DARK, **lists, **changes}


def test_ralfs_fractions_become_pixels(tmp_path):
    table = pa.Table.from_pylist([ralf_row(), ralf_row(id="short", width=[])])
    for column in ("center_x", "center_y", "width", "height"):
        table = table.drop_columns(column).append_column(column, table[column].cast(pa.list_(pa.float32())))
    pq.write_table(table, tmp_path / "val-00000-of-00001.parquet")
    write(tmp_path / "with_no_annotation-00000-of-00001.parquet", [ralf_row(label=[])])
    read = Read(tmp_path, "ralf")
    assert (read.boxes, read.reasons) == ({NAME: [("text", 0, 280, 100, 420)]}, {"short": "lists of unequal length"})
    assert read.counts == {"read": 2, "unannotated": 1}
    assert (read.kept[0].split, read.kept[0].pictures.maps) == ("calibration", (DARK["bytes"],))
    assert read.kept[0].keys == Read(write(tmp_path / "copy.parquet", [cgl_row()]), "parquet").kept[0].keys


@pytest.mark.parametrize(("format", "row", "cure"), [("ralf", cgl_row(), "parquet"), ("parquet", ralf_row(), "ralf")])
def test_the_other_kind_of_parquet_and_half_a_file_are_named(tmp_path, format, row, cure):
    path = write(tmp_path / "train.parquet", [row])
    with pytest.raises(UserError, match=f"use the format {cure}"):
        Read(path, format)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="not a whole Parquet file"):
        Read(path, format)
