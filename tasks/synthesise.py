"""Draws one seeded synthetic source."""

from collections import Counter

from layoutloop.datasets.source_tables import write_source
from layoutloop.datasets.synthetic.source import DOMAINS, synthesise
from layoutloop.layout.samples import Reject
from layoutloop.params.data import SyntheticParams
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.tasks.stage import Stage


def run(name: str) -> None:
    source = SyntheticParams.load().synthetic[name]
    limit = read_json(paths.ELEMENT_LIMITS / f"{name}.json")[DOMAINS[source.kind]]
    results = (
        sample if len(sample.layout.elements) <= limit else Reject("drawn", sample.id, f"more than {limit} elements")
        for sample in synthesise(name, source)
    )
    write_source(name, results, Counter(read=source.count), most_rejected=1)


STAGE = Stage(
    name="synthesise",
    description="Draw a seeded synthetic source.",
    version=3,
    changes={2: "the adverts have roles and styles", 3: "the adverts are finished designs in many house styles"},
    keeps_earlier_outputs=True,
    run=run,
    each="synthetic",
    inputs=[paths.CHECKED, paths.ELEMENT_LIMITS / "${key}.json"],
    params=["synthetic.${key}"],
    outputs=[paths.SOURCES / "${key}"],
    persists=True,
)

if __name__ == "__main__":
    STAGE.main()
