from xml.etree.ElementTree import fromstring

from hypothesis import given
from hypothesis import strategies as st

from layoutloop.render.vector import layout_svg
from tests.builders import layout_of

SVG = "{http://www.w3.org/2000/svg}"


def lines_of(text, width=60, height=20):
    page = fromstring(layout_svg(layout_of(("text", 10, 10, width, height, text))))
    assert {node.tag.removeprefix(SVG) for node in page.iter()} <= {"svg", "rect", "text"}
    return page.findall(f"{SVG}text")


def test_markup_in_copy_stays_text():
    copy = '</text><script>alert("x")</script> & <b>$note</b>'
    assert " ".join(line.text for line in lines_of(copy)) == copy


def test_chinese_wraps_between_characters_and_never_before_a_comma():
    lines = [line.text for line in lines_of("春季大促\uff0c全场五折\uff0c限时抢购", width=20)]
    assert len(lines) > 2
    assert not any(line.startswith("\uff0c") for line in lines)


@given(st.text(min_size=1, max_size=80), st.floats(0, 90), st.floats(0, 90))
def test_any_copy_stays_inside_its_box(copy, width, height):
    for line in lines_of(copy, width, height):
        assert float(line.get("textLength")) <= 10 * width + 0.01
        assert 100 <= float(line.get("y")) <= 100 + 10 * height + 0.01
