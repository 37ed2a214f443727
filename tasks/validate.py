"""Gates the sources and the joined table. No model trains until they pass."""

from typing import get_args

from layoutloop.datasets.validation import require_labels_in_training, validate_table
from layoutloop.errors import UserError
from layoutloop.layout.samples import Split
from layoutloop.params.data import LimitsParams
from layoutloop.params.sources import source_names
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.tables import distinct
from layoutloop.tasks.stage import run_stage


def main() -> None:
    limits = LimitsParams.load().elements
    sources = {name: validate_table(paths.source_samples(name), limits, before_split=True) for name in source_names()}
    samples = validate_table(paths.SAMPLES, limits)
    present = distinct(paths.SAMPLES, "split")
    if empty := [split for split in get_args(Split) if split not in present]:
        raise UserError(
            f"no sample fell into the {empty[0]} split; add data, or change the shares in params.yaml: split"
        )
    require_labels_in_training(paths.SAMPLES)
    write_json(paths.REPORTS / "validation.json", {"sources": sources, "samples": samples})


if __name__ == "__main__":
    run_stage(main)
