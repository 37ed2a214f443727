"""What a lead must know before shipping a model. A change counts only if its interval leaves out 0."""

from collections.abc import Iterator, Mapping

from layoutloop.models import FAMILIES
from layoutloop.report.comparisons import Report, comparisons_in, deciding_rows, in_words, row_of, verdict_of
from layoutloop.report.runs import differences
from layoutloop.report.terms import terms

# Guessing scores 0.5. An evaluator must clearly do better than this.
_NEAR_CHANCE = 0.55
# With many briefs, even a fall that nobody would see leaves its interval. This share of the value must go too.
_LEAST_FALL = 0.05


def _near_chance(evaluator: Report) -> Iterator[str]:
    for measure, one in (("accuracy", evaluator["interval"].get("overall")), ("pairs", evaluator.get("pairs"))):
        if one and one["mean"] is not None and one["low"] <= _NEAR_CHANCE:
            term = terms()[measure]
            yield (
                f'the evaluator may be near chance: "{term.name}" is {term.figure(one)}, and guessing scores 50%. '
                "Its scores and the alignments rest on it, so bring more labels"
            )


def _of_alignment(comparison: Report) -> Iterator[str]:
    (unaligned, aligned), rows = FAMILIES[comparison["family"]], deciding_rows(comparison)
    if "after" not in rows[0]:
        return
    reward = row_of(comparison, "layout_reward", "raw")
    reward_rose = reward is not None and verdict_of(reward) == "better"
    gamed = ". The reward rose meanwhile, so it may be exploiting the evaluator" if reward_rose else ""
    if worse := [row for row in rows if verdict_of(row) == "worse"]:
        yield f"{aligned} is worse than {unaligned}: {in_words(worse[0])}{gamed}"
    elif not any(verdict_of(row) == "better" for row in rows if row is not reward):
        yield f"{aligned} shows no clear gain over {unaligned}: {in_words(rows[0])}, and that interval includes 0"
    for measure, what in (("diversity", "repeats itself more"), ("covered_area", "draws less")):
        row = row_of(comparison, measure, "raw")
        has_fallen = row is not None and verdict_of(row) in ("worse", "lower")
        if row and has_fallen and -row["change"]["mean"] >= _LEAST_FALL * row["before"]["mean"]:
            yield f"{aligned} {what} than {unaligned}: {in_words(row)}{gamed}"


def _since_the_last_run(run: Report) -> Iterator[str]:
    """One line for a model that has changed, on the first of its figures that fell."""
    found = differences(run["previous"], run)
    changed = set(found["models"])
    for row in found["figures"]:
        if row.get("verdict") == "worse" and row["model"] in changed:
            changed.remove(row["model"])
            term = terms()[row["measure"]]
            yield (
                f'{row["model"]} is worse than in {run["previous"]["name"]}: "{term.name}" went from '
                f"{term.value(row['before']['mean'])} to {term.value(row['after']['mean'])}, "
                f"a change of {term.change(row['change'])}"
            ) + "".join(f". {caveat.rstrip('.')}" for caveat in found["caveats"])


def warnings(reports: Mapping[str, Report]) -> list[str]:
    """`reports` are those of reports/ by name. Any may be missing."""
    found = list(_near_chance(reports["evaluator"])) if "evaluator" in reports else []
    if lack := reports.get("labels", {}).get("own_labels_lack"):
        found.append(f"the evaluator learned from rules, since your own labels are not enough yet: {lack}")
    for comparison in comparisons_in(reports["alignment"]) if "alignment" in reports else ():
        found += _of_alignment(comparison)
    if reports.get("run", {}).get("previous"):
        found += _since_the_last_run(reports["run"])
    return found
