"""Checks all of params.yaml first: DVC clears a stage's outputs before it runs, even if the stage then fails."""

from pathlib import Path

from layoutloop.datasets.locations import check_source
from layoutloop.datasets.synthetic.source import DOMAINS
from layoutloop.errors import UserError
from layoutloop.layout.records import DOCUMENT, POSTER
from layoutloop.params.data import CanvasParams, LimitsParams, SourcesParams, SyntheticParams
from layoutloop.params.diffusion import DiffusionEvaluationParams, DiffusionParams
from layoutloop.params.section import read_params
from layoutloop.params.sections import SECTIONS
from layoutloop.store import paths
from layoutloop.store.atomic import FORMAT_VERSION, read_json, replacing_folder, write_json
from layoutloop.store.manifest import require_known_workspace
from layoutloop.store.snapshot import start_snapshot
from layoutloop.tasks.stage import run_stage


def check_params(path: Path = paths.PARAMS) -> None:
    require_known_workspace(path.parent)
    known = [section.key for section in SECTIONS]
    if unknown := [key for key in read_params(path) if key not in known]:
        raise UserError(f"{path}: {unknown[0]}: unknown key; the sections are {', '.join(known)}")
    for section in SECTIONS:
        section.load(path)
    sources, synthetic = SourcesParams.load(path).sources, SyntheticParams.load(path).synthetic
    if not sources and not synthetic:
        raise UserError(f"{path}: there is no data; add an entry to sources or to synthetic")
    if shared := sorted(sources.keys() & synthetic.keys()):
        raise UserError(f"{path}: '{shared[0]}' is in both sources and synthetic; rename or remove one of them")
    for chosen in (DiffusionParams.load(path), DiffusionEvaluationParams.load(path)):
        if strange := sorted(set(chosen.sources) - sources.keys() - synthetic.keys()):
            raise UserError(f"{path}: {chosen.key}.sources names '{strange[0]}', which is no source; correct it")
    for name, source in sources.items():
        check_source(name, source)
    CanvasParams.load(path).verify()
    _element_limits(path)


def _element_limits(path: Path) -> dict[str, dict[str, int]]:
    """For each source, the limits of the domains that it may hold."""
    limits, sources = LimitsParams.load(path), SourcesParams.load(path).sources
    usual = [domain for domain in (POSTER, DOCUMENT) if domain in limits.elements]
    domains = {name: [source.domain] if source.domain else usual for name, source in sources.items()}
    domains |= {name: [DOMAINS[entry.kind]] for name, entry in SyntheticParams.load(path).synthetic.items()}
    return {name: {domain: limits.elements_in(domain) for domain in held} for name, held in domains.items()}


def changes_later_stages(workspace: Path) -> bool:
    """Whether running this stage would give any other something new to read."""
    written = {path.stem: read_json(path) for path in (workspace / paths.ELEMENT_LIMITS).glob("*.json")}
    return written != _element_limits(workspace / paths.PARAMS)


def main() -> None:
    check_params()
    # A file for each source, so that the limit of a new source's domain reruns no other source.
    with replacing_folder(paths.ELEMENT_LIMITS) as folder:
        for name, limits in _element_limits(paths.PARAMS).items():
            write_json(folder / f"{name}.json", limits)
    # DVC needs a source's path to exist, even if the source is on the Hub.
    write_json(paths.HUB / "about.json", "A file here stands for a data set on the Hugging Face Hub.")
    for source in SourcesParams.load().sources.values():
        if source.revision is not None:
            write_json(source.path, {})
    start_snapshot(Path())
    # Always the same content, so that other stages wait for this one without running again after it.
    write_json(paths.CHECKED, {"format": FORMAT_VERSION})


if __name__ == "__main__":
    run_stage(main)
