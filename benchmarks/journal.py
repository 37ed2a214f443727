"""A sync with nothing new, with 10,000 and with 100,000 labels in the journal: `python benchmarks/journal.py`.

The labels are of accepted batches of the default size, with scripted answers on synthetic layouts. One further batch is
open, through files. The baseline is a sync whose cache was deleted, which reads every log.
"""

import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measuring import measure
from ruamel.yaml import YAML

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.label_commands.snapshot import journal_of
from layoutloop.label_commands.sync import sync_labels
from layoutloop.labeling.choosing import open_batch
from layoutloop.labeling.entries import Closing, Log, Posting, Question, Response, Step
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.workflow import STAGES, audit_sample
from layoutloop.layout.samples import QUALIFIED, Answer, Candidate
from layoutloop.params.data import SyntheticSource
from layoutloop.params.labels import WorkflowParams
from layoutloop.scaffold.workspace import init_workspace
from layoutloop.store import paths

SIZES, REPEATS = (10_000, 100_000), 5
COMMAND = ("-c", "from layoutloop.cli.main import main; main()", "labels", "sync")


def accept(ledger: Ledger, batch: str) -> None:
    """Writes the logs that three syncs would."""
    opening, now = ledger.batch(batch).opening, datetime.now(UTC)
    audited = audit_sample(batch, opening.items, 1, opening.rules)
    for stage, items in zip(STAGES, (opening.items, opening.items, audited), strict=True):
        step = Step(batch, 1, stage)
        questions = [Question(step, step.token(item), 1) for item in items]
        person = str(STAGES.index(stage) + 1)
        given = (now, person, person, False, (QUALIFIED,), (), (), 2.5, True)
        answers = tuple(Answer(item, person, stage, 1, True, seconds=2.5) for item in items)
        ledger.add(Log(postings=[Posting(step, "a project", tuple(one.key for one in questions))]))
        ledger.add(Log(responses=[Response(one, row, str(row), *given) for row, one in enumerate(questions)]))
        ledger.add(Log(closings=[Closing(step, now, answers, (), ())]))
        ledger.add(Log(removals=[step]))


def fill(workspace: Path, size: int) -> None:
    init_workspace(workspace, "demo")
    params = (yaml := YAML()).load(workspace / paths.PARAMS)
    params["people"].update(annotators=["1"], inspectors=["2"], auditors=["3"], via="files")
    params["people"].update(posters=False, items={"train": size, "test": 0})
    yaml.dump(params, workspace / paths.PARAMS)
    rules, ledger = WorkflowParams.load(workspace / paths.PARAMS), Ledger(journal_of(workspace))
    (sample,) = synthesise("it", SyntheticSource(kind="documents", count=1, seed=0))
    first = Candidate("0", "it", "synthetic", "train", sample.layout, "0", None, None)
    for start in range(0, size + 1, rules.batch_size):
        drawn = [("generator", [replace(first, id=str(row))]) for row in range(start, start + rules.batch_size)]
        batch = open_batch(ledger, "train", drawn, rules, posters=False)
        if start < size:
            accept(ledger, batch)
    assert sync_labels(workspace).labels == size


def sync_seconds(workspace: Path) -> float:
    files, started = journal_of(workspace).names(), time.process_time()
    assert sync_labels(workspace).waiting
    seconds = time.process_time() - started
    assert journal_of(workspace).names() == files
    return seconds


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(size)) for size in SIZES]
        for folder, size in zip(folders, SIZES, strict=True):
            fill(folder, size)
            sync_labels(folder)
        ways = {"the command": lambda one: measure(one, *COMMAND).cpu_seconds, "without start-up": sync_seconds}
        seconds = {
            name: list(map(median, zip(*([way(one) for one in folders] for _ in range(REPEATS)), strict=True)))
            for name, way in ways.items()
        }
        for folder in folders:
            journal_of(folder).folder.with_name("cache.json").unlink()
        seconds["the command, without its cache"] = [measure(one, *COMMAND).cpu_seconds for one in folders]
        for name, (few, many) in seconds.items():
            print(f"{name}: {few:.2f} and {many:.2f} CPU-seconds, {many / few:.2f} times as long")
