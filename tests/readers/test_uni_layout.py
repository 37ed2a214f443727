import pytest

from layoutloop.errors import UserError
from tests.builders import conversation, write_json
from tests.readers.reading import Read, picture

PROMPT = "Design a poster. The canvas size is 513*750."
POSTER = "Layout:{logo: [[400, 20, 500, 60]], text: ['春季 sale': [40, 600, 470, 700]]}"
BOXES = [("logo", 400, 20, 100, 40), ("text", 40, 600, 430, 100)]


def read(folder, records, boxes="xyxy"):
    write_json(folder / "train.json", records)
    return Read(folder, "uni-layout", boxes=boxes)


def test_the_picture_is_a_background_a_product_or_nothing(tmp_path):
    background, shoe = picture(tmp_path / "images/bg.png"), picture(tmp_path / "images/shoe.png")
    poster, product, page, prose = read(
        tmp_path,
        [
            conversation(f"<image>\n{PROMPT}", POSTER, image="/mnt/theirs/images/bg.png"),
            conversation(
                PROMPT,
                "Layout:{product mask: [[9, 9, 400, 500]], selling point: [[9, 600, 99, 650]]}",
                image="shoe.png",
            ),
            conversation(
                "Canvas 612x792", "Layout:{title: [[50, 40, 300, 60]], text: [[50, 70, 560, 700]]}", image="bg.png"
            ),
            conversation("A document on a canvas of 612x792", "Layout:{text: [[50, 70, 560, 700]]}"),
        ],
    ).kept
    assert (poster.pictures.image, poster.pictures.shows_elements, poster.verdict) == (background, False, None)
    assert poster.layout.elements[1].text == "春季 sale"
    assert (product.layout.labels, product.layout.elements[0].image) == (["product", "text"], shoe)
    assert [(one.layout.domain, one.pictures.image) for one in (product, page, prose)] == [
        ("poster", None),
        ("document", None),
        ("document", None),
    ]


def test_verdicts_are_credited_and_a_models_answer_is_never_taken_for_one(tmp_path):
    question = f"{PROMPT} {POSTER} Is it qualified?"
    result = read(
        tmp_path,
        [
            *(conversation(question, answer) for answer in (1, "0", " 1.0", "maybe")),
            {"question": question, "label_answer": "0", "gpt_answer": "1"},
            {"question": question, "gpt_answer": "1"},
        ],
    )
    assert [one.verdict.qualified for one in result.kept] == [True, False, True, False]
    assert all("Layout-HF100k" in one.verdict.credit for one in result.kept)
    assert len({one.verdict.id for one in result.kept}) == 2
    assert (result.boxes["train/1"], list(result.reasons)) == (BOXES, ["train/4", "train/6"])


def test_a_judged_layout_may_leave_its_canvas_and_its_picture_is_erased(tmp_path):
    picture(tmp_path / "drawn.png")
    layout = "Layout:{text: [[400, 600, 900, 700]]}"
    result = read(tmp_path, [conversation(f"{PROMPT} {layout}", 0, image="drawn.png"), conversation(PROMPT, layout)])
    assert result.boxes == {"train/1": [("text", 400, 600, 113, 100)]}
    assert result.reasons == {"train/2": "a box far outside the canvas"}
    assert result.kept[0].pictures.shows_elements


def test_a_file_that_contradicts_the_box_convention_is_refused(tmp_path):
    sized = "Layout:{logo: [[400, 20, 100, 40]], text: [[40, 600, 430, 100]]}"
    assert read(tmp_path, [conversation(PROMPT, sized)], "xywh").boxes == {"train/1": BOXES}
    for answer, wrong, right in ((sized, "xyxy", "xywh"), (POSTER, "xywh", "xyxy")):
        with pytest.raises(UserError, match=f"contradicts boxes: {wrong}.*set boxes to {right}"):
            read(tmp_path, [conversation(PROMPT, answer)], wrong)


def test_one_reversed_box_among_many_is_only_mended(tmp_path):
    records = [conversation(PROMPT, POSTER)] * 10 + [conversation(PROMPT, "Layout:{logo: [[90, 60, 10, 20]]}")]
    assert read(tmp_path, records).counts == {"read": 11, "boxes_with_reversed_corners": 1}


def test_the_convention_is_checked_against_the_picture_if_the_prompt_has_no_size(tmp_path):
    picture(tmp_path / "a.png")
    with pytest.raises(UserError, match="contradicts"):
        read(tmp_path, [conversation(f"Judge {POSTER}", 1, image="a.png")], "xywh")


def test_reasoning_that_quotes_a_layout_is_no_example(tmp_path):
    answers = ["The layout {text: [[1, 1, 40, 40]]} is unqualified: 0", "Space: the logo: [1, 1, 40, 40] is too small."]
    assert read(tmp_path, [conversation(PROMPT, answer) for answer in answers]).kept == []


def test_a_size_in_the_copy_is_not_the_canvass(tmp_path):
    record = conversation(
        "The background has 'Quilt 200*230'. 513*750.", "Layout:{text: ['Quilt 200*230': [1, 1, 90, 40]]}"
    )
    assert read(tmp_path, [record]).kept[0].layout.canvas.width == 513


def test_a_judged_box_wholly_off_the_canvas_stays_as_a_sliver(tmp_path):
    result = read(tmp_path, [conversation(PROMPT + " {text: [[600, 10, 700, 50]]}", 0)])
    assert result.boxes == {"train/1": [("text", 512, 10, 1, 40)]}


@pytest.mark.parametrize("shared", [{"sku_id": 7}, {"image": "shoe.png"}])
def test_layouts_of_one_product_share_a_key_even_without_pictures(tmp_path, shared):
    answers = [POSTER, POSTER.replace("600", "500")]
    write_json(tmp_path / "a.json", [conversation(PROMPT, answer, **shared) for answer in answers])
    first, second = Read(tmp_path, "uni-layout", boxes="xyxy", pictures="ignore").kept
    assert first.keys == second.keys != ()
