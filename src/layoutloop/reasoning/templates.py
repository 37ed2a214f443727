"""The four stages of Uni-Layout 4.3.2, filled in from measured geometry. No model and no person writes them."""

from layoutloop.layout.geometry import covered_area
from layoutloop.layout.samples import Label, Reasoning
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.measures import measure

WRITER = "template"

_FINDINGS = {
    "overlap": "Elements overlap.",
    "occlusion": "The subject is hidden.",
    "invalid_underlay": "An underlay holds nothing.",
    "misaligned": "Elements are out of line.",
    "empty": "Too much is left blank.",
    "disorder": "Elements are scattered.",
    "too_large": "An element is too large.",
    "too_small": "An element is too small.",
    "other": "Something is amiss.",
}


def conclusion(label: Label) -> str:
    findings = dict.fromkeys(_FINDINGS.get(fault.kind, _FINDINGS["other"]) for fault in label.faults)
    return " ".join([*findings, "Pass." if label.qualified else "Fail."])


def reason(label: Label, rubric: RubricParams) -> Reasoning:
    """The first three stages give what is measured. The last gives the label's own faults and verdict."""
    layout = label.layout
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
        holistic=conclusion(label),
    )
