import pyarrow.parquet as pq
import pytest

from layoutloop.errors import UserError
from layoutloop.layout.samples import Answer, Fault, Label
from layoutloop.store import tables
from layoutloop.store.tables import LABELS, SAMPLES
from tests.builders import candidate_of, sample_of
from tests.export.posters import styled


def test_samples_come_back_whole_across_shards(tmp_path, layouts, monkeypatch):
    monkeypatch.setattr(tables, "_SHARD_ROWS", 20)
    samples = [sample_of(f"n{row}", layout, "test" if row % 2 else "train") for row, layout in enumerate(layouts)]
    SAMPLES.write(tmp_path / "table", iter(samples))
    assert len(list((tmp_path / "table").iterdir())) == 3
    assert list(SAMPLES.read(tmp_path / "table")) == samples
    assert list(SAMPLES.read(tmp_path / "table", split="test")) == samples[1::2]


def test_styles_come_back_whole_and_only_a_shard_that_has_some_gains_a_column(tmp_path, layouts):
    samples = [sample_of("styled", styled()), sample_of("plain", layouts[0])]
    for name, rows in (("both", samples), ("plain", samples[1:])):
        SAMPLES.write(tmp_path / name, rows)
        assert list(SAMPLES.read(tmp_path / name)) == rows
    assert pq.read_schema(tmp_path / "plain/00000.parquet").names == list(SAMPLES.columns)


def test_a_label_keeps_its_faults_and_every_answer(tmp_path, layouts):
    faults = (Fault("overlap", (0, 2), "他们重叠"),)
    answers = (Answer("a", "first", "annotate", 1, True), Answer("a", "second", "inspect", 1, False, faults))
    label = Label(
        **vars(candidate_of("a", layouts[0])),
        label_source="rules",
        batch="b",
        qualified=False,
        faults=faults,
        answers=answers,
    )
    LABELS.write(tmp_path / "table", [label])
    assert list(LABELS.read(tmp_path / "table")) == [label]


def test_a_write_that_fails_leaves_the_old_table(tmp_path, samples):
    def failing():
        yield samples[1]
        raise UserError("bad record")

    SAMPLES.write(tmp_path / "table", samples[:1])
    with pytest.raises(UserError):
        SAMPLES.write(tmp_path / "table", failing())
    assert [sample.id for sample in SAMPLES.read(tmp_path / "table")] == [samples[0].id]
    assert [path.name for path in tmp_path.iterdir()] == ["table"]


def test_a_later_format_is_refused(tmp_path, samples):
    SAMPLES.write(tmp_path / "table", samples[:1])
    shard = tmp_path / "table/00000.parquet"
    pq.write_table(pq.read_table(shard).replace_schema_metadata({"layoutloop.format": "99"}), shard)
    with pytest.raises(UserError, match=r"format 99.*upgrade"):
        list(SAMPLES.read(tmp_path / "table"))
