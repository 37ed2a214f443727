import shutil
import subprocess
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter
from pptx import Presentation

from layoutloop.errors import UserError
from layoutloop.export.bundles import bundle
from layoutloop.export.dressing import finish
from layoutloop.export.folder import OutputFolder
from layoutloop.export.png import jpeg, png, render, webp
from layoutloop.export.poster import Panel, Photo, Poster
from layoutloop.export.slides import pptx
from layoutloop.export.svg import svg
from layoutloop.layout.files import read_layouts
from tests.export.posters import FONTS, noise, sale, styled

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
            folder.add(bundle(folder.folder, [(renamed(sale(), name), poster)], ["png"]))
        with pytest.raises(UserError, match="an earlier record has the id 'A_B'"):
            folder.add(bundle(folder.folder, [(renamed(sale(), "A_B"), poster)], ["png"]))
    assert [path.name for path in tmp_path.iterdir()] == ["deep"] and len(list((tmp_path / "deep").iterdir())) == 1
    assert len(list((tmp_path / "deep/out").glob("*.png"))) == len(names)
    assert (tmp_path / "deep/out/春 sale.png").exists()
    assert [layout.id for layout in read_layouts(tmp_path / "deep/out/layouts.jsonl")] == names


def speckled(dpi=None):
    return Poster((300, 150), [Photo("background", (0, 0, 300, 150), noise(0))], dpi=dpi)


@pytest.mark.parametrize(("export", "name"), [(png, "PNG"), (jpeg, "JPEG"), (webp, "WEBP")])
def test_a_cap_costs_only_the_quality_that_it_must(export, name):
    poster = speckled()
    free = export(poster)
    assert export(poster, len(free)) == free
    capped = export(poster, most_bytes := len(free) // 2)
    assert 0.6 * most_bytes < len(capped) <= most_bytes
    picture = Image.open(BytesIO(capped))
    assert picture.format == name
    assert np.abs(np.asarray(picture.convert("RGB"), dtype=float) - render(poster)).mean() < 12
    with pytest.raises(UserError, match=r"has [\d,]+ bytes, and the cap is 1,000") as refusal:
        export(poster, 1000)
    smallest = int(str(refusal.value).split()[4].replace(",", ""))
    assert len(export(poster, smallest)) == smallest


def test_a_png_has_the_very_pixels_and_says_that_they_are_srgb():
    content = png(speckled())
    Image.open(BytesIO(content)).verify()
    picture = Image.open(BytesIO(content))
    assert picture.tobytes() == render(speckled()).tobytes() and picture.info == {"srgb": 0}


def test_every_format_has_the_print_size():
    poster = speckled(dpi=150)
    for export in (png, jpeg):
        assert Image.open(BytesIO(export(poster))).info["dpi"] == pytest.approx((150, 150), abs=0.02)
    assert Image.open(BytesIO(webp(poster))).getexif()[ExifTags.Base.XResolution] == 150
    root, deck = ElementTree.fromstring(svg(poster)), Presentation(BytesIO(pptx(poster)))
    assert [root.get(name) for name in ("width", "height", "viewBox")] == ["50.8mm", "25.4mm", "0 0 300 150"]
    assert (deck.slide_width.inches, deck.slide_height.inches) == (2, 1)


def test_a_cap_that_one_format_misses_leaves_no_file(tmp_path):
    with OutputFolder(tmp_path, (), "generate") as folder:
        with pytest.raises(UserError, match="the smallest PNG"):
            folder.add(bundle(tmp_path, [(renamed(sale(), "missed"), speckled())], ["svg", "jpeg", "png"], 20_000))
        folder.add(bundle(tmp_path, [(sale(), speckled())], ["jpeg", "webp", "svg"], 20_000))
    assert {path.name for path in tmp_path.glob("[!.]*.*")} == {"sale.jpg", "sale.webp", "sale.svg", "layouts.jsonl"}


@pytest.mark.parametrize(
    ("radius", "area"), [(0, 80 * 30), (15, 50 * 30 + np.pi * 15**2), (99, 50 * 30 + np.pi * 15**2)]
)
def test_a_panel_covers_exactly_its_shape_and_is_at_most_a_pill(radius, area):
    poster = Poster((100, 50), [Panel("button", (10, 10, 80, 30), (255, 255, 255), radius=radius)])
    cover = np.asarray(render(poster))[..., 0] / 255
    assert cover.sum() == pytest.approx(area, abs=1) and np.array_equal(cover, cover[::-1, ::-1])
    assert float(next(ElementTree.fromstring(svg(poster)).iter(f"{SVG}rect")).get("rx")) == min(radius, 15)
    assert sum(Presentation(BytesIO(pptx(poster))).slides[0].shapes[0].adjustments) == min(radius, 15) / 30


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
    [
        sale(),
        styled(),
        sale("春季新品上市 New", "全场低至五折\uff0c限时三天\uff0c送完为止", noise(2, (4, 3))),
        sale("خصم 50% على iPhone 15 (Pro) اليوم فقط!", "מבצע ענק: 30% הנחה על Galaxy (S24) היום!"),
        sale("น้ำผึ้งที่ดีที่สุดลดราคาครั้งใหญ่วันนี้", "हिन्दी में किताबों की बिक्री 👍🏽"),
    ],
    ids=["latin", "styled", "chinese", "right-to-left", "shaped"],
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
