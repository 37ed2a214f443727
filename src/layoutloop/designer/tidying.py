"""What a designer does last: lines up what nearly lines up, centres a label on its button, and keeps the margins."""

import math

import numpy as np

from layoutloop.designer.divisions import safe_area
from layoutloop.export.lettering import GROUP_GAP, alignment_of, stack_of_each
from layoutloop.kit.brand import NO_BRAND
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.geometry import Edges, areas, hull, intersections
from layoutloop.layout.records import Brief, Layout
from layoutloop.layout.structure import containers

_MOSTLY_ON = 0.6
_FARTHEST_SNAP = 0.06
_WIDEST_BUTTON, _BLEEDING = 2.5, 0.98
_LEAST_GAP = 0.014


def tidy(brief: Brief, layout: Layout, conventions: Conventions = PLAIN, margin: float | None = None) -> Layout:
    """It only slides boxes, and never a locked one. A box takes along what lies on it. `margin` is in pixels."""
    if not layout.elements:
        return layout
    edges, is_underlay, canvas = layout.edges, containers(layout), layout.canvas
    unit = math.sqrt(canvas.width * canvas.height) / np.array([canvas.width, canvas.height])
    is_locked = np.array(
        [place < len(brief.elements) and bool(brief.elements[place].box) for place in range(len(edges))]
    )
    held = intersections(edges, edges) > _MOSTLY_ON * areas(edges)[:, None]
    held &= conventions.may_hold(layout) & (areas(edges)[:, None] < areas(edges)[None])
    layered = conventions.may_overlap(layout.labels) & (intersections(edges, edges) > 0)
    np.fill_diagonal(layered, False)
    carried = held.T | np.eye(len(edges), dtype=bool)

    # A band or a picture that runs off both sides is meant to.
    is_locked |= (edges[:, 2:] - edges[:, :2]).max(axis=1) > _BLEEDING
    # Boxes that lie partly on each other are a composition, which sliding one of them would spoil.
    is_locked |= (layered & ~held & ~held.T).any(axis=1)

    def slide(members: np.ndarray, across: float, down: float) -> None:
        if not is_locked[members].any():
            edges[members] += (across, down, across, down)

    stacks = _stacks(edges, held)
    for stack in sorted(stacks, key=lambda stack: -held[stack[0]].sum()):
        align = alignment_of(edges[stack])
        lines = (1 - align) * edges[stack, 0] + align * edges[stack, 2]
        target = lines[(is_locked[stack] + (edges[stack, 2] - edges[stack, 0]) / 2).argmax()]
        if (
            align == 0.5
            and abs(target - 0.5) < _FARTHEST_SNAP / 2
            and not is_locked[stack].any()
            and not held[stack].any()
        ):
            target = 0.5
        for number, (place, line) in enumerate(zip(stack, lines, strict=True)):
            gap = edges[place, 1] - edges[stack[number - 1], 3] if number else np.inf
            crowding = max(_LEAST_GAP * unit[1] * (1 + is_underlay[place]) - gap, 0) * (gap > -GROUP_GAP)
            slide(carried[place], (target - line) * (abs(target - line) < _FARTHEST_SNAP * unit[0]), crowding)
        grounds = np.flatnonzero(held[stack[0]] & is_underlay)
        if grounds.size and held[:, grounds[0]].sum() == len(stack) == 1:
            offset = (hull(edges[stack]) - edges[grounds[0]]).reshape(2, 2).mean(axis=0)
            offset[0] *= np.ptp(edges[grounds[0], ::2]) < _WIDEST_BUTTON * np.ptp(edges[stack[0], ::2])
            movers, sign = (grounds[:1], 1) if is_locked[stack[0]] else (stack, -1)
            slide(movers, *(sign * offset))
    margin = NO_BRAND.margin_on(canvas) if margin is None else margin
    safe = safe_area(canvas, margin) / np.tile([canvas.width, canvas.height], 2)
    for stack in (stack for stack in stacks if not held[stack].any()):
        frame = hull(edges[stack])
        # What is too large for the margins has at least equal ones.
        inward = (safe[:2] - frame[:2]).clip(min=0) - (frame[2:] - safe[2:]).clip(min=0)
        centring = (safe - frame).reshape(2, 2).mean(axis=0)
        slide(carried[stack].any(axis=0), *np.where(frame[2:] - frame[:2] < safe[2:] - safe[:2], inward, centring))
    elements = [
        *brief.elements,
        *(one.model_copy(update={"box": None}) for one in layout.elements[len(brief.elements) :]),
    ]
    return brief.answered(elements, edges)


def _stacks(edges: Edges, held: np.ndarray) -> list[np.ndarray]:
    """The elements of each, from the top down."""
    numbers = stack_of_each(edges, held)
    downwards = np.argsort(edges[:, 1] + edges[:, 3], kind="stable")
    return [downwards[numbers[downwards] == number] for number in np.unique(numbers)]
