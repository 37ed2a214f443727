"""`generate` with a PowerPoint ad. Its pictures are cutouts, so that no model is loaded."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image, ImageOps
from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt
from typer.testing import CliRunner

from layoutloop.adapting import cropping
from layoutloop.cli import workers
from layoutloop.cli.design import app
from layoutloop.layout.files import read_layouts

FEED = ["generate", "feed.csv", "--template", "ad.pptx"]


@pytest.fixture(autouse=True)
def ad(_away_from_the_checkout):
    for colour in ("red", "blue"):
        picture = Image.new("RGBA", (60, 60))
        picture.paste(colour, (10, 10, 50, 50))
        picture.save(f"{colour}.png")
    deck = Presentation()
    deck.slide_width = deck.slide_height = Pt(300)
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_picture("red.png", *map(Pt, (80, 20, 140, 140))).element.xpath("*/p:cNvPr")[0].set("descr", "{photo}")
    for words, top, size in (("New {name}", 170, 24), ("{note}", 212, 12), ("{eur}", 245, 12)):
        frame = shapes.add_textbox(*map(Pt, (20, top, 260, size + 12))).text_frame
        frame.text, frame.word_wrap = words, True
        frame.paragraphs[0].runs[0].font.size = Pt(size)
    deck.save("ad.pptx")


def feed(*rows):
    Path("feed.csv").write_text("\n".join(["id,name,note,eur,photo", *rows]))


def run(*arguments, out="out"):
    return CliRunner().invoke(app, [*arguments, "--out", out])


def texts(out="out"):
    return {one.id: [own.text for own in one.elements if own.text] for one in read_layouts(Path(out, "layouts.jsonl"))}


def test_a_row_may_lack_its_note_but_not_its_name_or_its_price():
    feed("a,tea,Green,3.50,blue.png", "b,pot,,12,red.png", "c,,Red,4,red.png", "d,cup,Red,,red.png")
    result = run(*FEED)
    assert result.exit_code == 2
    assert "column 'name' is empty" in result.stderr
    assert "column 'eur' is empty" in result.stderr
    assert texts() == {"a": ["New tea", "Green", "3.50"], "b": ["New pot", "12"]}
    assert Image.open("out/a.png").getpixel((Image.open("out/a.png").width // 2, 120)) == (0, 0, 255)
    assert {one.made_by for one in read_layouts(Path("out/layouts.jsonl"))} == {"ad"}
    assert "2 unchanged" in run(*FEED).stderr


@pytest.mark.parametrize("form", [MSO_SHAPE.OVAL, MSO_SHAPE.DIAMOND])
def test_only_the_picture_is_replaced_and_its_form_outline_and_shadow_stay(form, monkeypatch):
    monkeypatch.setattr(cropping.CanvasPreprocessor, "saliency", lambda _, one: (Image.new("L", one.size), ""))
    for colour in ("red", "blue"):
        Image.new("RGB", (60, 60), colour).save(f"{colour}.png")
    deck = Presentation("ad.pptx")
    (shapes := deck.slides[0].shapes).element.remove(shapes[0].element)
    picture = shapes.add_picture("red.png", *map(Pt, (75, 15, 135, 135)))
    picture.name, picture.auto_shape_type = "{photo}", form
    picture.line.fill.solid()
    picture.line.width, picture.line.color.rgb = Pt(6), RGBColor(0, 255, 0)
    shadow = f'<a:outerShdw dist="{Pt(30)}"><a:srgbClr val="000000"/></a:outerShdw>'
    picture.element.spPr.append(parse_xml(f"<a:effectLst {nsdecls('a')}>{shadow}</a:effectLst>"))
    deck.save("ad.pptx")
    feed("a,tea,Green,3,blue.png")
    assert run(*FEED).exit_code == 0
    seen = [Image.open("out/a.png").getpixel(place) for place in ((190, 110), (102, 110), (300, 110), (110, 30))]
    assert seen == [(0, 0, 255), (0, 255, 0), (0, 0, 0), (255, 255, 255)]


def test_black_bars_are_no_part_of_a_photograph(monkeypatch):
    monkeypatch.setattr(cropping.CanvasPreprocessor, "saliency", lambda _, one: (Image.new("L", one.size), ""))
    deck = Presentation("ad.pptx")
    Image.new("RGB", (60, 60), "red").save("red.png")
    deck.slides[0].shapes.element.remove(deck.slides[0].shapes[0].element)
    deck.slides[0].shapes.add_picture("red.png", *map(Pt, (75, 15, 135, 135))).name = "{photo}"
    deck.save("ad.pptx")
    ImageOps.expand(Image.new("RGB", (200, 300), "blue"), (50, 0)).save("blue.png")
    feed("a,tea,Green,3,blue.png")
    assert run(*FEED).exit_code == 0
    assert Image.open("out/a.png").crop((102, 22, 278, 198)).getcolors() == [(176**2, (0, 0, 255))]


def test_like_gives_other_sizes_and_takes_new_copy():
    assert run("generate", "--like", "ad.pptx", "--size", "728x90", "--size", "400x500").exit_code == 0
    assert list(texts()) == ["ad-728x90", "ad-400x500"]
    assert run("generate", "--like", "ad.pptx", "--text", "Tea", out="typed").exit_code == 0
    assert texts("typed") == {"poster": ["Tea"]}
    assert "decides the design" in str(run("generate", "--like", "ad.pptx", "--keep", "2").exception)


def test_a_styled_json_design_is_an_ad_too():
    name = {"label": "text", "text": "{name}", "box": [20, 200, 260, 40], "style": {"size": 30, "colour": "#224466"}}
    elements = [{"label": "product", "image": "{photo}", "box": [70, 20, 160, 160]}, name]
    Path("ad.json").write_text(
        json.dumps({"id": "x-{id}", "canvas": {"width": 300, "height": 300}, "elements": elements})
    )
    feed("a,tea,,,blue.png")
    assert run("generate", "feed.csv", "--template", "ad.json").exit_code == 0
    (layout,) = read_layouts(Path("out/layouts.jsonl"))
    assert (layout.id, layout.made_by, layout.elements[1].style.size) == ("x-a", "ad", 30)
    assert Image.open("out/x-a.png").getpixel((150, 100)) == (0, 0, 255)


@pytest.mark.slow
def test_two_cores_give_the_files_and_the_errors_of_one(monkeypatch):
    feed(*(f"r{number % 13},{'tea ' * (number % 5)},Green,{number},red.png" for number in range(14)))
    errors = []
    for cores in (1, 2):
        monkeypatch.setattr(workers, "usable_cores", lambda cores=cores: cores)
        errors.append([line for line in run(*FEED, out=str(cores)).stderr.splitlines() if "error" in line])
    one, two = ({path.name: path.read_bytes() for path in Path(out).glob("[!.]*.*")} for out in "12")
    assert (one, errors[0]) == (two, errors[1])
    assert (len(one), len(errors[0])) == (12, 3)


@pytest.mark.slow
@pytest.mark.skipif(workers.usable_cores() < 2, reason="there are no workers on one core")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(stop):
    feed(*(f"r{number},tea,Green,{number},red.png" for number in range(2000)))
    command = [Path(sys.executable).with_name("layoutloop"), *FEED, "--out", "out"]
    with psutil.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(Path("out").glob("*.png"))) < 3:
            time.sleep(0.05)
        children = process.children(recursive=True)
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        # The pipe ends only once every process that shares it has.
        said = process.communicate(timeout=60)[1]
    assert len(children) > 2
    assert "Traceback" not in said
    assert all(Path("out", f"{name}.png").exists() for name in texts())
