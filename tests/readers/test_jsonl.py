import json

from tests.readers.reading import Read, picture

RECORD = {"canvas": {"width": 100, "height": 200}, "elements": [{"label": "Price tag", "box": [1, 2, 30, 40]}]}


def read(folder, *lines):
    text = "\r\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    (folder / "mine.jsonl").write_text(text, "utf-8-sig", newline="")
    return Read(folder, "jsonl")


def test_own_classes_contents_and_pictures(tmp_path):
    background, mask, logo = (picture(tmp_path / f"{name}.png", (100, 200)) for name in ("ground", "mask", "logo"))
    elements = [{"id": "a", "label": "Brand", "box": [50, 42, -40, -40], "image": "logo.png", "text": "Hi"}]
    record = {"id": "spring", "canvas": {"image": "ground.png", "saliency": "mask.png"}, "elements": elements}
    result = read(tmp_path, record, "", RECORD)
    assert result.boxes == {"spring": [("brand", 10, 2, 40, 40)], "2": [("price tag", 1, 2, 30, 40)]}
    first = result.kept[0]
    assert (first.pictures.image, first.pictures.maps, first.pictures.shows_elements) == (background, (mask,), False)
    assert (first.layout.elements[0].image, first.layout.elements[0].text) == (logo, "Hi")


def test_a_bad_line_is_rejected_and_the_rest_are_read(tmp_path):
    bad = {
        "{broken": "a line that is not JSON",
        "[]": "a record that is no layout",
        json.dumps({**RECORD, "elemnts": []}): "a record that is no layout",
        json.dumps({**RECORD, "elements": [{"label": "text"}]}): "a box that is not four numbers",
        json.dumps({**RECORD, "canvas": {"image": "gone.png"}}): "a missing or unreadable picture",
        json.dumps({**RECORD, "qualified": None}): "a verdict that is neither true nor false",
        json.dumps({**RECORD, "group": ["a"]}): "a group that is no text or number",
        json.dumps({**RECORD, "domain": "slide"}): "a domain that is not its source's",
    }
    result = read(tmp_path, *bad, RECORD)
    assert ([reject.reason for reject in result.rejects], list(result.boxes)) == (list(bad.values()), ["9"])
