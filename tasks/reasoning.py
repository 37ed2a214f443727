"""Writes the four-stage reasoning for each training label."""

from layoutloop.datasets.validation import validate_table
from layoutloop.params.rubric import RubricParams
from layoutloop.reasoning.templates import reason
from layoutloop.store import paths
from layoutloop.store.tables import LABELS, REASONING
from layoutloop.tasks.stage import run_stage


def main() -> None:
    rubric = RubricParams.load()
    REASONING.write(
        paths.REASONING, (reason(label, rubric) for label in LABELS.read(paths.ACCEPTED_LABELS, split="train"))
    )
    validate_table(paths.REASONING, {})


if __name__ == "__main__":
    run_stage(main)
