"""Puts an ad's panels and ornaments around copy that has been laid out anew."""

from dataclasses import dataclass, replace

import numpy as np

from layoutloop.adapting.columns import Spots
from layoutloop.adapting.copyfitting import placed
from layoutloop.adapting.grouping import Groups
from layoutloop.adapting.parts import OUTWARDS, Kind, Part, edges_of, inked, overlap, restyled
from layoutloop.layout.geometry import Edges, hull
from layoutloop.layout.records import Element

_SPANNING = 0.6  # of the ad's side


@dataclass(frozen=True)
class Draft:
    """`picture` is where the pictures are, and `side` the part of the canvas that has the headline.

    `lanes` are the zones of the columns.
    """

    cost: float
    scale: float
    spots: Spots
    picture: Edges | None
    side: Edges
    lanes: tuple[Edges, ...]


def under_copy(panel: Part, groups: Groups, draft: Draft, whole: Edges, margin: float, padding: float) -> Edges | None:
    """With `padding` it is a card. Otherwise the headline's is the ground of all the copy, and another is a patch."""
    carried = [edges for part, (edges, _) in draft.spots.items() if part.host is panel]
    if not carried:
        return None
    edges, reaches = hull(np.array(carried)), groups.sides_reached(panel.edges).any()
    if padding:
        edges = edges + padding * OUTWARDS
        edges[::2] = hull(np.array([lane for lane in draft.lanes if overlap(lane, edges)] or [edges]))[::2]
        return edges
    if groups.lead and groups.lead.host is panel:
        if groups.bleeds:
            return draft.side
        return draft.side - margin * OUTWARDS * (0.5 * (draft.side != whole) if reaches else 0.4)
    others = [own for part, (own, _) in draft.spots.items() if part.host is not panel]
    edges = edges + 0.7 * margin * OUTWARDS
    others += [] if draft.picture is None or overlap(edges, draft.picture) else [draft.picture]
    for side in (1, 3, 0, 2) if reaches else ():
        wider = np.where(np.arange(4) == side, whole, edges)
        if not any(overlap(wider, one) for one in others):
            edges = wider
    return None if any(overlap(edges, one) for one in others) else edges


def with_panel(panel: Part, edges: Edges, whole: Edges, draft: Draft, elements: list[Element]) -> list[Element]:
    """A logo or a badge may now be on a panel that the ad has above it. It is raised, with what follows it."""
    shape = {"shape": "rectangle", "rotation": None} | ({"radius": 0} if np.isclose(edges, whole).any() else {})
    added = placed(replace(panel, kind=Kind.PANEL, element=restyled(panel.element, **shape)), None, edges, draft.scale)
    top, lifts = max(one.layer for one in added), dict[str | None, int]()
    for part, (spot, _) in draft.spots.items():
        own = (part.element, *part.followers)
        if overlap(spot, edges_of(added[0])) and (lift := top + 1 - min(one.layer for one in own)) > 0:
            lifts |= {one.id: lift for one in own}
    raised = (restyled(one, layer=one.layer + lifts[one.id]) if one.id in lifts else one for one in elements)
    return [*raised, *added]


def decor(groups: Groups, draft: Draft, new: Edges, margin: float, marks: list[Element]) -> list[Element]:
    """Each keeps its distance to the nearer edges, or spans the canvas. One that is now in the way is left out."""
    page, elements, taken = groups.page[2:], [], [inked(one) for one in marks]
    scale = min(draft.scale, 1.3 * new.min() / page.min())
    for part in groups.decor:
        edges = np.zeros(4)
        for axis in (0, 1):
            before, after = part.edges[axis], page[axis] - part.edges[axis + 2]
            if (part.kind is Kind.PANEL or part.is_picture) and part.size[axis] > _SPANNING * page[axis]:
                insets = np.minimum(scale * np.array([before, after]), 0.4 * margin)
                edges[axis::2] = insets[0], new[axis] - insets[1]
            else:
                share = 0.5 if abs(before - after) < 0.1 * page[axis] else float(before > after)
                edges[axis::2] = scale * part.edges[axis::2] + share * (new[axis] - scale * page[axis])
        pictures = [] if draft.picture is None or overlap(part.edges, groups.cluster) else [draft.picture]
        is_behind = groups.is_ground(part) or (groups.lead and overlap(part.edges, groups.lead.edges))
        if is_behind or not any(overlap(edges, one) for one in (*taken, *pictures)):
            elements += placed(part, None, edges, draft.scale)
    return elements
