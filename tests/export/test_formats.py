import shutil
import subprocess
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageFilter
from pptx import Presentation

from layoutloop.errors import UserError
from layoutloop.export.finishing import finish
from layoutloop.export.folder import OutputFolder
from layoutloop.export.png import render
from layoutloop.export.poster import Poster
from layoutloop.export.slides import pptx
from layoutloop.export.svg import svg
from layoutloop.layout.files import read_layouts
from tests.export.posters import FONTS, noise, sale

MARKUP = "</text><script>alert('&amp;')</script> ]]>"
SVG = "{http://www.w3.org/2000/svg}"


def renamed(layout, name):
    return layout.model_copy(update={"id": name})


def test_the_svg_has_live_text_named_layers_and_nothing_from_outside():
    layout = sale(subline=MARKUP)
    layout = layout.model_copy(update={"elements": (*layout.elements[:-1], renamed(layout.elements[-1], '"><x\x01'))})
    root = ElementTree.fromstring(svg(finish(layout, FONTS)))
    layers = {group.get("{http://www.inkscape.org/namespaces/inkscape}label"): group for group in root.iter(f"{SVG}g")}
    assert {"background", "head", "sub", "cta", "button", '"><x '} <= set(layers)
    assert ["".join(layers[name].itertext()) for name in ("head", "sub")] == ["Spring sale starts today", MARKUP]
    assert {node.tag.removeprefix(SVG) for node in root.iter()} == {
        "svg",
        "style",
        "g",
        "image",
        "rect",
        "text",
        "tspan",
    }
    assert all(
        image.get("{http://www.w3.org/1999/xlink}href").startswith("data:") for image in root.iter(f"{SVG}image")
    )
    assert "src:url(data:font/woff" in root.find(f"{SVG}style").text


def test_the_slide_has_an_editable_box_for_each_element():
    layout = sale(subline=f"{MARKUP}\nsecond line")
    shapes = {shape.name: shape for shape in Presentation(BytesIO(pptx(finish(layout, FONTS)))).slides[0].shapes}
    for element in layout.elements[:4]:
        shape = shapes[element.id]
        assert [length / 9525 for length in (shape.left, shape.top, shape.width, shape.height)] == list(element.box)
        assert shape.text_frame.text == (element.text or "")
    assert shapes["brand"].width == 2 * shapes["brand"].height


def test_no_id_writes_outside_the_folder_or_over_another(tmp_path):
    names = ["../up", "/abs", "a/b", "a_b", "..", "", "CON", "x" * 400, "a\\b", "nul\0", "春 sale"]
    poster = Poster((16, 16), [])
    with OutputFolder(tmp_path / "deep/out", (), "generate") as folder:
        for name in names:
            folder.add(renamed(sale(), name), poster, ["png"])
        with pytest.raises(UserError, match="an earlier record has the id 'A_B'"):
            folder.add(renamed(sale(), "A_B"), poster, ["png"])
    assert [path.name for path in tmp_path.iterdir()] == ["deep"] and len(list((tmp_path / "deep").iterdir())) == 1
    assert len(list((tmp_path / "deep/out").glob("*.png"))) == len(names)
    assert (tmp_path / "deep/out/春 sale.png").exists()
    assert [layout.id for layout in read_layouts(tmp_path / "deep/out/layouts.jsonl")] == names


def in_chromium(poster, folder):
    from playwright.sync_api import sync_playwright

    (folder / "poster.svg").write_bytes(svg(poster))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size(dict(zip(("width", "height"), poster.size, strict=True)))
        page.goto((folder / "poster.svg").as_uri())
        return Image.open(BytesIO(page.screenshot()))


def in_libreoffice(poster, folder):
    (folder / "poster.pptx").write_bytes(pptx(poster))
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "png", "poster.pptx"], cwd=folder, check=True)
    return Image.open(folder / "poster.png")


@pytest.mark.slow
@pytest.mark.parametrize("shown", [in_chromium, in_libreoffice])
@pytest.mark.parametrize(
    "layout",
    [sale(), sale("春季新品上市 New", "全场低至五折\uff0c限时三天\uff0c送完为止", noise(2, (4, 3)))],
    ids=["latin", "chinese"],
)
def test_the_formats_look_alike(layout, shown, tmp_path):
    def softened(picture):
        return np.asarray(picture.convert("RGB").resize(poster.size).filter(ImageFilter.GaussianBlur(4)), dtype=float)

    poster = finish(layout, FONTS)
    ours, theirs = softened(render(poster)), softened(shown(poster, tmp_path))
    assert np.abs(ours - theirs).mean() < 2
    for text in poster.texts:
        without = softened(render(Poster(poster.size, [layer for layer in poster.layers if layer is not text])))
        inked = np.abs(ours - without).max(axis=2) > 10
        assert np.abs(ours - theirs)[inked].mean() < 0.3 * np.abs(ours - without)[inked].mean(), text.name
