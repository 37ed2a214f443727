from PIL import Image

from layoutloop.render.blocks import BRIGHT, colour_of
from layoutloop.render.sheets import Finished, read_sheet, write_sheet
from tests.builders import layout_of


def test_a_sheet_is_read_back_as_pictures_with_their_captions_and_colours(tmp_path):
    poster, boxes = Finished("june", Image.new("RGB", (800, 400), "red")), layout_of(("text", 0, 0, 50, 100))
    write_sheet(
        path := tmp_path / "sheet.png", [("posters", [(poster, "标语")]), ("none", []), ("boxes", [(boxes, "b")] * 2)]
    )
    posters, drawn = read_sheet(path.read_bytes())
    (cell,) = posters["cells"]
    assert (cell["id"], cell["caption"], cell["picture"].getcolors()) == ("june", "标语", [(410 * 205, (255, 0, 0))])
    assert (drawn["title"], drawn["legend"]) == ("boxes", {"text": "#facd1e"})
    picture = drawn["cells"][1]["picture"]
    assert picture.getpixel((150, 100)) == (255, 255, 255) != picture.getpixel((50, 100))


def test_classes_whose_usual_colour_is_the_same_are_told_apart(tmp_path):
    assert colour_of("claim", BRIGHT) == colour_of("logo", BRIGHT)
    layout = layout_of(("claim", 0, 0, 50, 100), ("logo", 50, 0, 50, 100))
    write_sheet(path := tmp_path / "sheet.png", [("boxes", [(layout, "")])])
    (row,) = read_sheet(path.read_bytes())
    picture = row["cells"][0]["picture"]
    assert row["legend"]["claim"] != row["legend"]["logo"] and picture.getpixel((50, 99)) != picture.getpixel((150, 99))
