"""Styles and photos, from a brief or a kit to the result and back."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from layoutloop import Brief, Designer, UserError
from layoutloop.adapting.resizing import at_size
from layoutloop.cli.design import app
from layoutloop.designer.finisher import Finisher
from layoutloop.export.drawing import draw, set_copy
from layoutloop.export.dressing import is_dressed
from layoutloop.export.png import png, render
from layoutloop.kit.brand import Brand
from layoutloop.layout.files import read_layouts
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Layout
from layoutloop.vision.preprocessing import CanvasPreprocessor
from tests.designer.test_posters import COPY, MARK, brief, portrait
from tests.export.posters import BUILT_IN, sale, styled
from tests.export.test_grounds import saved

KIT = """
border: 2px gold
styles:
  default: {font: brand.ttf}
  headline: {Uppercase: yes, line height: 1.0, color: navy, align: center}
  price: {shape: circle, fill: crimson, rotation: -12}
  button: {radius: 100px, weight: regular}
"""


@pytest.fixture
def styled_kit(tmp_path):
    shutil.copy(BUILT_IN.runs("a", False)[0][0].path.with_name("STIXGeneral.ttf"), tmp_path / "brand.ttf")
    (tmp_path / "kit.yaml").write_text(KIT)
    return tmp_path / "kit.yaml"


@pytest.fixture
def photo(monkeypatch):
    """Its mask is given, so that no saliency model is needed."""
    picture = portrait()
    mask = open_picture(picture["saliency"], "L")
    monkeypatch.setattr(CanvasPreprocessor, "saliency", lambda *_: (mask, "own"))
    return {"id": "photo", "label": "photo", "role": "photo", "image": picture["image"]}


def by_id(layout):
    return {one.id: one for one in layout.elements}


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.slow
def test_a_result_holds_the_kits_styles_font_and_border_and_renders_without_the_kit(styled_kit, tmp_path):
    (tmp_path / "brief.json").write_text(
        brief((600, 600), canvas=portrait(), price="$49").model_dump_json(exclude_none=True)
    )
    run("generate", tmp_path / "brief.json", "--brand", styled_kit, "--out", tmp_path / "made")
    (layout,) = read_layouts(listing := tmp_path / "made/layouts.jsonl")
    head, price, button = (by_id(layout)[name] for name in ("headline", "price", "button"))
    assert (head.style.uppercase, head.style.colour, head.style.align) == (True, "#000080", "centre")
    assert price.box[2] == price.box[3] and (price.style.fill, price.style.rotation) == ("#DC143C", -12)
    assert (button.style.radius, button.style.weight, layout.canvas.border.colour) == (100, 400, "#FFD700")
    assert json.loads(listing.read_text())["elements"][0]["style"]["font"] == "../brand.ttf"
    assert layout.canvas.image.read_bytes() == portrait()["image"] and layout.canvas.frame and layout.canvas.crop
    assert not run("render", listing, "--out", tmp_path / "again").stderr
    assert (tmp_path / "again/ad.png").read_bytes() == (tmp_path / "made/ad.png").read_bytes()
    listing.write_text(listing.read_text().replace("brand.ttf", "gone.ttf"))
    assert "gone.ttf" in run("render", listing, "--out", tmp_path / "again").stderr


def test_render_fills_in_what_is_missing_and_never_writes_over_its_input(tmp_path):
    (given := tmp_path / "layouts.jsonl").write_text(before := sale().model_dump_json(exclude_none=True))
    run("render", given, "--out", tmp_path / "out", "--export", "png,svg")
    (layout,) = read_layouts(tmp_path / "out/layouts.jsonl")
    assert [one.box for one in layout.elements] == [one.box for one in sale().elements]
    assert (tmp_path / "out/sale.png").read_bytes() == png(draw(layout))
    assert CliRunner().invoke(app, ["render", str(given), "--out", str(tmp_path)]).exit_code
    assert given.read_text() == before


def test_a_stored_logo_keeps_its_white_ground_and_a_new_result_lifts_it(designer):
    logo = {"label": "logo", "image": saved("white", ((100, 100, 200, 200), "navy")), "box": (50, 50, 100, 100)}
    stored = Layout(canvas={"width": 200, "height": 200, "look": {"ground": "#101040"}}, elements=[logo])
    picture = render(designer.finish(stored))
    assert min(picture.getpixel((52, 52))) > 240 and min(picture.getpixel((75, 100))) > 240
    assert "faint_logo" not in [fault.kind for fault in designer.faults(stored)]
    assert designer.refine(stored).elements[0].style.trim


def test_a_kit_names_a_style_that_is_wrong(styled_kit):
    styled_kit.write_text("styles: {price: {shape: star}}")
    with pytest.raises(UserError, match=r"styles\.price\.shape"):
        Brand.load(styled_kit)


@pytest.mark.parametrize("more", [{}, {"box": (450, 0, 350, 400)}, {"style": {"shape": "ellipse"}}], ids=str)
def test_a_photo_fills_its_frame_around_the_face(designer, photo, more):
    layout = designer.generate(brief((800, 400), photo | more))
    box, crop = layout.elements[-1].box, layout.elements[-1].style.crop
    assert layout.canvas.image is None and box == more.get("box", box) and all(map(is_dressed, layout.elements))
    assert crop[2] / crop[3] == pytest.approx(box[2] / box[3], rel=0.01)
    mark = [box[axis] + (at - crop[axis]) * box[2] / crop[2] for axis, at in enumerate((207, 237))]
    assert render(draw(layout)).getpixel(tuple(map(round, mark))) == pytest.approx(MARK, abs=30)
    assert not designer.score(layout).faults and designer.refine(layout).elements[-1].box == box


def test_refine_makes_room_for_longer_copy_and_takes_another_kits_colours(designer, kit):
    layout = designer.generate(brief((900, 900)))
    longer = layout.elements[3].model_copy(update={"text": COPY["subline"] + ", and then a little further still"})
    edited = layout.model_copy(update={"elements": (*layout.elements[:3], longer, *layout.elements[4:])})
    refined = designer.refine(edited).elements[3]
    assert refined.style == longer.style and set_copy(refined).fits and not set_copy(longer).fits
    branded = by_id(Designer.load(brand=kit).refine(layout))
    assert (branded["headline"].style.colour, branded["button"].style.fill) == ("#FFFFFF", "#FFC933")


def test_a_design_at_half_its_size_is_the_same_design():
    half = at_size(Brief(**dict(styled())), (400, 300))
    assert half.canvas.frame == (280, 0, 120, 150) and by_id(half)["head"].style.size == 27
    assert at_size(Brief(**dict(styled())), (400, 100)).canvas.frame is None


def test_a_style_that_holds_may_be_a_fault():
    style = {"size": 60, "colour": "#EEEEEE", "font": "Gone"}
    element = {"label": "text", "text": "Far too long for its box", "box": (40, 40, 200, 60), "style": style}
    layout = Layout(canvas={"width": 400, "height": 400, "look": {"ground": "#FFFFFF"}}, elements=[element])
    assert {"overflow", "faint_copy", "missing_font"} <= {fault.kind for fault in Finisher.load().faults(layout)}
