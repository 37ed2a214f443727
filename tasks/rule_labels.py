"""Labels the candidates by rule, batch by batch, through annotation, inspection and audit."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice

import numpy as np

from layoutloop.labeling.rules import label_by_rules
from layoutloop.layout.samples import Label, not_accepted
from layoutloop.params.labels import RuleLabellerParams, WorkflowParams
from layoutloop.params.training import RuntimeParams
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.tables import CANDIDATES, LABELS
from layoutloop.tasks.stage import Stage


def run() -> None:
    rubric, workflow, slips = load_rubric(), WorkflowParams.load(), RuleLabellerParams.load()
    candidates, rng = CANDIDATES.read(paths.CANDIDATES), np.random.default_rng(RuntimeParams.load().seed)
    audits: list[dict[str, object]] = []

    def accepted() -> Iterator[Label]:
        for number, batch in enumerate(iter(lambda: list(islice(candidates, workflow.batch_size)), []), start=1):
            name = f"rules-{number:04d}"
            labels, history = label_by_rules(name, batch, rubric, workflow, slips, rng)
            origin = {"label_source": "rules", **({"admitted": True} if not_accepted(labels) else {})}
            audits.extend({"batch": name, **asdict(audit), **origin} for audit in history)
            yield from labels

    LABELS.write(paths.RULE_LABELS, accepted())
    write_json(paths.RULE_AUDITS, audits)


STAGE = Stage(
    name="rule_labels",
    description="Annotate, inspect and audit the candidates by rule.",
    version=1,
    run=run,
    inputs=[paths.CANDIDATES, paths.CONVENTIONS],
    params=["runtime.seed", "rubric", "workflow", "rule_labellers"],
    outputs=[paths.RULE_LABELS, paths.RULE_AUDITS],
)

if __name__ == "__main__":
    STAGE.main()
