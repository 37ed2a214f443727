"""Writes the four-stage reasoning for each training label: by the teachers if params name any, else from templates."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, filterfalse

from layoutloop.errors import UserError
from layoutloop.evaluator.comparisons import for_the_vlm
from layoutloop.layout.samples import Label, Reasoning
from layoutloop.params.evaluator import CallParams, EvaluatorParams, TeachersParams
from layoutloop.params.labels import RubricParams
from layoutloop.reasoning.client import ChatClient
from layoutloop.reasoning.replies import BadReply
from layoutloop.reasoning.teachers import causes_and_cure, teach
from layoutloop.reasoning.templates import reason
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.tables import LABELS, REASONING
from layoutloop.tasks.stage import Stage
from layoutloop.tasks.terms import may_be_sent

log = logging.getLogger("layoutloop.reasoning")

_TRIAL_ROWS, _LOG_EVERY = 20, 500
_DECIDE_THE_LABELS = ("branches", "calibration_share", "vlm_minimum")


def _usable(
    results: Iterable[Reasoning | BadReply], written: Counter[str], set_aside: Counter[str]
) -> Iterator[Reasoning]:
    """Stops early if the teachers cannot do it at all, before they have been paid for every label."""
    for number, result in enumerate(results, start=1):
        if isinstance(result, BadReply):
            set_aside[str(result)] += 1
        else:
            written[result.writer] += 1
            yield result
        if number % _LOG_EVERY == 0:
            log.info("%d labels, of which %d are set aside", number, set_aside.total())
        if number == _TRIAL_ROWS and not written:
            break
    if set_aside and not written:
        raise UserError(f"no teacher's reply was usable {causes_and_cure(set_aside)}")
    if set_aside:
        log.warning("warning: %d labels get no reasoning %s", set_aside.total(), causes_and_cure(set_aside))


def _withheld(labels: Iterable[Label], rubric: RubricParams) -> Iterator[Reasoning]:
    sources = Counter[str]()
    for label in labels:
        sources[label.source] += 1
        yield reason(label, rubric=rubric)
    for name, count in sources.items():
        log.warning("warning: %d labels of %s may not go to a hosted teacher, so templates explain them", count, name)


def run() -> None:
    from layoutloop.datasets.validation import validate_table

    teachers = TeachersParams.load()
    if not (labels := for_the_vlm(LABELS.read(paths.ACCEPTED_LABELS, split="train"), EvaluatorParams.load())):
        log.info("too few verdicts on layouts for the vision-language model, so only the branches will learn")
    written, set_aside, client = Counter[str](), Counter[str](), None
    rubric = load_rubric()
    results: Iterable[Reasoning | BadReply] = map(partial(reason, rubric=rubric), labels)
    withheld: Iterable[Reasoning] = ()
    if labels and teachers.vision and teachers.text:
        client, allows = ChatClient(CallParams.load(), paths.REPLIES), may_be_sent([teachers.vision, teachers.text])
        results = client.map(partial(teach, client, teachers.vision, teachers.text, rubric), filter(allows, labels))
        withheld = _usable(_withheld(filterfalse(allows, labels), rubric), written, Counter())
    REASONING.write(paths.REASONING, chain(_usable(results, written, set_aside), withheld))
    if written:  # pairs get no reasoning
        validate_table(paths.REASONING, {})
    write_json(paths.REPORTS / "reasoning.json", {"written": written, "set_aside": dict(sorted(set_aside.items()))})
    if client:
        log.info("%d written and %d set aside; %d tokens in all", written.total(), set_aside.total(), client.spent)


STAGE = Stage(
    name="reasoning",
    description="Write the reasoning for the training labels.",
    version=1,
    run=run,
    inputs=[paths.ACCEPTED_LABELS, paths.CONVENTIONS],
    params=["rubric", "teachers", "sources", "calls.attempts", *(f"evaluator.{key}" for key in _DECIDE_THE_LABELS)],
    outputs=[paths.REASONING],
    metrics=[paths.REPORTS / "reasoning.json"],
)

if __name__ == "__main__":
    STAGE.main()
