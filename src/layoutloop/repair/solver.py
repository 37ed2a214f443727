"""Repairs a layout, or says why it could not."""

from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from layoutloop.errors import UserError
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.geometry import areas, from_centres, to_centres
from layoutloop.layout.records import Brief, Layout
from layoutloop.layout.relations import SIZE, SIZES, relation_matrix, violations
from layoutloop.layout.structure import containers
from layoutloop.metrics.graphic import SMALLEST_AREA
from layoutloop.repair.demands import Demand, Lock, Placing, Sizing, demands_of, is_choice, lines_of, newly_broken
from layoutloop.repair.program import Boxes, LayoutProgram, locked_values
from layoutloop.repair.proofs import MOST_CHOICES, require_possible, without_idle_underlays

AREA_TOLERANCE = 0.1

_THINNEST_START = 0.01
# A free side shrinks to no less than the first of these, or to the second if the brief leaves no other way.
_LEAST_SIDES = (0.035, 0.005)
_MOST_ROUNDS, _FEW_CHOICES, _MOST_LONG_SEARCHES = 30, 10, 2
_ROUNDS_FROM_THE_START, _MOST_AREA_ROUNDS = 3, 10


class NoSolutionFound(UserError):
    pass


def try_repair(brief: Brief, raw: Layout, conventions: Conventions = PLAIN) -> Layout | None:
    """`raw` has the brief's elements first and in order. Only those after them, the model's own, may be removed."""
    listed, is_visible = len(brief.elements), areas(raw.edges) > SMALLEST_AREA
    kept = [place for place in range(len(raw.elements)) if place < listed or is_visible[place]]
    if containers(conventions.with_roles(raw))[kept].all():
        kept = kept[:listed]
    for count in range(len(kept), listed - 1, -1):
        placed = raw.model_copy(update={"elements": tuple(raw.elements[place] for place in kept[:count])})
        added = (element.model_copy(update={"box": None, "size": None}) for element in placed.elements[listed:])
        whole = brief.model_copy(update={"elements": (*brief.elements, *added)})
        for demands, least_side in _attempts(
            whole, conventions, conventions.must_hold(brief).sum(), is_last=count == listed
        ):
            if (boxes := _nearest(demands, to_centres(placed.edges), least_side)) is not None:
                layout = _layout(whole, placed, boxes)
                return None if any(violations(layout)) else layout
    return None


def refuse(brief: Brief, conventions: Conventions = PLAIN) -> NoReturn:
    """Says why no repair succeeded."""
    require_possible(brief, conventions)
    own = "; ".join(demand.text for demand in demands_of(brief) if demand.kind in ("lock", "relation"))
    cure = f"loosen one of: {own}" if own else "say with `overlaps` which elements may lie on others"
    raise NoSolutionFound(f"{brief.id}: no solution found, though there may be one; try another seed, or {cure}")


def _attempts(
    brief: Brief, conventions: Conventions, excusable: int, is_last: bool
) -> Iterator[tuple[list[Demand], float]]:
    yield (demands := demands_of(brief, conventions)), _LEAST_SIDES[0]
    if len(fewer := without_idle_underlays(demands, len(brief.elements), excusable)) < len(demands):
        yield fewer, _LEAST_SIDES[0]
    if is_last and not all(element.box or element.size for element in brief.elements):
        yield fewer, _LEAST_SIDES[1]


def _sizes_hold(demands: Sequence[Demand], boxes: Boxes) -> bool:
    if not (sizings := [demand for demand in demands if isinstance(demand, Sizing)]):
        return True
    codes = relation_matrix(from_centres(boxes))[1:, 1:, SIZE]
    return all(SIZES[codes[one.other, one.subject] - 1] == one.name for one in sizings)


def _nearest(demands: Sequence[Demand], sampled: Boxes, least_side: float) -> Boxes | None:
    """Solves again until nothing new is broken, and the tangents have led the areas where they belong.

    Most pairs of boxes never come near each other, so a choice enters the program only once it is broken.
    """
    locked = locked_values(demands, len(sampled))
    start = np.where(np.isnan(locked), np.hstack([sampled[:, :2], sampled[:, 2:].clip(_THINNEST_START, 1)]), locked)
    if not newly_broken(demands, (), start) and _sizes_hold(demands, start):
        return start
    active = [demand for demand in demands if not is_choice(demand)]
    active += newly_broken(demands, active, start)
    boxes, anchor, total = _with_related_areas(demands, start), start, float(start[:, 2] @ start[:, 3])
    area_rounds = long_searches = 0

    def solved(chosen: Sequence[Demand]) -> NDArray[np.float64] | None:
        program = LayoutProgram(chosen, np.minimum(start[:, 2:].clip(max=least_side), boxes[:, 2:]))
        program.stay_near(anchor)
        program.link_areas(boxes, total, AREA_TOLERANCE / 2)
        return program.solve()[0]

    for _ in range(_MOST_ROUNDS):
        if sum(map(is_choice, active)) <= _FEW_CHOICES:
            values = solved(active)
        else:  # the search grows fast with the choices, so each pair first takes its nearest way out
            lines, needs = lines_of(from_centres(boxes)), [demand for demand in active if demand.kind != "wish"]
            values = solved(
                [one.narrowed(lines) if isinstance(one, Placing) and one.kind == "apart" else one for one in needs]
            )
            if values is None and long_searches < _MOST_LONG_SEARCHES and sum(map(is_choice, needs)) <= MOST_CHOICES:
                values, long_searches = solved(needs), long_searches + 1
        if values is None:
            return None
        boxes = values[: start.size].reshape(-1, 4)
        if broken := newly_broken(demands, active, boxes):
            active += broken
            continue
        area_rounds += 1
        keeps_area = abs(boxes[:, 2] @ boxes[:, 3] - total) <= AREA_TOLERANCE * total
        if _sizes_hold(demands, boxes) and (keeps_area or area_rounds >= _MOST_AREA_ROUNDS):
            return boxes if all(one.kind == "wish" for one in newly_broken(demands, (), boxes)) else None
        # From the start each time, the solution can hop between corners for ever.
        anchor = start if area_rounds < _ROUNDS_FROM_THE_START else boxes
    return None


def _with_related_areas(demands: Sequence[Demand], start: Boxes) -> Boxes:
    """The boxes scaled as little as the size relations allow: a good place for the first tangents."""
    if _sizes_hold(demands, start):
        return start
    program = LayoutProgram([one for one in demands if isinstance(one, Sizing | Lock)], np.zeros((len(start), 2)))
    logs, boxes = np.log(start[:, 2:].clip(min=1e-12)).sum(axis=1), start.copy()
    for element, log_area in program.log_areas.items():
        program.require({log_area: 1, program.variable(cost=1): -1, program.variable(cost=1): 1}, *[logs[element]] * 2)
    if (values := program.solve()[0]) is not None:
        for element, log_area in program.log_areas.items():
            boxes[element, 2:] *= np.exp((values[log_area] - logs[element]) / 2)
    return boxes


def _layout(brief: Brief, raw: Layout, boxes: Boxes) -> Layout:
    """A box that did not move keeps its very numbers, and rounding leaves none past the canvas's edge."""
    layout, page = brief.answered(brief.elements, from_centres(boxes)), (brief.canvas.width, brief.canvas.height)
    elements, is_unmoved = [], (np.abs(boxes - to_centres(raw.edges)) < 1e-12).sum(axis=1) == 4
    for place, (asked, placed) in enumerate(zip(brief.elements, layout.elements, strict=True)):
        box = raw.elements[place].box if is_unmoved[place] else placed.box
        assert box is not None
        size = asked.size or tuple(map(min, box[2:], page))
        corner = [max(min(start, side - length), 0.0) for start, length, side in zip(box[:2], size, page, strict=True)]
        elements.append(placed.model_copy(update={"box": asked.box or (*corner, *size)}))
    return layout.model_copy(update={"elements": tuple(elements)})
