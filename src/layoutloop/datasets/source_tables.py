"""Writes a source's layouts, its rejects and its counts, all or none."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from layoutloop.datasets.cleaning import NO_BOXES, OFF_CANVAS, TOO_MANY
from layoutloop.datasets.readers.frames import FRACTIONS, OTHER_SHAPE, TURNED, TURNED_BY_EXIF
from layoutloop.datasets.readers.raw import BAD_PICTURE, NO_CLASS, UNKNOWN_CLASS, VERDICT
from layoutloop.errors import UserError
from layoutloop.layout.samples import Ingested, Reject
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder, write_json
from layoutloop.store.tables import INGESTED, REJECTS, SAMPLES

log = logging.getLogger(__name__)

# A setting in backticks is a source's key, which `convert` has as an option.
_CURES = {
    BAD_PICTURE: "put the pictures in the source's folder",
    UNKNOWN_CLASS: "name the class, or drop it, with `classes`",
    NO_CLASS: "give every box a class",
    NO_BOXES: "drop fewer `classes`",
    OFF_CANVAS: "check that the record's size is that of the picture which the boxes were drawn on",
    FRACTIONS: "set `units` to fractions if each is the format's usual box, divided by the canvas's size",
    TURNED_BY_EXIF: "set `boxes_on` to stored if the boxes were drawn on the unturned picture, and else to upright",
    TURNED: "turn the picture back, or correct the record's width and height",
    OTHER_SHAPE: "supply the picture that the boxes were drawn on, or correct the record's width and height",
    VERDICT: "import judged layouts with layoutloop labels import, or say in the source's credit who judged them",
}


def _reasons(rejects: Sequence[Reject]) -> Counter[str]:
    return Counter(reject.reason for reject in rejects)


def commonest_reasons(rejects: Sequence[Reject]) -> str:
    first = {reject.reason: reject for reject in reversed(rejects)}
    commonest = _reasons(rejects).most_common(5)
    return "; ".join(f"{count} with {reason}, first {describe(first[reason])}" for reason, count in commonest)


def cures_for(rejects: Sequence[Reject], too_many: str = "raise limits.elements") -> list[str]:
    reasons = [reason for reason, _ in _reasons(rejects).most_common(5)]
    cures = (too_many if reason.startswith(TOO_MANY) else _CURES.get(reason) for reason in reasons)
    return list(dict.fromkeys(filter(None, cures)))


def why_empty(counts: Counter[str], notes: Sequence[str]) -> str:
    """Of a source in which no layout was found, not even a bad one."""
    passed_over = [f"{name.replace('_', ' ')}: {number}" for name, number in (+counts).items()]
    more = [f"and {len(notes) - 3} more"] if len(notes) > 3 else []
    return "; ".join([*notes[:3], *more, *passed_over]) or "its files have no records"


def describe(reject: Reject) -> str:
    return f"{reject.file}, {reject.record}" + (f" ({' '.join(reject.detail.split())})" if reject.detail else "")


def write_source(
    name: str,
    results: Iterable[Ingested | Reject],
    counts: Counter[str],
    most_rejected: float,
    notes: Sequence[str] = (),
    designs: Sequence[Ingested] = (),
) -> None:
    """`counts` and a brand's whole `designs` are complete once `results` are exhausted.

    With too many rejects, the source's last good tables stay.
    """
    rejects, written = list[Reject](), 0
    with replacing_folder(paths.SOURCES / name) as folder:
        with INGESTED.writer(folder / paths.source_samples(name).name) as add:
            for result in results:
                if isinstance(result, Reject):
                    rejects.append(result)
                else:
                    add(result)
                    written += 1
        reasons = commonest_reasons(rejects)
        if not counts["read"]:
            raise UserError(f"the source {name} holds no usable layout: {why_empty(counts, notes)}")
        if not written or len(rejects) > most_rejected * counts["read"]:
            listing = paths.LOCAL_STATE / "rejects" / f"{name}.jsonl"
            listing.parent.mkdir(parents=True, exist_ok=True)
            listing.write_text("".join(json.dumps(asdict(r), ensure_ascii=False) + "\n" for r in rejects), "utf-8")
            cures = [*(cures_for(rejects) or ["mend them"]), *(["or raise limits.rejected_share"] if written else [])]
            raise UserError(
                f"the source {name}: {len(rejects)} of {counts['read']} layouts are unusable: {reasons}. {listing} "
                f"lists them all; {'; '.join(cures)}"
            )
        if designs:
            SAMPLES.write(folder / paths.source_designs(name).name, designs)
        REJECTS.write(folder / paths.source_rejects(name).name, rejects)
        rejected = {"rejected": len(rejects), "rejected_by_reason": dict(_reasons(rejects).most_common())}
        write_json(folder / paths.source_counts(name).name, {**dict(sorted((+counts).items())), **rejected})
    log.info("%s: %d of %d layouts are usable%s", name, written, counts["read"], f"; {reasons}" if rejects else "")
