"""Whether `small-vlm`'s backbone learns people's taste as the evaluator: `python benchmarks/backbone.py FOLDER`.

FOLDER is as for `ratings.py`. A verdict is a mean rating above the median. Each page is held out once, in three folds.
The rows are those of the paper's Tables 1 and 2, without reasoning, and the drawing branch's probe on the same folds.
"""

import csv
import sys
from collections.abc import Sequence
from contextlib import chdir
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from ratings import Pages
from ruamel.yaml import YAML

from layoutloop.evaluator.model import EvaluatorNetwork, LayoutEvaluator
from layoutloop.evaluator.processor import as_shown
from layoutloop.evaluator.training import train_evaluator
from layoutloop.experiments.evaluator import WordClassifier
from layoutloop.layout.records import Layout
from layoutloop.params.generator import Pretrained
from layoutloop.params.training import RuntimeParams, TrainParams
from layoutloop.scaffold.presets import preset_params
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import LayoutTokens, LayoutVLM, TokenizedExample
from layoutloop.vlm.pretrained import load_pretrained

FOLDS, RANK = 3, 8
SCHEDULE = TrainParams(
    steps=40, batch_size=16, optimizer="adamw", learning_rate=3e-4, decay="linear", weight_decay=0.01
)
QUESTION = "Is this page well designed? Answer yes or no."

_features: dict[bytes, torch.Tensor] = {}


class OfPictures(LayoutEvaluator):
    """A flat picture has no boxes to describe. The vision tower is frozen, so each picture goes through it once."""

    def tokenize(self, layout: Layout, rendering: Image.Image | None = None) -> TokenizedExample:
        return self.vlm.tokenize(list(self.vlm.text(QUESTION)), as_shown(layout, self.vlm.picture_size))

    def batch(self, examples: Sequence[TokenizedExample]) -> dict[str, torch.Tensor]:
        batch, runtime = super().batch(examples), self.vlm.runtime
        batch.pop("pixel_attention_mask", None)
        keys = [one.arrays()["picture"].tobytes() for one in examples]
        for key, pixels in zip(keys, batch.pop("pixel_values"), strict=True):
            if key not in _features:
                with torch.no_grad(), runtime.autocast():
                    found = self.vlm.model.model.get_image_features(pixels[None].to(runtime.device))
                _features[key] = found.pooler_output.float().cpu()
        return batch | {"image_hidden_states": torch.cat([_features[key] for key in keys])}


def evaluator_of(backbone: LayoutVLM, *, with_head: bool) -> OfPictures:
    torch.manual_seed(0)
    vlm = deepcopy(backbone)
    return OfPictures(vlm, EvaluatorNetwork(vlm.model) if with_head else WordClassifier(vlm), ())


def main(folder: Path) -> None:
    runtime = Runtime.start(RuntimeParams(seed=0, threads=1, device="auto", precision="auto"))
    pretrained = Pretrained(**YAML(typ="safe").load(preset_params("small-vlm"))["generator"]["pretrained"])
    tokens = LayoutTokens(2, {"poster": ["text"]}, {"poster": 1})
    backbone = LayoutVLM.extend(*load_pretrained(pretrained), tokens, pretrained.picture_size, runtime)
    backbone.pretrained = pretrained.model
    pages, means = Pages(folder / "rated"), dict(csv.reader((folder / "ratings.csv").read_text().splitlines()))
    ratings = np.array([float(means[one.id]) for one in pages.layouts])
    verdicts, order = ratings > np.median(ratings), np.random.default_rng(0).permutation(len(ratings))

    def report(name: str, log_odds: np.ndarray) -> None:
        right, r = np.mean((log_odds > 0) == verdicts), np.corrcoef(log_odds, ratings)[0, 1]
        print(f"{name} | {right:.3f} | {r:.3f}", flush=True)

    print("evaluator | verdicts right | r")
    report("asked, without training", evaluator_of(backbone, with_head=False).log_odds(pages.layouts))
    for name in ("pixels", "drawing", "LoRA, with the head", "LoRA, in a word"):
        log_odds = np.empty(len(ratings))
        for held in np.array_split(order, FOLDS):
            labels = [pages.label(row, bool(verdicts[row])) for row in order[~np.isin(order, held)]]
            if name in pages.features:
                log_odds[held] = pages.log_odds(name, labels, [])[held]
            else:
                evaluator = evaluator_of(backbone, with_head=name.endswith("head"))
                train_evaluator(evaluator, labels, {}, SCHEDULE, RANK)
                log_odds[held] = evaluator.log_odds([pages.layouts[row] for row in held])
        report(name, log_odds)


if __name__ == "__main__":
    given = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as scratch, chdir(scratch):
        main(given)
