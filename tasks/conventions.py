"""Learns each domain's conventions from its training layouts, and says if the rubric still fails many real ones."""

import logging
from collections import Counter, defaultdict
from functools import reduce
from typing import Any

from layoutloop.datasets.selection import pick
from layoutloop.layout.conventions import Conventions
from layoutloop.layout.records import UNDERLAY, Layout
from layoutloop.params.labels import RubricParams
from layoutloop.rubric.criteria import find_faults
from layoutloop.rubric.learning import joined, learn_conventions
from layoutloop.rubric.stored import write_conventions
from layoutloop.store import paths
from layoutloop.store.atomic import write_json
from layoutloop.store.spool import Spool
from layoutloop.store.tables import SAMPLES, distinct, read_shards
from layoutloop.tasks.stage import Stage

log = logging.getLogger("layoutloop.conventions")

_MOST_LAYOUTS = 1500
_LEAST_PASS_RATE = 0.75


def _pools() -> dict[str, dict[str, Spool[Layout]]]:
    """By domain and origin, the real first: a few real designs must not be lost among many synthetic ones."""
    pools = defaultdict[str, dict[str, Spool[Layout]]](dict)
    for domain in sorted(distinct(paths.SAMPLES, "domain")):
        for origin in ("real", "synthetic"):
            samples = SAMPLES.read(paths.SAMPLES, split="train", domain=domain, origin=origin)
            # A synthetic advert with guides has shapes that only show a model how to follow them.
            usual = (one for one in samples if origin == "real" or not one.layout.canvas.guide)
            if picked := pick(usual, _MOST_LAYOUTS, 0):
                pools[domain][origin] = Spool(sample.layout for sample in picked)
    return pools


def _pictured_domains() -> set[str]:
    rows = (row for shard in read_shards(paths.SAMPLES, ["domain", "task"]) for row in shard.to_pylist())
    return {row["domain"] for row in rows if row["task"].startswith("BC")}


def _layering(conventions: Conventions) -> Conventions:
    """All that the diffusion model needs, so that no other change retrains it."""
    roles = {
        label: "container" if role == "container" else "ornament"
        for label, role in sorted(conventions.roles.items())
        if (role == "container") != (label == UNDERLAY)
    }
    nests = {outer: inner for outer, inner in conventions.nests.items() if conventions.role_of(outer) != "container"}
    return Conventions(
        roles=roles, nests=nests, overlaps=conventions.overlaps, may_be_empty=conventions.may_be_empty or None
    )


def _verdicts(domain: str, origin: str, layouts: Spool[Layout], rubric: RubricParams) -> dict[str, Any]:
    kinds = [{fault.kind for fault in find_faults(layout, rubric)} for layout in layouts]
    rate, failing = kinds.count(set()) / len(kinds), Counter(kind for found in kinds for kind in sorted(found))
    verdicts: dict[str, Any] = {"layouts": len(kinds), "pass_rate": rate, "failing": dict(failing.most_common())}
    if origin == "real" and rate < _LEAST_PASS_RATE:
        verdicts["warning"] = (
            f"the rubric fails {1 - rate:.0%} of your {domain} layouts, most often for {failing.most_common(1)[0][0]}. "
            "Its rule labels would teach the models to avoid designs like yours. Set rubric.domains or rubric.faults, "
            "or bring your own labels"
        )
        log.warning("warning: %s", verdicts["warning"])
    return verdicts


def run() -> None:
    params, pools = RubricParams.load(), _pools()
    for domain, by_origin in pools.items():
        met = {label for pool in by_origin.values() for layout in pool for label in layout.labels}
        for label in sorted(params.conventions(domain).classes - met):
            log.warning("warning: rubric.domains.%s names the class '%s', which its layouts lack", domain, label)
    learned = {
        domain: reduce(joined, (learn_conventions(layouts, params) for layouts in by_origin.values()))
        for domain, by_origin in pools.items()
        if params.learn
    }
    rubric = params.over(learned)
    write_conventions(paths.CONVENTIONS, learned)
    layering = {domain: _layering(rubric.conventions(domain)) for domain in _pictured_domains()}
    write_conventions(paths.LAYERING, {domain: one for domain, one in layering.items() if one != Conventions()})
    report = {
        domain: {
            **rubric.conventions(domain).model_dump(),
            "alignment": rubric.conventions(domain).alignment_in(domain),
            "training_layouts": {origin: _verdicts(domain, origin, pool, rubric) for origin, pool in by_origin.items()},
        }
        for domain, by_origin in pools.items()
    }
    write_json(paths.REPORTS / "conventions.json", report)


STAGE = Stage(
    name="conventions",
    description="Learn each domain's roles, layering and tolerances.",
    version=1,
    run=run,
    inputs=[paths.SAMPLES],
    params=["rubric"],
    outputs=[paths.CONVENTIONS, paths.LAYERING],
    metrics=[paths.REPORTS / "conventions.json"],
)

if __name__ == "__main__":
    STAGE.main()
