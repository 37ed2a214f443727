"""Writes a source's layouts, its rejects and its counts, all or none."""

import json
import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from layoutloop.errors import UserError
from layoutloop.layout.samples import Ingested, Reject
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder, write_json
from layoutloop.store.tables import INGESTED, REJECTS

log = logging.getLogger(__name__)


@dataclass
class Reasons:
    """Rejects, counted by their reason."""

    counts: Counter[str] = field(default_factory=Counter)
    first: dict[str, Reject] = field(default_factory=dict)

    def add(self, reject: Reject) -> None:
        self.counts[reject.reason] += 1
        self.first.setdefault(reject.reason, reject)

    def __str__(self) -> str:
        return "; ".join(
            f"{count} with {reason}, first {describe(self.first[reason])}"
            for reason, count in self.counts.most_common(5)
        )


def describe(reject: Reject) -> str:
    return f"{reject.file}, {reject.record}" + (f" ({' '.join(reject.detail.split())})" if reject.detail else "")


def write_source(name: str, results: Iterable[Ingested | Reject], counts: Counter[str], most_rejected: float) -> None:
    """`counts` is whole once `results` are exhausted. With too many rejects, the source's last good tables stay."""
    rejects, reasons, written = list[Reject](), Reasons(), 0
    with replacing_folder(paths.SOURCES / name) as folder:
        with INGESTED.writer(folder / paths.source_samples(name).name) as add:
            for result in results:
                if isinstance(result, Reject):
                    rejects.append(result)
                    reasons.add(result)
                else:
                    add(result)
                    written += 1
        if not counts["read"]:
            raise UserError(f"the source {name} holds no annotated layout; correct its path or its format")
        if not written or len(rejects) > most_rejected * counts["read"]:
            listing = paths.LOCAL_STATE / "rejects" / f"{name}.jsonl"
            listing.parent.mkdir(parents=True, exist_ok=True)
            listing.write_text("".join(json.dumps(asdict(r), ensure_ascii=False) + "\n" for r in rejects), "utf-8")
            raise UserError(
                f"the source {name}: {len(rejects)} of {counts['read']} layouts are unusable: {reasons}. {listing} "
                "lists them all; mend them, or raise limits.elements or limits.rejected_share"
            )
        REJECTS.write(folder / paths.source_rejects(name).name, rejects)
        rejected = {"rejected": len(rejects), "rejected_by_reason": dict(reasons.counts.most_common())}
        write_json(folder / paths.source_counts(name).name, {**dict(sorted((+counts).items())), **rejected})
    log.info("%s: %d of %d layouts are usable%s", name, written, counts["read"], f"; {reasons}" if rejects else "")
