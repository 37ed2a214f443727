import json
import subprocess
import sys

import pytest

from layoutloop.cli.metrics import metric_lines
from layoutloop.errors import UserError
from tests.builders import write_json

TWO_TEXTS = {
    "canvas": {"width": 100, "height": 100},
    "elements": [{"label": "text", "box": [0, 0, 40, 40]}, {"label": "text", "box": [20, 0, 40, 40]}],
}


def metrics(*arguments):
    code = "import sys; from layoutloop.cli.main import main; sys.modules['torch'] = None; main()"
    return subprocess.run([sys.executable, "-c", code, "metrics", *arguments], capture_output=True, text=True)


def test_one_object_without_a_workspace_or_torch(tmp_path):
    path = write_json(tmp_path / "layouts.json", [TWO_TEXTS])
    printed = json.loads(metrics(path, "--protocol", "uni-layout", "--reference", path).stdout)
    assert (printed["ove"], printed["max_iou"]) == pytest.approx((1 / 6, 1))
    assert [printed[name] for name in ("occ", "rea", "und_l", "und_s")] == [None] * 4


def test_a_line_for_each_layout(tmp_path):
    path = write_json(tmp_path / "layouts.json", [{**TWO_TEXTS, "id": "first"}, {"canvas": TWO_TEXTS["canvas"]}])
    lines = map(json.loads, metric_lines(path, "ralf", True, None))
    assert [(line["id"], line["elements"]) for line in lines] == [("first", 2), ("2", 0)]


def test_a_layout_past_the_limit_is_refused_in_either_file(tmp_path):
    small = write_json(tmp_path / "small.json", TWO_TEXTS)
    large = write_json(tmp_path / "large.json", {**TWO_TEXTS, "elements": TWO_TEXTS["elements"] * 501})
    for layouts, reference in ((large, None), (small, large)):
        with pytest.raises(UserError, match=r"large\.json: the layout '1' has 1,002 elements.*at most 1,000"):
            metric_lines(layouts, "ralf", False, reference)


def test_a_mistake_exits_2_with_one_line(tmp_path):
    canvas = {"width": 100, "height": 100, "saliency": "gone.png"}
    done = metrics(write_json(tmp_path / "a.json", {**TWO_TEXTS, "id": "spring", "canvas": canvas}), "--protocol=ralf")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert all(word in done.stderr for word in ("a.json", "spring", "gone.png"))
