"""Where people's batches stand, in words: for `labels status`, `labels sync` and the gate alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from layoutloop.labeling.agreement import Agreement
from layoutloop.labeling.batch import Batch
from layoutloop.labeling.entries import SOURCE_PREFIX, Import
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.vetting import Vetted
from layoutloop.labeling.workflow import AUDIT, Audit
from layoutloop.metrics.statistics import share_interval
from layoutloop.params.labels import PeopleParams

# A bar is out of reach if a further audit has less than this chance to meet it.
_WITHIN_REACH = 0.1
_ENDS = {
    "accepted": "accepted",
    "admitted": "not accepted, but admitted, with each label weighted by its agreement",
    "given up": "given up, since no round passed its audit; `layoutloop labels admit` uses its answers all the same",
}


def describe_batches(ledger: Ledger, people: PeopleParams) -> list[str]:
    batches = ledger.batches()
    return [
        *(line for batch in batches for line in _describe(batch, people)),
        *_describe_team("layouts", [batch for batch in batches if not batch.of_pairs]),
        *_describe_team("pairs", [batch for batch in batches if batch.of_pairs]),
    ]


def describe_import(name: str, entries: Sequence[Import]) -> str:
    """Of one import, or of several picks."""
    counts = {"verdicts": sum(len(one.verdicts) for one in entries), "pairs": sum(len(one.pairs) for one in entries)}
    held = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    source = f"from {len(entries)} picks in the web page" if entries[0].is_pick else f"by {entries[0].credit}"
    return f"{name}: {held} {source} ({'+'.join(sorted({one.labelled_by for one in entries}))}, not audited)"


def describe_imports(ledger: Ledger) -> list[str]:
    withdrawn, listed = ledger.withdrawn, defaultdict(list)
    for entry in ledger.imports.values():
        listed[entry.listed_as].append(entry)
    lines = []
    for name, entries in listed.items():
        standing = [one for one in entries if one.name not in withdrawn]
        lines.append(describe_import(name, standing or entries) + ("" if standing else ", withdrawn"))
    for name, count in ledger.journal.source_verdicts().items():
        lines.append(describe_source(name, count) + (", withdrawn" if SOURCE_PREFIX + name in withdrawn else ""))
    return lines


def describe_source(name: str, verdicts: int) -> str:
    return f"{name}: {verdicts} verdicts that came with that source"


def _describe(batch: Batch, people: PeopleParams) -> Iterator[str]:
    vetted = batch.vetted(people) if batch.outcome == "open" else None
    state = _open_state(batch, vetted, people) if vetted else _ENDS[batch.outcome]
    yield f"{batch.name}, {batch.size} {'pairs' if batch.of_pairs else 'items'}: {state}"
    if people.via == "files" and vetted and batch.step and batch.step.stage == AUDIT:
        yield "  to keep the audit blind, delete the batch's earlier projects before you import its tasks"
    yield from (f"  {_audit(audit)}" for audit in batch.audits)
    refusals = Counter({(reason, person): count for reason, person, count in batch.refusals})
    refusals.update((one.reason, one.person) for one in (vetted.refusals if vetted else ()))
    yield from (f"  not counted: {count} from {person} ({why})" for (why, person), count in refusals.most_common())
    if batch.lost:
        yield f"  asked again: {batch.lost} lost with a deleted project or task"
    if batch.self_checked:
        yield f"  on {batch.self_checked} items one person had several roles"
    for model, rate in batch.pass_rates.items():
        interval = f"95% interval {rate['low']:.1%} to {rate['high']:.1%}"
        interval += "; not accepted" if batch.outcome == "admitted" else ""
        yield f"  Human Pass Rate of {model}: {rate['mean']:.1%} of {rate['layouts']} ({interval})"


def _open_state(batch: Batch, vetted: Vetted, people: PeopleParams) -> str:
    waiting = batch.waiting
    assert waiting is not None
    state = f"round {waiting.revision}, {waiting.stage}, {len(vetted.answered)} of {len(waiting.items)} answered"
    if not people.annotators:
        return f"{state}; resting until params.yaml names a team under people"
    if twin := batch.twin:
        return f"{state}; waiting for the end of {twin}, which has some of the same layouts"
    if batch.place is None or not vetted.due:
        return f"{state}; waiting for `layoutloop labels sync`"
    if stuck := sum(not persons for persons in vetted.awaited.values()):
        return (
            f"{state}; nobody on the roster may answer {stuck} of them: "
            "add a person, or set people.separate_roles to false"
        )
    return f"{state}; waiting for {', '.join(sorted(set().union(*vetted.awaited.values())))} at {batch.place}"


def _audit(audit: Audit) -> str:
    return (
        f"round {audit.revision} {'passed' if audit.accepted else 'was returned'}: {audit.accuracy:.1%} of "
        f"{audit.audited} audited were right (at least {audit.lower_bound:.1%} of all, with 95% confidence)"
    )


def _describe_team(kind: str, batches: Sequence[Batch]) -> Iterator[str]:
    """In every audit, passed or not, and against the bar of the latest batch that has had one."""
    team = sum((batch.agreement for batch in batches if batch.audits), Agreement(0, 0, {}))
    if not team.audited:
        return
    share = share_interval(np.arange(team.audited) < team.agreed)
    yield (
        f"the team agrees on {share['mean']:.1%} of {team.audited} audited {kind} "
        f"(95% interval {share['low']:.1%} to {share['high']:.1%})"
    )
    audited = [batch for batch in batches if batch.audits]
    latest, size = audited[-1], max(batch.audits[-1].audited for batch in audited)
    chance = team.chance_to_pass(size, latest.bar)
    reach = "within reach" if chance >= _WITHIN_REACH else "out of reach"
    yield f"  the bar of {100 * latest.bar:g}% is {reach}: an audit of {size} meets it {chance:.0%} of the time"
    if team.commonest:
        yield f"  people differ on: {team.commonest}"
    if chance < _WITHIN_REACH and any(batch.can_be_admitted for batch in batches):
        yield "  `layoutloop labels admit` uses the returned batches as they are, and marks them as not accepted"
