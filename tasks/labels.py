"""The gate: opens once the labels are valid, and enough in every task and class."""

from layoutloop.datasets.validation import validate_table
from layoutloop.errors import UserError
from layoutloop.labeling.gate import count_labels, require_enough
from layoutloop.layout.records import TASKS
from layoutloop.params.data import LimitsParams
from layoutloop.params.labels import GateParams
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.tables import distinct, read_shards
from layoutloop.tasks.stage import run_stage


def main() -> None:
    limits = LimitsParams.load().elements
    validate_table(paths.CANDIDATES, limits)
    shards = read_shards(paths.RULE_LABELS, ["split", "task", "qualified"])
    rows = [(row["split"], row["task"], row["qualified"]) for shard in shards for row in shard.to_pylist()]
    if not rows:
        raise UserError(
            "no batch passed its audit (see reports/audit.json); lower the rates in params.yaml: rule_labellers"
        )
    validate_table(paths.RULE_LABELS, limits)
    present = distinct(paths.CANDIDATES, "task")
    counts = count_labels(rows, [task for task in TASKS if task in present])
    require_enough(counts, GateParams.load().minimum)
    write_json(paths.REPORTS / "labels.json", {"label_source": "rules", **counts})


if __name__ == "__main__":
    run_stage(main)
