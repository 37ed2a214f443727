"""Candidates for labelling (sample, draw, score), against the way that Uni-Layout's released script does it.

python benchmarks/candidates.py WORKSPACE
"""

import contextlib
import sys
import time
from collections.abc import Callable
from typing import TypeVar

from layoutloop.datasets.selection import pick_per_task
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.params.training import RuntimeParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.training.runtime import Runtime

Result = TypeVar("Result")

BRIEFS_A_TASK, ONE_BY_ONE = 80, 32


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def main() -> None:
    runtime = Runtime.start(RuntimeParams.load())
    generator, evaluator = (
        LayoutGenerator.load(paths.GENERATOR, runtime),
        LayoutEvaluator.load(paths.EVALUATOR, runtime),
    )
    samples = list(pick_per_task(SAMPLES.read(paths.SAMPLES, split="calibration"), BRIEFS_A_TASK, runtime.seed))
    briefs = [sample.layout.brief() for sample in samples]
    layouts, sampling = timed(lambda: generator.generate(briefs, 1.0, runtime.seed))
    _, drawing = timed(lambda: [evaluator.tokenize(layout) for layout in layouts])
    _, judging = timed(lambda: evaluator.score(layouts))
    few = briefs[:: max(len(briefs) // ONE_BY_ONE, 1)]
    _, theirs = timed(lambda: [evaluator.explain(generator.generate([brief], 1.0, runtime.seed)[0]) for brief in few])
    ours = sampling + judging
    print(f"{theirs / len(few) / (ours / len(briefs)):.1f} times as fast as a call for each layout and each verdict")
    shares = {"sampling": sampling, "drawing": drawing, "scoring": judging - drawing}
    print("of our time:", ", ".join(f"{name} {seconds / ours:.0%}" for name, seconds in shares.items()))


if __name__ == "__main__":
    with contextlib.chdir(sys.argv[1]):
        main()
