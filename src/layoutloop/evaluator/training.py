"""Trains the evaluator from the generator's weights, on verdicts and reasoning together (Uni-Layout 4.3.3)."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import torch
from torch import Tensor

from layoutloop.evaluator.comparisons import Values, compare, deciding, for_the_vlm, is_held_out, thinned
from layoutloop.evaluator.drawing import DrawingBranch
from layoutloop.evaluator.ensemble import DRAWING, GEOMETRY, LIKENESS, VLM, Branch, Ensemble, fit_stack
from layoutloop.evaluator.geometry import GeometryBranch
from layoutloop.evaluator.likeness import LikenessBranch
from layoutloop.evaluator.model import EvaluatorNetwork, LayoutEvaluator
from layoutloop.evaluator.processor import prompt_phrases
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.samples import OWN_ADS, Label, Preference, is_flat
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.params.training import TrainParams
from layoutloop.training.batches import Rows, batch_by_length, draw_rows
from layoutloop.training.early_stopping import EarlyStopping
from layoutloop.training.held_out import HeldOut
from layoutloop.training.trainer import TrainingRun
from layoutloop.vlm.model import LayoutTokens, LayoutVLM, TokenizedExample, TokenizedExamples
from layoutloop.vlm.pretrained import adapted

_MOST_PHRASES, _MOST_CHECKED = 128, 256
_BETWEEN_PHRASES = re.compile(r"\d+|(?<=[.,])(?= )")


def new_evaluator(vlm: LayoutVLM, reasoning: Iterable[str], marks: Sequence[str]) -> LayoutEvaluator:
    """Takes over `vlm`. If it knows no language, each recurring phrase becomes one token, to keep sequences short."""
    if vlm.pretrained is None:
        counts = Counter(phrase for text in reasoning for phrase in _BETWEEN_PHRASES.split(text) if len(phrase) > 3)
        recurring = [phrase for phrase, count in counts.most_common(_MOST_PHRASES) if count > 1]
        vlm.add_phrases([*prompt_phrases(vlm, marks), *recurring])
    return LayoutEvaluator(vlm, EvaluatorNetwork(vlm.model), marks)


def grown_evaluator(earlier: LayoutEvaluator, tokens: LayoutTokens, marks: Sequence[str]) -> LayoutEvaluator:
    """Takes over its vision-language model and its head. Branches are fitted anew, on the labels at hand."""
    return LayoutEvaluator(earlier.vlm.grown(tokens), earlier.network, marks)


def train_evaluator(
    evaluator: LayoutEvaluator,
    labels: Sequence[Label],
    reasoning: Mapping[str, str],
    schedule: TrainParams,
    lora_rank: int = 0,
    held_out: Sequence[Label] = (),
    patience: int = 0,
) -> None:
    """Every task and verdict is drawn equally often. A label whose id is not in `reasoning` trains the head.

    With `patience`, it stops early on the loss of the labels `held_out`.
    """
    vlm, rng = evaluator.vlm, np.random.default_rng(evaluator.vlm.runtime.seed)
    examples, training = _Examples("train", evaluator, labels, reasoning), TrainingRun(schedule, vlm.runtime)
    rows = examples.draw(schedule.steps * schedule.batch_size, schedule.batch_size, rng)
    stopping = unseen = None
    if held_out and (patience or vlm.runtime.curves.detailed):
        checked = _Examples("held-out", evaluator, held_out, reasoning)
        count = ceil(min(2 * len(held_out), _MOST_CHECKED) / schedule.batch_size) * schedule.batch_size
        parts = checked.draw(count, schedule.batch_size, rng).reshape(-1, training.part_size).tolist()

        def loss_of(network: torch.nn.Module) -> float:
            batches = (vlm.runtime.on_device(checked.batch(part)) for part in parts)
            return float(np.mean([network(**batch)["loss"].item() for batch in batches]))

        stopping = EarlyStopping(loss_of, patience, schedule.steps) if patience else None
        unseen = HeldOut([row for part in parts for row in part], lambda part, _: checked.batch(part))

    def words_a_part(batch: list[int]) -> dict[str, Tensor]:
        return {
            "words_a_part": torch.tensor(max(int(examples.stored.answer_lengths[batch].sum()), 1) / vlm.runtime.parts)
        }

    with adapted(vlm, lora_rank):
        collator = training.collator(rows, lambda part, _: examples.batch(part), words_a_part)
        training.fit(evaluator.network, data_collator=collator, stopping=stopping, held_out=unseen)


class _Examples:
    def __init__(
        self, name: str, evaluator: LayoutEvaluator, labels: Sequence[Label], reasoning: Mapping[str, str]
    ) -> None:
        self.evaluator, vlm = evaluator, evaluator.vlm
        self.groups = [(label.layout.task, label.qualified) for label in labels]
        self.weights = np.array([label.weight for label in labels], dtype=np.float32)

        def example_of(row: int) -> TokenizedExample:
            label = labels[row]
            return replace(
                evaluator.tokenize(label.layout, open_picture(label.rendering) if label.rendering else None),
                answer=[*vlm.text(reasoning[label.id]), vlm.tokenizer.eos_token_id] if label.id in reasoning else (),
            )

        self.stored = TokenizedExamples(name, len(labels), example_of, vlm.runtime)

    def draw(self, count: int, batch_size: int, rng: np.random.Generator) -> Rows:
        rows = draw_rows(self.groups, lambda _: 1, count, rng)
        return batch_by_length(rows, self.stored.lengths, batch_size, rng)

    def batch(self, rows: list[int]) -> dict[str, Tensor]:
        verdicts = torch.tensor([int(self.groups[row][1]) for row in rows])
        batch = {**self.evaluator.batch(self.stored.at(rows)), "qualified": verdicts}
        if self.weights.min() < 1:
            batch["weights"] = torch.tensor(self.weights[rows])
        return batch


def with_ensemble(
    evaluator: LayoutEvaluator, given: Sequence[Label], pairs: Sequence[Preference], params: EvaluatorParams
) -> LayoutEvaluator:
    """Fits the further branches on the labels and pairs, and weighs them against the vision-language model.

    Flat pictures bring the drawing branch, and the team's own ads the likeness branch.
    """
    labels, ads = (
        deciding(given, pairs),
        {one.id: one.layout for one in given if one.batch == OWN_ADS and one.qualified},
    )
    layouts, comparisons = compare(labels, thinned(pairs))
    flat, fitted = list(map(is_flat, layouts)), dict[str, tuple[Branch, Values]]()
    # Trees would learn only the few ways in which the copies were spoiled.
    is_by_ads = bool(labels) and labels[0].batch == OWN_ADS
    if GEOMETRY in params.branches and not all(flat) and not is_by_ads:
        fitted[GEOMETRY] = GeometryBranch.fit(layouts, comparisons)
    if (DRAWING in params.branches and not is_by_ads) or any(flat):
        fitted[DRAWING] = DrawingBranch.fit(params.encoder, layouts, comparisons)
    if ads and not all(flat):
        fitted[LIKENESS] = LikenessBranch.fit(ads, layouts, [one.sample_id for one in labels], comparisons)
    branches, held_out = {name: one[0] for name, one in fitted.items()}, {name: one[1] for name, one in fitted.items()}
    share = params.calibration_share
    unseen = [row for row, one in enumerate(labels) if one.layout.elements and is_held_out(one, share)]
    if unseen and for_the_vlm(given, params):
        held_out[VLM] = np.full(len(layouts), np.nan)
        held_out[VLM][unseen] = evaluator.log_odds([layouts[row] for row in unseen])
    return replace(evaluator, ensemble=Ensemble(branches, fit_stack(held_out, comparisons)))
