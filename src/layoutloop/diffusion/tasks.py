"""The four pre-training tasks (UniLayDiff Table C): as masks for training, and as briefs for evaluation."""

from typing import get_args

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor

from layoutloop.diffusion.codec import EMPTY
from layoutloop.diffusion.network import MaskBatch, SlotBatch
from layoutloop.layout.records import Brief, Element, Layout
from layoutloop.params.diffusion import DiffusionTask

DIFFUSION_TASKS: tuple[DiffusionTask, ...] = get_args(DiffusionTask)


def arrange(slots: SlotBatch, tasks: Int[Tensor, "batch"]) -> tuple[SlotBatch, MaskBatch]:
    """Puts the elements in the slots that a brief would give them, and makes each task's M_P.

    Given elements come first, then the others; each part is sorted by label with ties at random, so that a slot
    says nothing of position.
    """
    classes = slots[..., :-4].argmax(dim=-1)
    real = classes != EMPTY
    _, c_to_sp, cs_to_p, completion = (tasks[:, None] == number for number in range(len(DIFFUSION_TASKS)))
    lots = torch.rand(real.shape).masked_fill(~real, 2)
    kept = completion & ((lots < 0.5 * torch.rand(len(slots), 1)) | (lots == lots.amin(dim=1, keepdim=True)))

    given = torch.zeros_like(slots, dtype=torch.bool)
    given[..., :-4] = (c_to_sp | cs_to_p | kept)[..., None]
    given[..., -4:-2] = kept[..., None]
    given[..., -2:] = ((cs_to_p & real) | kept)[..., None]
    rank = classes + torch.rand(real.shape) + slots.shape[-1] * (~kept).long() + 2 * slots.shape[-1] * ~real
    order = rank.argsort(dim=1)[..., None].expand_as(slots)
    return slots.gather(1, order), given.gather(1, order)


def brief_for(layout: Layout, task: DiffusionTask, rng: np.random.Generator) -> Brief:
    """Completion is given one element, as in RALF, but one drawn at random."""
    elements = [layout.elements[position] for position in rng.permutation(len(layout.elements))]
    listed = {
        "unconditional": [],
        "c_to_sp": [Element(label=element.label) for element in elements],
        "cs_to_p": [Element(label=element.label, size=element.box[2:]) for element in elements if element.box],
        "completion": [Element(label=elements[0].label, box=elements[0].box)],
    }[task]
    complete = task == "completion"
    return Brief(id=layout.id, domain=layout.domain, canvas=layout.canvas, elements=listed, complete=complete)
