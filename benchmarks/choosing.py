"""Accuracy against the number of labels, by how they are chosen: `python benchmarks/choosing.py WORKSPACE`.

WORKSPACE has run as far as `reasoning`. Its rule labels stand in for people's: a verdict is looked up once its layout
is chosen. Both ways share a random first batch. Each evaluator starts from the generator's weights.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from os import chdir

import numpy as np

from layoutloop.evaluation.evaluator import balanced
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.labeling.choosing import choose, choose_at_random
from layoutloop.params.evaluator import EvaluatorParams, ProcessorParams
from layoutloop.params.labels import PeopleParams
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.tables import LABELS, REASONING
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import LayoutVLM

SEEDS, TOTALS = (0, 1, 2), (100, 200, 400)
STEPS, BATCH_SIZE, TEST_LAYOUTS = 100, 16, 800


def curves(seed: int) -> dict[str, list[float]]:
    runtime = RuntimeParams.load().model_copy(update={"seed": seed, "threads": 1})
    schedule = EvaluatorParams.load().train.model_copy(update={"steps": STEPS, "batch_size": BATCH_SIZE})
    people, labels = PeopleParams.load(), list(LABELS.read(paths.ACCEPTED_LABELS, split="train"))
    reasoning = {entry.id: entry.text for entry in REASONING.read(paths.REASONING)}
    test = list(balanced(LABELS.read(paths.ACCEPTED_LABELS, split="test"), 0))
    pairs = np.random.default_rng(0).permutation(len(test) // 2)[: TEST_LAYOUTS // 2]
    test = [test[2 * pair + side] for pair in pairs for side in (0, 1)]

    def more(known: list[int], count: int, evaluator: LayoutEvaluator | None) -> list[int]:
        rng, rest = np.random.default_rng([seed, len(known)]), sorted(set(range(len(labels))) - set(known))
        tasks = [labels[row].layout.task for row in rest]
        pool = [rest[row] for row in choose_at_random(tasks, count * people.pool, rng)]
        layouts, unsure = [labels[row].layout for row in pool], round(people.unsure_share * count) if evaluator else 0
        scores = evaluator.score(layouts) if evaluator else np.zeros(len(pool))
        return known + [pool[row] for row in choose([one.task for one in layouts], scores, count, unsure, rng)]

    def trained(known: list[int]) -> tuple[LayoutEvaluator, float]:
        chosen, vlm = [labels[row] for row in known], LayoutVLM.load(paths.GENERATOR, Runtime.start(runtime))
        evaluator = new_evaluator(vlm, [reasoning[label.id] for label in chosen], ProcessorParams.load().marks)
        train_evaluator(evaluator, chosen, reasoning, schedule)
        passed = evaluator.score([label.layout for label in test]) > 0.5
        return evaluator, float(np.mean(passed == [label.qualified for label in test]))

    start = more([], TOTALS[0], None)
    first, accuracy = trained(start)
    accuracies = {"random": [accuracy], "least sure": [accuracy]}
    for way, curve in accuracies.items():
        known, evaluator = start, first
        for before, after in pairwise(TOTALS):
            known = more(known, after - before, None if way == "random" else evaluator)
            evaluator, accuracy = trained(known)
            curve.append(accuracy)
    return accuracies


if __name__ == "__main__":
    chdir(sys.argv[1])
    with ProcessPoolExecutor(len(SEEDS)) as pool:
        runs = list(pool.map(curves, SEEDS))
    for way in runs[0]:
        for total, values in zip(TOTALS, np.transpose([run[way] for run in runs]), strict=True):
            print(f"{way}, {total} labels: {values.mean():.3f} (seeds: {', '.join(f'{one:.3f}' for one in values)})")
