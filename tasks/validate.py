"""Gates the sources and the joined table. No model trains until they pass."""

from typing import get_args

from layoutloop.errors import UserError
from layoutloop.layout.samples import Split
from layoutloop.params.data import LimitsParams, SourcesParams, source_names
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.manifest import write_gate
from layoutloop.store.tables import distinct
from layoutloop.tasks.stage import Stage


def run() -> None:
    from layoutloop.datasets.validation import (
        require_all_accounted_for,
        require_class_balance,
        require_no_leak,
        validate_table,
    )

    limits, tables = LimitsParams.load(), [paths.SAMPLES, paths.IMPORTED_LABELS, paths.CANVASES]
    present = distinct(paths.SAMPLES, "split")
    if not present:
        raise UserError(
            "the sources hold only judged layouts or canvases; add one with layouts for the generator to learn from"
        )
    if empty := [split for split in get_args(Split) if split not in present]:
        raise UserError(
            f"no sample fell into the {empty[0]} split; add data, or change the shares in params.yaml: split"
        )
    formats = {name: source.format for name, source in SourcesParams.load().sources.items()}
    numbered = [name for name in formats if formats[name] in ("pku", "layoutdit")]
    report = {
        "sources": {
            name: validate_table(
                paths.source_samples(name), limits.elements, before_split=True, is_bare=formats.get(name) == "canvases"
            )
            for name in source_names()
        },
        "samples": validate_table(paths.SAMPLES, limits.elements),
        "counts": require_all_accounted_for(tables, read_json(paths.REPORTS / "split.json")),
        "class_balance": require_class_balance(paths.SAMPLES, numbered, limits.class_gap),
        "leakage": require_no_leak(tables),
    }
    write_json(paths.REPORTS / "validation.json", report)
    write_gate(paths.VALIDATED)


STAGE = Stage(
    name="validate",
    description="Gate the sources and the joined table.",
    version=1,
    run=run,
    inputs=[
        *(paths.SOURCES, paths.SAMPLES, paths.IMPORTED_LABELS, paths.CANVASES, paths.REPORTS / "split.json"),
        paths.CONVENTIONS,  # so that a warning about the rubric comes before any training
    ],
    params=["sources", "synthetic", "limits"],
    outputs=[paths.VALIDATED],
    metrics=[paths.REPORTS / "validation.json"],
)

if __name__ == "__main__":
    STAGE.main()
