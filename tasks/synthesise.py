"""Draws one seeded synthetic source."""

from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.params.data import LimitsParams
from layoutloop.params.sources import SyntheticParams
from layoutloop.store import paths
from layoutloop.store.tables import SAMPLES
from layoutloop.tasks.stage import run_stage


def main(name: str) -> None:
    limits, samples = LimitsParams.load(), synthesise(name, SyntheticParams.load().synthetic[name])
    within_limit = (s for s in samples if len(s.layout.elements) <= limits.elements_in(s.layout.domain))
    SAMPLES.write(paths.source_samples(name), within_limit)


if __name__ == "__main__":
    run_stage(main)
