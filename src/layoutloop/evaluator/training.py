"""Trains the evaluator from the generator's weights, on verdicts and reasoning together (Uni-Layout 4.3.3)."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from transformers import Trainer, TrainingArguments

from layoutloop.evaluator.model import Judge, LayoutEvaluator
from layoutloop.evaluator.processor import prompt_phrases
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.samples import Label
from layoutloop.params.training import Schedule
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.training.trainer import optimizers, run_trainer, trainer_settings
from layoutloop.vlm.model import LayoutVLM

_MOST_PHRASES = 128
_BETWEEN_PHRASES = re.compile(r"\d+|(?<=[.,])(?= )")


def new_evaluator(vlm: LayoutVLM, reasoning: Sequence[str], marks: Sequence[str]) -> LayoutEvaluator:
    """Takes over `vlm`. Each phrase that recurs in the reasoning becomes one token, which keeps sequences short."""
    counts = Counter(phrase for text in reasoning for phrase in _BETWEEN_PHRASES.split(text) if len(phrase) > 3)
    recurring = [phrase for phrase, count in counts.most_common(_MOST_PHRASES) if count > 1]
    vlm.add_phrases([*prompt_phrases(vlm.tokens.labels, vlm.element_ids), *recurring])
    return LayoutEvaluator(vlm, Judge(vlm.model), marks)


def train_evaluator(
    evaluator: LayoutEvaluator, labels: Sequence[Label], reasoning: Mapping[str, str], schedule: Schedule
) -> None:
    """Every task and verdict is drawn equally often. A label whose id is not in `reasoning` trains the head."""
    vlm = evaluator.vlm
    examples = [
        replace(
            evaluator.exchange(label.layout, open_picture(label.rendering) if label.rendering else None),
            answer=[*vlm.text(reasoning[label.id]), vlm.tokenizer.eos_token_id] if label.id in reasoning else (),
        )
        for label in labels
    ]
    verdicts = torch.tensor([int(label.qualified) for label in labels])

    def collate(rows: list[int]) -> dict[str, Tensor]:
        return {**evaluator.batch([examples[row] for row in rows]), "qualified": verdicts[rows]}

    rng, groups = np.random.default_rng(vlm.runtime.seed), [(label.layout.task, label.qualified) for label in labels]
    rows = draw_rows(groups, lambda _: 1, schedule.steps * schedule.batch_size, rng)
    trainer = Trainer(
        model=evaluator.judge,
        args=TrainingArguments(**trainer_settings(schedule, vlm.runtime)),
        data_collator=collate,
        train_dataset=batch_by_length(rows, list(map(len, examples)), schedule.batch_size, rng).tolist(),
        optimizers=optimizers(evaluator.judge, schedule, vlm.runtime),
    )
    trainer.model_accepts_loss_kwargs = False
    run_trainer(trainer)
