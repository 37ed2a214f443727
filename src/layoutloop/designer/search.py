"""Finds a brief's best candidates: among the grid's settings, and the model's samples on the crops that suit those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice, tee
from typing import Any

import numpy as np

from layoutloop.designer.candidates import Background, Candidate, Proposer
from layoutloop.designer.editing import edited, same_background
from layoutloop.designer.mending import with_zones
from layoutloop.designer.ranking import Ranker, most_like
from layoutloop.designer.reviewing import Review, Reviewer, varied
from layoutloop.errors import UserError
from layoutloop.layout.records import Brief, Layout
from layoutloop.models import LayoutModel
from layoutloop.repair.proofs import require_possible
from layoutloop.repair.solver import refuse

CANDIDATES_AN_OPTION = 4

# Sound settings on the grid that are looked at. Options and a team's own taste need more to choose from.
_SHORTLIST, _WIDE_SHORTLIST = 12, 120
_CROPS = 4
_MOST_FAILED_REPAIRS = 6


@dataclass(frozen=True)
class Search:
    """It draws `samples` from the model, unless it knows that none could win. Results are on their full canvases."""

    proposer: Proposer
    reviewer: Reviewer
    ranker: Ranker
    model: LayoutModel
    sampling: Any
    samples: int
    rng: np.random.Generator

    def best(self, keep: int) -> list[Review]:
        require_possible(with_zones(self._barest), self.proposer.conventions)
        backgrounds, shortlist = self.proposer.backgrounds, _WIDE_SHORTLIST if self._is_wide(keep) else _SHORTLIST
        settings, again = tee(self._settings(backgrounds, keep))
        if keep == 1 and not self.ranker.prefers_samples and not self.model.objection(self._first_element):
            winner = self._sure_winner(settings, shortlist)
            if winner and (in_full := self.reviewer.in_full(winner)).failures == winner.failures:
                return [in_full]
        reviews = self._with_samples(self.reviewer.reviews(again, shortlist), backgrounds)
        fewest = sorted(one.failures for one in reviews)[min(CANDIDATES_AN_OPTION * keep, len(reviews)) - 1]
        return self.reviewer.confirmed([one for one in reviews if one.failures <= fewest], self.ranker.best, keep)

    def most_like(self, earlier: Layout, keep: int) -> list[Review]:
        proposer, reviewer = self.proposer, self.reviewer
        require_possible(with_zones(self._barest), proposer.conventions)
        backgrounds = same_background(proposer.backgrounds, earlier.canvas)
        edits = reviewer.by_cost(edited(proposer, backgrounds, proposer.conventions.with_roles(earlier)))
        reviews = reviewer.reviews(self._settings(backgrounds, keep), _WIDE_SHORTLIST)
        reviews += reviewer.reviews(edits, self.samples)
        return reviewer.confirmed(self._with_samples(reviews, backgrounds), partial(most_like, earlier), keep)

    def _sure_winner(self, settings: Iterable[Candidate], enough: int) -> Review | None:
        """The best setting of the shortlist, if no sample could beat it."""
        reviewer, ranker = self.reviewer, self.ranker
        leader, shortlist, sound = None, list[Candidate](), 0
        for setting in settings:
            shortlist.append(setting)
            if leader and not ranker.could_beat(leader, reviewer.least_cost(setting.flaws), is_sample=False):
                sound += 1  # whether it is or not, it is not worth a review
            elif review := reviewer.review(setting):
                (leader,) = ranker.best([leader, review] if leader else [review], 1)
                sound += review.is_sound
            if sound == enough:
                break
        if leader is None:
            return None

        def has_rival_on(seats: Iterable[Candidate]) -> bool:
            least_cost = min(reviewer.least_cost(one.flaws_as_a_sample) for one in seats)
            return ranker.could_beat(leader, least_cost, is_sample=True)

        # Only the reviews tell on which of the crops the model would sample.
        return None if has_rival_on(shortlist) and has_rival_on(_seats(reviewer.reviews(shortlist, enough))) else leader

    @property
    def _barest(self) -> Brief:
        return self.proposer.variants[-1].buttons.given

    @property
    def _first_element(self) -> Brief:
        """The grid may set more elements than the model can, but no domain or class that the model never saw."""
        return self._barest.model_copy(update={"elements": self._barest.elements[:1], "relations": ()})

    def _is_wide(self, keep: int) -> bool:
        return keep > 1 or self.ranker.team_weight is not None

    def _settings(self, backgrounds: Sequence[Background], keep: int) -> Iterable[Candidate]:
        settings = self.reviewer.cheapest_first(self.proposer, backgrounds)
        return varied(settings) if self._is_wide(keep) else settings

    def _with_samples(self, reviews: list[Review], backgrounds: Sequence[Background]) -> list[Review]:
        proposer, reviewer = self.proposer, self.reviewer
        seats = [(one.variant, one.background) for one in _seats(reviews)]
        seats = seats or [(variant, one) for one in reviewer.best_of(backgrounds) for variant in proposer.variants]
        objections = [self.model.objection(variant.brief) for variant, _ in seats]
        if not (seats := [seat for seat, objection in zip(seats, objections, strict=True) if not objection]):
            if reviews and not self.model.objection(self._first_element):
                return reviews
            raise UserError(f"{self._barest.id}: {objections[0]}")
        drawn = proposer.sampled(self.model, self.sampling, list(islice(cycle(seats), self.samples)), self.rng)
        samples = []
        for tried, sample in enumerate(drawn, 1):
            samples += [sample] if sample else []
            if not samples and tried == _MOST_FAILED_REPAIRS:
                break
        reviews = reviews + reviewer.reviews(reviewer.by_cost(samples), self.samples)
        return reviews or refuse(with_zones(self._barest), proposer.conventions)


def _seats(reviews: Sequence[Review]) -> list[Candidate]:
    """The best candidates that differ in their variant or their crop. The model samples on theirs."""
    best = (one.candidate for one in sorted(reviews, key=lambda one: (one.failures, one.faults, one.cost)))
    return list({(one.variant, one.background): one for one in best}.values())[:_CROPS]
