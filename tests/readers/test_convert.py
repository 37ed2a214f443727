import json
import sys
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from layoutloop.cli.main import main
from layoutloop.datasets.readers.formats import READERS
from layoutloop.labeling.label_files import read_label_file
from layoutloop.layout.files import read_layouts
from layoutloop.params.formats import Format
from tests.builders import coco, conversation, write_json
from tests.readers.reading import Read, picture
from tests.readers.test_poster_csv import BOXES, CSV


@pytest.fixture
def convert(monkeypatch, capsys):
    def command(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["layoutloop", "convert", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        assert ended.value.code == status
        return capsys.readouterr()

    return command


def test_the_command_and_params_know_every_reader():
    assert set(READERS) == set(get_args(Format))


def test_layouts_go_to_one_stream_and_rejects_to_the_other(convert, tmp_path):
    content = coco(2)
    content["annotations"][2]["bbox"] = [1, 1, 900, 9]
    printed = convert(write_json(tmp_path / "pages.json", content), "--format", "coco", "--class", "title=heading")
    assert json.loads(printed.out) == {
        "id": "pages/0",
        "domain": "document",
        "canvas": {"width": 600, "height": 800},
        "elements": [{"label": "heading", "box": [50, 40, 300, 30]}, {"label": "text", "box": [50, 90, 500, 500]}],
    }
    assert "rejected for a box far outside the canvas: pages.json, pages/1" in printed.err
    assert "printed: 1, read: 2, rejected: 1" in printed.err


def test_its_output_reads_back_with_maps_merged_and_finished_posters_still_to_be_erased(convert, tmp_path):
    picture(tmp_path / "pku/train/inpainted_poster/0_mask.png"), picture(tmp_path / "pku/train/original_poster/1.png")
    picture(tmp_path / "pku/train/saliencymaps_basnet/0_mask.png", colour="#202020")
    picture(tmp_path / "pku/train/saliencymaps_pfpn/0_mask_pred.png", colour="#909090")
    (tmp_path / "pku/train.csv").write_text(CSV)
    (tmp_path / "out.jsonl").write_text(convert("pku", "--format", "pku", "--save-pictures", "pictures").out)
    again = Read(tmp_path / "out.jsonl", "jsonl")
    assert (again.boxes, [one.pictures.shows_elements for one in again.kept]) == (BOXES, [False, True])
    assert np.unique(Image.open(again.kept[0].pictures.maps[0])).tolist() == [0x90]


def test_a_verdict_is_shown_and_the_layout_can_still_be_measured(convert, tmp_path):
    write_json(tmp_path / "a.json", [conversation("Canvas 513*750. {text: ['新品': [10, 20, 110, 60]]}", "0")])
    assert "--boxes is missing" in convert("a.json", "--format", "uni-layout", status=2).err
    line = convert("a.json", "--format", "uni-layout", "--boxes", "xyxy").out
    (tmp_path / "out.jsonl").write_text(line, "utf-8")
    assert json.loads(line)["qualified"] is False
    assert read_layouts(tmp_path / "out.jsonl")[0].elements[0].text == "新品"


def test_groups_roles_and_verdicts_are_printed_for_labels_import(convert, tmp_path):
    elements = [{"label": "text", "role": "price", "box": [10, 10, 50, 20]}]
    record = {"id": "a", "group": 7, "domain": "poster", "canvas": {"width": 99, "height": 99}, "elements": elements}
    record |= {"qualified": False, "faults": ["overlap"]}
    (tmp_path / "out.jsonl").write_text(convert(write_json(tmp_path / "a.json", record), "--format", "jsonl").out)
    assert json.loads((tmp_path / "out.jsonl").read_text()) == record
    imported = read_label_file(tmp_path / "out.jsonl", None)
    assert ([one.qualified for one in imported.verdicts], imported.groups) == ([False], {"a": "7"})


@pytest.mark.parametrize(
    ("name", "content", "format", "reason"),
    [
        ("a.csv", "poster_path,cls_elem,box_elem\n1.png,,\n", "pku", "the columns cls_elem and box_elem are empty"),
        ("a.csv", "poster_path,cls_elem,box_elem\n1.png,1,\n", "pku", "its box_elem is empty"),
        ("a.csv", "poster_path,cls_elem,box_elem\n", "pku", "no rows under its header"),
        ("a.json", '[{"id": 1, "data": {}, "total_annotations": 0}]', "coco", "use the format label-studio"),
        ("a.json", '[{"id": 1, "data": {}, "total_annotations": 0}]', "label-studio", ": unannotated: 1"),
        ("a.json", json.dumps(coco()), "jsonl", "use the format coco"),
        ("a.xml", "<annotation/>", "coco", "use the format voc"),
        ("a.xml", "<annotations></annotations>", "voc", "CVAT's own XML"),
        ("a.txt", "0 0.5 0.5 0.1 0.1", "voc", "use the format yolo"),
        ("a.odp", "", "pptx", "saved as .pptx"),
    ],
    ids=range(10),
)
def test_a_source_without_a_layout_says_why(convert, tmp_path, name, content, format, reason):
    (tmp_path / name).write_text(content)
    assert reason in convert(".", "--format", format, status=2).err.splitlines()[-1]


def test_a_picture_that_exif_turns_names_the_option_that_cures_it(convert, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (60, 80)).save(tmp_path / "0.jpg", exif=exif)
    write_json(tmp_path / "a.json", coco(1))
    arguments = (".", "--format", "coco", "--domain", "poster")
    assert "set --boxes-on to stored" in convert(*arguments, status=2).err
    assert json.loads(convert(*arguments, "--boxes-on", "stored").out)["elements"][0]["box"] == [730, 50, 30, 300]


@pytest.mark.parametrize("format", [format for format in READERS if format != "uni-layout"])
@pytest.mark.parametrize("content", [None, b"", b"\xff\xfe\0junk", b'{"a": 1}'])
def test_what_is_not_in_the_format_exits_2_with_its_name(convert, tmp_path, format, content):
    if content is not None:
        (tmp_path / "input.json").write_bytes(content)
    printed = convert("input.json", "--format", format, status=2)
    assert printed.out == ""
    assert printed.err.splitlines()[-1].startswith("error: ")
    assert "input.json" in printed.err.splitlines()[-1]
