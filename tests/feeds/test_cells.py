import pytest

from layoutloop.errors import UserError
from layoutloop.feeds.cells import amount, picture_name, plain_text
from layoutloop.feeds.feed import Feed


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("Salt &amp; Pepper &amp;amp; R&D", "Salt & Pepper & R&D"),
        ("<p>Hand made&nbsp;in <b>oak</b></p>", "Hand made in oak"),
        ("Prix&nbsp;: 19&nbsp;€", "Prix\u00a0: 19\u00a0€"),
        ("&lt;p&gt;Oak&lt;/p&gt;<ul><li>One<li>Two</ul>", "Oak\nOne\nTwo"),
        ('<meta charset="utf-8"><style>p {}</style>$<b>19</b>.99<br/>Size <M> & a<b', "$19.99\nSize <M> & a<b"),
        ("<p> </p><!-- none -->", ""),
        ("Hand made\\nShips in 2 days", "Hand made\nShips in 2 days"),
        ("19.899999999999999", "19.9"),
        ("€3,3000000000000003", "€3,3"),
        ("19.999999999999996", "20"),
        ("Salt &amp;amp;amp; Pepper", "Salt & Pepper"),
        ("<![CDATA[Oak mill]]>", "Oak mill"),
        ("<![CDATA[<p>10 m<sup>2</sup></p>]]>", "10 m²"),
        ("Oak</br>mill<BR>two", "Oak\nmill\ntwo"),
        ("<b>Oak", "Oak"),
        ('<span style="display: none">$5</span>$9', "$9"),
        ("<li>5</li><li>6</li>", "5\n6"),
        ("Oak_x000D_\nmill\n\\nSize M:\\n$5", "Oak\nmill\nSize M:\n$5"),
        ("Type \\\\n", "Type \\n"),
        ("MAÇÃ&nbsp;VERDE", "MAÇÃ VERDE"),
    ],
)
def test_a_cell_becomes_what_its_shop_shows(cell, text):
    assert plain_text(cell) == text


@pytest.mark.parametrize(
    "cell",
    [
        *("Size <S> <3", "#SALE! #1", "Café crème, SÃO PAULO, 20 °C", "10.00", "1.000.000", "4006381333931", "春の市"),
        *("5 < 6 > 4", "AT&T", r"C:\new\notes", "<Select> a size", "Men <small> only", "<BIG>SALE", "#S/S", "NESCAFÉ®"),
    ],
)
def test_plain_copy_stays(cell):
    assert plain_text(cell) == cell


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *((cell, "spreadsheet error") for cell in ("#N/A", "Now #DIV/0!", "#WERT!", "<p>#REF!</p>", "#####")),
        *((cell, "spreadsheet error") for cell in ("#DZIEL/0!", "#SAKNAS!", "#I/T", "#YOK", "#ÉRTÉK!", "#¡DIV/0!")),
        *((cell, "garbled") for cell in ("CafÃ© crÃ¨me", "Â£19", "Caf\ufffd", "Скидка".encode().decode("cp1251"))),
        *((cell, "another price") for cell in ("<del>$29</del> $19", "$19<sup>99</sup>", "<b>$19</b><i>99</i>")),
        ("4.00638E+12", "shortened"),
    ],
)
def test_a_damaged_cell_is_refused(cell, cause):
    with pytest.raises(UserError, match=cause):
        plain_text(cell)


def test_an_amount_is_the_cells_one_number():
    cells = ["15.00 USD", "19.899999999999999", "1.299,5 €", "Rs.1,299", "$.99"]
    assert list(map(amount, cells)) == ["15.00", "19.90", "1.299,50", "1,299", ".99"]
    cells = ["19.9900", "19,900000", "16.6666666667", "19.989999771118164", "1099.9999991", "0.0125", "$-5", "5kr"]
    assert list(map(amount, cells)) == ["19.99", "19,90", "16.67", "19.99", "1100.00", "0.0125", "-5", "5"]
    for cell in ("2 for $5", "1.5k"):
        with pytest.raises(UserError, match="not one amount"):
            amount(cell)


def test_a_programs_word_for_no_value_is_no_price_but_may_be_other_copy(tmp_path):
    (path := tmp_path / "feed.csv").write_text("name,price\nNone,Free\nMill,NaN\nPan,NULL\n")
    elements = [{"label": "text", "text": "{name}"}, {"label": "text", "role": "price", "text": "Now {price}"}]
    sound, *others = (one for _, one in Feed(path, path, {"canvas": {}, "elements": elements}))
    assert [one["text"] for one in sound["elements"]] == ["None", "Now Free"]
    assert ["which is no price" in str(one) for one in others] == [True, True]


def test_the_first_of_several_addresses_is_the_picture():
    assert (
        picture_name("https://a.test/w_9,h_9/a.png?a&amp;b, https://a.test/b.png") == "https://a.test/w_9,h_9/a.png?a&b"
    )
