import json

import numpy as np
import pytest
from PIL import Image

from layoutloop import Brief, Layout
from layoutloop.errors import UserError
from layoutloop.layout.files import read_layouts
from layoutloop.layout.pictures import encode_picture, open_picture
from tests.builders import write_json

RECORD = {"id": "a", "canvas": {"width": 10, "height": 20}, "elements": [{"label": "text", "box": [1, 2, 3, 4]}]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("one.json", json.dumps(RECORD)),
        ("list.JSON", json.dumps([RECORD], indent=2)),
        ("windows.jsonl", "\ufeff\r\n" + json.dumps(RECORD) + "\r\n\r\n"),
    ],
)
def test_each_way_of_saving_reads_alike(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    (layout,) = read_layouts(tmp_path / name)
    assert (layout.id, layout.edges.tolist()) == ("a", [[0.1, 0.1, 0.4, 0.3]])


def test_a_line_separator_in_copy_does_not_end_the_record(tmp_path):
    record = {**RECORD, "elements": [{**RECORD["elements"][0], "text": "one\u2028two"}]}
    (tmp_path / "a.jsonl").write_text(json.dumps(record, ensure_ascii=False), encoding="utf-8")
    assert read_layouts(tmp_path / "a.jsonl")[0].elements[0].text == "one\u2028two"


def test_pictures_are_relative_to_the_file_and_give_the_upright_size(tmp_path):
    (tmp_path / "set").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (30, 20)).save(tmp_path / "set/phone.jpg", exif=exif)
    (layout,) = read_layouts(write_json(tmp_path / "set/a.json", {"canvas": {"image": "phone.jpg"}}))
    assert (layout.canvas.width, layout.canvas.height) == open_picture(layout.canvas.image).size == (20, 30)


def test_a_16_bit_mask_keeps_its_levels():
    mask = encode_picture(Image.fromarray(np.array([[0, 32768, 65535]], dtype=np.uint16)))
    assert np.asarray(open_picture(mask, "L")).tolist() == [[0, 128, 255]]


@pytest.mark.parametrize(("white", "dtype"), [(1, np.uint8), (1, np.uint16), (255, np.uint16)])
def test_a_mask_of_two_low_levels_is_black_and_white(white, dtype):
    mask = encode_picture(Image.fromarray(np.array([[0, white]], dtype=dtype)))
    assert np.asarray(open_picture(mask, "L")).tolist() == [[0, 255]]


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_mask_of_unknown_range_is_refused(dtype):
    with pytest.raises(UserError, match="no known range"):
        open_picture(encode_picture(Image.fromarray(np.ones((2, 2), dtype=dtype)), "TIFF"), "L")


def test_case_and_spaces_in_labels_and_domains_do_not_count(tmp_path):
    record = {**RECORD, "domain": "Document", "elements": [{"label": " Text ", "box": [1, 2, 3, 4]}]}
    (layout,) = read_layouts(write_json(tmp_path / "a.json", record))
    assert (layout.domain, layout.labels) == ("document", ["text"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"elements": [{"label": "text"}]}, "elements.0 has no box"),
        ({"elements": [{"label": "text", "box": [0, 0, -1, 1]}]}, "elements.0.box.2"),
        ({"elements": [{"label": "text", "box": [0, 0, float("nan"), 1]}]}, "finite"),
        ({"element": []}, "element: unknown key"),
        ({"canvas": {"width": 0, "height": 1}}, "canvas.width"),
        ({"canvas": {"image": "gone.png"}}, "gone.png"),
        ({"canvas": {"image": "a\0.png"}}, "cannot read the picture"),
        ({"relations": [{"subject": "head", "relation": "top"}]}, "no element has that id"),
    ],
)
def test_a_bad_record_is_named(tmp_path, change, message):
    with pytest.raises(UserError, match=rf"a\.json, record 2 \(id 'a'\): .*{message}"):
        read_layouts(write_json(tmp_path / "a.json", [RECORD, {**RECORD, **change}]))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "no layout"), (b"\n{]", "line 2, column 2"), ("{}".encode("utf-16"), "not UTF-8"), (b"[" * 10**5, "nested")],
    ids=["empty", "broken", "utf-16", "deep"],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "a.jsonl").write_bytes(content)
    with pytest.raises(UserError, match=rf"a\.jsonl.*{message}"):
        read_layouts(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("image", "text", "task"),
    [(None, None, "BFEF"), ("a.png", None, "BCEF"), (None, "Hi", "BFEC"), ("a.png", "Hi", "BCEC")],
)
def test_the_task_follows_from_the_contents(image, text, task):
    canvas = {"width": 1, "height": 1, "image": image}
    assert Brief(canvas=canvas, elements=[{"label": "text", "text": text}]).task == task


def test_a_layout_with_a_cropped_picture_turns_into_json_and_back(tmp_path):
    crop, logo = encode_picture(Image.new("RGB", (30, 20), "teal"), "JPEG"), tmp_path / "logo.png"
    Image.new("RGB", (4, 4)).save(logo)
    layout = Layout(id="a", canvas={"image": crop}, elements=[{"label": "logo", "box": (1, 2, 3, 4), "image": logo}])
    record = json.loads(text := layout.model_dump_json())
    assert record["canvas"]["image"].startswith("data:image/jpeg;base64,")
    assert record["elements"][0]["image"] == str(logo)
    assert Layout.model_validate_json(text) == layout == Layout(**layout.model_dump())
    assert read_layouts(write_json(tmp_path / "a.json", record)) == [layout]


@pytest.mark.parametrize(("content", "cause"), [("%%%", "canvas.*not valid base64"), ("AAAA", "not a picture")])
def test_a_broken_data_uri_is_refused_with_its_record(tmp_path, content, cause):
    canvas = {"width": 10, "height": 20, "image": f"data:image/png;base64,{content}"}
    with pytest.raises(UserError, match=f"record 1.*{cause}"):
        read_layouts(write_json(tmp_path / "a.json", RECORD | {"canvas": canvas}))
