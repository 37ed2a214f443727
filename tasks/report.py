"""Writes the run's page and each model's card."""

from importlib.metadata import version
from io import StringIO
from pathlib import Path

from ruamel.yaml import YAML

from layoutloop.params.data import LicencesParams, SyntheticParams
from layoutloop.params.section import read_params
from layoutloop.report.cards import KINDS, card
from layoutloop.report.figures import read_reports
from layoutloop.report.pages import run_page
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder, write_text
from layoutloop.store.cards import card_of, link_card
from layoutloop.store.digests import digest_of
from layoutloop.store.manifest import read_manifest
from layoutloop.tasks.fingerprint import code_fingerprint
from layoutloop.tasks.stage import run_stage


def _yaml_of(sections: tuple[str, ...]) -> str:
    params, text = read_params(paths.PARAMS), StringIO()
    YAML(typ="safe").dump({name: params[name] for name in ("runtime", *sections)}, text)
    return text.getvalue()


def main() -> None:
    reports, stated, synthetic = read_reports(paths.REPORTS), LicencesParams.load(), SyntheticParams.load().synthetic
    licences = {
        name: stated.licences.get(name, "none needed: drawn by layoutloop" if name in synthetic else "not stated")
        for name in {*reports["data"], *read_manifest(paths.ALIGNED)["data"]}  # labels may outlive their source
    }
    sheets = {path.stem: path.read_bytes() for path in paths.SHEETS.glob("*.png")}
    write_text(paths.REPORTS / "index.html", run_page(reports, sheets, licences))
    with replacing_folder(paths.CARDS) as folder:
        for model in paths.MODELS:
            kind = KINDS[model.name]
            code = (
                f"layoutloop {version('layoutloop')}. Its stage's code has the digest {code_fingerprint(kind.stage)}, "
                f"and the files in this folder {digest_of([model])}."
            )
            text = card(model.name, read_manifest(model), reports, licences, _yaml_of(kind.sections), code)
            write_text(folder / card_of(model).name, text)
    for model in paths.MODELS:
        link_card(Path(), model)


if __name__ == "__main__":
    run_stage(main)
