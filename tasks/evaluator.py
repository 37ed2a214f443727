"""Trains the evaluator, starting from the generator's weights or from an earlier evaluator's, and calibrates it."""

import logging
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from layoutloop.datasets.selection import FLAT, kind_of, origins
from layoutloop.errors import UserError
from layoutloop.labeling.entries import IMPORT_PREFIX
from layoutloop.layout.samples import OWN_ADS, Label, Preference, is_flat, not_accepted, self_checked
from layoutloop.params.evaluator import EvaluatorParams, ProcessorParams
from layoutloop.store import paths
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool, SpooledMapping
from layoutloop.store.tables import LABELS, REASONING, distinct, read_pairs
from layoutloop.tasks.starting import start_for
from layoutloop.tasks.training import Save, TrainingStage

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime

log = logging.getLogger(__name__)


def _is_the_teams(label: Label) -> bool:
    """Labels that rules made from past ads are not: they say nothing of a size that no ad has."""
    return label.label_source == "human" or label.batch.startswith(IMPORT_PREFIX)


def _provenance(
    labels: Sequence[Label], pairs: Sequence[Preference], earlier: dict[str, str], *, sees_flat: bool
) -> dict[str, Any]:
    """Its kinds are those that it learned: not of past ads that other labels overruled, nor of pictures it ignores."""
    from layoutloop.evaluator.comparisons import deciding

    preferred = Spool(pair.better for pair in pairs)
    every = Spool(chain(labels, preferred))
    kinds = {(kind_of(one.layout), _is_the_teams(one)) for one in chain(deciding(labels, pairs), preferred)}
    if not sees_flat and any(kind == FLAT for kind, _ in kinds):
        log.warning("warning: the flat pictures taught the evaluator nothing beside your other labels; import more")
        kinds = {one for one in kinds if one[0] != FLAT}
    found = {
        "data": earlier | read_manifest(paths.GENERATOR)["data"] | origins(every),
        "label_source": "+".join(sorted({label.label_source for label in every})),
        "label_credits": sorted({label.credit for label in every if label.credit}),
        "self_checked_labels": self_checked(every),
        "kinds": sorted({kind for kind, _ in kinds}),
        **not_accepted(every),
    }
    if imported := sum(label.batch.startswith(IMPORT_PREFIX) for label in every):
        found["imported"] = {"labels": imported, "pairs": len(pairs), "kinds": found["kinds"]}
    found["taught"] = sorted({kind for kind, is_the_teams in kinds if is_the_teams})
    if all(label.batch == OWN_ADS for label in every):
        found["own_ads"] = sorted({label.source for label in every if label.qualified})
    return found


def train(runtime: "Runtime") -> Save:
    from layoutloop.evaluator.calibration import calibrate
    from layoutloop.evaluator.comparisons import for_the_vlm, is_held_out
    from layoutloop.evaluator.model import LayoutEvaluator
    from layoutloop.evaluator.training import grown_evaluator, new_evaluator, train_evaluator, with_ensemble
    from layoutloop.vision.dinov2 import load_dinov2
    from layoutloop.vlm.model import LayoutTokens, LayoutVLM

    params, marks = EvaluatorParams.load(), ProcessorParams.load().marks
    labels = Spool(LABELS.read(paths.ACCEPTED_LABELS, split="train"))
    pairs = Spool(read_pairs(paths.ACCEPTED_LABELS, split="train"))
    has_flat = any(is_flat(one.layout) for one in chain(labels, (pair.better for pair in pairs)))
    if not params.branches and (pairs or has_flat):
        cure = "set evaluator.branches to [geometry]"
        raise UserError(f"only the evaluator's branches learn from pairs and flat pictures; {cure}")
    if "drawing" in params.branches or has_flat:
        load_dinov2(params.encoder)  # so that it fails before the training, if it must
    reasoning = SpooledMapping((entry.id, entry.text) for entry in REASONING.read(paths.REASONING))
    start = start_for(paths.EVALUATOR, {})
    if start.folder:
        tokens = LayoutTokens(**read_manifest(paths.GENERATOR)["tokens"])
        evaluator = grown_evaluator(LayoutEvaluator.load(start.folder, runtime, to_train=True), tokens, marks)
    else:
        evaluator = new_evaluator(LayoutVLM.load(paths.GENERATOR, runtime, to_train=True), reasoning.values(), marks)
    readable = for_the_vlm(labels, params)
    trained, held_out = (
        Spool(one for one in readable if is_held_out(one, params.calibration_share) == side) for side in (False, True)
    )
    if trained:
        train_evaluator(evaluator, trained, reasoning, params.train, params.lora_rank, held_out, params.patience)

    def save(folder: Path, **entries: Any) -> None:
        calibration = calibrate(evaluator, held_out)
        whole = with_ensemble(evaluator, labels, pairs, params) if params.branches else evaluator
        whole.save(
            folder,
            **(start.entries | _provenance(labels, pairs, start.entries["data"], sees_flat=whole.sees_flat)),
            calibration=calibration,
            reasoning_writer="+".join(sorted(distinct(paths.REASONING, "writer"))),
            **entries,
        )

    return save


STAGE = TrainingStage(
    name="evaluator",
    description="Train the evaluator from the generator's weights.",
    version=2,
    changes={2: "the geometry branch sees roles, styles and crops"},
    keeps_earlier_outputs=True,
    run=train,
    inputs=[paths.GENERATOR, paths.ACCEPTED_LABELS, paths.REASONING],
    params=["start_from", "processor", "evaluator"],
    upstream_params=["sample", "rubric", "workflow", "rule_labellers", "gate"],
    model=paths.EVALUATOR,
)

if __name__ == "__main__":
    STAGE.main()
