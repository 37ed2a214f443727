import os
from collections import Counter
from dataclasses import replace

import pytest

from layoutloop.errors import UserError
from layoutloop.labeling import journal as journal_module
from layoutloop.labeling.gate import admitted
from layoutloop.labeling.journal import Journal, imported_label
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.samples import Verdict
from tests.builders import canvas_with_subject, ingested_of, layout_of
from tests.export.posters import styled

TEXT = ("text", 10, 10, 50, 20)


def label(name, *boxes, split="train"):
    row = ingested_of(name, layout_of(*(boxes or [TEXT]), canvas=canvas_with_subject()), split)
    return imported_label(replace(row, verdict=Verdict(name, True, "their annotators"), keys=(name,)))


def test_labels_come_back_whole_and_are_never_doubled(tmp_path):
    journal = Journal(tmp_path / "journal")
    imports = ([label("a")], [label("a"), label("b")], [label("b")])
    assert [journal.record(journal.lacking(labels)) for labels in imports] == [1, 1, 0]
    assert list(journal.labels()) == [label("b"), label("a")]
    assert (label("a").label_source, label("a").credit) == ("human", "their annotators")


def test_a_later_edition_counts_and_the_earlier_file_stays(tmp_path):
    journal = Journal(tmp_path)
    journal.record([label("a"), label("b")])
    (first,) = journal.files()
    journal.record([label("a", split="test")])
    assert {one.id: one.split for one in journal.labels()} == {"a": "test", "b": "train"}
    assert journal.files()[0] == first


def test_merging_is_a_union_and_mends_a_damaged_file(tmp_path):
    mine, theirs = Journal(tmp_path / "mine"), Journal(tmp_path / "theirs")
    mine.record([label("a"), label("b")])
    theirs.record([label("b"), label("c")])
    theirs.take_from(mine)
    mine.files()[0].write_bytes(b"half")
    with pytest.raises(UserError, match="damaged"):
        list(mine.labels())
    theirs.take_from(mine)
    mine.take_from(theirs)
    assert sorted(one.id for one in mine.labels()) == ["a", "b", "c"]


def test_copies_that_were_found_whole_are_not_read_again_until_a_reader_finds_damage(tmp_path, monkeypatch):
    mine, theirs, read = Journal(tmp_path / "mine"), Journal(tmp_path / "theirs"), []
    mine.record([label("a")])
    assert theirs.take_from(mine)
    with monkeypatch.context() as patch:
        patch.setattr(journal_module, "_sha256", read.append)
        assert (theirs.take_from(mine), mine.take_from(theirs), read) == (False, False, [])
    before = (path := mine.files()[0]).stat()
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(UserError, match="damaged"):
        list(mine.labels())
    assert mine.take_from(theirs) and list(mine.labels()) == [label("a")]


def test_a_reader_goes_round_again_if_a_sync_came_in_between(tmp_path):
    journal, seen = Journal(tmp_path), []
    for _ in journal.until_settled():
        seen.append(len(list(journal.labels())))
        journal.record(journal.lacking([label("a")]))
    assert seen == [0, 1]


def test_a_photo_of_a_class_that_the_generator_lacks_is_the_labels_background():
    given = replace(label("styled"), layout=styled())
    (kept,) = admitted([given], {}, {"poster": ["text"]}, {"poster": 16}, Counter())
    assert kept.layout.elements == styled().elements[:-1]
    assert open_picture(kept.layout.canvas.image).getpixel((420, 350)) == pytest.approx((0, 255, 0), abs=10)


def test_labels_that_no_longer_fit_the_data_are_left_out_and_counted():
    labels = [label("fits"), label("held out"), label("odd", ("seal", 0, 0, 9, 9)), label("full", TEXT, TEXT)]
    labels.append(label("trained on", split="test"))
    splits, left_out = {"fits": "train", "held out": "test", "trained on": "train"}, Counter()
    assert [one.id for one in admitted(labels, splits, {"poster": ["text"]}, {"poster": 1}, left_out)] == ["fits"]
    assert left_out == {"poster_in_another_split": 2, "generator_never_saw:poster:seal": 1, "too_many_elements": 1}
