import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutloop.errors import UserError
from layoutloop.layout import text_files
from layoutloop.layout.text_files import json_items, numbered_lines

scalars = st.none() | st.integers() | st.floats(-9, 9) | st.just("a, NaN]") | st.text('a"\\]},新', max_size=3)
items = scalars | st.lists(scalars, max_size=2)


@given(st.dictionaries(st.text("ab", max_size=2), scalars | st.lists(items, max_size=30)), st.sampled_from([None, 2]))
def test_streaming_gives_what_loading_gives_wherever_a_piece_ends(tmp_path_factory, content, indent):
    path = tmp_path_factory.getbasetemp() / "streamed.json"
    path.write_text(json.dumps(content, indent=indent))
    with patch.object(text_files, "_PIECE", 7):
        streamed = list(json_items(path))
    assert streamed == [(key, item) for key, value in content.items() if isinstance(value, list) for item in value]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[" + "1,\n" * 100 + "oops]", "invalid char.*oops"),
        ("[1]\n[2]", "trailing garbage"),
        ("[1, 2", "premature EOF"),
        ("7", "neither a list nor an object"),
        (f"[1e{'9' * 20}]", "a number is too long"),
        (f'["{"a" * 500}"]', "a record is over 80 characters"),
    ],
    ids=["late fault", "two values", "cut short", "a number", "a huge number", "long record"],
)
def test_a_fault_is_placed(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(text_files, "_PIECE", 64)
    monkeypatch.setattr(text_files, "LONGEST_RECORD", 80)
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(UserError, match=message):
        list(json_items(tmp_path / "a.json"))


def test_an_overlong_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "LONGEST_RECORD", 80)
    (tmp_path / "a.jsonl").write_text("1\n" + "2" * 81)
    with pytest.raises(UserError, match="line 2: over 80"):
        list(numbered_lines(tmp_path / "a.jsonl"))


@pytest.mark.parametrize("piece", range(1, 8))
def test_pythons_nan_spoils_only_its_own_value(tmp_path, monkeypatch, piece):
    monkeypatch.setattr(text_files, "_PIECE", piece)
    (tmp_path / "a.json").write_text('[NaN, "NaN \\", NaN", -Infinity]')
    assert [item for _, item in json_items(tmp_path / "a.json")] == [None, 'NaN ", NaN', None]
