"""How often the rubric passes held-out layouts, and how often it catches a planted fault."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from layoutloop.datasets.selection import pick
from layoutloop.layout.samples import Sample
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.planting import PLANTERS
from layoutloop.rubric.table import criteria

_MOST_PLANTED = 2000


def rubric_report(samples: Sequence[Sample], params: RubricParams, seed: int) -> dict[str, Any]:
    """Of one source's layouts."""
    kinds = [{fault.kind for fault in find_faults(sample.layout, params)} for sample in samples]
    sound = (sample for sample, found in zip(samples, kinds, strict=True) if not found)
    rng, caught, tried = np.random.default_rng(seed), defaultdict(list), Counter[str]()
    for sample in pick(sound, _MOST_PLANTED, seed):
        layout = params.conventions(sample.layout.domain).with_roles(sample.layout)
        for kind in (name for name, one in criteria(params, layout.task).items() if one.measured_by_name):
            tried[kind] += 1
            if (spoiled := PLANTERS[kind](layout, params, rng)) is not None:
                caught[kind].append(any(fault.kind == kind for fault in find_faults(spoiled, params)))
    failures = Counter(kind for found in kinds for kind in found)
    return {
        "origin": samples[0].origin,
        "layouts": len(samples),
        "pass_rate": kinds.count(set()) / len(samples),
        "failing": {kind: count / len(samples) for kind, count in sorted(failures.items())},
        "planted": {
            kind: {"count": len(hits), "no_room": tried[kind] - len(hits), "caught": float(np.mean(hits))}
            for kind, hits in sorted(caught.items())
        },
    }
