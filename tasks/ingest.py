"""Reads one source into a table, and lists the records that it could not use."""

import logging
from collections import Counter
from collections.abc import Iterator

from layoutloop.datasets.coco import read_coco
from layoutloop.errors import UserError
from layoutloop.layout.samples import Reject, Sample
from layoutloop.params.data import LimitsParams
from layoutloop.params.sources import SourcesParams
from layoutloop.store import paths
from layoutloop.store.tables import REJECTS, SAMPLES
from layoutloop.tasks.stage import run_stage

log = logging.getLogger("layoutloop.ingest")


def main(name: str) -> None:
    source, limits = SourcesParams.load().sources[name], LimitsParams.load()
    rejects: list[Reject] = []

    def usable() -> Iterator[Sample]:
        total = 0
        for result in read_coco(name, source, limits.elements_in(source.domain)):
            total += 1
            if isinstance(result, Reject):
                rejects.append(result)
            else:
                yield result
        reasons = "; ".join(f"{count} with {why}" for why, count in Counter(r.reason for r in rejects).most_common())
        # Raised inside the table's own writing, so that the last good table stays.
        if len(rejects) == total or len(rejects) > limits.rejected_share * total:
            raise UserError(
                f"{source.path}: {len(rejects)} of {total} pages are unusable ({reasons}), first image "
                f"{rejects[0].record} in {rejects[0].file}; mend them, or raise limits.elements or "
                "limits.rejected_share"
            )
        log.info(
            "%s: kept %d of %d pages%s", name, total - len(rejects), total, f"; left out {reasons}" if rejects else ""
        )

    SAMPLES.write(paths.source_samples(name), usable())
    REJECTS.write(paths.SOURCES / name / "rejects", rejects)


if __name__ == "__main__":
    run_stage(main)
