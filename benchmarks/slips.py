"""The evaluator that rule labellers who slip lead to, through `labels admit`: `python benchmarks/slips.py WORKSPACE`.

The workspace must have run `sample`. Each case runs in a copy of it. Its report measures the evaluator against the test
labels, which slipped too, so it is also measured against the rubric, on one test set for all cases.
"""

import subprocess
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

import numpy as np
from ruamel.yaml import YAML

from layoutloop.evaluation.evaluator import balanced
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.params.training import RuntimeParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.graph import dvc_environment
from layoutloop.store.tables import LABELS
from layoutloop.training.runtime import Runtime

# The annotator's and the auditor's error rate, the share of those errors that the inspector misses, and the rounds.
CASES = {
    "nobody slips": (0, 0, 4),
    "each slips on 15%": (0.15, 0.15, 4),
    "each is wrong on 15%": (0.15, 1, 4),
    "each is wrong on 15%, one round": (0.15, 1, 1),
}


def succeeds(*command: str) -> bool:
    return not subprocess.run(command, env=dvc_environment(), stdout=subprocess.DEVNULL, check=False).returncode


def run_stages(*stages: str) -> bool:
    return all(succeeds("dvc", "repro", "--single-item", stage) for stage in stages)


def measure(error: float, miss: float, rounds: int) -> str:
    params = (yaml := YAML()).load(paths.PARAMS)
    params["rule_labellers"].update(annotator_error=error, inspector_miss=miss, auditor_error=error, admit=False)
    params["workflow"]["revisions"] = rounds
    yaml.dump(params, paths.PARAMS)
    if has_stopped := not run_stages("rule_labels", "audit", "labels"):
        assert succeeds("layoutloop", "labels", "admit") and run_stages("rule_labels", "audit", "labels")
    assert run_stages("reasoning", "evaluator", "evaluate_evaluator")

    rubric, labels = load_rubric(), list(LABELS.read(paths.ACCEPTED_LABELS))
    truths = [replace(one, qualified=not find_faults(one.layout, rubric)) for one in labels]
    right = np.mean([one.qualified == truth.qualified for one, truth in zip(labels, truths, strict=True)])
    test = list(balanced(sorted((one for one in truths if one.split == "test"), key=lambda one: one.id), seed=0))
    scores = LayoutEvaluator.load(paths.EVALUATOR, Runtime.start(RuntimeParams.load())).score([t.layout for t in test])
    report = read_json(paths.REPORTS / "evaluator.json")
    return (
        f"{len(labels):,} labels, {'admitted' if has_stopped else 'accepted'}, {right:.1%} right; accuracy "
        f"{report['accuracy']['overall']:.3f} in the report ({report['layouts']['overall']} layouts), and "
        f"{np.mean((scores > 0.5) == [one.qualified for one in test]):.3f} against the rubric ({len(test)} layouts)"
    )


if __name__ == "__main__":
    for name, case in CASES.items():
        with TemporaryDirectory() as scratch, chdir(copytree(sys.argv[1], Path(scratch, "copy"), symlinks=True)):
            print(f"{name}: {measure(*case)}", flush=True)
