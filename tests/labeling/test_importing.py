"""`labels import`: files as a team saves them, the journal, and the held-out labels."""

import hashlib
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from layoutloop.errors import UserError
from layoutloop.labeling.gate import imported_shortfall
from layoutloop.labeling.imported import ImportedLabels
from layoutloop.labeling.importing import import_labels, withdraw
from layoutloop.labeling.journal import Journal
from layoutloop.labeling.label_files import read_label_file
from layoutloop.labeling.ledger import Ledger
from layoutloop.layout.pictures import picture_size, pictures_in
from layoutloop.layout.samples import is_flat
from layoutloop.params.data import CanvasParams
from layoutloop.vision.preprocessing import CanvasPreprocessor
from tests.builders import section

LAYOUTS, JOURNAL = Path("layouts.jsonl"), Journal(Path("journal"))


def record(name, top, copy=None, **more):
    text = {"label": "text", "box": [10, top, 50, 10], "text": copy or name.partition("-")[0]}
    return {"id": name, "canvas": {"width": 100, "height": 100}, "elements": [text], **more}


def write_layouts(*records):
    LAYOUTS.write_text("".join(json.dumps(one) + "\n" for one in records))
    return LAYOUTS


@pytest.fixture(autouse=True)
def _three_layouts(_away_from_the_checkout):
    write_layouts(record("a", 10), record("b", 20), record("7", 30))


def table(text):
    Path("labels.csv").write_bytes(text.encode())
    return read_label_file(Path("labels.csv"), LAYOUTS)


def bring(given, credit="Our designers"):
    return import_labels(Ledger(JOURNAL), given, credit, "human", "real", CanvasPreprocessor(section(CanvasParams)))


def held(share=0.2, known=None):
    return ImportedLabels(JOURNAL, Ledger(JOURNAL).standing_imports(), known or {}, share)


def verdicts():
    return {label.layout.elements[0].text: label.qualified for label in held().verdicts(Counter())}


@pytest.mark.parametrize(
    "text",
    [
        "id,qualified,faults\na,yes,\nb,no,too_small;overlap\n7,,\n",
        '\ufeffID;Qualified;Faults;Note\r\na;TRUE;;\r\n;;;\r\nb;FALSE;"Too small, Overlap";ask Kim\r\n7;;;\r\n',
        "June's review\n\nqualified\tid\tfaults\nPass\ta\n fail \t b \ttoo small|overlap\n\t7\n",
        'id,qualified,faults\na,1,\nb,0,"too_small\noverlap"\n7\n',
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_verdicts(text):
    given = table(text)
    assert [(one.id, one.qualified, one.faults) for one in given.verdicts] == [
        ("a", True, ()),
        ("b", False, ("too_small", "overlap")),
    ]
    assert given.unjudged == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,qualified\na,yes\nc,no\n", "line 3: layouts.jsonl has no layout with the id 'c'"),
        ("id,qualified\na,yes\nb,maybe\n", "line 3: 'maybe' is no verdict"),
        ("id,qualified\nb,no\na,yes\na,no\n", "line 4: the layout 'a' has the opposite verdict in labels.csv, line 3"),
        ("id,qualified,faults\na,yes,overlap\n", "is qualified, but has the fault 'overlap'"),
        ("id,qualified,faults\na,no,overlap,empty\n", "more cells than the header"),
        ("better,worse\na,b\nb,7\nb,a\n", "line 4: 'b' and 'a' are in the opposite order in labels.csv, line 2"),
        ("better,worse\na,a\n", "are the same layout"),
        ("name,qualified\na,yes\n", "needs either the columns id and qualified, or better and worse"),
        ("id,verdict\na,yes\n", "no header with the column qualified or better"),
        ("id,qualified\na,\n", "holds no verdict"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_imported(text, message):
    with pytest.raises(UserError, match=message):
        bring(table(text))
    assert JOURNAL.files() == []


def test_importing_twice_changes_nothing_and_a_layout_is_known_whatever_its_id():
    first = bring(table("id,qualified\na,yes\nb,no\n"))
    files = JOURNAL.files()
    assert bring(table("id,qualified\nb,0\na,1\n")) is None and JOURNAL.files() == files
    judged = write_layouts(record("x", 10, "a", qualified=True), record("y", 40, qualified=False, faults=["dull"]))
    second = bring(read_label_file(judged, None))
    assert [one.faults for one in second.verdicts] == [(), ("dull",)]
    assert verdicts() == {"a": True, "b": False, "y": False}
    withdraw(Ledger(JOURNAL), first.name)
    assert verdicts() == {"a": True, "y": False}
    with pytest.raises(UserError, match=f"opposite verdict in {second.name} .*labels withdraw {second.name}"):
        bring(table("id,qualified\nx,no\n"))


def test_a_withdrawn_import_stays_in_the_journal_and_can_be_corrected_or_brought_again():
    mistaken = bring(table("id,qualified\na,no\n"))
    files = set(JOURNAL.files())
    withdraw(Ledger(JOURNAL), mistaken.name)
    assert verdicts() == {} and files < set(JOURNAL.files())
    corrected = bring(table("id,qualified\na,yes\n"))
    withdraw(Ledger(JOURNAL), corrected.name)
    assert bring(table("id,qualified\na,no\n")).name != mistaken.name
    assert verdicts() == {"a": False}
    with pytest.raises(UserError, match="there is no import 'mine'"):
        withdraw(Ledger(JOURNAL), "mine")


def test_a_label_has_its_credit_and_its_pictures_and_its_boxes_on_the_canvas():
    Image.new("RGB", (2000, 1000), "red").save("photo.png")
    Image.new("L", (20, 10), 200).save("mask.png")
    canvas = {"width": 100, "height": 100, "image": "photo.png", "saliency": "mask.png"}
    bring(read_label_file(write_layouts(record("a", 95, qualified="yes") | {"canvas": canvas}), None), "Studio North")
    Path("photo.png").unlink()
    (label,) = held().verdicts(Counter())
    assert (label.credit, label.label_source, label.answers) == ("Studio North", "human", ())
    assert picture_size(label.layout.canvas.image) == (512, 256) and label.layout.canvas.saliency_method == "own"
    assert label.layout.elements[0].box == pytest.approx((10, 95, 50, 5))


def test_a_fifth_is_held_out_and_no_brief_or_group_is_in_both_splits():
    def variants(brief):
        """The last has other copy, as a size's shortened text may, and is known by its id."""
        names = (f"b{brief}", f"b{brief}-option-2", f"b{brief}-{'8.5x11in' if brief % 3 else '300x250'}-option-2")
        more = {"qualified": brief % 2, "group": brief // 2}
        return [record(name, 10 * top, f"{brief}" + "!" * (top == 2), **more) for top, name in enumerate(names)]

    bring(read_label_file(write_layouts(*(one for brief in range(40) for one in variants(brief))), None))
    bring(read_label_file(write_layouts(*(record(f"n{n}", 70, str(n), qualified=1) for n in range(40))), None))
    splits = [(int(one.layout.elements[0].text.strip("!")) // 2, one.split) for one in held().verdicts(Counter())]
    assert len(set(splits)) == 20 and Counter(split for _, split in splits) == {"train": 128, "test": 32}


def test_layouts_on_one_stock_picture_are_still_divided_unless_a_source_has_that_picture():
    Image.new("RGB", (9, 9)).save("stock.png")
    canvas = {"canvas": {"width": 100, "height": 100, "image": "stock.png", "saliency": "stock.png"}}
    bring(read_label_file(write_layouts(*(record(f"b{n}", 10, qualified=1) | canvas for n in range(10))), None))
    labels = list(held().verdicts(Counter()))
    assert Counter(label.split for label in labels) == {"train": 8, "test": 2}
    (picture,) = (key for key in labels[0].keys if ":" not in key)
    assert {label.split for label in held(known={picture: "calibration"}).verdicts(Counter())} == {"test"}


def test_a_pair_across_the_splits_is_left_out_and_counted():
    write_layouts(*(record(name, top) for n in "abcd" for name, top in ((n, 10), (f"{n}-option-2", 20))))
    bring(table("better,worse\n" + "".join(f"{a},{b}-option-2\n" for a in "abcd" for b in "abcd")))
    pairs = list(held(share=0.25).pairs(left_out := Counter()))
    assert Counter((pair.better.split, pair.worse.split) for pair in pairs) == {("train",) * 2: 9, ("test",) * 2: 1}
    assert left_out == {"pair_with_one_test_layout": 6}


def test_the_gate_counts_imported_labels_over_all_tasks_and_pairs():
    def lack(pairs, tested=1):
        train = {"BCEC": {"qualified": 18, "unqualified": 40}, "BFEC": {"qualified": 1, "unqualified": 0}}
        test = {"BCEC": {"qualified": tested, "unqualified": 5}}
        return imported_shortfall({"train": train, "test": test}, {"train": pairs, "test": 0}, 20)

    assert lack(pairs=0).startswith("19 training labels are qualified") and lack(pairs=1) is None
    assert "held-out labels lack" in lack(pairs=1, tested=0)


def test_an_id_is_found_however_its_accents_are_encoded():
    write_layouts(record("cafe\u0301", 10))
    assert [one.id for one in table("id,qualified\ncaf\u00e9,yes\n").verdicts] == ["caf\u00e9"]


def test_a_group_counts_in_a_table_of_pairs_and_when_it_is_added_later():
    write_layouts(*(record(f"b{n}", 10) for n in range(20)))
    rows = [f"b{n},b{n + 10},{n % 2}" for n in range(10)]
    bring(table("\n".join(["better,worse,unread", *rows])))
    bring(table("\n".join(["better,worse,group", *rows, "b1,,"])))
    assert len({(pair.better.sample_id, pair.worse.sample_id) for pair in held().pairs(Counter())}) == 2


def test_an_old_table_is_refused_for_layouts_that_were_generated_again():
    def rows(count):
        return table("id,qualified\n" + "".join(f"b{n},{n % 2}\n" for n in range(count)))

    write_layouts(*(record(f"b{n}", 10) for n in range(12)))
    bring(rows(10))
    bring(rows(11))
    write_layouts(*(record(f"b{n}", 50) for n in range(12)))
    with pytest.raises(UserError, match="their ids now name other layouts"):
        bring(rows(12))


def pictures(text, names=("a.jpg", "refused/b.PNG", "c.webp")):
    for number, name in enumerate(names):
        (path := Path("shots", name)).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (1200, 600), (80 * number, 0, 0)).save(path)
    Path("shots/._a.jpg").write_text("what macOS leaves behind")
    Path("labels.csv").write_text(text)
    return read_label_file(Path("labels.csv"), None, Path("shots"))


def test_verdicts_on_flat_pictures_outlive_their_files():
    bring(pictures("id,qualified\na,yes\nb.PNG,no\n"))
    shutil.rmtree("shots")
    labels = list(held().verdicts(Counter()))
    assert [one.qualified for one in labels] == [True, False] and all(is_flat(one.layout) for one in labels)
    assert (labels[0].layout.canvas.width, picture_size(labels[0].layout.canvas.image)) == (1200, (512, 256))


def test_votes_on_flat_pictures_may_repeat_and_disagree_and_a_grown_table_counts_once():
    votes = "better,worse\na,b\na,b\nb,a\n"
    assert bring(pictures(votes)) and bring(pictures(votes)) is None and bring(pictures(votes + "a,b\nc,a\n"))
    left_out = Counter()
    digests = (hashlib.sha256(path.read_bytes()).hexdigest()[:32] for path in pictures_in(Path("shots")))
    pairs = list(held(known=dict.fromkeys(digests, "train")).pairs(left_out))
    assert sorted(Counter((one.better.id, one.worse.id) for one in pairs).values()) == [1, 1, 3] and not left_out


def test_each_voters_file_adds_its_votes():
    for voter, vote in (("Ann", "a,b"), ("Bo", "a,b"), ("Cy", "a,b"), ("Di", "b,a")):
        bring(pictures(f"better,worse\n{vote}\n"), voter)
    assert sorted(Counter(one.better.id for one in held().pairs(Counter())).values()) == [1, 3]


def test_no_pair_of_an_a_b_test_is_lost_to_the_split():
    for number in range(40):
        Image.new("L", (8, 8), number).save(f"{number}.png")
    Path("labels.csv").write_text("better,worse\n" + "".join(f"{one},{one + 20}\n" for one in range(20)))
    bring(read_label_file(Path("labels.csv"), None, Path()))
    assert Counter(one.better.split for one in held().pairs(Counter())) == {"train": 16, "test": 4}


def test_pictures_of_one_name_are_told_apart_by_their_folders():
    names = ["1.jpg", "approved/1.jpg", "refused/1.jpg"]
    given = pictures("id,qualified\n1,yes\napproved/1.jpg,yes\nrefused\\1,no\n", names)
    assert [given.layouts[one.id].canvas.image for one in given.verdicts] == [Path("shots", one) for one in names]


@pytest.mark.parametrize(
    ("rows", "names", "message"),
    [
        ("d,yes", ["a.jpg"], "line 2: shots has no picture named 'd'"),
        ("a,yes", ["new/a.jpg", "old/a.png"], "both shots/new/a.jpg and shots/old/a.png are named 'a'"),
        ("a,yes\na,no", ["a.jpg"], "opposite verdict"),
    ],
)
def test_a_mistake_in_a_table_of_pictures_is_named(rows, names, message):
    with pytest.raises(UserError, match=message):
        bring(pictures(f"id,qualified\n{rows}\n", names))


def test_a_poster_keeps_its_photographs_frame_and_crop():
    for name, mode in (("photo.png", "RGB"), ("map.png", "L")):
        Image.new(mode, (1024, 1024)).save(name)
    canvas = {"width": 100, "height": 100, "image": "photo.png", "saliency": "map.png"}
    canvas |= {"frame": [0, 50, 100, 50], "crop": [0, 200, 1024, 512]}
    bring(read_label_file(write_layouts(record("a", 10, qualified=True) | {"canvas": canvas}), None))
    kept = next(held().verdicts(Counter())).layout.canvas
    assert (kept.frame, kept.crop, picture_size(kept.image)) == ((0, 50, 100, 50), (0, 100, 512, 256), (512, 512))
