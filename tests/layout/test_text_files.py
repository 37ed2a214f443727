import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutloop.errors import UserError
from layoutloop.layout import text_files
from layoutloop.layout.text_files import json_items, numbered_lines

scalars = st.none() | st.integers(-(10**9), 10**9) | st.text('a"\\]},新', max_size=3)
items = scalars | st.lists(scalars, max_size=2)


@given(st.dictionaries(st.text("ab", max_size=2), scalars | st.lists(items, max_size=30)), st.sampled_from([None, 2]))
def test_streaming_gives_what_loading_gives_wherever_the_window_ends(tmp_path_factory, content, indent):
    path = tmp_path_factory.getbasetemp() / "streamed.json"
    path.write_text(json.dumps(content, indent=indent))
    with patch.object(text_files, "LONGEST_RECORD", 80):
        streamed = list(json_items(path))
    assert streamed == [(key, item) for key, value in content.items() if isinstance(value, list) for item in value]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[\n" + "1,\n" * 100 + "oops]", "line 102"),
        ("[1]\n[2]", "line 2: more follows"),
        ("[1, 2", "ends too soon"),
        (f'["{"a" * 500}"]', "a record is over 80 characters"),
    ],
    ids=["late fault", "two values", "cut short", "long record"],
)
def test_a_fault_is_placed(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(text_files, "LONGEST_RECORD", 80)
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(UserError, match=message):
        list(json_items(tmp_path / "a.json"))


def test_an_overlong_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "LONGEST_RECORD", 80)
    (tmp_path / "a.jsonl").write_text("1\n" + "2" * 81)
    with pytest.raises(UserError, match="line 2: over 80"):
        list(numbered_lines(tmp_path / "a.jsonl"))
