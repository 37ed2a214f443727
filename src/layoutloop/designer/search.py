"""One brief's way through the steps: dress, propose, fit, filter. It ends with the candidates that are to be judged."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from layoutloop.adapting.copyfitting import TooLong
from layoutloop.adapting.cropping import Survey
from layoutloop.batching import Queue
from layoutloop.designer.dress import AdOutfit, Dresser, Outfit, variants, with_only
from layoutloop.designer.editing import edited
from layoutloop.designer.filter import Filter
from layoutloop.designer.fit import Fitter, with_crops, with_zones
from layoutloop.designer.judge import Candidate
from layoutloop.designer.propose import Proposal, Sampler, from_grid
from layoutloop.errors import UserError
from layoutloop.grid.plans import PLAIN_PLAN, Composer, applies_to, is_roomy
from layoutloop.house import House
from layoutloop.kit.brand import is_strip
from layoutloop.layout.records import Brief, Layout, Look
from layoutloop.layout.relations import violations
from layoutloop.repair.proofs import require_possible
from layoutloop.repair.solver import refuse

_ADS = 3
# In least sizes of type: a headline that leaves room for optional copy, and one on a strip.
_LEADS = (2.05, 1.8)
# Past this cost of its own, a poster is poor. If all are, the grid is tried.
_POOR = 1.0


@dataclass(frozen=True)
class Search:
    """`brief` has its roles, its kit and its surveyed picture. Without a `sampler`, only the grid proposes.

    A model that `is_chosen` by name has no past ad to compete with. It `leads`, as does one that learned from the
    team's own layouts: the grid is then tried only against hard faults.
    """

    brief: Brief
    dresser: Dresser
    house: House | None
    sampler: Sampler | None
    is_chosen: bool
    leads: bool
    samples: int
    filter: Filter
    survey: Survey
    rng: np.random.Generator
    crops_close: bool = False

    def candidates(self, enough: int, like: Layout | None = None) -> list[Candidate]:
        """The grid steps in unless `enough` are good. Optional copy gives way for lack of room, or to a brand."""
        briefs = [with_only(self.brief, places) for places in variants(self.brief)]
        require_possible(with_zones(briefs[-1]), self.dresser.conventions)
        found = list[Candidate]()
        for brief in briefs:
            found += self._edits(brief, like) if like else ()
            if sum(not one.failures for one in found) >= enough:
                return found
        briefs = briefs[self._first_with_room(briefs) :]
        turns = [(proposer, brief) for brief in briefs for proposer in (self._sampled, self._on_grid)]
        for proposer, brief in turns[::2] + turns[1::2] if self.house else turns:  # the grid knows no brand's layout
            counts = self._is_good if proposer == self._on_grid else lambda one: not one.failures
            if sum(map(counts, found)) >= enough:
                break
            found += proposer(brief)
        if not found and self.sampler and (objection := self.sampler.objection(next(self.outfits(briefs[-1])))):
            raise UserError(f"{self.brief.id}: {objection}")
        return found or refuse(with_zones(briefs[-1]), self.dresser.conventions)

    def raw(self, queue: Queue) -> Iterator[Layout]:
        """Plain samples of the whole brief."""
        outfits = list(islice(cycle(self.outfits(with_only(self.brief, next(variants(self.brief))))), self.samples))
        proposals = self.sampler.proposals(outfits, self.rng, queue) if self.sampler else from_grid(outfits, self.rng)
        if not proposals:
            raise UserError(f"{self.brief.id}: the grid cannot set it; use a model, or give it less copy")
        fitters = ((one, Fitter(one.outfit.scale, one.layout, self.dresser.conventions)) for one in proposals)
        return (self.filter.dressed(self._answer(one, fitter.as_proposed())).result for one, fitter in fitters)

    def outfits(self, brief: Brief, ads: Sequence[Layout] = ()) -> Iterator[Outfit]:
        if ads := ads or (self.house.ads_for(brief, _ADS) if self.house else ()):
            return (self.dresser.in_ad(brief, ad, self.survey) for ad in ads)
        is_aligned = self.sampler is None or self.sampler.knows_designs or not self.leads
        return (self.dresser.outfit(brief, look, is_aligned=is_aligned) for look in self._looks[: self.samples])

    @cached_property
    def _looks(self) -> list[Look]:
        return self.dresser.looks(self.brief, self.rng)

    def _is_good(self, candidate: Candidate) -> bool:
        return not candidate.failures and (self.leads or (not candidate.faults and candidate.own_cost < _POOR))

    def _first_with_room(self, briefs: Sequence[Brief]) -> int:
        """By a plain setting on the grid. Where the grid can set none of them, it cannot tell."""
        setting = None
        for at, brief in enumerate(briefs if briefs[1:] else ()):
            scale = next(self.outfits(brief)).scale
            setting = Composer(scale, PLAIN_PLAN).setting() if applies_to(scale.brief) else None
            if is_roomy(setting, scale, _LEADS[is_strip(brief.canvas)]):
                return at
        return len(briefs) - 1 if setting else 0

    def _edits(self, brief: Brief, like: Layout) -> Iterator[Candidate]:
        outfit = next(self.outfits(brief, [like] if self.house and like.made_by else ()))
        for fitter in edited(outfit, like, self.dresser.conventions):
            if candidate := self._finished(Proposal(outfit, fitter.rough, like.made_by), fitter):
                yield Candidate(candidate.layout, candidate.failures, 0, 0)
                if not candidate.failures:
                    return

    def _sampled(self, brief: Brief) -> Iterator[Candidate]:
        """And past ads, adapted. The grid may set more elements than the model can, but no class that it never saw."""
        if self.sampler is None:
            return
        outfits = list(self.outfits(brief))
        if not self.is_chosen:
            yield from filter(None, (self._adapted(one) for one in outfits if isinstance(one, AdOutfit)))
        if objection := self.sampler.objection(outfits[0]):
            if not (self.dresser.may_frame and "elements, and" in objection):
                raise UserError(f"{brief.id}: {objection}")
            return
        outfits = list(islice(cycle(one for one in outfits if not self.sampler.objection(one)), self.samples))
        yield from self._all_finished(self.sampler.proposals(outfits, self.rng, Queue()))

    def _on_grid(self, brief: Brief) -> Iterator[Candidate]:
        if self.dresser.may_frame:
            outfits = list(islice(cycle(self.outfits(brief)), max(self.samples, 2 * _ADS)))
            yield from self._all_finished(from_grid(outfits, self.rng))

    def _all_finished(self, proposals: Iterable[Proposal]) -> Iterator[Candidate]:
        conventions = self.dresser.conventions
        finished = (self._finished(one, Fitter(one.outfit.scale, one.layout, conventions)) for one in proposals)
        return filter(None, finished)

    def _adapted(self, outfit: AdOutfit) -> Candidate | None:
        """Only if it has all that the brief asks for, as the brief asks for it."""
        if any(one.box or one.size or one.style for one in outfit.buttons.given.elements):
            return None
        with suppress(UserError):
            design = outfit.in_order(outfit.template.adapt(outfit.buttons.brief))
            return None if any(violations(design)) else self.filter.candidate(design, outfit)
        return None

    def _finished(self, proposal: Proposal, fitter: Fitter) -> Candidate | None:
        if (layout := fitter.fitted()) is None:
            return None
        try:
            answer = self._answer(proposal, layout)
        except TooLong:  # for a badge of several texts
            return None
        return None if any(violations(answer)) else self.filter.candidate(answer, proposal.outfit)

    def _answer(self, proposal: Proposal, layout: Layout) -> Layout:
        answer = proposal.outfit.answer(with_crops(layout, self.survey, is_close=self.crops_close))
        return answer.model_copy(update={"made_by": proposal.made_by})
