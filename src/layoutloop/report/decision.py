"""Which model to use, and why. A difference counts only if its interval leaves out 0."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from layoutloop.layout.records import POSTER
from layoutloop.models import FAMILIES
from layoutloop.report.comparisons import Report, comparisons_in, deciding_rows, in_words, verdict_of
from layoutloop.report.runs import Rows
from layoutloop.report.terms import Interval, is_negligible, terms

_OPPOSITE_ENDS = {"mean": "mean", "low": "high", "high": "low"}
_DECIDE_BETWEEN_RUNS = ("usable", "pass_rate", "accuracy", "pairs")
# In IoU. With less, the diffusion model is taken, which reads relations too.
_LEAST_LEAD = 0.02


@dataclass(frozen=True)
class Choice:
    """`model` is its name after `--model`. Without `domains`, it holds for all that were measured."""

    model: str
    family: str
    domains: tuple[str, ...]
    reasons: tuple[str, ...]


def _within_family(comparison: Report, rows: Sequence[Report]) -> Choice:
    """The aligned model, unless it is worse by some measure and no better by the one that counts most."""
    family = comparison["family"]
    unaligned, aligned = FAMILIES[family]

    def choice(model: str, reason: str) -> Choice:
        return Choice(model, family, tuple(comparison["domains"]), (reason,))

    if "after" not in rows[0]:
        return choice(unaligned, "This run did not align it, so it is the only model of its family.")
    better, worse = ([row for row in rows if verdict_of(row) == verdict] for verdict in ("better", "worse"))
    if rows[0] in better:
        return choice(aligned, f"Alignment made it better: {in_words(rows[0])}.")
    if worse:
        return choice(unaligned, f"Alignment made it worse: {in_words(worse[0])}.")
    if better:
        return choice(aligned, f"Alignment helped by one measure or more: {in_words(better[0])}.")
    if is_negligible(rows[0]["change"]):
        return choice(aligned, f"No measure tells it from {unaligned}, so either will do: {in_words(rows[0])}.")
    return choice(aligned, f"There are too few briefs to tell it from {unaligned}: {in_words(rows[0])}.")


def _by_the_rubric(comparison: Report) -> Choice:
    """For domains that the evaluator may not have judged. A gain in one task must not hide a loss in another."""
    tasks = [{**row, "measure": "pass_rate", "state": "raw"} for row in comparison["tasks"]]
    if worse := [row for row in tasks if "change" in row and verdict_of(row) == "worse"]:
        choice = _within_family(comparison, worse)
        return replace(choice, reasons=(*choice.reasons, f'That is in the task "{terms()[worse[0]["task"]].name}".'))
    return _within_family(comparison, [row for row in deciding_rows(comparison) if row["measure"] == "pass_rate"])


def _negated(one: Interval) -> Interval:
    return {end: None if one[other] is None else 0 - one[other] for end, other in _OPPOSITE_ENDS.items()}


def recommended(alignment: Report, brand: Report) -> dict[str, str]:
    """By domain."""
    return {domain: one.model for one in reversed(choices(alignment, brand)) for domain in one.domains}


def choices(alignment: Report, brand: Report | None = None) -> list[Choice]:
    """Until people have given verdicts, a brand's held-out ads decide for posters."""
    found = _by_alignment(alignment)
    if not brand or not brand["held_out"] or alignment["label_source"] != "rules":
        return found
    families = {name: family for family, names in FAMILIES.items() for name in names}
    figures = {name: one["iou"]["mean"] for name, one in brand["guided_by"]["nearest"].items() if name in families}
    ranked = sorted(figures, key=lambda name: -figures[name] - _LEAST_LEAD * (families[name] == "diffusion"))
    if not ranked:
        return found
    others = ", ".join(f"{figures[name]:.2f} for {name}" for name in ranked[1:])
    reason = f"No model comes clearly nearer to your {brand['held_out']} held-out ads: its raw boxes' mean IoU is "
    best = Choice(ranked[0], families[ranked[0]], (POSTER,), (f"{reason}{figures[ranked[0]]:.2f}, against {others}.",))
    rest = (replace(one, domains=tuple(domain for domain in one.domains if domain != POSTER)) for one in found)
    return [best, *(one for one in rest if one.domains)]


def _by_alignment(alignment: Report) -> list[Choice]:
    """Where both families know a domain, the diffusion model is taken unless the generator is clearly better."""
    compared = {one["family"]: one for one in comparisons_in(alignment)}
    picked = {family: _within_family(one, deciding_rows(one)) for family, one in compared.items()}
    generator, diffusion = picked["generator"], picked.get("diffusion")
    if diffusion is None:
        return [generator]
    contest, usable = alignment["head_to_head"], terms()["usable"]
    lead = next(one for one in contest["leads"] if (one["model"], one["over"]) == (generator.model, diffusion.model))
    shares = {one["model"]: usable.value(one["mean"]) for one in contest["usable"]}

    def measured(first: str, second: str, gap: Interval) -> str:
        return (
            f"On the same {contest['briefs']:,} briefs, {shares[first]} of its layouts are usable, against "
            f"{shares[second]} of those by {second}: {usable.change(gap)}."
        )

    if (verdict := usable.verdict(lead)) == "better":
        ahead = measured(generator.model, diffusion.model, lead)
        caveat = f"For a brief with relations take {diffusion.model}, since only a diffusion model reads them."
        return [replace(generator, reasons=(ahead, *generator.reasons, caveat))]
    unclear = (
        "That is no clear difference" if is_negligible(lead) else "There are too few briefs to tell which is better"
    )
    tie = () if verdict == "worse" else (f"{unclear}, and only a diffusion model reads relations.",)
    found = [
        replace(
            diffusion, reasons=(measured(diffusion.model, generator.model, _negated(lead)), *tie, *diffusion.reasons)
        )
    ]
    if others := tuple(domain for domain in generator.domains if domain not in diffusion.domains):
        choice = _by_the_rubric(compared["generator"])
        reason = "No diffusion model was measured there. These are the rubric's figures, on briefs of all domains."
        found.append(replace(choice, domains=others, reasons=(reason, *choice.reasons)))
    return found


def better_run(names: Sequence[str], changes: Report) -> str:
    """`changes` are the two runs' `differences`. Layout Reward and diversity decide nothing."""
    rows = [row for row in changes["figures"] if "change" in row and row["measure"] in _DECIDE_BETWEEN_RUNS]
    behind, ahead = ([row for row in rows if row["verdict"] == verdict] for verdict in ("worse", "better"))
    unclear = [row for row in rows if row["verdict"] != "the same"]

    def by(clear: Rows) -> str:
        return ", ".join(f'"{terms()[row["measure"]].name}" of {row["model"]}' for row in clear)

    if behind and ahead:
        return f"Neither run is better in all: {names[0]} leads in {by(behind)}, and {names[1]} in {by(ahead)}."
    if clear := behind or ahead:
        but = " But the two were measured differently, which may be the cause." if changes["caveats"] else ""
        return f"{names[0] if behind else names[1]} is the better run: it leads clearly in {by(clear)}.{but}"
    if not unclear:
        return "Neither run is better: the figures that decide are the same."
    if all(is_negligible(row["change"]) for row in unclear):
        return "Neither run is better: no figure that decides differs by enough to matter."
    return (
        "There are too few test briefs or labels to tell which run is better: no figure that decides differs clearly."
    )
