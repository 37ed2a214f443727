"""Supervised training on all four tasks at once (Uni-Layout Eq. 3), with TRL's SFTTrainer."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor
from trl import SFTConfig, SFTTrainer

from layoutloop.datasets.selection import OPEN_TASKS
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.instruction import class_of, example_for, instruction_phrases
from layoutloop.layout.records import Layout
from layoutloop.params.data import LimitsParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.store import paths
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.training.held_out import HeldOut
from layoutloop.training.runtime import Runtime
from layoutloop.training.trainer import TrainingRun
from layoutloop.vlm.backbone import build_llava
from layoutloop.vlm.model import IGNORED, LayoutTokens, LayoutVLM, TokenizedExample, TokenizedExamples, answer_log_probs
from layoutloop.vlm.pretrained import adapted, load_pretrained


class _AnswerTrainer(SFTTrainer):
    """The same loss from plain logits. TRL's chunked head suits large vocabularies, and slows a CPU step."""

    def compute_loss(self, model: Any, inputs: dict[str, Tensor], *_: Any, num_items_in_batch: Tensor) -> Tensor:
        # The count is of the whole batch's answer tokens, and the processes' gradients are averaged.
        return -answer_log_probs(model, inputs).sum() * self.accelerator.num_processes / num_items_in_batch


def new_generator(
    layouts: Sequence[Layout],
    params: GeneratorParams,
    limits: LimitsParams,
    runtime: Runtime,
    earlier: Path | None = None,
) -> LayoutGenerator:
    """Its vocabulary covers the domains, labels and copy of `layouts`. `earlier` is a generator to start from."""
    labels = defaultdict[str, set[str]](set)
    for layout in layouts:
        labels[layout.domain].update(layout.labels, map(class_of, layout.elements if params.roles else ()))
    domains = sorted(labels)
    tokens = LayoutTokens(
        params.bins,
        {domain: sorted(labels[domain]) for domain in domains},
        {domain: limits.elements_in(domain) for domain in domains},
    )
    if params.pretrained and Path(params.pretrained.model, paths.MANIFEST).is_file():
        earlier = earlier or Path(params.pretrained.model)
    if earlier:
        return LayoutGenerator(LayoutVLM.load(earlier, runtime, to_train=True).grown(tokens), params.copy_tokens)
    if params.pretrained is None:
        copy = (f" {element.text}" for layout in layouts for element in layout.elements if element.text)
        model, processor = build_llava(params.backbone, copy, instruction_phrases(domains))
    else:
        model, processor = load_pretrained(params.pretrained)
    vlm = LayoutVLM.extend(model, processor, tokens, (params.pretrained or params.backbone).picture_size, runtime)
    vlm.pretrained = params.pretrained.model if params.pretrained else None
    vlm.true_colours = bool(params.pretrained) if params.true_colours == "auto" else params.true_colours
    return LayoutGenerator(vlm, params.copy_tokens)


def _loss_a_token(model: Any, batch: dict[str, Tensor]) -> Tensor:
    return -answer_log_probs(model, batch).sum() / (batch["labels"] != IGNORED).sum()


def train_generator(
    generator: LayoutGenerator, layouts: Sequence[Layout], params: GeneratorParams, held_out: Sequence[Layout] = ()
) -> None:
    vlm, schedule = generator.vlm, params.train
    rng = np.random.default_rng(vlm.runtime.seed)
    tasks = [layout.task for layout in layouts]
    drawn = draw_rows(tasks, params.task_weights.get, schedule.steps * schedule.batch_size, rng)
    is_open = (rng.random(len(drawn)) < params.open_share) & np.isin(tasks, OPEN_TASKS)[drawn]
    variants, rows = np.unique(np.stack([drawn, is_open], axis=1), axis=0, return_inverse=True)

    def example_of(variant: int) -> TokenizedExample:
        row, opened = variants[variant]
        return example_for(vlm, layouts[row], generator.copy_tokens, is_open=opened)

    examples = TokenizedExamples("train", len(variants), example_of, vlm.runtime)
    rows = batch_by_length(rows, examples.lengths, schedule.batch_size, rng)
    training = TrainingRun(schedule, vlm.runtime)
    collator = training.collator(rows, lambda part, _: vlm.batch(examples.at(part)))
    known = (layout for layout in held_out if not generator.objection(layout))
    checked = sorted((example_for(vlm, layout, generator.copy_tokens, is_open=False) for layout in known), key=len)
    with adapted(vlm, params.lora_rank):
        training.fit(
            vlm.model,
            kind=_AnswerTrainer,
            config=SFTConfig,
            settings={"max_length": None, "dataset_kwargs": {"skip_prepare_dataset": True}},
            data_collator=collator,
            held_out=HeldOut(
                range(len(checked)), lambda part, _: vlm.batch([checked[row] for row in part]), _loss_a_token
            ),
            processing_class=vlm.processor,
        )
