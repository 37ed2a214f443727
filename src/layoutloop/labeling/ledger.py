"""Where people's batches stand. It follows from the journal's logs alone, so any union of journals has an answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from layoutloop.labeling.entries import Closing, Import, Log, Opening, Posting, Refusal, Response, Step
from layoutloop.labeling.journal import IMPORTED, Journal
from layoutloop.labeling.vetting import Vetted, vet
from layoutloop.labeling.workflow import Batch, BatchState, batch_state
from layoutloop.layout.samples import Answer, Label
from layoutloop.store.atomic import read_json, require_known_format


@dataclass(frozen=True)
class Progress:
    """`answers` are those of closed steps. `step` is the open one, if any, and `vetted` is about that alone."""

    opening: Opening
    state: BatchState
    answers: list[Answer]
    step: Step | None
    vetted: Vetted
    place: str | None
    refusals: list[Refusal]
    lost: int

    @property
    def self_checked(self) -> int:
        return len({answer.item for answer in self.answers if answer.self_checked})


class Ledger:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.openings: dict[str, Opening] = {}
        # Dictionaries as sets that keep their order.
        self.responses: dict[Step, dict[Response, None]] = defaultdict(dict)
        self.postings: dict[str, dict[Posting, None]] = defaultdict(dict)
        self.closings: dict[str, dict[Closing, None]] = defaultdict(dict)
        self.imports: dict[str, Import] = {}
        self.withdrawn: set[str] = set()
        for path in journal.logs():
            content = read_json(path)
            require_known_format(content["format"], path)
            self._apply(Log.model_validate(content))

    def labels(self) -> Iterator[Label]:
        """A clone that was behind may have accepted a batch which the merged journals show as returned."""
        accepted = self.accepted()
        return self.journal.labels(lambda one: one.batch == IMPORTED or (one.id, one.batch, one.qualified) in accepted)

    def label_count(self) -> int:
        accepted = self.accepted()
        return len({verdict[0] for verdict in self.journal.verdicts() if verdict[1] == IMPORTED or verdict in accepted})

    def standing_imports(self) -> list[Import]:
        return [entry for name, entry in self.imports.items() if name not in self.withdrawn]

    def accepted(self) -> set[tuple[str, str, bool]]:
        """Each item of an accepted batch for training or testing, with that batch and its verdict."""
        return {
            (item, name, answer.qualified)
            for name, opening in self.openings.items()
            if opening.purpose != "comparison"
            for item, answer in self._state(name)[0].verdicts.items()
        }

    def add(self, log: Log) -> None:
        self.journal.record_log(log.model_dump_json().encode())
        self._apply(log)

    def add_responses(self, responses: Iterable[Response]) -> int:
        """Returns how many were new."""
        new = [one for one in dict.fromkeys(responses) if one not in self.responses[one.question.step]]
        if new:
            self.add(Log(responses=new))
        return len(new)

    def progress(self, batch: str, separate_roles: bool) -> Progress:
        opening, closings, postings = self.openings[batch], self.closings[batch], self.postings[batch]
        state, answers = self._state(batch)
        step, vetted = None, Vetted({}, {}, (), ())
        if state.waiting:
            step = Step(batch, state.waiting.revision, state.waiting.stage)
            offered = {fault for posting in postings for fault in posting.faults}
            vetted = vet(step, state.waiting, self.responses[step], separate_roles, offered)
        # Two clones may each have closed a step.
        refused = {closing.step: closing.refusals for closing in closings}
        refusals = [refusal for group in (*refused.values(), vetted.refusals) for refusal in group]
        places = [posting.place for posting in postings if posting.step == step and not posting.lost]
        lost = {(posting.place, key) for posting in postings if posting.lost for key in posting.keys}
        return Progress(opening, state, answers, step, vetted, places[-1] if places else None, refusals, len(lost))

    def batches(self, separate_roles: bool) -> list[Progress]:
        return [self.progress(batch, separate_roles) for batch in self.openings]

    def _state(self, batch: str) -> tuple[BatchState, list[Answer]]:
        opening, closings = self.openings[batch], sorted(self.closings[batch], key=lambda closing: closing.time)
        answers = list(dict.fromkeys(answer for closing in closings for answer in closing.answers))
        parts = [part for closing in closings for part in closing.parts]
        return batch_state(Batch(batch, opening.items), reversed(answers), opening.rules, parts), answers

    def _apply(self, log: Log) -> None:
        for opening in log.openings:
            self.openings.setdefault(opening.batch, opening)
        for response in log.responses:
            self.responses[response.question.step][response] = None
        for posting in log.postings:
            self.postings[posting.step.batch][posting] = None
        for closing in log.closings:
            self.closings[closing.step.batch][closing] = None
        for entry in log.imports:
            self.imports.setdefault(entry.name, entry)
        self.withdrawn.update(log.withdrawals)
