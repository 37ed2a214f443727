"""Reports of alignment from answers that the tests choose, measured by the product's own code."""

from functools import cache

import numpy as np

from layoutloop.evaluation.answers import ASKED_TWICE, Answers
from layoutloop.evaluation.comparisons import Judged, compare_alignment, head_to_head
from layoutloop.metrics.statistics import share_interval
from layoutloop.params.labels import RubricParams
from tests.builders import layout_of, sample_of, section

BRIEFS = 100


@cache
def model(passing, reward=0.9, refused=(), width=80, shift=10.0):
    """Its first `passing` answers pass the rubric. Asked again, it moves its box down by `shift` of 20 pixels."""
    listed, again = ([sample_of("brief", layout_of(("text", 10, top, width, 20)))] * BRIEFS for top in (10, 10 + shift))
    faults = [set() if row < passing else {"overlap"} for row in range(BRIEFS)]
    judged = Judged(Answers(listed, again[ASKED_TWICE], [], refused), np.full(BRIEFS, reward), faults)
    return {"raw": judged, "repaired": judged}


def alignment(generator, aligned, diffusion=None, diffusion_aligned=None):
    families = {
        "generator": {"generator": generator, "aligned": aligned},
        "diffusion": {
            name: one for name, one in (("diffusion", diffusion), ("diffusion-aligned", diffusion_aligned)) if one
        },
    }
    known, rubric = np.ones(BRIEFS, dtype=bool), section(RubricParams)
    return {
        "label_source": "rules",
        "briefs": BRIEFS,
        "comparisons": [
            {"family": family, **compare_alignment(list(models.values()), known, rubric)}
            for family, models in families.items()
            if models
        ],
        "head_to_head": diffusion and head_to_head(*families.values(), range(BRIEFS)),
    }


def evaluator(right, count=100):
    return {"interval": {"overall": share_interval(np.arange(count) < right)}, "layouts": {"overall": count}}
