"""Chooses the model that `generate` uses. With past ads, it first measures the models on those that were held out."""

from pathlib import Path
from typing import Any

from layoutloop.layout.records import POSTER
from layoutloop.models import FAMILIES, LAYOUT_MODELS
from layoutloop.params.data import LimitsParams
from layoutloop.params.training import RuntimeParams
from layoutloop.render.sheets import write_sheet
from layoutloop.report.decision import recommended
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, write_json
from layoutloop.store.manifest import read_manifest
from layoutloop.tasks.brand import ads_as_split
from layoutloop.tasks.stage import MODEL_RUNTIME, SAMPLER, Stage

_REPORT, _SHEET = paths.REPORTS / "brand.json", paths.SHEETS / "brand.png"
_COMPARED = {name: LAYOUT_MODELS[name] for names in FAMILIES.values() for name in names}


def _with_past_ads(alignment: dict[str, Any]) -> dict[str, Any]:
    from layoutloop import Designer
    from layoutloop.evaluation.brand import guided_records, nearness, only_copies, poster_rows
    from layoutloop.house import House
    from layoutloop.house.examples import as_learned, learned_looks
    from layoutloop.training.runtime import Runtime

    ads, runtime = ads_as_split(), Runtime.start(RuntimeParams.load())
    training = [one.layout for one in ads if one.split == "train"]
    held_out = as_learned([one.layout for one in ads if one.split == "test"], training)
    house, limit = House(learned_looks(training)), LimitsParams.load().elements_in(POSTER)
    models = {
        name: (model.load(Path(), runtime), model.kind.sampling_in(paths.PARAMS, for_design=False))
        for name, model in _COMPARED.items()
        if "skipped" not in read_manifest(model.folder)
    }
    trials = {
        "nearest": guided_records(held_out, house, limit),
        "other_shape": guided_records(held_out, house, limit, by_other_shapes=True),
    }
    guided_by = {name: nearness(records, models, runtime.seed) for name, records in trials.items() if records}
    report: dict[str, Any] = {
        "data": {one.source: one.origin for one in ads},
        "looks": {name: len(own) for name, own in house.looks.items()},
        "held_out": len(trials["nearest"]),
        "guided_by": guided_by,
    }
    write_json(paths.RECOMMENDED, chosen := recommended(alignment, report))  # before the designer, which reads it
    hardest = [*guided_by.values()][-1].get(chosen.get(POSTER, "")) if guided_by else None
    rows, made_by = poster_rows(training, held_out, Designer.load().generate)
    write_sheet(_SHEET, rows)
    posters = {"new_posters": len(made_by), "by_a_model": sum(name in LAYOUT_MODELS for name in made_by)}
    return report | posters | {"only_copies": hardest and only_copies(hardest)}


def run() -> None:
    alignment = read_json(paths.REPORTS / "alignment.json")
    if read_json(paths.LOOKS):
        write_json(_REPORT, _with_past_ads(alignment))
        return
    write_json(paths.RECOMMENDED, recommended(alignment, {}))
    write_json(_REPORT, {})
    write_sheet(_SHEET, [])


STAGE = Stage(
    name="recommend",
    description="Choose the model that `generate` uses, and try it on any held-out ads.",
    version=1,
    run=run,
    inputs=[
        *(paths.REPORTS / "alignment.json", paths.SOURCES, paths.SAMPLES, paths.BRAND, paths.CONVENTIONS),
        *(paths.EVALUATOR, *(model.folder for model in _COMPARED.values())),
    ],
    params=[*MODEL_RUNTIME, "limits.elements", *SAMPLER],
    outputs=[paths.RECOMMENDED, _SHEET],
    metrics=[_REPORT],
    resources="model",
    persists=True,  # `generate` goes on working meanwhile
)

if __name__ == "__main__":
    STAGE.main()
