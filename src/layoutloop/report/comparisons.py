"""Each family's comparison of its model before and after alignment, as reports/alignment.json has it."""

from collections.abc import Mapping, Sequence
from typing import Any

from layoutloop.report.terms import terms

Report = Mapping[str, Any]

# What a model is chosen by. The first that a report has counts most.
DECIDING = (
    ("usable", "repaired"),
    ("pass_rate", "raw"),
    ("qualified", "raw"),
    ("layout_reward", "raw"),
    ("pass_rate", "repaired"),
    ("qualified", "repaired"),
)


def counted_share(share: float, count: int) -> dict[str, float | None]:
    """With its interval."""
    from layoutloop.metrics.statistics import share_interval  # SciPy is too slow to load for a run with nothing to do

    return share_interval([place < round(share * count) for place in range(count)])


def comparisons_in(alignment: Report) -> Sequence[Report]:
    """Of an earlier release's report, the generator's raw figures. Only its pass rate then has intervals."""
    if "comparisons" in alignment:
        return alignment["comparisons"]
    count, rows = alignment["briefs"], []
    for measure in ("pass_rate", "layout_reward", "diversity", "covered_area"):
        before, after = (alignment[when].get(measure) for when in ("before", "after"))
        if before is None or after is None:
            continue
        means = {"before": before, "after": after, "change": after - before}
        row = {side: {"mean": mean, "low": None, "high": None} for side, mean in means.items()}
        if measure == "pass_rate":
            row = {when: counted_share(means[when], count) for when in ("before", "after")}
            row["change"] = alignment["pass_rate_change"]["overall"]
        rows.append({"measure": measure, "state": "raw", **row})
    return [{"family": "generator", "briefs": count, "domains": [], "measures": rows, "tasks": [], "faults": []}]


def row_of(comparison: Report, measure: str, state: str) -> Report | None:
    return next((row for row in comparison["measures"] if (row["measure"], row["state"]) == (measure, state)), None)


def deciding_rows(comparison: Report) -> list[Report]:
    return [row for key in DECIDING if (row := row_of(comparison, *key))]


def verdict_of(row: Report) -> str:
    return terms()[row["measure"]].verdict(row["change"])


def in_words(row: Report) -> str:
    """A measure before and after, with the change."""
    term = terms()[row["measure"]]
    before, after = (term.value(row[when]["mean"]) for when in ("before", "after"))
    state = "after repair" if row["state"] == "repaired" else "on raw samples"
    over = f", over {row['briefs']:,} test briefs" if "briefs" in row else ""
    return f'"{term.name}" {state} went from {before} to {after}, a change of {term.change(row["change"])}{over}'
