"""Does the generator follow its brief: its format, its canvas, its copy, and not the order of its elements?"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from layoutloop.generator.decoding import Completion, LayoutGenerator
from layoutloop.generator.instruction import in_classes
from layoutloop.layout.geometry import areas
from layoutloop.layout.records import Brief, Layout
from layoutloop.metrics.protocols import occlusion
from layoutloop.metrics.statistics import mean_interval
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import RubricJudge
from layoutloop.vlm.model import ANSWER_START

_BOX = re.compile(r"<(.+?)#\d+><x(\d+)><y(\d+)><x(\d+)><y(\d+)>", re.DOTALL)


def check_generator(
    generator: LayoutGenerator, held_out: Sequence[Layout], rubric: RubricParams, seed: int
) -> dict[str, Any]:
    """At temperature 1. Each variant of the briefs is sampled with the same seed, so differences are paired."""
    briefs, rng = [layout.brief() for layout in held_out], np.random.default_rng(seed)
    draws = generator.draw(briefs, 1.0, np.random.default_rng(seed))
    layouts = [draw.layout for draw in draws]
    judge = RubricJudge(rubric)
    passed = judge.score(layouts)
    permuted = judge.score(generator.generate([_permuted(brief, rng) for brief in briefs], 1.0, seed))
    with_copy = [brief for brief in briefs if any(element.text for element in brief.elements)]
    whole, halved = (
        np.array([_area_of_copy(layout) for layout in generator.generate(variant, 1.0, seed)])
        for variant in (with_copy, [_with_half_the_copy(brief) for brief in with_copy])
    )
    return {
        "briefs": len(briefs),
        "parsed": float(np.mean([_parses(generator, *pair) for pair in zip(draws, briefs, strict=True)])),
        "occ": {
            "own": occlusion(layouts),
            "shuffled": occlusion(layouts, shuffled=True),
            "held_out": occlusion(held_out),
        },
        "copy_area": {
            "whole": mean_interval(whole),
            "halved": mean_interval(halved),
            "gain": mean_interval(whole - halved),
        },
        "pass_rate": {
            "as_given": passed.mean(),
            "permuted": permuted.mean(),
            "change": mean_interval(permuted - passed),
        },
    }


def pass_rates_by_temperature(
    generator: LayoutGenerator,
    layouts: Sequence[Layout],
    temperatures: Sequence[float],
    rubric: RubricParams,
    seed: int,
) -> dict[float, float]:
    briefs = [layout.brief() for layout in layouts]
    judge = RubricJudge(rubric)
    return {value: float(judge.score(generator.generate(briefs, value, seed)).mean()) for value in temperatures}


def _parses(generator: LayoutGenerator, draw: Completion, brief: Brief) -> bool:
    """Reads the answer as text, without the grammar that wrote it."""
    tokenizer = generator.vlm.tokenizer
    text = "".join(tokenizer.convert_ids_to_tokens(list(draw.example.answer)))
    body = text.removeprefix(ANSWER_START)
    boxes = [(label, *map(int, edges)) for label, *edges in _BOX.findall(body)]
    return (
        text.startswith(ANSWER_START)
        and _BOX.sub("", body) == tokenizer.eos_token
        and Counter(box[0] for box in boxes) == Counter(in_classes(generator.vlm, brief).labels)
        and all(left < right and top < bottom for _, left, top, right, bottom in boxes)
    )


def _permuted(brief: Brief, rng: np.random.Generator) -> Brief:
    return brief.model_copy(update={"elements": tuple(brief.elements[i] for i in rng.permutation(len(brief.elements)))})


def _with_half_the_copy(brief: Brief) -> Brief:
    elements = tuple(
        element.model_copy(update={"text": element.text and element.text[: (len(element.text) + 1) // 2]})
        for element in brief.elements
    )
    return brief.model_copy(update={"elements": elements})


def _area_of_copy(layout: Layout) -> float:
    return float(areas(layout.edges)[[bool(element.text) for element in layout.elements]].mean())
