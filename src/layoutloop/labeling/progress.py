"""Where one of people's batches stands: in full, and in the few figures that a sync keeps of a finished one."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from layoutloop.labeling.agreement import Agreement, agreement_in
from layoutloop.labeling.entries import Opening, Purpose, Refusal, Step
from layoutloop.labeling.vetting import Vetted
from layoutloop.labeling.workflow import Audit, BatchState
from layoutloop.layout.samples import Answer
from layoutloop.metrics.statistics import share_interval

Outcome = Literal["open", "accepted", "admitted", "given up"]


@dataclass(frozen=True)
class Summary:
    """`refusals` has each reason and person with its count. `agreement` is that of the latest audit's round."""

    batch: str
    purpose: Purpose
    of_pairs: bool
    size: int
    bar: float
    outcome: Outcome
    audits: tuple[Audit, ...]
    agreement: Agreement | None
    refusals: tuple[tuple[str, str, int], ...]
    lost: int
    self_checked: int
    pass_rates: dict[str, dict[str, Any]]
    has_frozen_projects: bool

    @property
    def can_be_admitted(self) -> bool:
        return bool(self.audits) and self.outcome in ("open", "given up")


@dataclass(frozen=True)
class Progress:
    """`answers` are those of closed steps. `step` is the open one, if any, and `vetted` is about that alone.

    `frozen` are the other steps that have had a project, and `removed` those of them that have none any more.
    """

    opening: Opening
    state: BatchState
    answers: list[Answer]
    step: Step | None
    vetted: Vetted
    place: str | None
    refusals: list[Refusal]
    lost: int
    frozen: frozenset[Step]
    removed: frozenset[Step]

    @property
    def self_checked(self) -> int:
        return len({answer.item for answer in self.answers if answer.self_checked})

    @property
    def outcome(self) -> Outcome:
        if self.state.verdicts:
            return "admitted" if self.state.agreement else "accepted"
        return "open" if self.step else "given up"

    @property
    def pass_rates(self) -> dict[str, dict[str, Any]]:
        """The Human Pass Rate (Uni-Layout 5.3.3) of each model in a finished comparison, with its 95% interval."""
        verdicts = defaultdict(list)
        if self.opening.purpose == "comparison" and self.state.verdicts:
            for item, models in zip(self.opening.items, self.opening.drawn_by, strict=True):
                for model in models:
                    verdicts[model].append(self.state.verdicts[item].qualified)
        return {model: {"layouts": len(passed), **share_interval(passed)} for model, passed in sorted(verdicts.items())}

    def summary(self) -> Summary:
        opening, audits = self.opening, self.state.audits
        refusals = Counter((one.reason, one.person) for one in self.refusals).most_common()
        return Summary(
            *(opening.batch, opening.purpose, opening.of_pairs, len(opening.items), opening.rules.accuracy),
            outcome=self.outcome,
            audits=audits,
            agreement=agreement_in(self.answers, audits[-1].revision) if audits else None,
            refusals=tuple((*which, count) for which, count in refusals),
            lost=self.lost,
            self_checked=self.self_checked,
            pass_rates=self.pass_rates,
            has_frozen_projects=not self.frozen <= self.removed,
        )
