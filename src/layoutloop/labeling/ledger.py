"""Where people's batches stand. It follows from the journal's logs alone, so any union of journals has an answer.

A log is read only once something asks about one of its subjects: a batch, a step's responses, or the imports.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import TypeAdapter

from layoutloop.labeling.cache import Cache
from layoutloop.labeling.entries import Import, Log, Opening, Response, Step
from layoutloop.labeling.final_labels import is_preference, label_keys, preferences, verdict_labels
from layoutloop.labeling.journal import IMPORTED, LABEL_FILE, LOG_FILE, Journal, LabelKey
from layoutloop.labeling.progress import Progress, Summary
from layoutloop.labeling.vetting import Vetted, vet
from layoutloop.labeling.workflow import Batch, BatchState, admitted, batch_state
from layoutloop.layout.samples import Answer, Candidate, Label, Preference
from layoutloop.store.atomic import read_json, require_known_format

_IMPORTS = "imports"
# The subject of each of a log's entries.
_SUBJECT_OF = {
    "openings": lambda one: one.batch,
    "responses": lambda one: one.question.step.title,
    **dict.fromkeys(("postings", "closings", "archives"), lambda one: one.step.batch),
    **dict.fromkeys(("removals", "admissions"), lambda one: one.batch),
    **dict.fromkeys(("imports", "withdrawals"), lambda _: _IMPORTS),
}
_SUMMARY = TypeAdapter(Summary)


def _by_subject(log: Log) -> dict[str, Log]:
    parts: dict[str, Log] = defaultdict(Log)
    for kind, subject_of in _SUBJECT_OF.items():
        for entry in getattr(log, kind):
            getattr(parts[subject_of(entry)], kind).append(entry)
    return dict(parts)


class Ledger:
    def __init__(self, journal: Journal, cache: Cache | None = None) -> None:
        self.journal, self.cache = journal, cache or Cache()
        self._read: dict[str, dict[str, Log]] = {}
        self._states: dict[tuple[str, int], tuple[BatchState, list[Answer]]] = {}
        self._logs_about: dict[str, list[str]] = defaultdict(list)
        for name in journal.names(LOG_FILE):
            self._index(name)

    @property
    def names(self) -> list[str]:
        """Of the batches, oldest first."""
        return [subject for subject in self._logs_about if subject != _IMPORTS and not Step.parse(subject)]

    @property
    def openings(self) -> dict[str, Opening]:
        return {name: self.opening(name) for name in self.names}

    @property
    def imports(self) -> dict[str, Import]:
        found: dict[str, Import] = {}
        for entry in self._entries(_IMPORTS, "imports"):
            found.setdefault(entry.name, entry)
        return found

    @property
    def withdrawn(self) -> set[str]:
        return set(self._entries(_IMPORTS, "withdrawals"))

    def standing_imports(self) -> list[Import]:
        withdrawn = self.withdrawn
        return [entry for name, entry in self.imports.items() if name not in withdrawn]

    def opening(self, batch: str) -> Opening:
        return next(self._entries(batch, "openings"))

    def layouts(self, batch: str) -> dict[str, Candidate]:
        return self.journal.items(self.opening(batch).files)

    def history(self, batch: str) -> Log:
        """All that the logs say of it, but for its responses."""
        return Log.model_construct(**{kind: list(self._entries(batch, kind)) for kind in _SUBJECT_OF})  # type: ignore[arg-type]

    def responses(self, step: Step) -> list[Response]:
        return list(dict.fromkeys(self._entries(step.title, "responses")))

    def add(self, log: Log) -> None:
        name = self.journal.record_log(log.model_dump_json().encode())
        self._read[name] = _by_subject(log)
        self._index(name)

    def add_responses(self, responses: Iterable[Response]) -> int:
        """Returns how many were new."""
        given = dict.fromkeys(responses)
        known = {one for step in {one.question.step for one in given} for one in self.responses(step)}
        if new := [one for one in given if one not in known]:
            self.add(Log(responses=new))
        return len(new)

    def progress(self, batch: str, separate_roles: bool) -> Progress:
        history, (state, answers) = self.history(batch), self._state(batch)
        opening, postings = history.openings[0], history.postings
        step, vetted = None, Vetted({}, {}, {}, (), ())
        if state.waiting:
            step = Step(batch, state.waiting.revision, state.waiting.stage)
            offered = {fault for posting in postings for fault in posting.faults}
            vetted = vet(step, state.waiting, self.responses(step), separate_roles, offered, opening.of_pairs)
        # Two clones may each have closed a step.
        refused = {closing.step: closing.refusals for closing in history.closings}
        places = [posting.place for posting in postings if posting.step == step and not posting.lost]
        return Progress(
            *(opening, state, answers, step, vetted),
            place=places[-1] if places else None,
            refusals=[refusal for group in (*refused.values(), vetted.refusals) for refusal in group],
            lost=len({(posting.place, key) for posting in postings if posting.lost for key in posting.keys}),
            frozen=frozenset(one for one in (*refused, *(posting.step for posting in postings)) if one != step),
            removed=frozenset(history.removals),
        )

    def batches(self, separate_roles: bool) -> list[Progress]:
        return [self.progress(batch, separate_roles) for batch in self.names]

    def summaries(self, separate_roles: bool = True) -> list[Summary]:
        """A finished batch's comes from the cache. `separate_roles` affects only an open step's refusals."""
        return [self._summary(batch, separate_roles) for batch in self.names]

    def labels(self) -> Iterator[Label]:
        """A clone that was behind may have accepted a batch which the merged journals show as returned."""
        standing = self._label_keys()
        return self.journal.labels(
            lambda one: one.batch == IMPORTED or (one.id, one.batch, one.qualified, one.agreement) in standing
        )

    def preferences(self) -> Iterator[Preference]:
        """Of the pairs in which people found one layout better."""
        for batch in self._labelled():
            if self.opening(batch).of_pairs:
                yield from preferences(batch, self.layouts(batch), *self._state(batch))

    def label_count(self) -> int:
        """A preference counts as one."""
        return int(self._tally()["labels"])

    def record_labels(self) -> None:
        """Those of finished batches that the journal does not hold yet."""
        for batch, missing in self._tally()["missing"].items():
            labels, wanted = verdict_labels(batch, self.layouts(batch), *self._state(batch), "human"), set(missing)
            self.journal.record(sorted((one for one in labels if one.id in wanted), key=lambda one: one.id))

    def _tally(self) -> dict[str, Any]:
        def count() -> dict[str, Any]:
            standing, held, missing = self._label_keys(), self.journal.verdicts(), defaultdict(list)
            for item, batch, *_ in standing - held:
                missing[batch].append(item)
            states = (self._state(batch)[0] for batch in self._labelled() if self.opening(batch).of_pairs)
            pairs = {item for state in states for item, verdict in state.verdicts.items() if is_preference(verdict)}
            labels = {key[0] for key in held if key[1] == IMPORTED or key in standing}
            return {"labels": len(labels) + len(pairs), "missing": dict(sorted(missing.items()))}

        inputs = (self.journal.names(LABEL_FILE), [self._logs_about[batch] for batch in self._labelled()])
        return self.cache.computed("labels", inputs, count)

    def _labelled(self) -> list[str]:
        """The batches whose labels train or test."""
        used = (one for one in self.summaries() if one.outcome in ("accepted", "admitted"))
        return [one.batch for one in used if one.purpose != "comparison"]

    def _label_keys(self) -> set[LabelKey]:
        return {key for batch in self._labelled() for key in label_keys(batch, self._state(batch)[0])}

    def _summary(self, batch: str, separate_roles: bool) -> Summary:
        if known := self.cache.get(batch, self._logs_about[batch]):
            return _SUMMARY.validate_python(known)
        summary = self.progress(batch, separate_roles).summary()
        if summary.outcome != "open":
            self.cache.put(batch, self._logs_about[batch], _SUMMARY.dump_python(summary, mode="json"))
        return summary

    def _state(self, batch: str) -> tuple[BatchState, list[Answer]]:
        if (key := (batch, len(self._logs_about[batch]))) not in self._states:
            self._states[key] = self._replayed(batch)
        return self._states[key]

    def _replayed(self, batch: str) -> tuple[BatchState, list[Answer]]:
        """An audit that passed in another clone overrules an admission."""
        history = self.history(batch)
        opening, closings = history.openings[0], sorted(history.closings, key=lambda closing: closing.time)
        answers = _once(answer for closing in closings for answer in closing.answers)
        parts = [part for closing in closings for part in closing.parts]
        state = batch_state(Batch(batch, opening.items), reversed(answers), opening.rules, parts)
        if history.admissions and state.can_be_admitted:
            answers = _once([*answers, *(answer for one in history.admissions for answer in one.answers)])
            state = admitted(state, answers)
        return state, answers

    def _entries(self, subject: str, kind: str) -> Iterator[Any]:
        for name in self._logs_about.get(subject, ()):
            yield from getattr(self._parts(name)[subject], kind)

    def _index(self, name: str) -> None:
        for subject in self.cache.computed(name, None, lambda: list(self._parts(name))):
            self._logs_about[subject].append(name)

    def _parts(self, name: str) -> dict[str, Log]:
        if name not in self._read:
            content = read_json(path := self.journal.log(name))
            require_known_format(content["format"], path)
            self._read[name] = _by_subject(Log.model_validate(content))
        return self._read[name]


def _once(answers: Iterable[Answer]) -> list[Answer]:
    """Two clones may each have frozen a step, and a person has one answer on an item in it: the one frozen first."""
    found: dict[tuple[str, int, str, str], Answer] = {}
    for one in answers:
        found.setdefault((one.item, one.revision, one.stage, one.person), one)
    return list(found.values())
