"""Where people's batches stand, in words: for `labels status`, `labels sync` and the gate alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from layoutloop.labeling.entries import Import
from layoutloop.labeling.ledger import Ledger, Progress
from layoutloop.labeling.workflow import Audit
from layoutloop.metrics.statistics import share_interval
from layoutloop.params.labels import PeopleParams


def pass_rates(batch: Progress) -> dict[str, dict[str, Any]]:
    """The Human Pass Rate (Uni-Layout 5.3.3) of each model in an accepted batch, with its 95% interval."""
    verdicts = defaultdict(list)
    for item, models in zip(batch.opening.items, batch.opening.drawn_by, strict=True):
        for model in models:
            verdicts[model].append(batch.state.verdicts[item].qualified)
    return {model: {"layouts": len(passed), **share_interval(passed)} for model, passed in sorted(verdicts.items())}


def describe_batches(batches: Sequence[Progress], people: PeopleParams) -> list[str]:
    return [line for batch in batches for line in _describe(batch, people)]


def describe_import(entry: Import) -> str:
    counts = {"verdicts": len(entry.verdicts), "pairs": len(entry.pairs)}
    held = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    return f"{entry.name}: {held} by {entry.credit} ({entry.labelled_by}, not audited)"


def describe_imports(ledger: Ledger) -> list[str]:
    return [
        describe_import(one) + (", withdrawn" if name in ledger.withdrawn else "")
        for name, one in ledger.imports.items()
    ]


def _describe(batch: Progress, people: PeopleParams) -> Iterator[str]:
    yield f"{batch.opening.batch}, {len(batch.opening.items)} items: {_state(batch, people)}"
    yield from (f"  {_audit(audit)}" for audit in batch.state.audits)
    for (reason, person), count in Counter((one.reason, one.person) for one in batch.refusals).most_common():
        yield f"  not counted: {count} from {person} ({reason})"
    if batch.lost:
        yield f"  asked again: {batch.lost} lost with a deleted project or task"
    if batch.self_checked:
        yield f"  on {batch.self_checked} items one person had several roles"
    if batch.state.verdicts and batch.opening.purpose == "comparison":
        for model, rate in pass_rates(batch).items():
            interval = f"95% interval {rate['low']:.1%} to {rate['high']:.1%}"
            yield f"  Human Pass Rate of {model}: {rate['mean']:.1%} of {rate['layouts']} ({interval})"


def _state(batch: Progress, people: PeopleParams) -> str:
    waiting, due = batch.state.waiting, batch.vetted.due
    if waiting is None:
        return "accepted" if batch.state.verdicts else "given up, since no round passed its audit"
    state = f"round {waiting.revision}, {waiting.stage}, {len(batch.vetted.counted)} of {len(waiting.items)} answered"
    if not people.annotators:
        return f"{state}; resting until params.yaml names a team under people"
    if batch.place is None or not due:
        return f"{state}; waiting for `layoutloop labels sync`"
    barred = waiting.involved if people.separate_roles else frozenset()
    able = {item: [one for one in people.roster(waiting.stage) if (item, one) not in barred] for item in due}
    if stuck := sum(not persons for persons in able.values()):
        return (
            f"{state}; nobody on the roster may answer {stuck} of them: "
            "add a person, or set people.separate_roles to false"
        )
    return f"{state}; waiting for {', '.join(sorted(set().union(*able.values())))} at {batch.place}"


def _audit(audit: Audit) -> str:
    return (
        f"round {audit.revision} {'passed' if audit.accepted else 'was returned'}: {audit.accuracy:.1%} of "
        f"{audit.audited} audited were right (at least {audit.lower_bound:.1%} of all, with 95% confidence)"
    )
