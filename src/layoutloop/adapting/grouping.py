"""Sorts an ad's parts into the groups that a new arrangement moves: pictures, copy, and what serves those."""

from collections.abc import Sequence

import numpy as np

from layoutloop.adapting.parts import OUTWARDS, TOUCH, Kind, Part, area, holds, inked, overlap, restyled, shared
from layoutloop.export.drawing import ALIGNS, set_copy
from layoutloop.layout.geometry import Edges, hull
from layoutloop.layout.records import UNDERLAY, Element

# Shares of the page: how near to copy an ornament of the flow is, and the largest area of what rides on a picture.
_NEAR, _LARGEST_RIDER = 0.06, 0.1


class Groups:
    """The `flow` is the copy, the logos and the rules between them, in reading order. `lead` is its headline.

    `riders` lie on the pictures, `panels` carry copy, and `decor` is the rest. `cluster` is the box of the pictures.
    """

    def __init__(self, parts: list[Part], page: Edges) -> None:
        self.page = page
        parts = [one for part in parts if not part.is_gone for one in self._apart(part)]
        texts = [part for part in parts if part.element.text]
        self.lead = lead = max(texts, key=lambda one: (one.element.role == "headline", one.style.size), default=None)
        if lead and lead.element.text and lead.element.text == lead.own.text:  # its breaks were for another width
            lead.element = lead.element.model_copy(update={"text": " ".join(lead.element.text.splitlines())})
        self.is_rtl = lead is not None and set_copy(lead.element).copy.is_rtl
        self.align = ALIGNS[lead.style.align or "left"] if lead else 0.5
        pictures = [part for part in parts if part.is_picture]
        # A photograph behind a cutout is only its ground.
        self.pictures = [one for one in pictures if not any(other.host is one for other in pictures)]
        self.is_rigid = any(one.kind is Kind.FIGURE for one in self.pictures)
        rest = [part for part in parts if part not in self.pictures]
        for picture in self.pictures:  # a shape behind a picture, and not behind the headline, goes where it does
            if (stage := picture.host) in rest and stage and lead and not overlap(stage.edges, lead.edges):
                picture.followers = [*picture.followers, stage.element, *stage.followers]
                rest.remove(stage)
        self.flow = _in_reading_order([part for part in rest if self._flows(part, texts)], self.is_rtl)
        self.riders = [part for part in rest if self._rides(part)]
        for badge in (one for one in self.flow[:] if one in self.riders and one.kind is Kind.LABEL):
            first = next(place for place, one in enumerate(self.flow) if one is badge or one.own.role == "button")
            self.flow.remove(badge)  # off its picture, a price comes before the button
            self.flow.insert(first, badge)
        self.panels = [one for one in rest if any(part.host is one for part in self.flow) and not self.is_ground(one)]
        self.decor = [part for part in rest if part not in (*self.flow, *self.riders, *self.panels)]
        boxes = [one.edges for one in self.pictures] or [page]
        if self.is_rigid:  # they take what follows them and lies on them along
            boxes += [one.edges for one in self.riders if one.element.role != "logo"]
            boxes += [inked(other) for one in self.pictures for other in one.followers]
        self.cluster = hull(np.array(boxes)) if self.is_rigid else hull(np.array(boxes)).clip(0, np.tile(page[2:], 2))
        self.bleeds = bool(self.pictures) and not self.is_rigid and self.sides_reached(self.cluster).sum() >= 2

    def _apart(self, part: Part) -> list[Part]:
        """A bar of copy across the page is a panel with that copy on it. In a column it would look like a button."""
        if part.kind is not Kind.COPY or not part.style.fill or not self.sides_reached(part.edges)[::2].all():
            return [part]
        shape = Element(id=f"{part.own.id} bar", label=UNDERLAY, role="container", box=part.own.box, style=part.style)
        bar = Part(shape, shape, Kind.PANEL, part.edges, followers=part.followers, host=part.host)
        own, element = (restyled(one, fill=None, outline=None, layer=one.layer + 1) for one in (part.own, part.element))
        return [bar, Part(own, element, Kind.COPY, inked(own), part.lines, host=bar)]

    def sides_reached(self, edges: Edges) -> Edges:
        return (edges - self.page) * OUTWARDS >= -TOUCH

    @property
    def aspects(self) -> tuple[float, float]:
        """The least and the most that the cluster may have."""
        own = float(np.divide(*(self.cluster[2:] - self.cluster[:2])))
        if self.is_rigid:
            return own, own
        if len(self.pictures) != 1:
            return own / 2, own * 2
        least, most = self.pictures[0].aspects
        return min(least, 0.8), max(most, 1)  # these must do even for a crowd, or the picture would be left out

    def is_ground(self, part: Part) -> bool:
        boxes = (self.page, *(one.edges for one in self.pictures))
        return part.is_picture or any(holds(part.edges, one) for one in boxes)

    def _flows(self, part: Part, texts: list[Part]) -> bool:
        """Copy and logos do, and so does a rule or a small ornament next to copy."""
        if part.element.text or part.element.role in ("logo", "picture") or any(one.text for one in part.followers):
            return part.kind is not Kind.FRAME
        depths = (shared(part.edges, one.edges) for one in texts)
        is_near = any(across > 0 and TOUCH > down > -_NEAR * self.page[3] for across, down in depths)
        is_small = part.size[1] < (0.01 if part.kind is Kind.PANEL else 0.05) * self.page[3]
        return is_near and is_small and not self.sides_reached(part.edges).any()

    def _rides(self, part: Part) -> bool:
        is_small = part.kind in (Kind.LABEL, Kind.MARK) and area(part.edges) < _LARGEST_RIDER * area(self.page)
        is_on = any(overlap(part.edges, one.edges) for one in self.pictures)
        is_with_lead = part.host and self.lead and part.host is self.lead.host and not self.is_ground(part.host)
        return is_small and is_on and not is_with_lead and part.element.role not in ("button", "headline")


def _in_reading_order(parts: Sequence[Part], is_rtl: bool) -> list[Part]:
    """By cutting along clear bands: across the page if there is one, and otherwise down it."""
    for axis, sign in ((1, 1), (0, -1 if is_rtl else 1)):
        spans = {part: np.sort(sign * part.edges[axis::2]) for part in parts}
        ordered = sorted(parts, key=lambda part: spans[part][0])
        for cut in range(1, len(ordered)):
            if max(spans[part][1] for part in ordered[:cut]) <= spans[ordered[cut]][0] + TOUCH:
                return [*_in_reading_order(ordered[:cut], is_rtl), *_in_reading_order(ordered[cut:], is_rtl)]
    return sorted(parts, key=lambda part: part.edges[1])
