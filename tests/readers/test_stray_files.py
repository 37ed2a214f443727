"""Files in a source's folder that are no part of it: desktop litter, and what `convert` itself writes."""

import json
import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from psd_tools import PSDImage

from layoutloop.cli.convert import print_layouts
from layoutloop.datasets.readers.formats import READERS
from layoutloop.errors import UserError
from tests.builders import coco, conversation, write_json
from tests.readers import test_cgl, test_parquet
from tests.readers.reading import Read, picture
from tests.readers.test_annotation_tools import region, voc
from tests.readers.test_layered import add_text, new_slide
from tests.readers.test_poster_csv import CSV

SOURCE = Path("source")
RECORD = {"canvas": {"width": 513, "height": 750}, "elements": [{"label": "text", "box": [10, 10, 80, 30]}]}
STDOUT, STDERR = 1, 2


def make_source(format):
    """Returns the suffix of the files that its reader looks for."""
    for name in ("0.png", "1.png", f"{test_cgl.NAMES[0]}.jpg"):
        picture(SOURCE / "train" / name)
    match format:
        case "coco":
            path = write_json(SOURCE / "train.json", coco(2))
            for name in ("0.png", "1.png"):
                picture(SOURCE / "train" / name, (60, 80))
        case "yolo":
            (SOURCE / "classes.txt").write_text("text")
            path = SOURCE / "train/0.txt"
            path.write_text("0 0.5 0.5 0.2 0.2")
        case "voc":
            path = SOURCE / "train/0.xml"
            path.write_text(voc("", size=(513, 750)))
        case "label-studio":
            annotations = [{"result": [region(rectanglelabels=["text"])]}]
            path = write_json(SOURCE / "train.json", [{"data": {}, "annotations": annotations}])
        case "pptx":
            deck, slide = new_slide(layout=0)
            slide.shapes.title.text = "Sale"
            deck.save(path := SOURCE / "deck.pptx")
        case "psd":
            document = PSDImage.new("RGB", (60, 60))
            add_text(document, "Sale", 5, 5)
            document.save(path := SOURCE / "ad.psd")
        case "cgl" | "cgl-v2":
            path = write_json(SOURCE / "train.json", test_cgl.content())
            write_json(SOURCE / "train.txt", test_cgl.line(0, test_cgl.text("Sale", 50, 100, 450, 160)))
        case "pku" | "layoutdit":
            path = SOURCE / "train.csv"
            path.write_text(CSV)
        case "ralf":
            box = {"label": ["text"], "center_x": [0.5], "center_y": [0.5], "width": [0.2], "height": [0.2]}
            row = {"id": "1", "image_width": 24, "image_height": 35, "image": test_parquet.GREY, **box}
            path = test_parquet.write(SOURCE / "train.parquet", [row])
        case "parquet":
            path = test_parquet.write(SOURCE / "train.parquet", [test_parquet.cgl_row(image=test_parquet.GREY)])
        case "uni-layout":
            talk = conversation("Canvas 513*750.", "{text: [[10, 20, 110, 60]]}", image="train/0.png")
            path = write_json(SOURCE / "train.json", [talk])
        case "jsonl":
            path = write_json(SOURCE / "train.jsonl", RECORD)
        case "canvases":
            path = SOURCE / "train/0.png"
    return path.suffix


def settings(format):
    return {"boxes": "xyxy"} if format == "uni-layout" else {"domain": "poster"}


@pytest.fixture
def convert(capsysbinary):
    def command(format, source=SOURCE, save_pictures=None):
        print_layouts({"path": source, "format": format, **settings(format)}, [], save_pictures)
        return capsysbinary.readouterr()

    return command


@contextmanager
def redirected(descriptor, path):
    """As a shell's `>>` does it."""
    original = os.dup(descriptor)
    with path.open("ab") as file:
        os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        os.dup2(original, descriptor)
        os.close(original)


@pytest.mark.parametrize("format", READERS)
def test_desktop_litter_changes_nothing(format):
    make_source(format)
    clean = Read(SOURCE, format, **settings(format))
    for path in [path for path in SOURCE.rglob("*") if path.is_file()]:
        for folder in (SOURCE / "__MACOSX" / path.parent.relative_to(SOURCE), path.parent / ".ipynb_checkpoints"):
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)
        for name in (f"._{path.name}", f"~${path.name}", ".DS_Store", "Thumbs.db", "desktop.ini"):
            path.with_name(name).write_bytes(b"\0\5\26\7\xff")
    assert clean.kept
    assert vars(Read(SOURCE, format, **settings(format))) == vars(clean)


@pytest.mark.parametrize("format", READERS)
@pytest.mark.parametrize("descriptor", [STDOUT, STDERR])
def test_convert_does_not_read_the_file_that_it_prints_to(convert, format, descriptor):
    output = SOURCE / f"all{make_source(format)}"
    clean = convert(format)
    for earlier in (b"", clean.out):
        output.write_bytes(earlier)
        with redirected(descriptor, output):
            assert convert(format) == clean


def test_convert_refuses_to_print_to_its_one_source_file(convert):
    make_source("jsonl")
    with redirected(STDOUT, SOURCE / "train.jsonl"), pytest.raises(UserError, match="both the source and the output"):
        convert("jsonl", SOURCE / "train.jsonl")


@pytest.mark.parametrize(("name", "expected"), [("a.jsonl", 200), ("z.jsonl", 200), ("train.jsonl", 400)])
def test_convert_ends_when_a_pipe_leads_its_output_back_into_the_source(monkeypatch, name, expected):
    SOURCE.mkdir()
    (SOURCE / "train.jsonl").write_text(f"{json.dumps(RECORD)}\n" * 200)

    class Tee:
        """`| tee -a`, which stops a run that would never end."""

        def __init__(self, file):
            self.file = file
            self.buffer = self

        def write(self, line):
            assert self.file.tell() < 2**20
            self.file.write(line)

    with (SOURCE / name).open("ab", buffering=0) as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", Tee(file))
        print_layouts({"path": SOURCE, "format": "jsonl"}, [], None)
    assert len((SOURCE / name).read_text().splitlines()) == expected


@pytest.mark.parametrize("folder", [".", "train", "saved"])
def test_saved_pictures_are_not_read_as_the_sources(convert, folder):
    make_source("canvases")
    picture(SOURCE / f"train/{'0' * 24}.png", colour="red")
    first = convert("canvases", save_pictures=SOURCE / folder)
    assert len(first.out.splitlines()) == 4
    assert convert("canvases", save_pictures=SOURCE / folder) == first


@pytest.mark.parametrize("is_link", [False, True])
def test_a_saved_picture_replaces_no_other_file(convert, tmp_path, is_link):
    make_source("parquet")

    def saved():
        return Path(json.loads(convert("parquet", save_pictures=tmp_path / "saved").out)["canvas"]["image"])

    first = saved()
    if is_link:
        first.unlink()
        first.symlink_to(tmp_path / "mine.png")
    first.write_text("edited")
    second = saved()
    assert (first.read_text(), second.read_bytes()) == ("edited", test_parquet.GREY["bytes"])
    assert saved() == second
    assert set(first.parent.iterdir()) == {first, second}
