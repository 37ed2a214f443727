import re
import struct
from base64 import b64encode
from contextlib import nullcontext
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps
from scipy import ndimage

from layoutloop.layout import pictures, svg_plugin
from layoutloop.layout.pictures import (
    UnreadablePicture,
    encode_picture,
    open_picture,
    picture_orientation,
    picture_size,
    stored_size,
)

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# Its first channel is blue, and its last is red.
SWAPPED = SRGB.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
RED_BAR = '<rect width="50" height="40" fill="#e2001a"/>'


@pytest.fixture
def small_svgs(monkeypatch):
    monkeypatch.setattr(svg_plugin, "_PIXELS", 200**2)


def linear_grey_profile():
    """One tag, whose curve without points is the identity."""
    body = struct.pack(">I4sII4s8x", 1, b"kTRC", 144, 12, b"curv")
    return struct.pack(">I", 128 + len(body)) + SRGB[4:16] + b"GRAY" + SRGB[20:128] + body


def flat(mode, colour, file_format="PNG", **options):
    return encode_picture(Image.new(mode, (16, 8), colour), file_format, **options)


def svg_of(content, size='width="100" height="40"'):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f"<svg {spaces} {size}>{content}</svg>".encode()


def colour_of(picture, mode="RGB"):
    return open_picture(picture, mode).getpixel((4, 4))


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_a_profile_is_honoured_once(file_format):
    picture = flat("RGB", (200, 90, 30), file_format, icc_profile=SWAPPED)
    assert picture_size(picture) == (16, 8)
    assert colour_of(picture) == pytest.approx((30, 90, 200), abs=4)
    assert colour_of(encode_picture(open_picture(picture))) == colour_of(picture)


def test_a_profile_leaves_transparency_alone():
    assert colour_of(flat("RGBA", (200, 90, 30, 77), icc_profile=SWAPPED), "RGBA") == (30, 90, 200, 77)
    assert colour_of(flat("P", (200, 90, 30), icc_profile=SWAPPED)) == (30, 90, 200)


@pytest.mark.parametrize(("mode", "level"), [("L", 128), ("LA", (128, 255)), ("I;16", 128 << 8)])
def test_a_grey_profile_converts_a_picture_and_not_a_mask(mode, level):
    picture = flat(mode, level, icc_profile=linear_grey_profile())
    assert colour_of(picture) == pytest.approx((188, 188, 188), abs=1)
    assert colour_of(picture, "L") == 128


@pytest.mark.parametrize(
    "profile", [SRGB, SRGB[:200], b"junk", linear_grey_profile()], ids=["srgb", "cut", "junk", "grey"]
)
def test_srgb_and_a_profile_that_cannot_be_used_change_nothing(profile):
    assert colour_of(flat("RGB", (200, 90, 30), "TIFF", icc_profile=profile)) == (200, 90, 30)


@pytest.mark.parametrize("options", [{}, {"icc_profile": b"junk"}])
@pytest.mark.parametrize(
    ("inks", "colour"),
    [((0, 0, 0, 0), (255, 255, 255)), ((255, 0, 255, 0), (0, 166, 81)), ((0, 0, 0, 255), (35, 31, 32))],
)
def test_cmyk_without_a_profile_has_the_colours_of_print(inks, colour, options):
    assert colour_of(flat("CMYK", inks, "JPEG", **options)) == pytest.approx(colour, abs=2)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("mode", "compression"), [("L", None), ("RGBA", None), ("RGB", "tiff_lzw")])
def test_a_tiff_is_turned_once(orientation, mode, compression, tmp_path):
    stored = Image.fromarray(np.arange(2, 26, dtype=np.uint8).reshape(4, 6)).convert(mode)
    stored.save(
        path := tmp_path / "scan.tif", tiffinfo={ExifTags.Base.Orientation: orientation}, compression=compression
    )
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    upright = ImageOps.exif_transpose(stored)
    assert (picture_size(path), stored_size(path), picture_orientation(path)) == (upright.size, (6, 4), orientation)
    assert np.array_equal(open_picture(path, mode), upright)
    assert np.array_equal(open_picture(path, mode, upright=False), stored)


@pytest.mark.parametrize("file_format", ["HEIF", "AVIF"])
def test_a_phone_photograph_is_upright_and_a_cut_one_is_refused(file_format):
    stored, exif = Image.new("RGB", (64, 32), "white"), Image.Exif()
    stored.paste("black", (0, 0, 32, 32))
    exif[ExifTags.Base.Orientation] = 6
    picture = encode_picture(stored, file_format, exif=exif.tobytes())
    shown = open_picture(picture, "L")
    assert picture_size(picture) == shown.size == (32, 64) and shown.getpixel((28, 4)) < 30 < shown.getpixel((4, 60))
    with pytest.raises(UnreadablePicture):
        open_picture(picture[: len(picture) // 2])


@pytest.mark.parametrize(
    "size",
    [
        'width="100" height="40"',
        'viewBox="0,0,100,40" width="100%"',
        'width="1e6mm" height="4e5mm" viewBox="0 0 100 40"',
    ],
)
def test_an_svg_is_drawn_large_whatever_size_it_states(size):
    picture = b'\xef\xbb\xbf<?xml version="1.0"?>\n<!DOCTYPE svg [<!ENTITY tool "x">]>' + svg_of(RED_BAR, size)
    logo = open_picture(picture, "RGBA")
    assert logo.size == picture_size(picture) == (3238, 1295)
    assert logo.getpixel((1617, 600)) == (226, 0, 26, 255) and logo.getpixel((1621, 600))[3] == 0
    assert Image.open(BytesIO(picture)).format == "SVG"


def test_an_svg_keeps_its_embedded_bitmaps_and_its_text(small_svgs):
    bitmap = f'<image width="16" height="8" href="data:image/png;base64,{b64encode(flat("RGB", "blue")).decode()}"/>'
    logo = open_picture(svg_of(f'{bitmap}<text x="50" y="30" font-family="No Such Font">ACME</text>'), "RGBA")
    assert logo.getpixel((9, 9)) == (0, 0, 255, 255) and logo.getbbox()[2] > 0.8 * logo.width


@pytest.mark.parametrize(
    "link",
    [
        '<image href="{}"/>',
        '<image xlink:href="file://{}"/>',
        '<filter><feImage href="{}"/></filter>',
        '<use href="{}#a"/>',
    ],
)
def test_an_svg_reads_no_other_file(link, tmp_path):
    (tmp_path / "other.png").write_bytes(flat("RGB", "blue"))
    with pytest.raises(UnreadablePicture, match="the SVG links to"):
        open_picture(svg_of(RED_BAR + link.format(tmp_path / "other.png")))


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (svg_of(20_000 * "<g/>"), "at most 20,000 elements"),
        (svg_of(10_000_000 * " "), "at most 10,000,000 bytes"),
        (svg_of(RED_BAR, ""), "needs a viewBox"),
        (svg_of(RED_BAR)[:-3], "its SVG is broken"),
        (b'<!DOCTYPE svg [<!ENTITY other SYSTEM "other.txt">]>' + svg_of("&other;"), "its SVG is broken"),
        (svg_of(""), "draws nothing"),
        (b"<html><svg/></html>", "not a picture"),
        (b"", "not a picture"),
    ],
    ids=["elements", "bytes", "sizeless", "cut", "entity", "blank", "page", "empty"],
)
def test_an_svg_that_cannot_be_drawn_says_why(picture, cause, small_svgs):
    with pytest.raises(UnreadablePicture, match=cause):
        open_picture(picture)


def bar(attributes="", sheet="", around="{}"):
    return svg_of(f"<style>{sheet}</style>" + around.format(f'<rect id="a" width="50" height="40" {attributes}/>'))


@pytest.mark.parametrize(
    "picture",
    [
        bar('fill="var(--x, red)"'),
        bar('style="fill: VAR(--x, var(--y, rgb(255 0 0 / 100%)))"'),
        bar('class="b"', ":root, :host {--c: var(--d); --d: red} .b {fill: var(--c, blue)}"),
        bar('fill="rgb(var(--c))"', "svg {--c: 0, 0, 255}", '<g style="--c: 255, 0, 0">{}</g>'),
        bar(
            'fill="var(--c)"', around='<defs>{}</defs><use href="#a" style="--c:blue"/><use href="#a" style="--c:red"/>'
        ),
        bar('fill="var(--c)"', "#c {--c: red}", '<defs>{}<use id="b" href="#a"/></defs><use id="c" href="#b"/>'),
        svg_of("", 'width="100" height="40" style="background: hwb(0 0% 0%)"'),
        bar('style="--c: var(--c); fill: var(--c, red)"'),
        bar('fill="url(#g)"', around='<linearGradient id="g"><stop stop-color="hwb(0 0% 0%)"/></linearGradient>{}'),
        bar('fill="currentcolor" color="color(srgb 1 0 0)"'),
        bar('style="fill:blue; fill:color(display-p3 0.9175 0.2003 0.1386)"'),
        bar('fill="lab(54.29 80.8 69.89)" stroke="null"'),
        bar('fill="oklch(62.8% 0.2577 29.23deg)"'),
        bar('fill="light-dark(red, blue)"'),
        bar('fill="color-mix(in srgb, rgb(255 0 0) 100%, blue)"'),
        bar('fill="#f00 icc-color(press, 0, 1, 1, 0)"'),
        bar('style="fill: blue"', "rect:not(.b) {fill: red !important}"),
        bar("", "@media screen {rect {fill: red}} @media (prefers-color-scheme: dark) {rect {fill: blue}}"),
        bar("", "@supports (color: lab(0 0 0)) {rect {fill: red}} @layer base {#a {fill: blue}}"),
    ],
    ids=range(19),
)
def test_an_svg_has_the_colours_that_a_browser_gives_it(picture, small_svgs):
    assert colour_of(picture, "RGBA") == pytest.approx((255, 0, 0, 255), abs=1)


@pytest.mark.parametrize("colour", ["var(--brand)", "rgb(from red r g b)", "CanvasText", "color-mix(in srgb, red)"])
def test_a_colour_that_cannot_be_worked_out_is_refused_by_name(colour):
    with pytest.raises(UnreadablePicture, match=re.escape(colour)):
        open_picture(bar(f'fill="{colour}"'))


@pytest.mark.parametrize(
    ("font", "missing"),
    [
        ("font: bold 40px 'No Such', serif", ("No Such",)),
        ("font-size: 40px; font-family: NoSuch-Bold, 'No Such'", ("No Such",)),
        ("font-size: 40px; font-family: sans-serif", ()),
    ],
)
def test_text_in_a_replaced_font_is_whole_and_the_font_is_named(font, missing, small_svgs):
    logo = open_picture(svg_of(f'<g style="{font}"><text x="2" y="35">HHHHH</text></g>'), "RGBA")
    assert ndimage.label(np.asarray(logo)[..., 3] > 99)[1] == 5 and logo.getbbox()[2] < logo.width
    assert logo.info[svg_plugin.MISSING_FONTS] == missing


def test_an_installed_font_leaves_the_svg_as_it_is(small_svgs):
    logo = open_picture(svg_of('<text y="35" font-size="40" font-family="X, DejaVu Sans">H</text>'), "RGBA")
    own = open_picture(
        svg_of('<text y="35" font-size="40" font-family="DejaVuSans-Book, DejaVu Sans">H</text>'), "RGBA"
    )
    assert (logo.info[svg_plugin.MISSING_FONTS], own.info[svg_plugin.MISSING_FONTS]) == (("X",), ())
    assert logo.tobytes() == own.tobytes()


def test_a_huge_jpeg_is_decoded_at_half_size_and_keeps_its_own_size(monkeypatch):
    monkeypatch.setattr(pictures, "MOST_PIXELS", 100)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    photo = flat("RGB", "teal", "JPEG", exif=exif)
    assert (picture_size(photo), open_picture(photo).size) == ((8, 16), (4, 8))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("width", "is_read"), [(16320, True), (30000, False)])
def test_a_200_megapixel_header_is_read_and_a_larger_one_gets_true_advice(width, is_read):
    photo = flat("L", 0, "JPEG").replace(struct.pack(">BHH", 8, 8, 16), struct.pack(">BHH", 8, 12240, width))
    with nullcontext() if is_read else pytest.raises(UnreadablePicture, match="scale it down"):
        assert picture_size(photo) == (width, 12240)
    with pytest.raises(UnreadablePicture, match="scale it down"):
        picture_size(b"P5 12000 9000 255 ")
