"""Orders a brief's candidates. The finished poster's faults filter them; the evaluator and the costs rank them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from layoutloop.designer.brand import Brand
from layoutloop.designer.candidates import Background, Candidate, Flaws, Variant
from layoutloop.designer.inspection import ON_SUBJECT, inspect, is_at, on_panels
from layoutloop.export.colours import luminance
from layoutloop.export.finishing import Finish, finished
from layoutloop.export.fonts import Fonts
from layoutloop.export.lettering import ALIGNS, HELD_SLACK, columns
from layoutloop.export.roles import logo_places, product_places
from layoutloop.layout.geometry import areas, from_boxes, intersections, ious
from layoutloop.layout.pictures import open_picture
from layoutloop.layout.records import Anchor, Layout, Look
from layoutloop.layout.relations import violations
from layoutloop.layout.saliency import Saliency, pixel_window, saliency_map, saliency_under
from layoutloop.layout.structure import containers, held_by
from layoutloop.params.design import Costs
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults

_CLEAR_HIERARCHY, _LARGE_PRODUCT = 1.5, 0.3
_ALIKE, _SIZE_STEP = 0.5, 1.4
# The cost of each trait that an option shares with an earlier one.
_REPEATED = 0.6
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


@dataclass
class Reviewer:
    rubric: RubricParams
    fonts: Fonts
    brand: Brand
    costs: Costs
    _seen: dict[int, tuple[Saliency, NDArray[np.float32]]] = field(default_factory=dict)

    def cost_of(self, flaws: Flaws) -> float:
        return float(sum(getattr(self.costs, name) * amount for name, amount in flaws.items()))

    def reviews(self, candidates: Iterable[Candidate], enough: int, *, is_varied: bool = False) -> list[Review]:
        """Of the most promising first, until enough are sound. If varied, each look and size of type has its turn."""
        reviews, ordered = [], sorted(candidates, key=lambda one: self.cost_of(one.flaws))
        if is_varied:
            turns: dict[object, Iterator[int]] = defaultdict(itertools.count)
            ordered.sort(key=lambda one: next(turns[one.look, _size_step(1 - one.flaws["small_headline"])]))
        for candidate in ordered:
            if (layout := candidate.layout) and not any(violations(layout)):
                reviews.append(review := self._review(candidate, layout))
                if not (enough := enough - (not review.failures and not review.faults)):
                    break
        return reviews

    def best_of(self, backgrounds: Sequence[Background]) -> list[Background]:
        return sorted(backgrounds, key=lambda one: self.cost_of(one.flaws))[:_BEST_BACKGROUNDS]

    def confirmed(self, ranked: Sequence[Review], count: int) -> list[tuple[Variant, Layout]]:
        """Distinct ones, on their full canvases. A picture's fine grain may fail a candidate whose draft passed."""
        ranked, full = list(ranked), dict[Candidate, Layout]()
        for _ in range(_MOST_SURPRISES * count):
            chosen = [ranked[row] for row in distinct(ranked, count)]
            for one in (one for one in chosen if one.candidate not in full):
                full[one.candidate] = layout = self._in_full(one)
                if one.layout.canvas.image is not None and one.layout.canvas.photo is None:
                    work = finished(layout, self.fonts, has_fixed_inks=self.brand.has_fixed_inks)
                    if (failures := self._failures(work, saliency_map(layout.canvas))[0]) > one.failures:
                        row = ranked.index(one)
                        ranked[row] = replace(one, failures=failures)
                        ranked.sort(key=lambda review: review.failures)
                        break
            else:
                break
        return [(one.candidate.variant, full.get(one.candidate) or self._in_full(one)) for one in chosen]

    def _in_full(self, review: Review) -> Layout:
        """Its look also says where its logo stands, if that is at an anchor."""
        layout, canvas = review.layout, review.candidate.background.canvas()
        look = layout.canvas.look or Look()
        for place in logo_places(layout)[:1]:
            anchors = (one for one in get_args(Anchor) if is_at(layout.pixel_edges[place], one, canvas, self.brand))
            look = look.over(Look(logo=next(anchors, None)))
        return layout.model_copy(update={"canvas": canvas.model_copy(update={"look": look})})

    def _failures(self, work: Finish, saliency: Saliency) -> tuple[int, int]:
        """And the elements on the subject. A plate or a second ink is legible, but is not the campaign's look."""
        kinds = [fault.kind for fault in inspect(work, saliency, self.brand)]
        failures = sum(2 * _GRAVE.get(kind, 1) for kind in kinds if kind != ON_SUBJECT) + work.plates
        own = (work.palette.ink, work.palette.accent)
        bare = {place for place, role in work.roles.items() if role != "button"} - set(on_panels(work.layout))
        failures += any(work.texts[place].colour not in own for place in bare)
        return failures, kinds.count(ON_SUBJECT)

    def _review(self, candidate: Candidate, layout: Layout) -> Review:
        canvas = candidate.background.draft
        if id(canvas) not in self._seen:
            picture = np.zeros((1, 1, 3)) if canvas.image is None else np.asarray(open_picture(canvas.image))
            self._seen[id(canvas)] = saliency_map(canvas), np.sqrt(luminance(picture))
        saliency, lightness = self._seen[id(canvas)]
        work = finished(layout, self.fonts, is_draft=True, has_fixed_inks=self.brand.has_fixed_inks)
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
        faults = on_subject + len(find_faults(layout, self.rubric))
        return Review(candidate, layout, failures, faults, self.cost_of(flaws), traits)

    def _leaves_look(self, work: Finish, candidate: Candidate) -> bool:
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


def _size_step(share: float) -> int:
    """How many steps a headline is below a bold one."""
    return round(-math.log(min(share, 1), _SIZE_STEP))


def _ground_flaws(work: Finish, saliency: Saliency, lightness: NDArray[np.float32]) -> Flaws:
    layout = work.layout
    edges, hidden = layout.edges, saliency_under(layout.edges, saliency)
    held = held_by(edges, containers(layout), HELD_SLACK).sum(axis=1) > 0
    bare = [place for place in range(len(edges)) if not held[place] and place not in product_places(layout)]
    grounds = [lightness[pixel_window(edges[place], lightness.shape)] for place in bare]
    return {
        "on_the_subject": (hidden.mean() + hidden.max()) / 2,
        "uneven_ground": max((float(np.ptp(ground)) for ground in grounds), default=0),
    }


def _sample_flaws(work: Finish, candidate: Candidate, brand: Brand) -> Flaws:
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


def rank(
    reviews: Sequence[Review], rewards: Sequence[float], team_weight: float | None, prefers_samples: bool
) -> list[Review]:
    """The best first, with the rewards counted into their costs.

    With a `team_weight` the rewards are a team's own taste, which overrules costs and the rubric.
    """

    def weighed(one: Review, reward: float) -> Review:
        is_fallback = prefers_samples and one.candidate.sample is None
        if team_weight is None:
            return replace(one, faults=2 * one.faults + is_fallback, cost=one.cost - reward)
        return replace(one, faults=int(is_fallback), cost=one.faults + one.cost - team_weight * reward)

    return sorted(map(weighed, reviews, rewards), key=lambda one: (one.failures, one.faults, one.cost))


def distinct(ranked: Sequence[Review], count: int) -> list[int]:
    """The rows of the best, and of good ones that are unlike all before them; if too few are, the least alike."""

    def likeness(one: Layout, other: Layout) -> float:
        if one.labels != other.labels:
            return 0.0
        return float(ious(one.edges, other.edges).diagonal().mean()) if one.elements else 1.0

    def demerit(row: int) -> tuple[float, int, int, float]:
        one = ranked[row]
        repeats = sum(own == its for other in kept for own, its in zip(one.traits, ranked[other].traits, strict=False))
        return alike[row], one.failures, one.faults, one.cost + _REPEATED * repeats

    kept, alike = [0], np.full(len(ranked), _ALIKE)
    while len(kept) < count:
        alike = np.maximum(alike, [likeness(one.layout, ranked[kept[-1]].layout) for one in ranked])
        alike[kept] = 1
        if alike.min() > 1 - 1e-6:
            break
        kept.append(min(range(len(ranked)), key=demerit))
    return kept
