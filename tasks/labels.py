"""The gate: gathers the labels that params name, and opens once they are valid and enough in every task and class."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import NoReturn

from layoutloop.errors import UserError, Waiting
from layoutloop.labeling.choosing import sizes_due
from layoutloop.labeling.gate import admitted, count_labels, shortfall
from layoutloop.labeling.journal import Journal, imported_label
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.status import describe_batches
from layoutloop.layout.records import TASKS
from layoutloop.layout.samples import Label, self_checked
from layoutloop.params.data import LimitsParams
from layoutloop.params.labels import GateParams, PeopleParams
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import INGESTED, LABELS, distinct, read_shards
from layoutloop.tasks.stage import Stage

log = logging.getLogger("layoutloop.labels")


def _stop_for_people(lack: str) -> NoReturn:
    people = PeopleParams.load()
    if not people.annotators:
        raise UserError(f"{lack}; name your team under people in params.yaml, or add a source that has verdicts")
    batches = Ledger(Journal(paths.LABEL_SNAPSHOT)).batches(people.separate_roles)
    labelling = any(batch.step and batch.opening.purpose != "comparison" for batch in batches)
    if not labelling and not any(any(sizes_due(batches, split, people, 1)) for split in ("train", "test")):
        raise UserError(f"{lack}, and people have answered all that they were to; raise people.items")
    advice = "`layoutloop labels sync` publishes batches and collects the answers; then run the pipeline again"
    if batches and not labelling:
        advice += ". If it finds no layouts left to ask about, raise sample.train_briefs and sample.test_briefs"
    raise Waiting("\n".join([lack, *describe_batches(batches, people), advice]))


def _human_labels(left_out: Counter[str]) -> Iterator[Label]:
    snapshot = Journal(paths.LABEL_SNAPSHOT)
    if unsynced := sum(1 for _ in snapshot.lacking(map(imported_label, INGESTED.read(paths.IMPORTED_LABELS)))):
        raise UserError(
            f"{unsynced} imported verdicts are not in the label journal yet; look at them in reports/data.html, then "
            "run `layoutloop labels sync`"
        )
    ledger = Ledger(snapshot)
    if not ledger.label_count():
        _stop_for_people("there are no human labels yet")
    splits = {key: "test" for label in ledger.labels() if label.split != "train" for key in label.keys}
    for table in (paths.SAMPLES, paths.IMPORTED_LABELS):
        shards = read_shards(table, ["keys", "split"])
        splits |= {key: row["split"] for shard in shards for row in shard.to_pylist() for key in row["keys"]}
    tokens = read_manifest(paths.GENERATOR)["tokens"]
    return admitted(ledger.labels(), splits, tokens["labels"], tokens["limits"], left_out)


def _rule_labels() -> Iterator[Label]:
    if not distinct(paths.RULE_LABELS, "batch"):
        raise UserError(
            "no batch passed its audit (see reports/audit.json); lower the rates in params.yaml: rule_labellers"
        )
    return LABELS.read(paths.RULE_LABELS)


def _gather() -> None:
    from layoutloop.datasets.validation import validate_table

    limits, gate, left_out = LimitsParams.load().elements, GateParams.load(), Counter[str]()
    validate_table(paths.CANDIDATES, limits)
    sources = sorted(set(gate.label_sources))
    if "human" not in sources and distinct(paths.IMPORTED_LABELS, "source"):
        log.warning("warning: imported verdicts are not used: gate.label_sources does not name human")
    groups = [_human_labels(left_out) if source == "human" else _rule_labels() for source in sources]
    LABELS.write(paths.ACCEPTED_LABELS, (label for group in groups for label in group))
    shards = read_shards(paths.ACCEPTED_LABELS, ["split", "task", "qualified"])
    rows = [(row["split"], row["task"], row["qualified"]) for shard in shards for row in shard.to_pylist()]
    present = distinct(paths.CANDIDATES, "task")
    counts = count_labels(rows, [task for task in TASKS if task in present])
    if left_out:
        log.warning(
            "warning: human labels left out: %s", ", ".join(f"{count} {why}" for why, count in left_out.most_common())
        )
    if short := shortfall(counts, gate.minimum):
        if "rules" not in sources or ("human" in sources and PeopleParams.load().annotators):
            _stop_for_people(short[0])
        raise UserError("; ".join(short))
    validate_table(paths.ACCEPTED_LABELS, limits)
    credits = sorted(filter(None, distinct(paths.ACCEPTED_LABELS, "credit")))
    report = {
        "label_source": "+".join(sources),
        "credits": credits,
        "self_checked": self_checked(LABELS.read(paths.ACCEPTED_LABELS, label_source="human")),
        **counts,
        "left_out": dict(sorted(left_out.items())),
    }
    write_json(paths.REPORTS / "labels.json", report)


def run() -> None:
    for _ in Journal(paths.LABEL_SNAPSHOT).until_settled():
        _gather()


STAGE = Stage(
    name="labels",
    description="Gather the chosen labels, and open once they are valid and enough in every task and class.",
    version=1,
    run=run,
    inputs=[
        paths.SAMPLES,
        paths.GENERATOR,
        paths.CANDIDATES,
        paths.RULE_LABELS,
        paths.IMPORTED_LABELS,
        paths.LABEL_SNAPSHOT,
        paths.REPORTS / "audit.json",
    ],
    params=["limits.elements", "gate"],
    outputs=[paths.ACCEPTED_LABELS],
    metrics=[paths.REPORTS / "labels.json"],
)

if __name__ == "__main__":
    STAGE.main()
