"""Measures the evaluator on candidates from test briefs, and any other judges beside it."""

import logging

from layoutloop.datasets.selection import origins
from layoutloop.layout.records import TASKS
from layoutloop.layout.samples import not_accepted, not_accepted_in
from layoutloop.params.evaluator import CallParams, JudgesParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams
from layoutloop.reasoning.templates import has_teacher
from layoutloop.render.sheets import COLUMNS, write_sheet
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import LABELS, read_pairs
from layoutloop.tasks.stage import MODEL_RUNTIME, Stage
from layoutloop.tasks.terms import may_be_sent

log = logging.getLogger("layoutloop.judges")


def run() -> None:
    from layoutloop.evaluation.evaluator import (
        balanced,
        balanced_test_set,
        evaluator_report,
        judge_report,
        learning_curve,
        marks_alone,
        pairs_report,
        prose_agreement,
        worst_mistakes,
    )
    from layoutloop.evaluator.model import LayoutEvaluator
    from layoutloop.reasoning.client import ChatClient
    from layoutloop.reasoning.teachers import EndpointJudge
    from layoutloop.training.runtime import Runtime

    runtime = Runtime.start(RuntimeParams.load())
    labels = balanced_test_set(paths.ACCEPTED_LABELS, runtime.seed)
    evaluator, manifest = LayoutEvaluator.load(paths.EVALUATOR, runtime), read_manifest(paths.EVALUATOR)
    scores, pairs = (
        evaluator.score([label.layout for label in labels]),
        list(read_pairs(paths.ACCEPTED_LABELS, split="test")),
    )
    tested = [*labels, *(pair.better for pair in pairs)]
    provenance = {"data": origins(tested), **{key: manifest[key] for key in ("reasoning_writer", "calibration")}}
    provenance |= not_accepted_in(manifest)
    if unaccepted := not_accepted(tested):
        provenance["not_accepted_in_test"] = unaccepted["not_accepted"]
    training = balanced(LABELS.read(paths.ACCEPTED_LABELS, split="train"), runtime.seed)
    report = {**provenance, **evaluator_report(labels, scores)}
    report["marks_alone"] = None if evaluator.ensemble and not evaluator.marks else marks_alone(training, labels)
    if not labels:
        report["label_source"] = manifest["label_source"]
    if pairs:
        report["label_source"] = "+".join(sorted({label.label_source for label in tested}))
        report["pairs"] = pairs_report(pairs, evaluator)
    if has_teacher(manifest):
        report["prose_agrees"] = prose_agreement(labels, scores, evaluator.explain)
    if evaluator.ensemble:
        report["branches"] = evaluator.ensemble.stack.weights
    if "geometry" in report.get("branches", ()):
        report["learning_curve"] = learning_curve(paths.ACCEPTED_LABELS, labels, runtime.seed)
    if judges := JudgesParams.load().judges:
        client, report["judges"] = ChatClient(CallParams.load(), paths.REPLIES), {}
        for name, one in judges.items():
            if len(sent := list(filter(may_be_sent([one]), labels))) < len(labels):
                log.warning("warning: the judge %s may see only %d of %d test labels", name, len(sent), len(labels))
            if sent or not labels:
                judged = judge_report(sent, EndpointJudge(client, one, RubricParams.load()))
                withheld = {"withheld": len(labels) - len(sent)} if len(sent) < len(labels) else {}
                report["judges"][name] = {"model": one.model, **judged, **withheld}
    write_json(paths.REPORTS / "evaluator.json", report)
    cells = [
        (label.layout, f"{label.label_source}: {'pass' if label.qualified else 'fail'}; evaluator: {score:.2f}")
        for label, score in zip(labels, scores, strict=True)
    ]
    rows = [(task, [cell for cell in cells if cell[0].task == task][:COLUMNS]) for task in TASKS]
    write_sheet(paths.SHEETS / "evaluator.png", rows)
    titles = {False: "labelled unqualified, scored high", True: "labelled qualified, scored low"}
    mistakes = worst_mistakes(labels, scores, COLUMNS).items()
    write_sheet(paths.SHEETS / "mistakes.png", [(titles[one], [cells[row] for row in rows]) for one, rows in mistakes])


STAGE = Stage(
    name="evaluate_evaluator",
    description="Measure the evaluator on a balanced test set.",
    version=3,
    changes={
        2: "the sheets also hold their captions as text",
        3: "it says how often the model's prose agrees with its verdict",
    },
    run=run,
    inputs=[paths.ACCEPTED_LABELS, paths.EVALUATOR],
    params=[*MODEL_RUNTIME, "rubric", "judges", "sources", "calls.attempts"],
    outputs=[paths.SHEETS / "evaluator.png", paths.SHEETS / "mistakes.png"],
    metrics=[paths.REPORTS / "evaluator.json"],
    resources="model",
)

if __name__ == "__main__":
    STAGE.main()
