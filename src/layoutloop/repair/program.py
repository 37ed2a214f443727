"""A set of demands as a mixed-integer linear program, for HiGHS."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

from layoutloop.repair.demands import BOX_LINES, CANVAS_LINES, Demand, Lock, Order, Placing, Sizing

Boxes = NDArray[np.float64]
Terms = dict[int, float]

# Each line of a box, from its centre x, centre y, width and height.
_LINES = ({0: 1, 2: -0.5}, {1: 1, 3: -0.5}, {0: 1, 2: 0.5}, {1: 1, 3: 0.5}, {1: 1})
# What an order is held by where there is room, so that rounding cannot undo it, and a strict one can be seen.
_CLEARANCE, _STRICT_CLEARANCE, _AREA_CLEARANCE = 2e-4, 0.01, 0.02
_STRICTLY = 2e-5
# Costs, in canvas sides of movement. A side's change also costs by its share of that side.
_WISH_COST, _CLEARANCE_COST, _AREA_COST, _RESIZING_COST = 0.5, 1.0, 10.0, 0.1
# The limit is a count and not a time, so that the result does not depend on the machine. On programs this small,
# presolving and the feasibility jump only cost time, and presolving sometimes fails.
_OPTIONS = {"node_limit": 100, "mip_rel_gap": 0.01, "presolve": False, "mip_heuristic_run_feasibility_jump": False}
_INFEASIBLE = 2


@dataclass
class Program:
    """Its first variables are each box's four numbers; a row is a weighted sum of variables between two bounds."""

    variables: list[tuple[float, float, float, bool]] = field(default_factory=list)
    rows: list[tuple[Terms, float, float]] = field(default_factory=list)

    def variable(self, least: float = 0, most: float = math.inf, cost: float = 0, *, whole: bool = False) -> int:
        self.variables.append((least, most, cost, whole))
        return len(self.variables) - 1

    def require(self, terms: Terms, least: float, most: float = math.inf) -> None:
        self.rows.append((terms, least, most))

    def solve(self) -> tuple[NDArray[np.float64] | None, bool]:
        """The best values found, and whether it is proven that there are none."""
        least, most, costs, whole = np.array(self.variables).T
        matrix = np.zeros((len(self.rows), len(self.variables)))
        for row, (terms, *_) in enumerate(self.rows):
            matrix[row, list(terms)] = list(terms.values())
        rows = LinearConstraint(matrix, *np.reshape([row[1:] for row in self.rows], (-1, 2)).T)
        with warnings.catch_warnings(action="ignore"):  # that SciPy passes the last option on unchecked
            result = milp(costs, integrality=whole, bounds=Bounds(least, most), constraints=rows, options={**_OPTIONS})
        return result.x, result.status == _INFEASIBLE


class LayoutProgram(Program):
    """Until `stay_near` and `link_areas` are called it is a relaxation: if it has no solution, no layout has."""

    def __init__(self, demands: Sequence[Demand], least_sides: NDArray[np.float64], leeway: float = 0) -> None:
        super().__init__()
        self.count = len(least_sides)
        self.locked = locked_values(demands, self.count)
        for values, sides in zip(self.locked.tolist(), least_sides.tolist(), strict=True):
            for value, least in zip(values, (-leeway, -leeway, *sides), strict=True):
                self.variable(*((least, 1 + leeway) if math.isnan(value) else (value, value)))
        self.is_free = np.isnan(self.locked).ravel().tolist()
        self.crowding, self.log_areas = self.variable(0, 1), dict[int, int]()
        # No two lines are further apart than this, so it switches any order off.
        self.reach = 2 + 3 * leeway + 3 * float(np.abs(np.nan_to_num(self.locked)).max(initial=0))
        self.wishes: list[int] = []
        for demand in demands:
            if isinstance(demand, Placing):
                self._place(demand)
            elif isinstance(demand, Sizing):
                self._size(demand)

    def stay_near(self, boxes: Boxes) -> None:
        """The objective: the summed change of every centre and side."""
        costs = np.hstack([np.ones((self.count, 2)), 1 + _RESIZING_COST / boxes[:, 2:].clip(min=0.02)]).ravel()
        for index, value in enumerate(boxes.ravel().tolist()):
            if self.is_free[index]:
                more, less = (self.variable(cost=costs[index]) for _ in range(2))
                self.require({index: 1, more: -1, less: 1}, value, value)
        self.variables[self.crowding] = (0, 1, _CLEARANCE_COST, False)
        for wish in self.wishes:
            self.variables[wish] = (0, 1, _WISH_COST, True)

    def link_areas(self, boxes: Boxes, total: float | None, tolerance: float) -> None:
        """Areas are products, so they enter by their tangents at `boxes`. Their sum should stay near `total`."""
        widths, heights = boxes[:, 2:].clip(min=_STRICTLY).T
        for element, log_area in self.log_areas.items():
            if self.is_free[4 * element + 2]:
                tangent = 2 - math.log(widths[element] * heights[element])
                terms = {4 * element + 2: 1 / widths[element], 4 * element + 3: 1 / heights[element], log_area: -1}
                self.require(terms, tangent, tangent)
        if total:
            slopes = np.column_stack([np.zeros((self.count, 2)), heights, widths]).ravel() / total
            excess = {self.variable(cost=_AREA_COST): sign for sign in (-1, 1)}
            middle = 1 + widths @ heights / total
            self.require({**dict(enumerate(slopes.tolist())), **excess}, middle - tolerance, middle + tolerance)

    def _place(self, placing: Placing) -> None:
        if len(placing.options) == 1:
            for order in placing.options[0]:
                self._order(order, None, wants_room=placing.kind != "canvas")
            return
        chosen = [self.variable(0, 1, whole=True) for _ in placing.options]
        for option, switch in zip(placing.options, chosen, strict=True):
            for order in option:
                self._order(order, switch, wants_room=True)
        if placing.kind == "wish":
            self.wishes.append(self.variable(0, 1, whole=True))
            chosen.append(self.wishes[-1])
        self.require(dict.fromkeys(chosen, 1), 1, 1)

    def _order(self, order: Order, switch: int | None, wants_room: bool) -> None:
        terms: Terms = defaultdict(float)
        least = 0.0
        for line, sign in ((order.high, 1), (order.low, -1)):
            element, kind = divmod(line - len(CANVAS_LINES), BOX_LINES)
            if element < 0:
                least -= sign * CANVAS_LINES[line]
            else:
                for number, weight in _LINES[kind].items():
                    terms[4 * element + number] += sign * weight
        is_free = any(self.is_free[index] for index in terms)
        least += (_STRICTLY if is_free else _STRICTLY / 10) * order.strict
        if wants_room and is_free:
            terms[self.crowding] = _STRICT_CLEARANCE if order.strict else _CLEARANCE
            least += terms[self.crowding]
        if switch is not None:
            terms[switch], least = -self.reach, least - self.reach
        self.require(terms, least)

    def _size(self, sizing: Sizing) -> None:
        subject, other = self._log_area(sizing.subject), self._log_area(sizing.other)
        is_free = self.is_free[4 * sizing.subject + 2] or self.is_free[4 * sizing.other + 2]
        room = _AREA_CLEARANCE * is_free
        for sign, bound in ((1, sizing.least), (-1, -sizing.most)):
            if math.isfinite(bound):
                self.require({subject: sign, other: -sign, self.crowding: room}, bound + room + 1e-3 * is_free)

    def _log_area(self, element: int) -> int:
        if element not in self.log_areas:
            fixed = float(np.log(self.locked[element, 2:].clip(min=_STRICTLY)).sum())
            self.log_areas[element] = self.variable(*((-math.inf, 0) if math.isnan(fixed) else (fixed, fixed)))
        return self.log_areas[element]


def locked_values(demands: Sequence[Demand], count: int) -> Boxes:
    values = np.full((count, 4), np.nan)
    for demand in demands:
        if isinstance(demand, Lock):
            values[demand.element] = demand.values
    return values
