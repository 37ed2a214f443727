"""Uni-Layout's evaluator on SmolVLM, beside the probe: `python benchmarks/backbone.py FOLDER`.

FOLDER is that of `ratings.py`. Each seed takes its first fold there: 240 verdicts to learn from, and 60 pages to test
on. The settings are `small-vlm`'s, for three passes. No teacher wrote reasoning, so the loss is the verdict's alone.
The untrained model is asked in plain words, and its bar is the median of its answers on the training pages.
"""

import csv
import sys
import time
from pathlib import Path

import numpy as np
import torch
from ratings import SEEDS, Pages
from ruamel.yaml import YAML
from transformers import set_seed
from transformers.modeling_outputs import BaseModelOutputWithPooling

from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.evaluator.processor import as_shown
from layoutloop.evaluator.training import train_evaluator
from layoutloop.experiments.evaluator import Recipe, WordClassifier, build
from layoutloop.generator.training import new_generator
from layoutloop.layout.records import Layout
from layoutloop.metrics.statistics import mean_interval
from layoutloop.params.data import LimitsParams
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.training import RuntimeParams
from layoutloop.scaffold.presets import preset_params
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import LayoutVLM, TokenizedExample

PRESET = YAML(typ="safe").load(preset_params("small-vlm"))
QUESTION = "Is this web page visually appealing? Answer yes or no."
STEPS, BATCH_SIZE = 45, 16
RECIPES = {"LoRA, no head": Recipe(head=False), "LoRA and head": Recipe()}
ONE_BOX = Layout(canvas={"width": 1, "height": 1}, elements=[{"label": "text", "box": (0, 0, 1, 1)}])
SEEN: dict[int, torch.Tensor] = {}


class Asked(LayoutEvaluator):
    def tokenize(self, layout: Layout, rendering: object = None) -> TokenizedExample:
        return self.vlm.tokenize(list(self.vlm.text(QUESTION)), as_shown(layout, self.vlm.picture_size))


def fresh(seed: int) -> LayoutVLM:
    """Its vision tower is frozen, so each picture goes through it once."""
    set_seed(seed)
    runtime = Runtime.start(RuntimeParams.from_content(PRESET["runtime"] | {"seed": seed}))
    params, limits = GeneratorParams.from_content(PRESET["generator"]), LimitsParams.from_content(PRESET["limits"])
    vlm = new_generator([ONE_BOX], params, limits, runtime).vlm
    tower = vlm.model.model.vision_model
    encode = tower.forward

    def remembered(pixel_values: torch.Tensor, **_: object) -> BaseModelOutputWithPooling:
        keys = [hash(one.numpy().tobytes()) for one in pixel_values]
        with torch.no_grad(), runtime.autocast():
            for key, one in zip(keys, pixel_values, strict=True):
                if key not in SEEN:
                    SEEN[key] = encode(one[None]).last_hidden_state[0].float()
        return BaseModelOutputWithPooling(torch.stack([SEEN[key] for key in keys]))

    tower.forward = remembered
    return vlm


def main(folder: Path) -> None:
    pages, means = Pages(folder / "rated"), dict(list(csv.reader((folder / "ratings.csv").open()))[1:])
    ratings, found = np.array([float(means[one.id]) for one in pages.layouts]), dict[str, list]()
    params = EvaluatorParams.from_content(PRESET["evaluator"])
    schedule = params.train.model_copy(update={"steps": STEPS, "batch_size": BATCH_SIZE})
    untrained = fresh(0)
    asked = Asked(untrained, WordClassifier(untrained), ()).log_odds(pages.layouts)
    for seed in SEEDS:
        trained, held = pages.folds(seed)[0]
        verdicts = ratings > np.median(ratings[trained])
        labels = [pages.label(row, bool(verdicts[row])) for row in trained]
        log_odds = {"untrained": asked[held] - np.median(asked[trained])}
        for name, recipe in RECIPES.items():
            evaluator, started = build(recipe, fresh(seed), ()), time.process_time()
            train_evaluator(evaluator, labels, {}, schedule, params.lora_rank)
            log_odds[name] = evaluator.log_odds([pages.layouts[row] for row in held])
            print(f"{name}: {time.process_time() - started:.0f} CPU-seconds", flush=True)
        log_odds["the probe"] = pages.log_odds("drawing", labels, [])[held]
        for name, own in log_odds.items():
            figures = np.corrcoef(own, ratings[held])[0, 1], np.mean((own > 0) == verdicts[held])
            found.setdefault(name, []).append(figures)
            print(f"seed {seed} | {name} | r {figures[0]:.3f} | accuracy {figures[1]:.3f}", flush=True)
    for name, figures in found.items():
        print(name, *(mean_interval(list(one)) for one in zip(*figures, strict=True)), sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
