"""The gate: gathers the labels that params name, and opens once they are valid and enough in every task and class."""

import logging
from collections import Counter
from collections.abc import Iterator

from layoutloop.datasets.validation import validate_table
from layoutloop.errors import UserError
from layoutloop.labeling.admission import admitted
from layoutloop.labeling.gate import count_labels, require_enough
from layoutloop.labeling.journal import Journal, imported_label
from layoutloop.layout.records import TASKS
from layoutloop.layout.samples import Label
from layoutloop.params.data import LimitsParams
from layoutloop.params.labels import GateParams
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.tables import INGESTED, LABELS, distinct, read_shards
from layoutloop.tasks.stage import run_stage

log = logging.getLogger("layoutloop.labels")


def _human_labels(left_out: Counter[str]) -> Iterator[Label]:
    snapshot = Journal(paths.LABEL_SNAPSHOT)
    if unsynced := sum(1 for _ in snapshot.lacking(map(imported_label, INGESTED.read(paths.IMPORTED_LABELS)))):
        raise UserError(
            f"{unsynced} imported verdicts are not in the label journal yet; look at them in reports/data.html, then "
            "run `layoutloop labels sync`"
        )
    if not snapshot.files():
        raise UserError("gate.label_sources names human labels, and there are none; add a source that has verdicts")
    splits = {key: "test" for label in snapshot.labels() if label.split != "train" for key in label.keys}
    for table in (paths.SAMPLES, paths.IMPORTED_LABELS):
        shards = read_shards(table, ["keys", "split"])
        splits |= {key: row["split"] for shard in shards for row in shard.to_pylist() for key in row["keys"]}
    tokens = read_manifest(paths.GENERATOR)["tokens"]
    return admitted(snapshot.labels(), splits, tokens["labels"], tokens["limits"], left_out)


def _rule_labels() -> Iterator[Label]:
    if not distinct(paths.RULE_LABELS, "batch"):
        raise UserError(
            "no batch passed its audit (see reports/audit.json); lower the rates in params.yaml: rule_labellers"
        )
    return LABELS.read(paths.RULE_LABELS)


def main() -> None:
    limits, gate, left_out = LimitsParams.load().elements, GateParams.load(), Counter[str]()
    validate_table(paths.CANDIDATES, limits)
    sources = sorted(set(gate.label_sources))
    if "human" not in sources and distinct(paths.IMPORTED_LABELS, "source"):
        log.info("imported verdicts are not used: gate.label_sources does not name human")
    groups = [_human_labels(left_out) if source == "human" else _rule_labels() for source in sources]
    LABELS.write(paths.ACCEPTED_LABELS, (label for group in groups for label in group))
    shards = read_shards(paths.ACCEPTED_LABELS, ["split", "task", "qualified"])
    rows = [(row["split"], row["task"], row["qualified"]) for shard in shards for row in shard.to_pylist()]
    present = distinct(paths.CANDIDATES, "task")
    counts = count_labels(rows, [task for task in TASKS if task in present])
    if left_out:
        log.info("human labels left out: %s", ", ".join(f"{count} {why}" for why, count in left_out.most_common()))
    require_enough(counts, gate.minimum, by_rules="rules" in sources)
    validate_table(paths.ACCEPTED_LABELS, limits)
    credits = sorted(filter(None, distinct(paths.ACCEPTED_LABELS, "credit")))
    report = {
        "label_source": "+".join(sources),
        "credits": credits,
        **counts,
        "left_out": dict(sorted(left_out.items())),
    }
    write_json(paths.REPORTS / "labels.json", report)


if __name__ == "__main__":
    run_stage(main)
