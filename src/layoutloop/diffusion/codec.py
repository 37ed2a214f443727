"""Layouts, briefs and canvases as the diffusion model's tensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float, Int, UInt8
from PIL import Image
from torch import Tensor

from layoutloop.errors import UserError
from layoutloop.layout.geometry import from_centres, to_centres
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Brief, Canvas, Element, Layout, content_key
from layoutloop.layout.relations import CONVERSE, entry_of, numbered
from layoutloop.layout.saliency import saliency_map, subject_boxes

Slots = Float[Tensor, "slots channels"]
EMPTY = 0


def slot_edges(slots: Float[Tensor, "*slots channels"]) -> Float[Tensor, "*slots 4"]:
    """Left, top, right and bottom, as fractions of the canvas."""
    centre, size = ((slots[..., -4:] + 1) / 2).chunk(2, dim=-1)
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


@dataclass(frozen=True)
class SlotCodec:
    """A slot is a one-hot class, 0 being empty, then centre x, centre y, width and height in -1..1.

    An empty slot has zeros for its geometry: it then stands in the middle of the data, not in a far corner.
    """

    domains: list[str]
    labels: list[str]
    slots: int

    @classmethod
    def covering(cls, layouts: Iterable[Layout]) -> "SlotCodec":
        """With as many slots as the fullest of them needs."""
        domains, labels, slots = set(), set(), 0
        for layout in layouts:
            domains.add(layout.domain)
            labels.update(layout.labels)
            slots = max(slots, len(layout.elements))
        return cls(sorted(domains), sorted(labels), slots)

    @property
    def classes(self) -> int:
        return len(self.labels) + 1

    def objection(self, brief: Brief) -> str | None:
        """Why the model cannot take the brief, with the cure."""
        if brief.domain not in self.domains:
            return f"the diffusion model never saw the domain '{brief.domain}'; use another model, or train it on one"
        if unknown := sorted(set(brief.labels) - set(self.labels)):
            return f"the diffusion model never saw the label '{unknown[0]}'; use one of {', '.join(self.labels)}"
        if len(brief.elements) > self.slots:
            return f"it has {len(brief.elements)} elements, and the diffusion model places {self.slots}; remove some"
        return None

    def encode(self, layout: Layout, order: list[int] | None = None) -> Slots:
        """`order` gives the element in each slot. By default it is the layout's own, which training then changes."""
        values = torch.zeros(self.slots, self.classes + 4)
        count = len(layout.elements)
        values[range(count), [self.labels.index(label) + 1 for label in layout.labels]] = 1
        values[:count, -4:] = torch.tensor(2 * to_centres(layout.edges) - 1)
        values[count:, EMPTY] = 1
        if order is not None:
            values[:count] = values[order]
        return values

    def slot_order(self, brief: Brief) -> list[int]:
        """The element in each slot: the locked ones first, then by label and content, never by position."""
        keys = [(element.box is None, content_key(element)) for element in brief.elements]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def constraints(self, brief: Brief) -> tuple[Slots, Bool[Tensor, "slots channels"], Int[Tensor, "rows rows 2"]]:
        """The values that a brief fixes; M_P, which says where they are; and M_R."""
        if objection := self.objection(brief):
            raise UserError(f"{brief.id}: {objection}")
        values = torch.zeros(self.slots, self.classes + 4)
        given = torch.zeros_like(values, dtype=torch.bool)
        page = np.array([brief.canvas.width, brief.canvas.height])
        for slot, position in enumerate(self.slot_order(brief)):
            element = brief.elements[position]
            values[slot, self.labels.index(element.label) + 1], given[slot, :-4] = 1, True
            if size := element.box[2:] if element.box else element.size:
                values[slot, -2:], given[slot, -2:] = torch.tensor(2 * np.array(size) / page - 1), True
            if element.box:
                centre = np.array(element.box[:2]) + np.array(element.box[2:]) / 2
                values[slot, -4:-2], given[slot, -4:-2] = torch.tensor(2 * centre / page - 1), True
        if not brief.is_open:
            values[len(brief.elements) :, EMPTY], given[len(brief.elements) :, :-4] = 1, True
        return values, given, self._relations(brief)

    def _relations(self, brief: Brief) -> Int[Tensor, "rows rows 2"]:
        matrix = np.zeros((self.slots + 1, self.slots + 1, 2), dtype=np.int64)
        rows = {place: slot + 1 for slot, place in enumerate(self.slot_order(brief))} | {-1: 0}
        for subject, name, other in numbered(brief):
            channel, matrix[rows[other], rows[subject], channel] = entry_of(name)
            if name in CONVERSE:
                matrix[rows[subject], rows[other], channel] = entry_of(CONVERSE[name])[1]
        return torch.from_numpy(matrix)

    def decode(self, brief: Brief, values: Slots) -> Layout:
        """The brief's elements first and in order, with what it locked restored exactly; then any that were added."""
        listed = np.argsort(self.slot_order(brief)).astype(int).tolist()
        classes = values[:, :-4].argmax(dim=1).tolist()
        added = [slot for slot in range(len(listed), self.slots) if brief.is_open and classes[slot] != EMPTY]
        centres = (values[listed + added, -4:].clamp(-1, 1).double().numpy() + 1) / 2
        elements = [*brief.elements, *(Element(label=self.labels[classes[slot] - 1]) for slot in added)]
        return brief.answered(elements, from_centres(centres))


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
