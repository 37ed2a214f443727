"""Writes the run's record, its page and each model's card."""

from collections.abc import Iterable
from math import isfinite
from pathlib import Path
from typing import Any

from layoutloop.models import MODEL_FOLDERS, MODELS
from layoutloop.params.data import LicencesParams, SyntheticParams
from layoutloop.report.cards import card
from layoutloop.report.figures import SHOWN_REPORTS, read_reports
from layoutloop.report.outdated import note_outdated_models
from layoutloop.report.run_page import run_page
from layoutloop.report.runs import locked_digests, locked_params, run_record, with_previous
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder, write_json, write_text
from layoutloop.store.cards import card_of, link_card
from layoutloop.store.digests import digest_of
from layoutloop.store.graph import our_stages, stages_in
from layoutloop.store.manifest import read_manifest
from layoutloop.tasks.stage import Stage

_SHEETS = [paths.SHEETS / f"{name}.png" for name in ("mistakes", "alignment", "diffusion", "brand")]
# By the model that each training makes.
_CURVES = {
    paths.GENERATOR: paths.CURVES / "generator",
    paths.DIFFUSION: paths.CURVES / "diffusion",
    paths.DIFFUSION_LORA: paths.CURVES / "diffusion_lora",
    paths.FID: paths.CURVES / "fid",
    paths.EVALUATOR: paths.CURVES / "evaluator",
    paths.ALIGNED: paths.CURVES / "align",
    paths.DIFFUSION_ALIGNED: paths.CURVES / "align_diffusion",
    paths.DIFFUSION_DISTILLED: paths.CURVES / "distil_diffusion",
}


def _licences(sources: Iterable[str], stated: dict[str, str]) -> dict[str, str]:
    drawn = dict.fromkeys(SyntheticParams.load().synthetic, "none needed: drawn by layoutloop")
    return {name: (drawn | stated).get(name, "not stated") for name in sources}


def _record(model: Path) -> dict[str, Any]:
    """A model from release 0.1.0 holds none. DVC recorded its params beside it when it was trained."""
    if record := read_manifest(model).get("training"):
        return record
    locked = stages_in(paths.LOCK).values()
    entry = next((one for one in locked if str(model) in (out["path"] for out in one.get("outs", ()))), {})
    return {"params": entry.get("params", {}).get(str(paths.PARAMS), {})}


def _curves(folder: Path) -> dict[str, list[tuple[float, ...]]]:
    """By measure, as DVCLive wrote them. A held-out loss may overflow while the training goes on."""
    curves = {}
    for path in folder.glob("plots/metrics/[a-z]*.tsv"):
        points = (tuple(map(float, line.split("\t"))) for line in path.read_text(encoding="utf-8").splitlines()[1:])
        curves[path.stem] = [point for point in points if isfinite(point[1])]
    return curves


def run() -> None:
    reports, stated = read_reports(paths.REPORTS), LicencesParams.load().licences
    locked, digests = our_stages(paths.LOCK), {folder.name: digest_of([folder]) for folder in MODEL_FOLDERS}
    this_run = run_record(reports, locked_params(locked), digests, locked_digests(locked))
    reports["run"] = with_previous(this_run, reports.get("run"))
    sheets = {path.stem: path.read_bytes() for path in _SHEETS}
    curves = {model.name: _curves(folder) for model, folder in _CURVES.items()}
    write_text(paths.REPORTS / "index.html", run_page(reports, sheets, curves, _licences(reports["data"], stated)))
    write_json(paths.RUN_RECORD, reports["run"])
    with replacing_folder(paths.CARDS) as folder:
        for model in MODELS:
            manifest, record = read_manifest(model.folder), _record(model.folder)
            # Terms may be corrected later, and a model may outlive a source.
            inherited = manifest.get("started_from", {}).get("licences", {})
            licences = _licences(manifest.get("data", {}), inherited | record.get("licences", {}) | stated)
            text = card(model, manifest, record, reports, licences, digests[model.folder.name])
            write_text(folder / card_of(model.folder).name, text)
    for model in MODELS:
        link_card(Path(), model.folder)
    note_outdated_models(Path())


STAGE = Stage(
    name="report",
    description="Write the run's page and each model's card.",
    version=8,
    changes={
        2: "a model's card gives the params, code and libraries that it was trained with",
        3: "the page plots alignment over temperatures, and the aligned diffusion model has a card",
        4: "the page says which model to use, and what changed since the last run",
        5: "each figure on the page says how many briefs it rests on",
        6: "the page compares the distilled diffusion model with its teacher, and that model has a card",
        7: "the page has one name for each model, and says where there are too few briefs to tell",
        8: "it shows past ads beside new ones, and Table 3",
    },
    run=run,
    inputs=[
        *MODEL_FOLDERS,
        *(paths.REPORTS / f"{name}.json" for name in SHOWN_REPORTS),
        *_SHEETS,
        *_CURVES.values(),
    ],
    params=["licences", "synthetic"],
    outputs=[paths.REPORTS / "index.html", paths.RUN_RECORD, paths.CARDS],
    persists=True,  # so that DVC never skips it for its cache: it links the cards, and reads its last record
)

if __name__ == "__main__":
    STAGE.main()
