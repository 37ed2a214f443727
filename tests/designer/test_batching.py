import json

import pytest
from typer.testing import CliRunner

from layoutloop.batching import Queue
from layoutloop.cli.main import app
from layoutloop.errors import UserError


def doubling(calls):
    def work(items):
        calls.append(items)
        if 0 in items:
            raise UserError("no zero")
        return [2 * item for item in items]

    return work


def test_all_that_waits_goes_through_the_work_together():
    queue, work = Queue(), doubling(calls := [])
    first, second = queue.add("work", work, [1, 2]), queue.add("work", work, [3])
    assert next(first) == 2
    third = queue.add("work", work, [4])
    assert ([*second], [*third], calls) == ([6], [8], [[1, 2, 3], [4]])


def test_an_item_that_is_refused_stops_no_other():
    queue, work = Queue(), doubling([])
    first, refused, last = (queue.add("work", work, [item]) for item in (1, 0, 3))
    assert next(first) == 2
    with pytest.raises(UserError, match="no zero"):
        next(refused)
    assert next(last) == 6


@pytest.mark.slow
@pytest.mark.parametrize("model", ["aligned", "diffusion"])
def test_a_raw_sample_and_its_score_are_the_same_in_any_file(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = [["text"] * (row % 4) for row in range(10)] + [["misspelt"], ["logo"]]
    briefs = [
        json.dumps(
            {"id": f"b{row}", "canvas": {"width": 600, "height": 900}, "elements": [{"label": one} for one in own]}
        )
        for row, own in enumerate(labels)
    ]

    def made(name, lines):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
        options = ["--raw", "--model", model, "--export", "none", "--out", name]
        CliRunner().invoke(app, ["generate", f"{name}.jsonl", *options])
        scores = CliRunner().invoke(app, ["score", f"{name}/layouts.jsonl"]).stdout.splitlines()
        layouts = (tmp_path / name / "layouts.jsonl").read_text().splitlines()
        return [
            ([one["box"] for one in json.loads(layout)["elements"]], json.loads(score)["reward"])
            for layout, score in zip(layouts, scores, strict=True)
        ]

    together = made("all", briefs)
    assert len(together) == len(briefs) - 1
    for (boxes, reward), (own, its) in zip(together[3:5], made("two", briefs[3:5]), strict=True):
        assert (own, its) == ([pytest.approx(box, abs=0.01) for box in boxes], pytest.approx(reward, abs=1e-4))
