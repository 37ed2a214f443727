"""What each of the generator's speed-ups is worth: `python benchmarks/generator.py`.

Every line is a ratio of CPU times within this run, on the demo's model and one thread.
"""

import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.generator import decoding, training
from layoutloop.params.data import LimitsParams, SyntheticParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.training import RuntimeParams
from layoutloop.training.runtime import Runtime

PARAMS = Path(__file__).resolve().parents[1] / "params.yaml"
STEPS, LAYOUTS_A_SOURCE = 48, 160


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def main() -> None:
    runtime = Runtime.start(RuntimeParams(seed=0, threads=1, device="cpu", precision="auto"))
    params, limits = GeneratorParams.load(PARAMS), LimitsParams.load(PARAMS)
    params = params.model_copy(update={"train": params.train.model_copy(update={"steps": STEPS})})
    layouts = [
        sample.layout
        for name, source in SyntheticParams.load(PARAMS).synthetic.items()
        for sample in synthesise(name, source.model_copy(update={"count": LAYOUTS_A_SOURCE}))
    ]

    def training_time(runtime: Runtime = runtime) -> float:
        def train() -> None:
            training.train_generator(training.new_generator(layouts, params, limits, runtime), layouts, params)

        # The first pass pays for compiling kernels, which a long training does not notice.
        return min(cpu_seconds(train) for _ in range(2))

    ours = training_time()
    with patch.object(training, "batch_by_length", lambda rows, *_: rows):
        print(f"training on unsorted batches: {training_time() / ours:.2f} times as long")
    with patch.object(training, "_AnswerTrainer", training.SFTTrainer):
        print(f"training with TRL's own loss: {training_time() / ours:.2f} times as long")
    if runtime.bf16:
        print(f"training in fp32, not bf16: {training_time(replace(runtime, bf16=False)) / ours:.2f} times as long")

    generator = training.new_generator(layouts, params, limits, runtime)
    briefs = [layout.brief() for layout in layouts]

    def decoding_time() -> float:
        return cpu_seconds(lambda: generator.generate(briefs, 1.0, seed=0))

    ours = decoding_time()
    with patch.object(decoding, "_BATCH_SIZE", 1):
        print(f"decoding one brief at a time: {decoding_time() / ours:.2f} times as long")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        main()
