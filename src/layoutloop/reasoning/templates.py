"""The four stages of Uni-Layout 4.3.2, filled in from measured geometry. No model and no person writes them."""

from collections.abc import Mapping
from typing import Any

from layoutloop.layout.geometry import covered_area
from layoutloop.layout.photographs import without_frame
from layoutloop.layout.samples import Label, Reasoning
from layoutloop.params.labels import RubricParams
from layoutloop.reasoning.explanation import FAIL, PASS
from layoutloop.rubric.measures import measure
from layoutloop.rubric.table import criteria

WRITER = "template"


def has_teacher(evaluator: Mapping[str, Any]) -> bool:
    """By its manifest, whether it learned its prose from anything but these templates."""
    return evaluator.get("reasoning_writer", "") not in ("", WRITER)


def conclusion(label: Label, rubric: RubricParams) -> str:
    table = criteria(rubric)
    findings = dict.fromkeys(
        table[one.kind].finding if one.kind in table else "Something is amiss." for one in label.faults
    )
    return " ".join([*findings, PASS if label.qualified else FAIL])


def reason(label: Label, rubric: RubricParams) -> Reasoning:
    """The first three stages give what is measured. The last gives the label's own faults and verdict."""
    layout = without_frame(label.layout)
    measures, covered = measure(layout, rubric), covered_area(layout.edges)
    ground = "a blank canvas" if layout.canvas.image is None else "a picture"
    spatial = f"Overlaps reach {measures.collisions.max():.0%} and misalignment {measures.offsets.max():.0%}"
    if layout.canvas.saliency is not None:
        spatial += f" and a box lies on the subject by up to {measures.saliency.max():.0%}"
    return Reasoning(
        id=label.id,
        writer=WRITER,
        glimpse=f"A {layout.domain} on {ground} with elements numbering {len(layout.elements)}.",
        spatial=f"{spatial}.",
        aesthetic=f"Boxes cover {covered:.0%} and the widest blank band takes {measures.blank_band:.0%}.",
        holistic=conclusion(label, rubric),
    )
