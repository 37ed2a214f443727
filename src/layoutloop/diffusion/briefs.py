"""Briefs that are made from a real layout: UniLayDiff's tasks (4.1 and C.2), and those that trainings ask."""

import numpy as np

from layoutloop.layout.geometry import from_centres, to_centres
from layoutloop.layout.records import Brief, Element, Layout
from layoutloop.layout.relations import sample_relations

PRETRAINED_TASKS = ("unconditional", "c_to_sp", "cs_to_p", "completion")
HYBRID_TASKS = ("completion_c_to_sp", "completion_cs_to_p", "completion_relation")
RELATION_SHARE = 0.1
ROUGHNESS = 0.01
_SIZED_SHARE = 0.5


def shuffled(layout: Layout, rng: np.random.Generator) -> Layout:
    """Its elements in an order that says nothing, without contents, and with ids for relations to name."""
    order = rng.permutation(len(layout.elements))
    elements = [
        Element(id=str(number), label=layout.elements[place].label, box=layout.elements[place].box)
        for number, place in enumerate(order)
    ]
    return Layout(id=layout.id, domain=layout.domain, canvas=layout.canvas, elements=elements)


def brief_for(layout: Layout, task: str, rng: np.random.Generator, relation_share: float = RELATION_SHARE) -> Brief:
    """From a `shuffled` layout. Completion is given one element, as in RALF, alone and in the hybrid tasks."""
    elements = [
        Element(id=item.id, label=item.label, size=item.box[2:] if item.box and task.endswith("cs_to_p") else None)
        for item in layout.elements
    ]
    if task.startswith("completion"):
        elements[0] = layout.elements[0]
    return Brief(
        id=layout.id,
        domain=layout.domain,
        canvas=layout.canvas,
        elements=elements[: {"unconditional": 0, "completion": 1}.get(task)],
        relations=sample_relations(layout, relation_share, rng) if task.endswith("relation") else (),
        complete=task == "completion",
    )


def listing_brief(layout: Layout, rng: np.random.Generator) -> Brief:
    """It lists the elements, since on an open brief a model could win by drawing fewer. Some give their sizes too."""
    with_sizes = rng.random() < _SIZED_SHARE
    elements = [
        one.model_copy(update={"box": None, "size": one.box[2:] if one.box and with_sizes else None})
        for one in layout.elements
    ]
    return Brief(
        id=layout.id, domain=layout.domain, canvas=layout.canvas, elements=elements, relations=layout.relations
    )


def roughened(layout: Layout, rng: np.random.Generator) -> Layout:
    """Refinement's input, as in RALF: Gaussian noise on each centre and size."""
    centres = to_centres(layout.edges)
    return layout.placed(layout.elements, from_centres((centres + rng.normal(0, ROUGHNESS, centres.shape)).clip(0, 1)))
