"""`labels sync`, which does whatever is due for people's labels, and `labels admit`."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from io import StringIO
from pathlib import Path

from PIL import Image

from layoutloop.errors import UserError
from layoutloop.export.dressing import finish
from layoutloop.export.fonts import Fonts
from layoutloop.export.png import render
from layoutloop.label_commands.snapshot import cache_of, merged_journal, owner_of
from layoutloop.label_sampling import open_due_batches
from layoutloop.labeling.batch_sync import BatchSync, journal_responses
from layoutloop.labeling.cache import stamps
from layoutloop.labeling.journal import LABEL_FILE, imported_label
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.rules import failed_batches
from layoutloop.labeling.status import describe_batches
from layoutloop.labeling.studio.backend import FileBackend, PassingFault
from layoutloop.labeling.studio.client import Access, Backend, ServerBackend
from layoutloop.labeling.studio.forms import Forms
from layoutloop.labeling.studio.responses import read_export
from layoutloop.layout.records import Layout
from layoutloop.params.design import DesignParams
from layoutloop.params.labels import GateParams, PeopleParams, RubricParams
from layoutloop.report.guidelines import guidelines_html, write_guidelines
from layoutloop.scaffold.presets import editor
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_text
from layoutloop.store.tables import INGESTED

_PAUSES = (1, 5)  # seconds before each further try

log = logging.getLogger("layoutloop.labels")


@dataclass(frozen=True)
class Synced:
    imported: int
    labels: int
    status: list[str]
    waiting: bool


def sync_labels(workspace: Path, exports: Sequence[Path] = (), ask_again: bool = False) -> Synced:
    """Answers are collected before new batches are drawn, so that trouble with a model holds none of them up."""
    with _syncing(workspace, ask_again) as sync:
        ledger, people, imported = sync.ledger, sync.people, sync.record_sources_verdicts()
        for export in exports:
            sync.bring(export)
        sync.advance(ledger.names)
        if people.annotators:
            sync.advance(open_due_batches(workspace, ledger, people, owner_of(workspace)))
        waiting = any(batch.outcome == "open" for batch in ledger.batches())
        return Synced(imported, ledger.label_count(), describe_batches(ledger, people), waiting)


def admit_batches(workspace: Path, names: Sequence[str]) -> list[str]:
    """Those named, or else all that failed an audit. Returns what to tell the user."""
    with _syncing(workspace) as sync:
        batches = {batch.name: batch for batch in sync.ledger.batches()}
        by_rules = _failed_rule_batches(workspace, sync.ledger)
        for name in names:
            if name not in by_rules and not (name in batches and batches[name].can_be_admitted):
                raise UserError(f"{name} is no batch that failed an audit and awaits admission; see `labels status`")
        chosen = [name for name, batch in batches.items() if batch.can_be_admitted and (not names or name in names)]
        if not sync.people.annotators and any(batches[name].outcome == "open" for name in chosen):
            raise UserError("the latest answers cannot be collected without a roster; fill in people.annotators")
        for name in chosen:
            # First for the answers that came since the last sync.
            sync.advance([name] if batches[name].outcome == "open" else [])
            sync.of(name).admit()
        sync.advance(chosen)
        lines = describe_batches(sync.ledger, sync.people) if chosen else []
        if by_rules and (not names or set(names) & set(by_rules)):
            _admit_rule_batches(workspace / paths.PARAMS)
            lines.append(f"set rule_labellers.admit in {paths.PARAMS}, which admits {', '.join(by_rules)}")
        if not lines:
            return ["nothing to admit: no batch has failed an audit and is still without labels"]
        return [*lines, "next: `layoutloop run`. Its reports and cards say which labels were not accepted"]


def _failed_rule_batches(workspace: Path, ledger: Ledger) -> list[str]:
    means_people = any(batch.can_be_admitted for batch in ledger.batches())
    gate = GateParams.load(workspace / paths.PARAMS).resolved("human" if means_people else "rules")
    audits = workspace / paths.RULE_AUDITS
    return failed_batches(read_json(audits)) if "rules" in gate.label_sources and audits.exists() else []


def _admit_rule_batches(path: Path) -> None:
    """They are a stage's output, so the decision belongs in params.yaml, and not in the journal."""
    params = (yaml := editor()).load(path)
    params["rule_labellers"]["admit"] = True
    yaml.dump(params, text := StringIO())
    write_text(path.resolve(), text.getvalue())


def forms_of(workspace: Path) -> Forms:
    rubric, design = RubricParams.load(workspace / paths.PARAMS), DesignParams.load(workspace / paths.PARAMS)
    write_guidelines(workspace, rubric)
    fonts = cache(lambda: Fonts(design.fonts, workspace))

    def draw_poster(layout: Layout) -> Image.Image | None:
        try:
            return render(finish(layout, fonts()))
        except UserError as error:  # a raw layout may have no room for its copy, and is then judged by its boxes
            log.debug("no poster of %s: %s", layout.id, error)
            return None

    return Forms(rubric, guidelines_html(workspace, rubric), draw_poster)


@dataclass
class _Sync:
    workspace: Path
    ledger: Ledger
    people: PeopleParams
    ask_again: bool

    def of(self, batch: str) -> BatchSync:
        return BatchSync(self.ledger, batch, self.people, self._forms, self.ask_again)

    def record_sources_verdicts(self) -> int:
        """Returns how many were new."""
        table, journal = self.workspace / paths.IMPORTED_LABELS, self.ledger.journal
        if not table.is_dir() or self.ledger.cache.get("sources", (stamps(table), journal.names(LABEL_FILE))):
            return 0
        shards, added = stamps(table), journal.record(journal.lacking(map(imported_label, INGESTED.read(table))))
        self.ledger.cache.put("sources", (shards, journal.names(LABEL_FILE)), True)
        return added

    def bring(self, export: Path) -> None:
        tasks = read_export(export, self._connect().people() | self.people.numbers)
        if strange := {task.question.step.batch for task in tasks} - set(self.ledger.names):
            raise UserError(
                f"{export} is of the batch {min(strange)}, which is unknown here; run `git pull` and `dvc pull`"
            )
        new = journal_responses(self.ledger, (response for task in tasks for response in task.responses), self.people)
        log.info("%s: %d new answers", export, new)

    def advance(self, names: Sequence[str]) -> None:
        """Trouble with one batch is raised last, once the others have been seen to. Only an open one needs a server.

        Without a roster no answer could count, so all batches rest.
        """
        batches = [batch for batch in self.ledger.batches() if batch.name in names and self.people.annotators]
        in_progress = [one.name for one in batches if one.outcome == "open"]
        finished = [one for one in batches if one.outcome != "open" and self.people.via == "server"]
        failures = []
        try:
            # A clone that was behind may have published a finished batch again.
            listed = ServerBackend(Access.find(self.workspace)).projects() if in_progress and finished else {}
            for one in finished:
                if one.has_frozen_projects or any(step.batch == one.name for step in listed.values()):
                    self._advance(one.name)
        except UserError as failure:
            log.info("finished projects stay on the server until a later sync: %s", failure)
        for batch in in_progress:
            try:
                self._advance(batch)
            except UserError as failure:
                failures.append(failure)
        self.ledger.record_labels()
        if failures:
            raise failures[0]

    def _advance(self, batch: str) -> None:
        """Each try signs in anew, and first looks at what the last one left on the server."""
        for pause in _PAUSES:
            try:
                return self.of(batch).advance(self._connect())
            except PassingFault as fault:
                log.info("%s; trying again in %d s", str(fault).partition(": ")[0], pause)
                time.sleep(pause)
        self.of(batch).advance(self._connect())

    @cached_property
    def _forms(self) -> Forms:
        return forms_of(self.workspace)

    def _connect(self) -> Backend:
        return (
            ServerBackend(Access.find(self.workspace)) if self.people.via == "server" else FileBackend(self.workspace)
        )


@contextmanager
def _syncing(workspace: Path, ask_again: bool = False) -> Iterator[_Sync]:
    with merged_journal(workspace) as journal:
        ledger = Ledger(journal, cache_of(journal))
        try:
            yield _Sync(workspace, ledger, PeopleParams.load(workspace / paths.PARAMS), ask_again)
        finally:
            ledger.cache.save()
