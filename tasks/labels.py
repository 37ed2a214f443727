"""The gate: gathers the labels that params name, and opens once they are valid and enough in every task and class."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice, product
from typing import NoReturn

from layoutloop.errors import UserError, Waiting
from layoutloop.labeling.choosing import sizes_due
from layoutloop.labeling.entries import SOURCE_PREFIX, Import
from layoutloop.labeling.gate import Counts, admitted, count_labels, imported_shortfall, pooled, shortfall
from layoutloop.labeling.imported import ImportedLabels
from layoutloop.labeling.journal import Journal, imported_label
from layoutloop.labeling.ledger import Ledger
from layoutloop.labeling.rules import failed_batches
from layoutloop.labeling.spoiling import FEWEST_ADS, is_design, labels_of_ads, labels_of_designs
from layoutloop.labeling.status import describe_batches
from layoutloop.layout.records import POSTER, TASKS
from layoutloop.layout.samples import BY_SPOILING, OWN_ADS, Label, Preference, self_checked
from layoutloop.params.data import LimitsParams
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.params.generator import SamplingParams
from layoutloop.params.labels import GateParams, PeopleParams
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.store.spool import Spool
from layoutloop.store.tables import INGESTED, LABELS, SAMPLES, distinct, read_shards, write_pairs
from layoutloop.tasks.brand import ads_as_split
from layoutloop.tasks.stage import Stage
from layoutloop.tasks.starting import learned_at_start

log = logging.getLogger("layoutloop.labels")

_ADMIT = "run `layoutloop labels admit` to use the batches that failed their audits, marked as not accepted"


def _stop_for_people(lack: str) -> NoReturn:
    people = PeopleParams.load()
    if not people.annotators:
        raise UserError(f"{lack}; name your team under people in params.yaml, or run `layoutloop labels import`")
    ledger = Ledger(Journal(paths.LABEL_SNAPSHOT))
    batches = [batch for batch in ledger.batches() if batch.purpose != "comparison"]
    labelling = any(batch.outcome == "open" for batch in batches)
    kinds = product(("train", "test"), (False, True))
    if not labelling and not any(any(sizes_due(batches, split, people, 1, of_pairs)) for split, of_pairs in kinds):
        cure = "raise people.items" + (f", or {_ADMIT}" if any(batch.can_be_admitted for batch in batches) else "")
        raise UserError(f"{lack}, and people have answered all that they were to; {cure}")
    advice = "`layoutloop labels sync` publishes batches and collects the answers; then run the pipeline again"
    if batches and not labelling:
        advice += ". If it finds no layouts left to ask about, raise sample.train_briefs and sample.test_briefs"
    raise Waiting("\n".join([lack, *describe_batches(ledger, people), advice]))


def _known_splits(ledger: Ledger) -> dict[str, str]:
    labels = chain(ledger.labels(), (pair.better for pair in ledger.preferences()))
    splits = {key: "test" for label in labels if label.split != "train" for key in label.keys}
    for table in (paths.SAMPLES, paths.IMPORTED_LABELS):
        shards = read_shards(table, ["keys", "split"])
        splits |= {key: row["split"] for shard in shards for row in shard.to_pylist() for key in row["keys"]}
    return splits | dict.fromkeys(learned_at_start(), "train")


def _unsynced(ledger: Ledger) -> str | None:
    withdrawn = ledger.withdrawn
    given = (row for row in INGESTED.read(paths.IMPORTED_LABELS) if SOURCE_PREFIX + row.source not in withdrawn)
    if count := sum(1 for _ in ledger.journal.lacking(map(imported_label, given))):
        cure = "look at them in reports/data.html, then run `layoutloop labels sync`"
        return f"{count} imported verdicts are not in the label journal yet; {cure}"
    return None


def _journal_labels(
    ledger: Ledger, imports: list[Import], gate: GateParams, left_out: Counter[str]
) -> tuple[Iterable[Label], Sequence[Preference]]:
    if not imports and not ("human" in gate.label_sources and ledger.label_count()):
        return (), ()
    splits, tokens = _known_splits(ledger), read_manifest(paths.GENERATOR)["tokens"]
    usable = partial(admitted, splits=splits, vocabulary=tokens["labels"], limits=tokens["limits"], left_out=left_out)
    peoples = ledger.labels() if "human" in gate.label_sources else ()
    imported = ImportedLabels(ledger.journal, imports, splits, gate.test_share)
    given = chain(ledger.preferences() if "human" in gate.label_sources else (), imported.pairs(left_out))
    pairs = (pair for pair in given if len(list(usable([pair.better, pair.worse]))) == 2)
    return usable(chain(peoples, imported.verdicts(left_out))), Spool(pairs)


def _rule_labels() -> Iterator[Label]:
    if not distinct(paths.RULE_LABELS, "batch"):
        lack = "no batch passed its audit (see reports/audit.json)"
        raise UserError(f"{lack}; lower the rates in params.yaml: rule_labellers, or {_ADMIT}")
    return LABELS.read(paths.RULE_LABELS)


def _by_spoiling(*, has_teams: bool) -> Sequence[Label]:
    """Past ads take the place of the rule labellers; other designs join them. Beside a team's labels, the ads stay."""
    if "fallback" not in GateParams.load().label_sources or not EvaluatorParams.load().branches:
        return ()
    ads = [one for one in ads_as_split() if is_design(one.layout)]
    own, posters = {one.source for one in ads}, SAMPLES.read(paths.SAMPLES, split="train", domain=POSTER)
    others = (one for one in posters if one.source not in own and is_design(one.layout))
    if sum(one.split == "train" for one in ads) < FEWEST_ADS:
        return () if has_teams else Spool(labels_of_designs(islice(others, SamplingParams.load().train_briefs)))
    if has_teams:
        return Spool(one for one in labels_of_ads(ads, (), kinds=()) if one.split == "train")
    return Spool(labels_of_ads(ads, others))


def _counts(verdicts: list[tuple[str, str, bool]], further_tasks: Collection[str] = ()) -> Counts:
    tasks = {*(task for _, task, _ in verdicts), *further_tasks}
    return count_labels(verdicts, [task for task in TASKS if task in tasks])


def _pair_counts(pairs: Iterable[Preference]) -> dict[str, int]:
    counts = Counter(str(pair.better.split) for pair in pairs)
    return {split: counts[split] for split in ("train", "test")}


def _teams_lack(ledger: Ledger, gate: GateParams) -> str | None:
    """What people's labels and the imports lack, before an evaluator can learn from them alone."""
    imports = ledger.standing_imports()
    labels, pairs = _journal_labels(ledger, imports, gate, Counter())
    counts = _counts([(str(label.split), label.layout.task, label.qualified) for label in labels])
    if imports or pairs:
        return imported_shortfall(counts, _pair_counts(pairs), gate.minimum)
    short = shortfall(counts, gate.minimum)
    return short and short[0]


def _sources(ledger: Ledger) -> tuple[GateParams, str | None]:
    """The gate with `fallback` resolved, and why the rules stand in for labels that the team has brought."""
    gate, has_own = GateParams.load(), bool(ledger.standing_imports() or ledger.label_count())
    if "human" in gate.label_sources:
        if unsynced := _unsynced(ledger):
            raise UserError(unsynced)
        if not has_own and "fallback" not in gate.label_sources:
            _stop_for_people("there are no human labels yet")
    elif "fallback" in gate.label_sources:
        if unsynced := _unsynced(ledger):
            log.warning("warning: %s", unsynced)
    elif distinct(paths.IMPORTED_LABELS, "source") or ledger.label_count():
        log.warning("warning: people's labels are not used: gate.label_sources names neither fallback nor human")
    teams, rules = gate.resolved("human", "imported"), gate.resolved("rules")
    if teams == rules or not has_own:
        return rules, None
    if not (lack := _teams_lack(ledger, teams)):
        return teams, None
    log.warning("warning: your own labels are not enough yet, so the run goes on with the rules' labels: %s", lack)
    return rules, lack


def _chosen_imports(ledger: Ledger, gate: GateParams) -> list[Import]:
    imports = [entry for entry in ledger.standing_imports() if gate.takes(entry.labelled_by)]
    if not all(GateParams.load().takes(entry.labelled_by) for entry in ledger.standing_imports()):
        log.warning("warning: imported labels are not used: gate.label_sources names neither fallback nor imported")
    if not imports and set(gate.label_sources) == {"imported"}:
        raise UserError("there are no imported labels yet; bring some with `layoutloop labels import`")
    return imports


def _require_enough(counts: Counts, pairs: Mapping[str, int], gate: GateParams, has_imports: bool) -> None:
    sources = gate.label_sources
    if list(sources) == ["rules"] and "fallback" in GateParams.load().label_sources:
        counts = pooled(counts)  # nobody asked for these labels, so one task's lack of them must not stop a run
    if (has_imports or any(pairs.values())) and "rules" not in sources:
        if lack := imported_shortfall(counts, pairs, gate.minimum):
            if "human" in sources and PeopleParams.load().annotators:
                _stop_for_people(lack.partition(";")[0])
            raise UserError(lack)
    elif short := shortfall(counts, gate.minimum):
        if "rules" not in sources or ("human" in sources and PeopleParams.load().annotators):
            _stop_for_people(short[0])
        has_failed = failed_batches(read_json(paths.REPORTS / "audit.json")["batches"])
        raise UserError("; ".join(short) + (f"; or {_ADMIT}" if has_failed else ""))


def _gather() -> None:
    from layoutloop.datasets.validation import validate_table

    limits, left_out, ledger = LimitsParams.load().elements, Counter[str](), Ledger(Journal(paths.LABEL_SNAPSHOT))
    validate_table(paths.CANDIDATES, limits)
    gate, lack = _sources(ledger)
    imports, has_rules = _chosen_imports(ledger, gate), "rules" in gate.label_sources
    labels, pairs = _journal_labels(ledger, imports, gate, left_out)
    is_fallback = has_rules and "rules" not in GateParams.load().label_sources and len(gate.label_sources) == 1
    spoiled = _by_spoiling(has_teams=not is_fallback)
    is_by_ads = is_fallback and bool(spoiled) and spoiled[0].batch == OWN_ADS
    has_rules &= not is_by_ads
    LABELS.write(paths.ACCEPTED_LABELS, chain(labels, _rule_labels() if has_rules else (), spoiled))
    write_pairs(paths.ACCEPTED_LABELS, pairs)
    if left_out:
        log.warning("warning: labels left out: %s", ", ".join(f"{n} {why}" for why, n in left_out.most_common()))
    columns = ["split", "task", "qualified", "batch", "label_source", "credit", "agreement"]
    shards = read_shards(paths.ACCEPTED_LABELS, columns)
    rows = [row for shard in shards for row in shard.to_pylist()]
    counted = rows if is_by_ads else [row for row in rows if row["batch"] not in BY_SPOILING]
    verdicts = [(row["split"], row["task"], row["qualified"]) for row in counted]
    counts = _counts(verdicts, distinct(paths.CANDIDATES, "task") if has_rules else ())
    pair_counts = _pair_counts(pairs)
    if not is_by_ads:
        _require_enough(counts, pair_counts, gate, bool(imports))
    if rows:
        validate_table(paths.ACCEPTED_LABELS, limits)
    rows += [vars(pair.better) | {"layout": None} for pair in pairs]
    peoples = LABELS.read(paths.ACCEPTED_LABELS, label_source="human")
    report = {
        "label_source": "+".join(sorted({row["label_source"] for row in rows})),
        "credits": sorted({row["credit"] for row in rows if row["credit"]}),
        "self_checked": self_checked(chain(peoples, (pair.better for pair in pairs))),
        **counts,
        "left_out": dict(sorted(left_out.items())),
    }
    if lack:
        report["own_labels_lack"] = lack
    if imports or pairs:
        report["pairs"] = pair_counts
    if names := {entry.batch for entry in imports}:
        report["not_audited"] = sum(row["batch"] in names for row in rows)
    if weights := [row["agreement"] for row in rows if row.get("agreement")]:
        report |= {"not_accepted": len(weights), "mean_agreement": sum(weights) / len(weights)}
    write_json(paths.REPORTS / "labels.json", report)


def run() -> None:
    for _ in Journal(paths.LABEL_SNAPSHOT).until_settled():
        _gather()


STAGE = Stage(
    name="labels",
    description="Gather the chosen labels, and open once they are valid and enough in every task and class.",
    version=2,
    changes={
        2: "`fallback` takes people's labels and imports once they are enough, and nothing that start_from.models "
        "trained on is held out"
    },
    run=run,
    inputs=[
        paths.SOURCES,
        paths.SAMPLES,
        paths.GENERATOR,
        paths.CANDIDATES,
        paths.RULE_LABELS,
        paths.IMPORTED_LABELS,
        paths.LABEL_SNAPSHOT,
        paths.REPORTS / "audit.json",
    ],
    params=["limits.elements", "gate", "start_from.models", "sample.train_briefs", "evaluator.branches"],
    outputs=[paths.ACCEPTED_LABELS],
    metrics=[paths.REPORTS / "labels.json"],
)

if __name__ == "__main__":
    STAGE.main()
