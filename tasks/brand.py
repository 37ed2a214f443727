"""Learns the brand from the training ads: their looks, and a kit that the team can edit."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from layoutloop.layout.samples import Sample
from layoutloop.params.data import SourcesParams
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder, write_bytes, write_json
from layoutloop.store.tables import SAMPLES, read_shards
from layoutloop.tasks.stage import Stage

log = logging.getLogger("layoutloop.brand")

# Of an ad's own photograph, which no new poster shows.
_SIDE = 640


def ads_as_read() -> Iterator[Sample]:
    for name in SourcesParams.load().of_past_ads:
        yield from SAMPLES.read(paths.source_designs(name))


def ads_as_split() -> list[Sample]:
    """Without the duplicates."""
    shards = read_shards(paths.SAMPLES, ["id", "split"])
    splits = {row["id"]: row["split"] for shard in shards for row in shard.to_pylist()}
    return [replace(one, split=splits[one.id]) for one in ads_as_read() if one.id in splits]


def _learn(training: dict[str | None, Sample], folder: Path) -> None:
    from layoutloop.house.examples import learned_looks
    from layoutloop.house.kits import hand_over, learned_kit

    looks = learned_looks([one.layout for one in training.values()], _SIDE)
    ads = {ad.id: ad for own in looks.values() for ad in own}
    SAMPLES.write(folder / paths.BRAND_ADS.name, (replace(training[name], layout=ad) for name, ad in ads.items()))
    for name, content in (files := learned_kit(looks)).items():
        write_bytes(folder / paths.LEARNED_KIT.parent.name / name, content)
    write_json(folder / paths.LOOKS.name, {name: [ad.id for ad in own] for name, own in looks.items()})
    log.info("looks: %s", ", ".join(f"{name} ({len(own)} ads)" for name, own in looks.items()))
    if alone := [str(name) for name in training if name not in ads]:
        log.warning("warning: no other ad looks like %s, so new posters will not", ", ".join(alone))
    if hand_over(files, Path()):
        log.info("your kit is %s", paths.KIT)
    else:
        log.info("%s has your edits, and stays as it is. %s is what the ads now give", paths.KIT, paths.LEARNED_KIT)


def run() -> None:
    training = {one.layout.id: one for one in ads_as_split() if one.split == "train"}
    with replacing_folder(paths.BRAND, ours="*") as folder:
        write_json(folder / paths.LOOKS.name, {})
        if training:
            _learn(training, folder)


STAGE = Stage(
    name="brand",
    description="Learn the looks and the kit of your past ads.",
    version=1,
    run=run,
    inputs=[paths.SOURCES, paths.SAMPLES],
    params=["sources"],
    outputs=[paths.BRAND],
    persists=True,  # so that it is never restored without handing over its kit
)

if __name__ == "__main__":
    STAGE.main()
