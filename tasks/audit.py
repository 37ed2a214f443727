"""Reports every batch's audits, and the quality of people's labelling."""

from functools import lru_cache

from layoutloop.evaluation.annotation import Example, annotation_report, audit_rows, common_faults, confusions
from layoutloop.labeling.journal import Journal
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.pairs import layouts_in
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Candidate
from layoutloop.report.pages import annotation_page
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json, write_text
from layoutloop.tasks.stage import Stage


def _report(ledger: Ledger) -> None:
    batches = ledger.batches()
    audits, report = audit_rows(batches), annotation_report(batches)
    write_json(paths.REPORTS / "audit.json", {"batches": [*audits, *read_json(paths.RULE_AUDITS)]})
    write_json(paths.REPORTS / "annotation.json", report)

    @lru_cache(4)
    def items_of(batch: str) -> dict[str, Candidate]:
        return ledger.layouts(batch)

    def layouts_of(example: Example) -> list[Layout]:
        return [items_of(example.batch)[name].layout for name in layouts_in(example.item)]

    galleries = {"Commonest faults": common_faults(batches), "Commonest confusions": confusions(batches)}
    write_text(paths.REPORTS / "annotation.html", annotation_page(report, audits, galleries, layouts_of))


def run() -> None:
    snapshot = Journal(paths.LABEL_SNAPSHOT)
    for _ in snapshot.until_settled():
        _report(Ledger(snapshot))


STAGE = Stage(
    name="audit",
    description="Report every batch's audits, and the quality of people's labelling.",
    version=4,
    changes={
        2: "a confusion counts once for each layout, and a fault counts whoever of those who agreed named it",
        3: "the page links to the others, and reads on a phone",
        4: "a checker's reasons replace the earlier ones, and only frozen stages' refusals count",
    },
    run=run,
    inputs=[paths.RULE_AUDITS, paths.LABEL_SNAPSHOT],
    outputs=[paths.REPORTS / "annotation.html"],
    metrics=[paths.REPORTS / "audit.json", paths.REPORTS / "annotation.json"],
)

if __name__ == "__main__":
    STAGE.main()
