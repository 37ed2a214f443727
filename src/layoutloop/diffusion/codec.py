"""Layouts, briefs and canvases as the diffusion model's tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8
from PIL import Image
from torch import Tensor

from layoutloop.errors import UserError
from layoutloop.layout.geometry import from_centres, to_centres
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Brief, Canvas, Element, Layout, content_key
from layoutloop.layout.saliency import saliency_map, subject_boxes

Slots = Float[Tensor, "slots channels"]
EMPTY = 0


@dataclass(frozen=True)
class SlotCodec:
    """A slot is a one-hot class, 0 being empty, then centre x, centre y, width and height in -1..1.

    An empty slot has zeros for its geometry: it then stands in the middle of the data, not in a far corner.
    """

    labels: list[str]
    slots: int

    @property
    def classes(self) -> int:
        return len(self.labels) + 1

    def can_encode(self, layout: Layout) -> bool:
        return len(layout.elements) <= self.slots and set(layout.labels) <= set(self.labels)

    def encode(self, layout: Layout) -> Slots:
        """In the order of the layout's elements, which `training` then sorts by label with ties at random."""
        values = torch.zeros(self.slots, self.classes + 4)
        count = len(layout.elements)
        values[range(count), [self._class_of(layout, element) for element in layout.elements]] = 1
        values[:count, -4:] = torch.tensor(2 * to_centres(layout.edges) - 1)
        values[count:, EMPTY] = 1
        return values

    def slot_order(self, brief: Brief) -> list[int]:
        """The element in each slot: by label and content, never by position."""
        return sorted(range(len(brief.elements)), key=lambda position: content_key(brief.elements[position]))

    def constraints(self, brief: Brief) -> tuple[Slots, Bool[Tensor, "slots channels"]]:
        """The values that a brief fixes, and M_P, which says where they are."""
        if len(brief.elements) > self.slots:
            raise UserError(f"{brief.id} has {len(brief.elements)} elements; the diffusion model places {self.slots}")
        if brief.relations:
            raise UserError(f"{brief.id}: the diffusion model cannot hold relations; remove them")
        values = torch.zeros(self.slots, self.classes + 4)
        given = torch.zeros_like(values, dtype=torch.bool)
        page = np.array([brief.canvas.width, brief.canvas.height])
        for slot, position in enumerate(self.slot_order(brief)):
            element = brief.elements[position]
            values[slot, self._class_of(brief, element)], given[slot, :-4] = 1, True
            if size := element.box[2:] if element.box else element.size:
                values[slot, -2:], given[slot, -2:] = torch.tensor(2 * np.array(size) / page - 1), True
            if element.box:
                centre = np.array(element.box[:2]) + np.array(element.box[2:]) / 2
                values[slot, -4:-2], given[slot, -4:-2] = torch.tensor(2 * centre / page - 1), True
        if not brief.is_open:
            values[len(brief.elements) :, EMPTY], given[len(brief.elements) :, :-4] = 1, True
        return values, given

    def decode(self, brief: Brief, values: Slots) -> Layout:
        """The brief's elements first and in order, with what it locked restored exactly; then any that were added."""
        listed = np.argsort(self.slot_order(brief)).astype(int).tolist()
        classes = values[:, :-4].argmax(dim=1).tolist()
        added = [slot for slot in range(len(listed), self.slots) if brief.is_open and classes[slot] != EMPTY]
        centres = (values[listed + added, -4:].clamp(-1, 1).double().numpy() + 1) / 2
        elements = [*brief.elements, *(Element(label=self.labels[classes[slot] - 1]) for slot in added)]
        layout = brief.placed(elements, from_centres(centres))
        restored = [_restored(asked, placed) for asked, placed in zip(elements, layout.elements, strict=True)]
        return layout.model_copy(update={"elements": tuple(restored)})

    def _class_of(self, brief: Brief, element: Element) -> int:
        if element.label not in self.labels:
            known = ", ".join(self.labels)
            raise UserError(
                f"{brief.id}: the diffusion model never saw the label '{element.label}'; use one of {known}"
            )
        return self.labels.index(element.label) + 1


def _restored(asked: Element, placed: Element) -> Element:
    if asked.box is not None:
        return asked
    assert placed.box is not None
    return placed if asked.size is None else placed.model_copy(update={"box": (*placed.box[:2], *asked.size)})


def encode_canvases(
    canvases: Sequence[Canvas], size: tuple[int, int]
) -> tuple[UInt8[Tensor, "batch 4 height width"], Float[Tensor, "batch 5"]]:
    """Each picture with its saliency map; and the saliency box B with the canvas's shape, which resizing hides."""
    pictures = np.full((len(canvases), 4, size[1], size[0]), 255, dtype=np.uint8)
    summaries = np.zeros((len(canvases), 5), dtype=np.float32)
    for row, canvas in enumerate(canvases):
        if canvas.image is not None:
            picture = open_picture(canvas.image).resize(size, Image.Resampling.BILINEAR)
            pictures[row, :3] = np.asarray(picture).transpose(2, 0, 1)
        saliency = saliency_map(canvas, size)
        pictures[row, 3] = (255 * saliency).round()
        subject = subject_boxes(saliency, limit=1)
        summaries[row, :4] = 2 * to_centres(subject)[0] - 1 if len(subject) else -1
        summaries[row, 4] = np.log(canvas.width / canvas.height)
    return torch.from_numpy(pictures), torch.from_numpy(summaries)
