"""What the journal's logs say: people's batches, the imports, and the labels that stand.

A log is read only once something asks about one of its subjects: a batch, a step's responses, or the imports.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from layoutloop.labeling.batch import Batch
from layoutloop.labeling.cache import Cache
from layoutloop.labeling.entries import SOURCE_PREFIX, Import, Log, Opening, Response, Step
from layoutloop.labeling.final_labels import is_preference, label_keys, preferences, verdict_labels
from layoutloop.labeling.journal import IMPORTED, LABEL_FILE, LOG_FILE, Journal, LabelKey
from layoutloop.layout.samples import Candidate, Label, Preference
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
        self._batches: dict[str, Batch] = {}
        self._logs_about: dict[str, list[str]] = defaultdict(list)
        for name in journal.names(LOG_FILE):
            self._index(name)

    @property
    def names(self) -> list[str]:
        """Of the batches, oldest first."""
        return [subject for subject in self._logs_about if subject != _IMPORTS and not Step.parse(subject)]

    @property
    def openings(self) -> dict[str, Opening]:
        return {batch.name: batch.opening for batch in self.batches()}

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

    def layouts(self, batch: str) -> dict[str, Candidate]:
        return self.journal.items(self.batch(batch).opening.files)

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

    def batch(self, name: str) -> Batch:
        """As it stands now. Ask again after adding to it."""
        if name not in self._batches:
            self._batches[name] = Batch(self, name, tuple(self._logs_about[name]))
        return self._batches[name]

    def batches(self) -> list[Batch]:
        return [self.batch(name) for name in self.names]

    def labels(self) -> Iterator[Label]:
        """A clone that was behind may have accepted a batch which the merged journals show as returned."""
        standing, withdrawn = self._label_keys(), self.withdrawn

        def stands(one: Label) -> bool:
            if one.batch == IMPORTED:
                return SOURCE_PREFIX + one.source not in withdrawn
            return (one.id, one.batch, one.qualified, one.agreement) in standing

        return self.journal.labels(stands)

    def preferences(self) -> Iterator[Preference]:
        """Of the pairs in which people found one layout better."""
        for batch in self._labelled():
            if batch.of_pairs:
                yield from preferences(batch.name, self.layouts(batch.name), batch.decisions)

    def label_count(self) -> int:
        """A preference counts as one."""
        return int(self._tally()["labels"])

    def record_labels(self) -> None:
        """Those of finished batches that the journal does not hold yet."""
        for batch, missing in self._tally()["missing"].items():
            labels = verdict_labels(batch, self.layouts(batch), self.batch(batch).decisions, "human")
            wanted = set(missing)
            self.journal.record(sorted((one for one in labels if one.id in wanted), key=lambda one: one.id))

    def _tally(self) -> dict[str, Any]:
        def count() -> dict[str, Any]:
            standing, held, missing = self._label_keys(), self.journal.verdicts(), defaultdict(list)
            for item, batch, *_ in standing - held:
                missing[batch].append(item)
            pairs = {item for one in self._labelled() for item, made in one.decisions.items() if is_preference(made)}
            labels = {key[0] for key in held if key[1] == IMPORTED or key in standing}
            return {"labels": len(labels) + len(pairs), "missing": dict(sorted(missing.items()))}

        inputs = (self.journal.names(LABEL_FILE), [batch.logs for batch in self._labelled()])
        return self.cache.computed("labels", inputs, count)

    def _labelled(self) -> list[Batch]:
        """The batches whose labels train or test."""
        return [
            one for one in self.batches() if one.outcome in ("accepted", "admitted") and one.purpose != "comparison"
        ]

    def _label_keys(self) -> set[LabelKey]:
        return {key for batch in self._labelled() for key in label_keys(batch.name, batch.decisions)}

    def _entries(self, subject: str, kind: str) -> Iterator[Any]:
        for name in self._logs_about.get(subject, ()):
            yield from getattr(self._parts(name)[subject], kind)

    def _index(self, name: str) -> None:
        for subject in self.cache.computed(name, None, lambda: list(self._parts(name))):
            self._logs_about[subject].append(name)
            self._batches.pop(subject, None)

    def _parts(self, name: str) -> dict[str, Log]:
        if name not in self._read:
            content = read_json(path := self.journal.log(name))
            require_known_format(content["format"], path)
            self._read[name] = _by_subject(Log.model_validate(content))
        return self._read[name]
