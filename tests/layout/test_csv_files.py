import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from layoutloop.cli.main import app
from layoutloop.errors import UserError
from layoutloop.layout.csv_files import EXTRA, rows_or_errors
from tests.labeling.test_importing import record, write_layouts


def read(folder, text):
    (folder / "a.csv").write_text(text, "utf-8")
    rows = rows_or_errors(folder / "a.csv", ["name"], ["price"], "")
    return [(line, None if isinstance(row, UserError) else (row["name"], row["price"])) for line, row in rows]


@given(st.lists(st.text('a ,;"\n', max_size=5), min_size=2, max_size=2), st.sampled_from(",;\t"))
def test_no_header_or_cell_that_a_spreadsheet_writes_shifts_a_column(tmp_path_factory, cells, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [["sku", cells[0], "name", "price", "stock"], ["A", cells[1], "Mill", "$19", "250"]]
        )
    [(_, row)] = rows_or_errors(path, ["name"], ["price"], "")
    assert (row["name"], row["price"]) == ("Mill", "$19")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('name\tprice\n"Heritage" mill\t1\nPan\t2', [(2, ('"Heritage" mill', "1")), (3, ("Pan", "2"))]),
        ('name\tprice\n"Best\t1\nB\t2\n12"\t3', [(2, ('"Best', "1")), (3, ("B", "2")), (4, ('12"', "3"))]),
        ('name\tnote\tprice\n"Best\t12"\t3', [(2, ('"Best', "3"))]),
        ('name\tprice\tnote\n"Best\t1\nPan 12"\t3', [(2, None)]),
        ('name\tprice\n"Two\nlines, 12"""\t1\nB\t2', [(2, ('Two\nlines, 12"', "1")), (4, ("B", "2"))]),
        ('name,price\n"Best,1\nB,2\n12",3\nD,4', [(2, None), (5, ("D", "4"))]),
        ('name,price\n"Best,1\nB,2', [(2, None), (3, ("B", "2"))]),
        ('"Spring, by name\nName\nname,price\nA,1', [(4, ("A", "1"))]),
        ("name,Tag,price,Tag\nA,x,1,y", [(2, ("A", "1"))]),
        (f"name,html,price\nA,{'x' * 200_000},1", [(2, ("A", "1"))]),
    ],
    ids=range(10),
)
def test_a_stray_quote_a_title_or_an_unused_column_gives_no_wrong_price(tmp_path, text, rows):
    assert read(tmp_path, text) == rows


@pytest.mark.parametrize(
    ("rows", "shifted"), [("A,$1,299,\nB,$19,", [True, False]), ("A,$19,,\nB,$1,299,,", [False, True])]
)
def test_an_unquoted_comma_is_found_before_an_empty_last_column(tmp_path, rows, shifted):
    (tmp_path / "a.csv").write_text(f"name,price,note\n{rows}")
    assert [bool(row.get(EXTRA)) for _, row in rows_or_errors(tmp_path / "a.csv", ["name"], [], "")] == shifted


def test_a_repeated_column_that_is_used_is_named(tmp_path):
    with pytest.raises(UserError, match="two columns are named 'price'"):
        read(tmp_path, "name,Price,price\nA,1,2")


@pytest.mark.slow
def test_verdicts_come_from_their_own_column_and_are_counted(tmp_path):
    write_layouts(record("a", 10), record("b", 20), record("c", 30))
    (tmp_path / "a.csv").write_text('id,"Notes, if any",qualified,checked\na,,yes,yes\nb,low,no,yes\nc,,no,yes\n')
    assert CliRunner().invoke(app, ["init", "ws", "--preset", "tune"]).exit_code == 0
    done = CliRunner().invoke(app, "labels import a.csv --layouts layouts.jsonl --credit Team --workspace ws")
    assert "1 yes (qualified) and 2 no" in done.stdout
