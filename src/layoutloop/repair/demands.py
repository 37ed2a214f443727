"""What a layout must meet, as orderings of its boxes' lines and as ratios of their areas."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.geometry import Edges, from_centres
from layoutloop.layout.records import Brief, Element
from layoutloop.layout.relations import ROUNDING, SAME_SIZE, SIZES, THIRDS, numbered
from layoutloop.layout.structure import containers

# The lines are the canvas's 0, 1/3, 2/3 and 1, and then these of each box.
CANVAS_LINES = (0, 1 / 3, 2 / 3, 1)
LEFT, TOP, RIGHT, BOTTOM, MIDDLE = range(5)
BOX_LINES = 5

_LOG_SAME = (math.log(SAME_SIZE[0]), math.log(SAME_SIZE[1]))
_LOG_RATIOS = dict(zip(SIZES, [(-math.inf, _LOG_SAME[0]), _LOG_SAME, (_LOG_SAME[1], math.inf)], strict=True))


class Order(NamedTuple):
    """The line `low` is not past the line `high`. If `strict`, they do not meet either."""

    low: int
    high: int
    strict: bool = False


Option = tuple[Order, ...]


@dataclass(frozen=True, eq=False)
class Placing:
    """Met if every order of one option holds. A `wish` is given up where it would take too much moving."""

    text: str
    kind: Literal["relation", "canvas", "apart", "underlay", "wish"]
    options: tuple[Option, ...]

    def is_met(self, lines: Sequence[float]) -> bool:
        return any(
            all(lines[high] - lines[low] > (ROUNDING if strict else -ROUNDING) for low, high, strict in option)
            for option in self.options
        )

    def narrowed(self, lines: Sequence[float]) -> "Placing":
        """With only the option that is nearest to holding."""
        best = min(self.options, key=lambda option: sum(max(lines[low] - lines[high], 0) for low, high, _ in option))
        return replace(self, options=(best,))


@dataclass(frozen=True, eq=False)
class Sizing:
    """The logarithm of the subject's area over the other's lies between `least` and `most`."""

    text: str
    subject: int
    name: str
    other: int
    least: float
    most: float
    kind = "relation"


@dataclass(frozen=True, eq=False)
class Lock:
    """A box's centre and size as shares of the canvas, NaN where they are free."""

    text: str
    element: int
    values: tuple[float, float, float, float]
    kind = "lock"


Demand = Placing | Sizing | Lock


def lines_of(edges: Edges) -> list[float]:
    return [*CANVAS_LINES, *np.column_stack([edges, (edges[:, TOP] + edges[:, BOTTOM]) / 2]).ravel().tolist()]


def is_choice(demand: Demand) -> bool:
    return isinstance(demand, Placing) and len(demand.options) > 1


def newly_broken(demands: Sequence[Demand], known: Sequence[Demand], boxes: NDArray[np.float64]) -> list[Placing]:
    """By boxes given as centres and sizes."""
    lines, skipped = lines_of(from_centres(boxes)), set(known)
    return [one for one in demands if isinstance(one, Placing) and one not in skipped and not one.is_met(lines)]


def _line(element: int, line: int) -> int:
    return len(CANVAS_LINES) + BOX_LINES * element + line


def _before(first: int, second: int, axis: int) -> Order:
    return Order(_line(first, RIGHT + axis), _line(second, LEFT + axis))


def _sharing(first: int, second: int, axis: int) -> Option:
    pairs = ((first, second), (second, first))
    return tuple(Order(_line(one, LEFT + axis), _line(other, RIGHT + axis), True) for one, other in pairs)


def _apart(first: int, second: int) -> tuple[Option, ...]:
    return tuple((_before(one, other, axis),) for one, other in ((first, second), (second, first)) for axis in (0, 1))


def _inside(inner: int, outer: int) -> Option:
    starts = (Order(_line(outer, line), _line(inner, line)) for line in (LEFT, TOP))
    return (*starts, *(Order(_line(inner, line), _line(outer, line)) for line in (RIGHT, BOTTOM)))


def _position(subject: int, name: str, other: int) -> Option:
    if name in THIRDS:
        middle, third = _line(subject, MIDDLE), THIRDS.index(name)
        return (*[Order(third, middle)][: third > 0], *[Order(middle, third + 1, True)][: third < 2])
    first, second = (other, subject) if name in ("below", "right_of") else (subject, other)
    if name in ("above", "below"):
        return (_before(first, second, 1),)
    across = _sharing(first, second, 0) if name == "overlaps" else (_before(first, second, 0),)
    return (*across, *_sharing(first, second, 1))


def demands_of(brief: Brief, conventions: Conventions = PLAIN) -> list[Demand]:
    """The brief's own, and then the rules from which it makes no exception."""
    names = [_name(place, element) for place, element in enumerate(brief.elements)]
    demands: list[Demand] = [*_locks(brief, names)]
    for subject, name, other in numbered(brief):
        text = f"{names[subject]} {name}" + f" {names[other]}" * (other >= 0)
        if name in SIZES:
            demands.append(Sizing(text, subject, name, other, *_LOG_RATIOS[name]))
        else:
            demands.append(Placing(text, "relation", (_position(subject, name, other),)))
    return [*demands, *_rules(conventions.with_roles(brief), names, conventions)]


def _name(place: int, element: Element) -> str:
    return f"{element.label} (element {place + 1})" if element.id is None else repr(element.id)


def _locks(brief: Brief, names: list[str]) -> Iterator[Lock]:
    width, height = brief.canvas.width, brief.canvas.height
    for place, element in enumerate(brief.elements):
        if element.box:
            left, top, across, down = element.box
            values = ((left + across / 2) / width, (top + down / 2) / height, across / width, down / height)
            yield Lock(f"the box of {names[place]}", place, values)
        elif element.size:
            values = (math.nan, math.nan, element.size[0] / width, element.size[1] / height)
            yield Lock(f"the size of {names[place]}", place, values)


def _rules(brief: Brief, names: list[str], conventions: Conventions) -> Iterator[Placing]:
    """A locked box may leave the canvas, and two may overlap; so may two that a relation or the domain allows to."""
    is_locked = [element.box is not None for element in brief.elements]
    is_underlay, must_hold, usual = containers(brief), conventions.must_hold(brief), conventions.nested(brief.labels)
    may_hold, may_overlap = conventions.may_hold(brief), conventions.may_overlap(brief.labels)
    relations = set(numbered(brief))
    for place, name in enumerate(names):
        if not is_locked[place]:
            starts = (Order(0, _line(place, line)) for line in (LEFT, TOP))
            ends = (Order(_line(place, line), len(CANVAS_LINES) - 1) for line in (RIGHT, BOTTOM))
            yield Placing(f"{name} stays on the canvas", "canvas", ((*starts, *ends),))
        if must_hold[place]:
            held = [
                inner
                for inner in range(len(names))
                if not is_underlay[inner] and not {(place, "smaller", inner), (inner, "larger", place)} & relations
            ]
            related = [inner for inner in held if {(inner, "overlaps", place), (place, "overlaps", inner)} & relations]
            # A button holds its label rather than the headline, even where it may merely overlap copy.
            meant = [inner for inner in related or held if (may_overlap if related else usual)[inner, place]]
            held = meant or held
            if held:
                yield Placing(f"{name} holds an element", "underlay", tuple(_inside(inner, place) for inner in held))
    for first, second in combinations(range(len(names)), 2):
        if (is_locked[first] and is_locked[second]) or may_overlap[first, second]:
            continue
        pair = ((first, second), (second, first))
        ways = (*_apart(first, second), *(_inside(inner, outer) for inner, outer in pair if may_hold[inner, outer]))
        if is_underlay[first] or is_underlay[second]:
            yield Placing("no box lies half on an underlay", "wish", ways)
        elif not {(one, "overlaps", other) for one, other in pair} & relations:
            yield Placing(f"{names[first]} and {names[second]} do not overlap", "apart", ways)
