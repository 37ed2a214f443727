import json
import sys
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from layoutloop.cli.main import Format, main
from layoutloop.datasets.readers.formats import READERS
from layoutloop.layout.files import read_layouts
from layoutloop.params import data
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
    assert set(Format) == set(READERS) == set(get_args(data.Format))


def test_layouts_go_to_one_stream_and_rejects_to_the_other(convert, tmp_path):
    content = coco(2)
    content["annotations"][2]["bbox"] = [1, 1, 0, 0]
    printed = convert(write_json(tmp_path / "pages.json", content), "--format", "coco", "--class", "title=heading")
    assert json.loads(printed.out) == {
        "id": "pages/0",
        "domain": "document",
        "canvas": {"width": 600, "height": 800},
        "elements": [{"label": "heading", "box": [50, 40, 300, 30]}, {"label": "text", "box": [50, 90, 500, 500]}],
    }
    assert "rejected for a box without area: pages.json, pages/1" in printed.err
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


@pytest.mark.parametrize("format", [format for format in READERS if format != "uni-layout"])
@pytest.mark.parametrize("content", [None, b"", b"\xff\xfe\0junk", b'{"a": 1}'])
def test_what_is_not_in_the_format_exits_2_with_its_name(convert, tmp_path, format, content):
    if content is not None:
        (tmp_path / "input.json").write_bytes(content)
    printed = convert("input.json", "--format", format, status=2)
    assert printed.out == ""
    assert printed.err.splitlines()[-1].startswith("error: ")
    assert "input.json" in printed.err.splitlines()[-1]
