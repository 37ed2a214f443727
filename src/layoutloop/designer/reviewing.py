"""Reviews a brief's candidates: finishes each as a draft, and counts its failures, its faults and its costs."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from layoutloop.designer.candidates import Background, Candidate, Flaws, Proposer
from layoutloop.designer.grid import Grid
from layoutloop.designer.inspection import ON_SUBJECT, inspect, is_at, on_panels
from layoutloop.export.backgrounds import open_draft
from layoutloop.export.colours import luminance
from layoutloop.export.drawing import ALIGNS
from layoutloop.export.dressing import Dressing, dressed
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import HELD_SLACK, columns, has_shape
from layoutloop.export.roles import logo_places, product_places
from layoutloop.kit.brand import Brand
from layoutloop.layout.geometry import areas, from_boxes, intersections
from layoutloop.layout.records import Anchor, Layout, Look
from layoutloop.layout.relations import violations
from layoutloop.layout.saliency import Saliency, pixel_window, saliency_map, saliency_under
from layoutloop.layout.structure import containers, held_by
from layoutloop.params.design import Costs
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults

_CLEAR_HIERARCHY, _LARGE_PRODUCT = 1.5, 0.3
_SIZE_STEP = 1.4
_BEST_BACKGROUNDS, _MOST_SURPRISES = 3, 8
# The user's own constraints outweigh any number of other faults.
_GRAVE = {"keep_clear": 100, "on_focus": 10, "cut_focus": 10, "on_face": 3, "cut_face": 3, "colliding_copy": 3}


@dataclass(frozen=True, eq=False)
class Review:
    """`failures` count what no taste may overrule, and `faults` what a team's own may.

    `traits` are what options should differ in: the copy's side, its alignment and its size.
    """

    candidate: Candidate
    layout: Layout
    failures: int
    faults: int
    cost: float
    traits: tuple[object, ...] = ()

    @property
    def is_sound(self) -> bool:
        return not self.failures and not self.faults


@dataclass
class Reviewer:
    rubric: RubricParams
    fonts: Fonts
    brand: Brand
    costs: Costs
    _seen: dict[int, tuple[Saliency, NDArray[np.float32]]] = field(default_factory=dict)
    _reviews: dict[Candidate, Review | None] = field(default_factory=dict)
    _in_full: dict[Candidate, Review] = field(default_factory=dict)

    def cost_of(self, flaws: Flaws) -> float:
        return float(sum(getattr(self.costs, name) * amount for name, amount in flaws.items()))

    def least_cost(self, flaws: Flaws) -> float:
        """Of a candidate with those known flaws. A review only adds to them, but for what lies on the subject."""
        return self.cost_of(flaws | {"on_the_subject": 0})

    def cheapest_first(self, proposer: Proposer, backgrounds: Sequence[Background]) -> Iterator[Candidate]:
        """The grid's settings. None costs less than its background, so a division is set only when its turn nears."""
        divisions = dict.fromkeys(one.division for one in backgrounds)
        groups = [[one for one in backgrounds if one.division is division] for division in divisions]
        least_costs = [min(self.cost_of(one.flaws) for one in group) for group in groups]
        waiting: list[tuple[float, int, int, Candidate]] = []
        for number in sorted(range(len(groups)), key=least_costs.__getitem__):
            while waiting and waiting[0][0] < least_costs[number]:
                yield heappop(waiting)[-1]
            for row, setting in enumerate(proposer.on_grid(groups[number])):
                heappush(waiting, (self.cost_of(setting.flaws), number, row, setting))
        yield from (one[-1] for one in sorted(waiting))

    def by_cost(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda one: self.cost_of(one.flaws))

    def reviews(self, candidates: Iterable[Candidate], enough: int) -> list[Review]:
        """In their order, until enough are sound."""
        reviews = []
        for review in filter(None, map(self.review, candidates)):
            reviews.append(review)
            if not (enough := enough - review.is_sound):
                break
        return reviews

    def review(self, candidate: Candidate) -> Review | None:
        """None if it breaks a relation."""
        if candidate not in self._reviews:
            layout = candidate.layout
            self._reviews[candidate] = (
                self._review(candidate, layout) if layout and not any(violations(layout)) else None
            )
        return self._reviews[candidate]

    def best_of(self, backgrounds: Sequence[Background]) -> list[Background]:
        return sorted(backgrounds, key=lambda one: self.cost_of(one.flaws))[:_BEST_BACKGROUNDS]

    def confirmed(
        self, reviews: Sequence[Review], choose: Callable[[Sequence[Review], int], list[Review]], count: int
    ) -> list[Review]:
        """The chosen ones, on their full canvases. One that fails there has to compete again."""
        for _ in range(_MOST_SURPRISES * count):
            chosen = choose(reviews, count)
            if not (failed := next((one for one in chosen if self.in_full(one).failures > one.failures), None)):
                break
            reviews = [replace(one, failures=self.in_full(one).failures) if one is failed else one for one in reviews]
        return [self.in_full(one) for one in chosen]

    def in_full(self, review: Review) -> Review:
        """On its full canvas. A picture's fine grain may fail a candidate whose draft passed."""
        if review.candidate not in self._in_full:
            layout, failures = self._on_full_canvas(review), review.failures
            if review.layout.canvas.image is not None and review.layout.canvas.photo is None:
                work = dressed(layout, self.fonts, has_fixed_inks=self.brand.has_fixed_inks)
                failures = max(failures, self._failures(work, self._seen[id(review.candidate.background.draft)][0])[0])
            self._in_full[review.candidate] = replace(review, layout=layout, failures=failures)
        return self._in_full[review.candidate]

    def _on_full_canvas(self, review: Review) -> Layout:
        """Its look also says where its logo stands, if that is at an anchor."""
        layout, canvas = review.layout, review.candidate.background.canvas()
        look = layout.canvas.look or Look()
        for place in logo_places(layout)[:1]:
            anchors = (one for one in get_args(Anchor) if is_at(layout.pixel_edges[place], one, canvas, self.brand))
            look = look.over(Look(logo=next(anchors, None)))
        return layout.model_copy(update={"canvas": canvas.model_copy(update={"look": look})})

    def _failures(self, work: Dressing, saliency: Saliency) -> tuple[int, int]:
        """And the elements on the subject. A plate or a second ink is legible, but is not the campaign's look."""
        kinds = [fault.kind for fault in inspect(work, saliency, self.brand)]
        failures = sum(2 * _GRAVE.get(kind, 1) for kind in kinds if kind != ON_SUBJECT) + work.plates
        own = (work.palette.ink, work.palette.accent)
        given = {place: work.layout.elements[place] for place in work.roles}
        bare = {
            place
            for place, one in given.items()
            if not (has_shape(one, work.roles[place]) or (one.style and one.style.colour))
        }
        bare -= set(on_panels(work.layout))
        failures += any(work.texts[place].colour not in own for place in bare)
        return failures, kinds.count(ON_SUBJECT)

    def _review(self, candidate: Candidate, layout: Layout) -> Review:
        canvas = candidate.background.draft
        if id(canvas) not in self._seen:
            picture = np.zeros((1, 1, 3)) if canvas.image is None else np.asarray(open_draft(canvas.image))
            self._seen[id(canvas)] = saliency_map(canvas), np.sqrt(luminance(picture))
        saliency, lightness = self._seen[id(canvas)]
        work = dressed(layout, self.fonts, is_draft=True, has_fixed_inks=self.brand.has_fixed_inks)
        failures, on_subject = self._failures(work, saliency)
        flaws = dict(candidate.flaws)
        if layout.elements:
            flaws |= _ground_flaws(work, saliency, lightness)
            flaws |= _sample_flaws(work, candidate, self.brand) if candidate.sample else {}
        failures += self._leaves_look(work, candidate)
        traits: tuple[object, ...] = ()
        for text in list(work.texts.values())[:1]:
            step = _size_step(text.size / candidate.variant.scale.bold_headline)
            traits = candidate.background.division.side, text.align, step
        faults = on_subject + len(find_faults(layout, self.rubric)) + _copy_off_the_band(candidate)
        return Review(candidate, layout, failures, faults, self.cost_of(flaws), traits)

    def _leaves_look(self, work: Dressing, candidate: Candidate) -> bool:
        layout, look = work.layout, candidate.variant.brief.canvas.look
        if look is None:
            return False
        for place in logo_places(layout)[:1]:
            if look.logo and not is_at(layout.pixel_edges[place], look.logo, layout.canvas, self.brand):
                return True
        room = candidate.background.division.copy
        for text in list(work.texts.values())[:1]:
            is_astray = look.side and intersections(from_boxes(text.block), room[None])[0, 0] == 0
            return bool(is_astray or (look.align and text.align != ALIGNS[look.align]))
        return False


def varied(settings: Iterable[Candidate]) -> list[Candidate]:
    """Each look and size of type has its turn."""
    turns: dict[object, Iterator[int]] = defaultdict(itertools.count)
    return sorted(settings, key=lambda one: next(turns[one.look, _size_step(1 - one.flaws["small_headline"])]))


def _size_step(share: float) -> int:
    """How many steps a headline is below a bold one."""
    return round(-math.log(min(share, 1), _SIZE_STEP))


def _ground_flaws(work: Dressing, saliency: Saliency, lightness: NDArray[np.float32]) -> Flaws:
    layout = work.layout
    edges, hidden = layout.edges, saliency_under(layout.edges, saliency)
    held = held_by(edges, containers(layout), HELD_SLACK).sum(axis=1) > 0
    bare = [place for place in range(len(edges)) if not held[place] and place not in product_places(layout)]
    grounds = [lightness[pixel_window(edges[place], lightness.shape)] for place in bare]
    return {
        "on_the_subject": (hidden.mean() + hidden.max()) / 2,
        "uneven_ground": max((float(np.ptp(ground)) for ground in grounds), default=0),
    }


def _copy_off_the_band(candidate: Candidate) -> int:
    """The grid sets free copy on a locked band, but a model may not."""
    if candidate.sample is None or (grid := Grid(candidate.variant.scale)).band is None:
        return 0
    boxes = candidate.sample.pixel_edges[grid.copy]
    return int((intersections(boxes, from_boxes(grid.band))[:, 0] < areas(boxes) / 2).sum())


def _sample_flaws(work: Dressing, candidate: Candidate, brand: Brand) -> Flaws:
    """Those that the grid rules out."""
    layout, sizes = work.layout, {place: text.size for place, text in work.texts.items()}
    edges, pixels, canvas = layout.edges, layout.pixel_edges, layout.canvas
    nearest_edge = np.hstack([pixels[:, :2], (canvas.width, canvas.height) - pixels[:, 2:]]).min()
    products = areas(edges)[product_places(layout)]
    flaws = {
        "tight_margin": max(1 - nearest_edge / max(brand.margin_on(canvas), 1), 0),
        "small_product": max(1 - (products.sum() / _LARGE_PRODUCT) ** 0.5, 0) if len(products) else 0,
    }
    if not sizes:
        return flaws
    (_, largest), *others = sizes.items()
    held = held_by(edges, containers(layout), HELD_SLACK)
    stacks = columns(layout)[[held[place].argmax() if held[place].any() else place for place in sizes]]
    return flaws | {
        "small_headline": max(1 - largest / candidate.variant.scale.bold_headline, 0),
        "weak_hierarchy": max((max(_CLEAR_HIERARCHY - largest / max(size, 1), 0) for _, size in others), default=0),
        "scattered_copy": len(set(stacks)) - 1 + sum(stacks[1:2] != stacks[0]),
    }
