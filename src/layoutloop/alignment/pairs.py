"""Online preference pairs: two answers to a brief from the model as it is now, ranked by the frozen evaluator."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from layoutloop.errors import UserError
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.layout.geometry import covered_area
from layoutloop.layout.records import Brief, Task
from layoutloop.models import Judge
from layoutloop.params.generator import AlignmentParams
from layoutloop.training.batches import batch_by_length, draw_rows
from layoutloop.vlm.model import TokenizedExample

log = logging.getLogger(__name__)

_MOST_ROUNDS_A_BATCH = 20


Encoded = TypeVar("Encoded")


@dataclass(frozen=True)
class Pair(Generic[Encoded]):
    chosen: Encoded
    rejected: Encoded
    delta: float


def round_of_batches(
    generator: LayoutGenerator,
    judge: Judge,
    briefs: Sequence[Brief],
    tasks: Sequence[Task],
    params: AlignmentParams,
    rng: np.random.Generator,
) -> list[list[Pair[TokenizedExample]]]:
    """All passes over one round's pairs. `tasks` are those of the briefs. Every process gets the same batches."""
    pairs, size = list[Pair[TokenizedExample]](), params.train.batch_size
    for _ in range(_MOST_ROUNDS_A_BATCH):
        drawn = [briefs[row] for row in draw_rows(tasks, params.task_weights.get, params.briefs_per_round, rng)]
        pairs += generator.vlm.runtime.map_across_ranks(partial(_pairs, generator, judge, params), drawn, rng)
        if len(pairs) >= size:
            break
    else:
        raise UserError(
            f"the evaluator scores nearly all pairs within align.tie ({params.tie}) of each other, so there is "
            "nothing to align to; train the evaluator longer, lower align.tie or raise align.briefs_per_round"
        )
    lengths = [len(pair.chosen) for pair in pairs]
    passes = (rng.permutation(len(pairs))[: len(pairs) // size * size] for _ in range(params.passes))
    batches = (batch for rows in passes for batch in batch_by_length(rows, lengths, size, rng).reshape(-1, size))
    return [[pairs[row] for row in batch] for batch in batches]


def _pairs(
    generator: LayoutGenerator,
    judge: Judge,
    params: AlignmentParams,
    briefs: Sequence[Brief],
    rng: np.random.Generator,
) -> list[Pair[TokenizedExample]]:
    draws = generator.draw([brief for brief in briefs for _ in range(2)], params.temperature, rng)
    scores = judge.score([draw.layout for draw in draws])
    pairs = []
    for first, second, gap in zip(draws[::2], draws[1::2], scores[::2] - scores[1::2], strict=True):
        chosen, rejected = (first, second) if gap > 0 else (second, first)
        # Small boxes break fewer rules, so such wins would teach the model to draw less.
        by_shrinking = covered_area(chosen.layout.edges) < params.least_area * covered_area(rejected.layout.edges)
        if abs(gap) > params.tie and not by_shrinking:
            pairs.append(Pair(chosen.example, rejected.example, abs(float(gap))))
    log.info("mean reward %.3f, %d pairs from %d briefs", scores.mean(), len(pairs), len(briefs))
    return pairs
