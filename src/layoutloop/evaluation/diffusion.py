"""UniLayDiff's tables: every task on the same held-out canvases, raw and repaired apart."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from layoutloop.diffusion.briefs import HYBRID_TASKS, PRETRAINED_TASKS, RELATION_SHARE, brief_for, roughened
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.sampling import paper_sampler
from layoutloop.fid.network import FidNetwork
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.geometry import to_centres
from layoutloop.layout.records import Brief, Layout
from layoutloop.metrics.frechet import NEIGHBOURS, frechet_distance, manifold_scores
from layoutloop.metrics.protocols import Figures, measure_sets, occlusion
from layoutloop.params.diffusion import SamplerParams
from layoutloop.repair.solver import try_repair

log = logging.getLogger(__name__)

RELATION_TASKS = {"relation": RELATION_SHARE, "relation_half": 0.5, "relation_all": 1.0}
FID_NOTE = "from a feature network trained in this workspace: not comparable with any published FID"
_WITH_INTERVALS = ("occ", "rea", "ove", "und_l", "und_s", "vio", "covered_area")

Drawn = Sequence[Layout | None]


@dataclass(frozen=True)
class Trial:
    """`held_out` are `shuffled` real layouts, or bare canvases. Every model gets the same briefs and noise."""

    held_out: Sequence[Layout]
    sampler: SamplerParams
    protocol: str
    seed: int
    fid: FidNetwork | None = None
    layering: Mapping[str, Conventions] = field(default_factory=dict)

    def briefs(self, task: str) -> list[Brief]:
        rng, share = np.random.default_rng(self.seed), RELATION_TASKS.get(task, RELATION_SHARE)
        return [brief_for(one, "relation" if task in RELATION_TASKS else task, rng, share) for one in self.held_out]

    def draw(self, model: LayoutDiffusion, task: str, sampler: SamplerParams | None = None) -> list[Layout]:
        log.info("sampling %s", task)
        return model.generate(self.briefs(task), sampler or self.sampler, self.seed)

    def withheld(self, drawn: Sequence[Layout], task: str) -> list[Layout]:
        """Layouts that were drawn from the labels alone, with the task's relations put in to be checked."""
        pairs = zip(drawn, self.briefs(task), strict=True)
        return [layout.model_copy(update={"relations": brief.relations}) for layout, brief in pairs]

    def repaired(self, task: str, layouts: Sequence[Layout]) -> Drawn:
        pairs = zip(self.briefs(task), layouts, strict=True)
        return [try_repair(brief, layout, self.layering.get(brief.domain, PLAIN)) for brief, layout in pairs]

    def measure(self, sets: Mapping[str, Drawn]) -> dict[str, Figures]:
        measured = measure_sets(sets, self.protocol, _WITH_INTERVALS)
        real = self.fid.features(self.held_out) if self.fid else None
        for name, drawn in sets.items():
            layouts = [layout for layout in drawn if layout is not None]
            measured[name] |= {"refused": 1 - len(layouts) / len(drawn), **self._likeness(real, layouts)}
        return measured

    def _likeness(self, real: Any, layouts: Sequence[Layout]) -> Figures:
        if self.fid is None or len(layouts) <= NEIGHBOURS:
            return {"fid": None}
        features = self.fid.features(layouts)
        return {"fid": frechet_distance(real, features), **manifold_scores(real, features)}

    def real_against_real(self, others: Sequence[Layout]) -> Figures:
        real = self.fid.features(self.held_out) if self.fid else None
        return {**self._likeness(real, others), "fid_against_training_layouts": len(others)}


def mean_distance(layouts: Sequence[Layout], clean: Sequence[Layout]) -> float:
    """The root mean square difference of the centres and sizes, in shares of the canvas."""
    pairs = zip(layouts, clean, strict=True)
    return float(np.sqrt(np.square(np.vstack([to_centres(one.edges - other.edges) for one, other in pairs])).mean()))


def annotated_report(
    trial: Trial, base: LayoutDiffusion, tuned: LayoutDiffusion, other_real: Sequence[Layout]
) -> tuple[dict[str, Any], dict[str, list[Layout]]]:
    """The figures, and the raw layouts by task."""
    rng, unsteered = np.random.default_rng(trial.seed), trial.sampler.model_copy(update={"steering": 0.0})
    rough = [roughened(layout, rng) for layout in trial.held_out]
    raw = {task: trial.draw(tuned, task) for task in (*PRETRAINED_TASKS, *RELATION_TASKS, *HYBRID_TASKS)}
    raw["refinement"] = tuned.refine(trial.briefs("refinement"), rough, trial.sampler)
    groups: dict[str, Mapping[str, Drawn]] = {
        "given": {"held_out": trial.held_out, "roughened": rough},
        "raw": raw,
        "repaired": {task: trial.repaired(task, layouts) for task, layouts in raw.items()},
        "base": {task: trial.draw(base, task) for task in PRETRAINED_TASKS},
        "relations_withheld": {task: trial.withheld(raw["c_to_sp"], task) for task in RELATION_TASKS},
        "unsteered": {task: trial.draw(tuned, task, unsteered) for task in ("unconditional", "completion", "relation")},
        "paper_sampler": {"unconditional": trial.draw(tuned, "unconditional", paper_sampler(trial.sampler))},
    }
    measured = trial.measure({f"{group}/{task}": sets[task] for group, sets in groups.items() for task in sets})
    report = {group: {task: measured[f"{group}/{task}"] for task in sets} for group, sets in groups.items()}
    given = report.pop("given")
    given["held_out"] |= {
        **trial.real_against_real(other_real),
        "occ_shuffled": occlusion(trial.held_out, shuffled=True),
    }
    given["roughened"]["distance"] = mean_distance(rough, trial.held_out)
    report["raw"]["refinement"]["distance"] = mean_distance(raw["refinement"], trial.held_out)
    for task in PRETRAINED_TASKS:
        report["raw"][task]["occ_shuffled"] = occlusion(raw[task], shuffled=True)
    return {"fid_note": FID_NOTE, **given, **report}, raw


def unannotated_report(trial: Trial, tuned: LayoutDiffusion) -> tuple[dict[str, Any], list[Layout]]:
    """Table E: with no real layout, there is only the unconditional task, and no FID."""
    raw = trial.draw(tuned, "unconditional")
    measured = trial.measure({"raw": raw, "repaired": trial.repaired("unconditional", raw)})
    measured["raw"]["occ_shuffled"] = occlusion(raw, shuffled=True)
    return {"canvases": len(raw), **measured}, raw
