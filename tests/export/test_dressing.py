import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.colours import BLACK, WHITE, contrast
from layoutloop.export.dressing import dressed, finish
from layoutloop.export.fonts import Fonts, is_installed
from layoutloop.export.png import render
from layoutloop.export.poster import Poster, Text
from layoutloop.export.typesetting import cleaned, copy_of
from layoutloop.layout.pictures import encode_picture
from layoutloop.layout.records import Canvas, Layout, Look
from tests.builders import layout_of
from tests.export.posters import BUILT_IN, FONTS, noise, sale

CANVAS = Canvas(width=400, height=400)
needs_chinese = pytest.mark.skipif(not is_installed("WenQuanYi Micro Hei"), reason="needs fonts-wqy-microhei")


def layer(poster, name):
    return next(one for one in poster.layers if one.name == name)


def inked_pixels(poster, text):
    bare = [one for one in poster.layers if not isinstance(one, Text)]
    behind, shown = (np.asarray(render(Poster(poster.size, layers))) for layers in (bare, [*bare, text]))
    return behind, np.abs(shown.astype(int) - behind).max(axis=2) > 40


def test_contrast_is_wcags():
    assert contrast(BLACK, [WHITE]) == pytest.approx(21)
    assert contrast((118, 118, 118), [WHITE, BLACK]) == pytest.approx(4.54, abs=0.01)


@given(
    words=st.lists(st.text("abcdgjWMQ,.-$29", min_size=1, max_size=30), min_size=1, max_size=12),
    width=st.integers(40, 360),
    height=st.integers(20, 300),
)
def test_no_ink_leaves_its_box_and_no_word_is_lost(words, width, height):
    poster = finish(layout_of(("text", 20, 20, width, height, " ".join(words)), canvas=CANVAS), FONTS)
    (text,) = poster.texts
    assert "".join(line.text for line in text.lines) == " ".join(words)
    rows, columns = np.nonzero(inked_pixels(poster, text)[1])
    assert len(rows) or text.size < 8 or not any(map(str.isalnum, "".join(words)))
    overhang = 1 + 0.05 * text.size  # a j's tail reaches back past its own start
    assert (
        (columns >= 20 - overhang) & (columns <= 20 + width + overhang) & (rows >= 19) & (rows <= 20 + height)
    ).all()


@pytest.mark.parametrize(
    "background",
    [noise(0), noise(1, (2, 2)), *(Image.new("RGB", (4, 4), (level,) * 3) for level in (0, 110, 120, 255))],
)
def test_every_pixel_behind_a_letter_has_the_contrast(background):
    poster = finish(sale(background=background), FONTS)
    for text in poster.texts:
        behind, inked = inked_pixels(poster, text)
        assert contrast(text.colour, behind[inked]) >= 4.5


def test_a_plate_comes_only_where_no_ink_will_do():
    grounds = [*(Image.new("RGB", (4, 4), colour) for colour in ("navy", "#ffd84d", "#777777")), noise(0)]
    assert [dressed(sale(background=ground), FONTS).plates for ground in grounds] == [0, 0, 0, 1]


def test_a_button_keeps_the_accent_on_a_ground_that_is_as_dark():
    layout = sale(background=Image.new("RGB", (4, 4), "#2266aa"))
    canvas = layout.canvas.model_copy(update={"look": Look(accent="#E4002B")})
    assert layer(finish(layout.model_copy(update={"canvas": canvas}), FONTS), "button").colour == (0xE4, 0, 0x2B)


def test_the_headline_leads_and_text_is_aligned_as_its_stack_is():
    poster = finish(sale(), FONTS)
    head, sub, cta = (layer(poster, name) for name in ("head", "sub", "cta"))
    assert head.size > 1.38 * max(sub.size, cta.size)
    assert (head.copy.is_bold, sub.copy.is_bold) == (True, False)
    assert (head.align, sub.align, cta.align) == (0, 0, 0.5)
    flush_right = layout_of(("text", 20, 20, 200, 60, "Spring"), ("text", 120, 90, 100, 20, "sale"), canvas=CANVAS)
    assert [text.align for text in finish(flush_right, FONTS).texts] == [1, 1]


@pytest.mark.parametrize(("colour", "channel"), [("#c03030", 0), ("#30a040", 1), ("#3040c0", 2)])
def test_an_underlay_takes_its_colour_from_the_picture(colour, channel):
    background = Image.new("RGB", (40, 30), "#eeeeee")
    background.paste(colour, (28, 15, 38, 28))
    assert np.argmax(layer(finish(sale(background=background), FONTS), "button").colour) == channel


def test_a_picture_keeps_its_shape_in_any_box():
    assert layer(finish(sale(), FONTS), "brand").box == (640, 60, 120, 60)


@needs_chinese
def test_chinese_wraps_without_spaces_and_no_line_starts_with_a_stop():
    copy = copy_of("春季新品上市\uff0c全场低至五折。限时三天\uff01", FONTS, False)
    for measure in range(7, 12):
        lines = copy.wrap(measure + 0.1)
        assert len(lines) > 1 and all(
            line.width <= measure + 0.1 and line.text[0] not in "\uff0c。\uff01" for line in lines
        )


def test_a_machine_without_fonts_sets_european_copy_with_a_bold_headline():
    assert {run.style.face.is_bold for *_, run in layer(finish(sale("Café Größe €29"), BUILT_IN), "head").runs()} == {
        True
    }


def test_a_long_headline_changes_no_type_in_another_locked_box():
    def sizes(headline):
        return [text.size for text in finish(sale(headline), FONTS).texts]

    short, long = sizes("Sale"), sizes("The new spring collection is finally here, and all of it is in stock")
    assert short[0] > long[0] and short[1:] == long[1:]


def test_a_documents_title_stays_the_largest_though_a_short_text_could_outgrow_it():
    boxes = ("title", 10, 10, 380, 60, "The new spring collection is finally here"), ("text", 10, 90, 200, 150, "$29")
    head, text = finish(layout_of(*boxes, canvas=CANVAS, domain="document"), FONTS).texts
    assert head.size > text.size >= 12 and head.copy.is_bold > text.copy.is_bold


def test_an_address_is_not_chopped_to_gain_size():
    (text,) = finish(
        layout_of(("text", 0, 0, 300, 200, "Visit supercalifragilisticexpial.com"), canvas=CANVAS), FONTS
    ).texts
    assert text.lines[-1].text == "supercalifragilisticexpial.com"


@pytest.mark.parametrize("colour", ["white", "black"])
@pytest.mark.parametrize("plate", [[], [{"label": "underlay", "box": (0, 0, 200, 200)}]])
def test_a_logo_shows_against_a_ground_that_we_choose(colour, plate):
    logo = {"label": "logo", "box": (50, 50, 99, 99), "image": encode_picture(Image.new("RGB", (9, 9), colour))}
    picture = render(finish(Layout(canvas=CANVAS, elements=[logo, *plate]), FONTS))
    assert contrast(picture.getpixel((99, 99)), [picture.getpixel((25, 99))]) > 4.5


def test_a_plate_leaves_a_logo_beside_its_text_alone():
    logo = {"label": "logo", "box": (199, 20, 100, 100), "image": encode_picture(Image.new("RGB", (9, 9), "red"))}
    canvas = CANVAS.model_copy(update={"image": encode_picture(noise(0))})
    layout = Layout(canvas=canvas, elements=[{"label": "text", "box": (20, 20, 180, 60), "text": "Spring sale"}, logo])
    assert render(finish(layout, FONTS)).getpixel((225, 50)) == (255, 0, 0)


def test_the_font_is_a_setting(tmp_path):
    (tmp_path / "own.otf").write_bytes(BUILT_IN.runs("a", False)[0][0].path.read_bytes())
    fonts = Fonts(["No Such Family", "own.otf"], tmp_path)
    assert fonts.runs("Sale", False)[0][0].path == tmp_path / "own.otf"
    with pytest.raises(UserError, match="cannot read the font"):
        Fonts(["missing.ttf"], tmp_path)


def test_copy_as_people_paste_it_is_the_same_copy():
    assert cleaned("\ufeff Cafe\u0301\tsale\u200b \r\nnow\x00\n") == "Café sale\nnow"


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (sale("x " * 1001), "the limit is 2,000"),
        (layout_of(("text", 0, 0, 40000, 30000, "Sale")), "far past the canvas"),
        (Layout(canvas={"width": 9000, "height": 90}), "sides of 16 to 8192"),
    ],
)
def test_what_cannot_be_set_is_refused(layout, message):
    with pytest.raises(UserError, match=message):
        finish(layout, FONTS)


def test_a_background_that_changes_on_disk_is_read_again(tmp_path):
    path = tmp_path / "background.bmp"
    layout = Layout(canvas={"width": 40, "height": 40, "image": path})
    for colour in (WHITE, BLACK):
        Image.new("RGB", (40, 40), colour).save(path)
        assert render(finish(layout, FONTS)).getpixel((0, 0)) == colour
