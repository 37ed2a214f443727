"""A poster that was exported as PPTX reads back."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.util import Pt

from layoutloop.export.drawing import draw
from layoutloop.export.dressing import dress
from layoutloop.export.png import render
from layoutloop.export.slides import pptx
from layoutloop.layered.files import read_designs
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Layout
from tests.export.posters import BUILT_IN, noise
from tests.readers.reading import Read
from tests.readers.test_designs import an_ad, design_of
from tests.readers.test_layered import BLUE, colours, emu, halves

ELEMENTS = [
    {"label": "text", "role": "headline", "box": (20, 20, 300.5, 60), "text": "Spring <sale>\nstarts today"},
    {"id": "background", "label": "logo", "box": (330, 10, 60, 60), "image": encode_picture(halves())},
    {"id": "go", "label": "cta", "role": "button", "box": (20, 200, 120, 40), "text": "Shop now"},
    {"label": "product", "box": (200, 120, 100, 100)},
]


def poster(zoom=1, **canvas):
    elements = [{**one, "box": [zoom * length for length in one["box"]]} for one in ELEMENTS]
    return dress(
        Layout(id="ad", canvas={"width": 400 * zoom, "height": 300 * zoom, **canvas}, elements=elements), BUILT_IN
    )


def exported(layout):
    return Presentation(BytesIO(pptx(draw(layout, BUILT_IN))))


def without_pictures(layout):
    """The file has each at the resolution that it needs, which moves the crop too."""
    left_out = {"canvas": {"image", "crop"}, "elements": {"__all__": {"image": True, "style": {"crop"}}}}
    return layout.model_dump(exclude=left_out)


def difference(first, second):
    return np.abs(np.subtract(*(render(draw(one, BUILT_IN)) for one in (first, second)), dtype=float)).mean()


PHOTO = encode_picture(noise(0).resize((400, 300)))
POSTERS = {
    "on a photograph, with plates": lambda: poster(image=PHOTO),
    "framed, with a border": lambda: poster(
        image=PHOTO, frame=(200, 0, 200, 300), border={"colour": "#112233", "width": 4}
    ),
    "smaller than a slide can be": lambda: poster(0.2),
    "a designer's": lambda: design_of(an_ad()).layout,
}


@pytest.mark.parametrize("make", POSTERS.values(), ids=POSTERS)
def test_it_reads_back_to_the_same_record(make):
    design = design_of(exported(layout := make()))
    assert (without_pictures(design.layout), design.lost) == (without_pictures(layout), ())
    assert difference(design.layout, layout) < 3
    assert Read(Path("ad.pptx"), "pptx").kept[0].layout.labels == layout.labels


def test_a_line_in_a_face_that_stands_in_does_not_part_a_text():
    deck = exported(layout := poster())
    next(one for one in deck.slides[0].shapes if one.name == "text 1").text_frame.paragraphs[1].runs[
        0
    ].font.name = "Other"
    assert design_of(deck).layout.elements[0] == layout.elements[0]


def test_a_result_as_a_source_has_the_background_that_it_shows():
    layout = poster(image=encode_picture(halves((80, 60))), frame=(0, 0, 400, 300), crop=(44, 0, 36, 27))
    Path("layouts.jsonl").write_text(layout.model_copy(update={"made_by": "grid"}).model_dump_json(exclude_none=True))
    (one,) = Read(Path("layouts.jsonl"), "jsonl").kept
    assert (colours(one.pictures.image), one.layout.labels) == ({BLUE}, layout.labels)


def test_edits_are_read():
    deck = exported(layout := poster())
    shapes = deck.slides[0].shapes
    named = {shape.name: shape for shape in shapes}
    named["background 2"].left -= emu(100)[0]
    first, second = (paragraph.runs[0] for paragraph in named["text 1"].text_frame.paragraphs)
    first.text = "Autumn"
    for run in (first, second):
        run.font.size, run.font.color.rgb = Pt(15), RGBColor(1, 2, 3)
    shapes.element.remove(named["product 4"].element)
    shapes.add_textbox(*emu(10, 260, 50, 20)).text = "Added"
    headline, logo, button, added = design_of(deck).layout.elements
    assert (headline.text, headline.style.size, headline.style.colour) == ("Autumn\nstarts today", 20, "#010203")
    assert (headline.role, logo.box, added.text, added.label) == ("headline", (230, 10, 60, 60), "Added", "text")
    assert button.style.model_copy(update={"layer": 0}) == layout.elements[2].style.model_copy(update={"layer": 0})


def test_a_file_of_release_0_2_0_reads_back_to_its_boxes():
    """It was made of `ELEMENTS`, on a photograph."""
    path = Path(__file__).with_name("exported-0.2.0.pptx")
    (one,) = Read(path, "pptx").kept
    given = Layout(canvas=one.layout.canvas, elements=ELEMENTS)
    facts = [[(e.id, e.label, e.text, e.box, bool(e.image)) for e in layout.elements] for layout in (one.layout, given)]
    assert facts[0] == facts[1] and one.pictures.image is not None
    assert {text.name: len(text.lines) for text in draw(read_designs(path)[0].layout).texts} == {"go": 1, "text 1": 2}
