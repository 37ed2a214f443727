import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutloop.datasets.readers.conversations import LONGEST_TEXT, Entry, canvas_size, find_layout
from layoutloop.datasets.readers.raw import Unusable

numbers = st.tuples(*[st.integers(-50, 2000) | st.integers(0, 9999).map(lambda tenths: tenths / 10)] * 4)
copies = st.text(st.sampled_from("ab 新品50%,.:;'\"[]{}()\\\n\U0001f600"), min_size=1, max_size=12)
layouts = st.dictionaries(
    st.sampled_from(["text", "logo", "underlay", "product mask", "文字"]),
    st.lists(st.tuples(st.none() | copies, numbers), max_size=4),
    min_size=1,
).filter(lambda layout: any(layout.values()))
styles = st.tuples(
    st.sampled_from(["", "'", '"']),
    st.sampled_from([repr, json.dumps]),
    st.sampled_from(["[]", "()"]),
    st.sampled_from(["", " ", "\n  "]),
)


def written(layout, style):
    quote, quoted, (opening, closing), space = style

    def item(copy, box):
        return (f"{quoted(copy)}:{space}" if copy else "") + opening + f",{space}".join(map(str, box)) + closing

    groups = (
        f"{quote}{label}{quote}:{space}[{f',{space}'.join(item(*entry) for entry in entries)}]"
        for label, entries in layout.items()
    )
    return "Layout:{" + f",{space}".join(groups) + "}"


def entries_of(layout):
    return [Entry(label, copy, box) for label, entries in layout.items() for copy, box in entries]


@given(layouts, styles)
def test_any_layout_comes_back_from_any_way_of_writing_it(layout, style):
    before, after = "Rules: none overlap. Boxes are {class: [x_min, y_min, x_max, y_max]}. ", " Is it qualified?"
    assert find_layout(before + written(layout, style) + after) == (entries_of(layout), f"{before}Layout:{after}")


@given(layouts, styles, st.floats(0, 1, exclude_max=True))
def test_a_layout_that_breaks_off_never_gives_part_of_itself(layout, style, share):
    text = written(layout, style)
    with suppress(Unusable):
        assert find_layout(text[: int(share * len(text))])[0] == []


@given(st.text(st.sampled_from("{}[]():,'\" 1.-text\\"), max_size=80))
def test_no_text_crashes_the_parser(text):
    with suppress(Unusable):
        entries, _ = find_layout(text)
        assert all(len(entry.numbers) == 4 for entry in entries)


@pytest.mark.parametrize(
    ("text", "copies"),
    [
        ("{text: ['it's new': [1, 2, 3, 4], 'b': [5, 6, 7, 8]]}", ["it's new", "b"]),
        ("{text: [time: 9:30: [1, 2, 3, 4], b\uff1a[5, 6, 7, 8]]}", ["time: 9:30", "b"]),
        ("{text: [['a': [1, 2, 3, 4]], {'b': [5, 6, 7, 8]}]}", ["a", "b"]),
        ("{text: {'a': [1, 2, 3, 4]}, logo: [5, 6, 7, 8]}", ["a", None]),
        ("The layout is text: ['a': [1, 2, 3, 4]], logo: [[5, 6, 7, 8]]. Judge it.", ["a", None]),
    ],
)
def test_loose_writing(text, copies):
    assert [(entry.copy, entry.numbers) for entry in find_layout(text)[0]] == list(
        zip(copies, [(1, 2, 3, 4), (5, 6, 7, 8)], strict=True)
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{text: [[1, 2, 3, 4]]} or {text: [[5, 6, 7, 8]]}", "several layouts"),
        ("{logo: [[1, 2, 3, 4]], text: [[5, 6, 7]]}", "breaks off"),
        ("{text: ['a': [1, 2, 3], 'b': [5, 6, 7, 8]]}", "cannot be parsed"),
        ("{text: ['a': [1, 2, 3, 4], 'b', 'c': [5, 6, 7, 8]]}", "cannot be parsed"),
        ("{text: [[1, 2, 3]], logo: [[5, 6, 7, 8]]}", "cannot be parsed"),
        ("{text: [[1, 2, 3]], logo: [5, 6, 7, 8]]}", "cannot be parsed"),
        ("{" * (LONGEST_TEXT + 1), "over 20,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_unclear_is_rejected(text, reason):
    with pytest.raises(Unusable, match=reason):
        find_layout(text)


@pytest.mark.parametrize(
    ("prompt", "size"),
    [("size 513*750", (513, 750)), ("A 30x40 cm rug. The canvas is 600 x 800.", (600, 800)), ("no size", None)],
)
def test_the_canvas_size(prompt, size):
    assert canvas_size(prompt) == size
