"""Trains the evaluator from the generator's weights, on verdicts and reasoning together (Uni-Layout 4.3.3)."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from layoutloop.evaluator.model import EvaluatorNetwork, LayoutEvaluator
from layoutloop.evaluator.processor import prompt_phrases
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.samples import Label
from layoutloop.params.training import TrainParams
from layoutloop.store.spool import Spool
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.training.trainer import TrainingRun
from layoutloop.vlm.model import LayoutVLM
from layoutloop.vlm.pretrained import adapted

_MOST_PHRASES = 128
_BETWEEN_PHRASES = re.compile(r"\d+|(?<=[.,])(?= )")


def new_evaluator(vlm: LayoutVLM, reasoning: Iterable[str], marks: Sequence[str]) -> LayoutEvaluator:
    """Takes over `vlm`. If it knows no language, each recurring phrase becomes one token, to keep sequences short."""
    if vlm.pretrained is None:
        counts = Counter(phrase for text in reasoning for phrase in _BETWEEN_PHRASES.split(text) if len(phrase) > 3)
        recurring = [phrase for phrase, count in counts.most_common(_MOST_PHRASES) if count > 1]
        vlm.add_phrases([*prompt_phrases(vlm.tokens.labels, vlm.element_ids), *recurring])
    return LayoutEvaluator(vlm, EvaluatorNetwork(vlm.model), marks)


def train_evaluator(
    evaluator: LayoutEvaluator,
    labels: Sequence[Label],
    reasoning: Mapping[str, str],
    schedule: TrainParams,
    lora_rank: int = 0,
) -> None:
    """Every task and verdict is drawn equally often. A label whose id is not in `reasoning` trains the head."""
    vlm = evaluator.vlm
    groups = [(label.layout.task, label.qualified) for label in labels]
    verdicts = torch.tensor([int(qualified) for _, qualified in groups])
    examples = Spool(
        replace(
            evaluator.tokenize(label.layout, open_picture(label.rendering) if label.rendering else None),
            answer=[*vlm.text(reasoning[label.id]), vlm.tokenizer.eos_token_id] if label.id in reasoning else (),
        )
        for label in labels
    )

    def collate(rows: list[int], _: np.random.Generator) -> dict[str, Tensor]:
        return {**evaluator.batch([examples[row] for row in rows]), "qualified": verdicts[rows]}

    rng = np.random.default_rng(vlm.runtime.seed)
    rows = draw_rows(groups, lambda _: 1, schedule.steps * schedule.batch_size, rng)
    rows = batch_by_length(rows, list(map(len, examples)), schedule.batch_size, rng)
    training = TrainingRun(schedule, vlm.runtime)
    with adapted(vlm, lora_rank):
        training.fit(evaluator.network, data_collator=training.collator(rows, collate))
