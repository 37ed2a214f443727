"""From a team's own labels to its posters, by the commands that the manual gives."""

import json

import numpy as np
import pytest

from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from tests.builders import write_json
from tests.pipeline.workspaces import report, run

pytestmark = pytest.mark.slow

CREDIT = "The <b>studio</b>"


def briefs(name, count):
    def brief(number):
        elements = [{"label": "text", "text": f"Sale {name} {number}"}]
        return {"id": f"{name}{number}", "canvas": {"width": 600, "height": 800}, "elements": elements}

    return list(map(brief, range(count)))


def generated(workspace, name, count, *options):
    """By id: the height of the text's centre. In this house's style it is lower than the generator likes it."""
    asked = write_json(workspace / f"{name}.json", briefs(name, count))
    run(workspace, "layoutloop", "generate", asked, "--model", "generator", "--export", "none", "--out", name, *options)
    layouts = map(json.loads, (workspace / name / "layouts.jsonl").read_text().splitlines())
    return {one["id"]: one["elements"][0]["box"][1] + one["elements"][0]["box"][3] / 2 for one in layouts}


def bring(workspace, rows):
    (workspace / "labels.csv").write_text("\n".join(rows))
    command = ["labels", "import", "labels.csv", "--layouts", "seen/layouts.jsonl", "--labelled-by", "rules"]
    return run(workspace, "layoutloop", *command, "--credit", CREDIT).stdout


def test_imported_verdicts_or_pairs_teach_the_evaluator_which_then_picks_the_posters(workspace):
    heights = generated(workspace, "seen", 40, "--keep", "5", "--raw")
    line = np.quantile(list(heights.values()), 0.6)
    low = {name: bool(height > line) for name, height in heights.items()}
    said = bring(workspace, ["id,qualified", *(f"{name},{'yes' if one else 'no'}" for name, one in low.items())])
    count = int(said.split()[1])  # some samples are the same
    assert 150 < count <= 200 and "gate.label_sources" not in said
    assert "right on a balanced set" in run(workspace, "layoutloop", "run").stdout
    labels, judged = report(workspace, "labels"), report(workspace, "evaluator")
    assert (labels["credits"], labels["not_audited"], list(labels["train"])) == ([CREDIT], count, ["BFEC"])
    assert judged["accuracy"]["overall"] > 0.9 and judged["learning_curve"][-1]["labels"] == pytest.approx(
        0.8 * count, abs=5
    )
    page = (workspace / "reports/index.html").read_text("utf-8")
    assert "Would more labels help?" in page and "not audited" in page and CREDIT not in page
    assert "imported, and not audited" in (workspace / paths.ALIGNED / paths.CARD).read_text("utf-8")
    assert sum(height > line for height in generated(workspace, "new", 10).values()) >= 9
    score = json.loads(run(workspace, "layoutloop", "score", "new/layouts.jsonl").stdout.splitlines()[0])
    assert score["qualified"] and score["factors"][0]["effect"] > 0

    run(workspace, "layoutloop", "labels", "withdraw", said.partition(":")[0])
    assert ", withdrawn" in run(workspace, "layoutloop", "labels", "status").stdout
    pairs = [(a, b) for a in low for b in low if low[a] > low[b] and a.partition("-")[0] == b.partition("-")[0]]
    bring(workspace, ["better,worse", *map(",".join, pairs)])
    assert "pairs in order" in run(workspace, "layoutloop", "run").stdout
    judged = report(workspace, "evaluator")
    assert judged["pairs"]["mean"] > 0.9 and judged["accuracy"]["overall"] is None
    assert read_manifest(workspace / paths.EVALUATOR)["imported"]["kinds"] == ["poster on a blank canvas"]
