"""Constrained, batched sampling from the generator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from layoutloop.batching import Seed, generators
from layoutloop.generator.grammar import answer_grammar, longest_answer
from layoutloop.generator.instruction import in_classes, in_labels, knows_roles, prompt_for
from layoutloop.layout.records import PHOTO, Brief, Layout
from layoutloop.params.design import DesignParams
from layoutloop.store.manifest import read_manifest
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.description import objection_to
from layoutloop.vlm.model import LayoutVLM, TokenizedExample

_BATCH_SIZE = 160
# A 7B model's cache takes a gigabyte for each row.
_CACHE_BYTES = 8 * 2**30


@dataclass(frozen=True)
class Completion:
    """A sampled layout, with the very tokens that were sampled."""

    layout: Layout
    example: TokenizedExample


class _Answer:
    """One row's way through the grammar. Its randomness is its own, so its batch cannot change what it draws."""

    def __init__(self, vlm: LayoutVLM, brief: Brief, temperature: float, rng: np.random.Generator) -> None:
        self.grammar, self.temperature, self.rng = answer_grammar(vlm, brief), temperature, rng
        self.choices = next(self.grammar)
        self.tokens: list[int] = []
        self.layout: Layout | None = None

    def advance(self, logits: np.ndarray) -> int:
        if self.layout is None:
            noise = self.rng.gumbel(size=len(self.choices))
            choice = int((logits[self.choices] + self.temperature * noise).argmax())
            self.tokens.append(int(self.choices[choice]))
            try:
                self.choices = self.grammar.send(choice)
            except StopIteration as finished:
                self.layout = finished.value
        return self.tokens[-1]


class _Sampler:
    """A logits processor: draws each row's token, and leaves greedy decoding no other."""

    def __init__(self, answers: list[_Answer]) -> None:
        self.answers = answers

    def __call__(self, input_ids: Tensor, scores: Float[Tensor, "rows tokens"]) -> Float[Tensor, "rows tokens"]:
        drawn = [answer.advance(logits) for answer, logits in zip(self.answers, scores.cpu().numpy(), strict=True)]
        forced = torch.full_like(scores, -torch.inf)
        forced[range(len(drawn)), drawn] = 0
        return forced


def rows_at_once(config: Any, tokens: int) -> int:
    text = config.get_text_config()
    keys_and_values = 2 * text.num_hidden_layers * text.hidden_size * tokens * torch.float32.itemsize
    return min(max(_CACHE_BYTES // keys_and_values, 1), _BATCH_SIZE)


@dataclass(frozen=True)
class LayoutGenerator:
    vlm: LayoutVLM
    copy_tokens: int

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "LayoutGenerator":
        return cls(LayoutVLM.load(folder, runtime), read_manifest(folder)["copy_tokens"])

    def save(self, folder: Path, **entries: Any) -> None:
        self.vlm.save(folder, copy_tokens=self.copy_tokens, **entries)

    @staticmethod
    def domains_in(manifest: dict[str, Any]) -> Sequence[str]:
        return list(manifest["tokens"]["labels"])

    @staticmethod
    def sampling_in(params: Path, *, for_design: bool) -> float:
        """The temperature."""
        return DesignParams.load(params).temperature if for_design else 1.0

    @property
    def picture_side(self) -> int:
        return self.vlm.picture_size

    @property
    def places_photos(self) -> bool:
        return knows_roles(self.vlm) and PHOTO in self.vlm.element_ids

    def objection(self, brief: Brief) -> str | None:
        return objection_to(self.vlm, brief)

    def generate(self, briefs: Sequence[Brief], temperature: float | Sequence[float], seed: Seed) -> list[Layout]:
        """A layout for each brief, with the brief's elements first and in order."""
        return [draw.layout for draw in self.draw(briefs, temperature, seed)]

    def draw(self, briefs: Sequence[Brief], temperature: float | Sequence[float], seed: Seed) -> list[Completion]:
        vlm, asked = self.vlm, briefs
        distinct = {key: in_classes(vlm, brief) for key, brief in {id(brief): brief for brief in asked}.items()}
        prompt_of = {key: prompt_for(vlm, brief, self.copy_tokens) for key, brief in distinct.items()}
        briefs, prompts = [distinct[id(one)] for one in asked], [prompt_of[id(one)] for one in asked]
        rows = zip(briefs, np.broadcast_to(temperature, len(briefs)), generators(seed, len(briefs)), strict=True)
        answers = [_Answer(vlm, *row) for row in rows]

        def likeness(row: int) -> tuple[bool, bool, int, int]:
            return prompts[row].picture is None, briefs[row].is_open, len(briefs[row].elements), len(prompts[row])

        order = sorted(range(len(briefs)), key=likeness)
        lengths = [longest_answer(vlm, brief) for brief in briefs]
        size = rows_at_once(vlm.model.config, max(map(len, prompts), default=1) + max(lengths, default=0))
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            steps = max(lengths[row] for row in batch)
            self._decode([prompts[row] for row in batch], [answers[row] for row in batch], steps)
        draws = []
        for brief, prompt, answer in zip(asked, prompts, answers, strict=True):
            assert answer.layout is not None
            draws.append(Completion(in_labels(answer.layout, brief), replace(prompt, answer=answer.tokens)))
        return draws

    def _decode(self, prompts: list[TokenizedExample], answers: list[_Answer], steps: int) -> None:
        runtime = self.vlm.runtime
        inputs = runtime.on_device(self.vlm.batch(prompts, pad_left=True))
        del inputs["labels"]
        # Under inference_mode, autocast would cast every weight anew for each token.
        with torch.no_grad(), runtime.sampling_precision():
            self.vlm.model.generate(
                **inputs,
                max_new_tokens=steps,
                do_sample=False,
                use_cache=True,
                logits_processor=[_Sampler(answers)],
                pad_token_id=self.vlm.tokenizer.pad_token_id,
                eos_token_id=self.vlm.tokenizer.eos_token_id,
            )
