"""Uni-Layout's Table 2, each row adding a part to the one before, and then our marks in the picture."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import set_seed

from layoutloop.errors import UserError
from layoutloop.evaluation.evaluator import balanced_test_set, evaluator_report
from layoutloop.evaluator.model import EvaluatorNetwork, LayoutEvaluator
from layoutloop.evaluator.processor import geometry_prompt
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.layout.records import TASKS, Layout
from layoutloop.layout.samples import Label
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.params.training import ExperimentParams
from layoutloop.store import paths
from layoutloop.store.spool import Spool, SpooledMapping
from layoutloop.store.tables import LABELS, REASONING
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import LayoutVLM, TokenizedExample


@dataclass(frozen=True)
class Recipe:
    joint: bool = True
    picture: bool = True
    head: bool = True
    reasoning: bool = True
    marks: tuple[str, ...] = ()


VARIANTS = {
    "separate": Recipe(joint=False, picture=False, head=False, reasoning=False),
    "joint": Recipe(picture=False, head=False, reasoning=False),
    "+ picture": Recipe(head=False, reasoning=False),
    "+ head": Recipe(reasoning=False),
    "+ reasoning": Recipe(),
    "+ subjects and guides": Recipe(marks=("subjects", "guides")),
    "+ intersections": Recipe(marks=("intersections", "subjects", "guides")),
}


class WordClassifier(EvaluatorNetwork):
    """Has no head: the language model learns to answer in a word, and the likelier of the two is its verdict."""

    def __init__(self, vlm: LayoutVLM) -> None:
        super().__init__(vlm.model)
        del self.head
        words = (" No", " Yes") if vlm.pretrained else ("No", "Yes")  # as a chat model begins its answer
        self.words = torch.tensor([vlm.text(word)[0] for word in words], device=vlm.model.device)

    def forward(
        self,
        prompt_ends: Tensor,
        labels: Tensor,
        qualified: Tensor | None = None,
        weights: Tensor | None = None,
        words_a_part: Tensor | None = None,
        **inputs: Any,
    ) -> Any:
        hidden = self.model.base_model(**inputs, use_cache=False).last_hidden_state
        logits = self.model.get_output_embeddings()(hidden[torch.arange(len(hidden)), prompt_ends]).float()
        if qualified is None:
            return {"logits": logits[:, self.words]}
        losses = cross_entropy(logits, self.words[qualified], reduction="none")
        return {"loss": (losses if weights is None else weights * losses).mean(), "logits": logits[:, self.words]}


class BlindEvaluator(LayoutEvaluator):
    def tokenize(self, layout: Layout, rendering: Image.Image | None = None) -> TokenizedExample:
        return self.vlm.tokenize(geometry_prompt(self.vlm, layout), None)


def build(recipe: Recipe, vlm: LayoutVLM, reasoning: Iterable[str]) -> LayoutEvaluator:
    whole = new_evaluator(vlm, reasoning, recipe.marks)
    kind = LayoutEvaluator if recipe.picture else BlindEvaluator
    return kind(vlm, whole.network if recipe.head else WordClassifier(vlm), whole.marks)


def measure(variant: str, runtime: Runtime) -> dict[str, float | None]:
    """Accuracy, uncalibrated, on one balanced test set. Separate models share the steps, so all see as many labels."""
    recipe, params = VARIANTS[variant], EvaluatorParams.load()
    reasoning = SpooledMapping((entry.id, entry.text) for entry in REASONING.read(paths.REASONING) if recipe.reasoning)
    if recipe.reasoning and not reasoning:
        raise UserError("no label has reasoning; set evaluator.vlm_minimum to 0, and run `layoutloop run reasoning`")
    test = balanced_test_set(paths.ACCEPTED_LABELS, seed=0)
    tasks = [task for task in TASKS if any(label.layout.task == task for label in test)]
    groups = [tasks] if recipe.joint else [[task] for task in tasks]
    schedule = params.train.model_copy(update={"steps": max(ExperimentParams.load().evaluator_steps // len(groups), 1)})
    scores = np.empty(len(test))
    for group in groups:
        set_seed(runtime.seed)
        evaluator = build(recipe, LayoutVLM.load(paths.GENERATOR, runtime, to_train=True), reasoning.values())
        labels: Iterable[Label] = (
            replace(label, rendering=None)
            for task in group
            for label in LABELS.read(paths.ACCEPTED_LABELS, split="train", task=task)
        )
        train_evaluator(evaluator, Spool(labels), reasoning, schedule, params.lora_rank)
        rows = [row for row, label in enumerate(test) if label.layout.task in group]
        scores[rows] = evaluator.score([test[row].layout for row in rows])
    accuracy = evaluator_report(test, scores)["accuracy"]
    return {name: accuracy[name] for name in ("overall", *TASKS)}
