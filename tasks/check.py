"""Checks all of params.yaml first: a stage clears its outputs before it runs, even if it then fails."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from layoutloop.datasets.locations import check_source
from layoutloop.datasets.synthetic.source import DOMAINS
from layoutloop.errors import UserError
from layoutloop.layout.records import DOCUMENT, POSTER
from layoutloop.model_sets import STARTER, start_folder
from layoutloop.models import MODEL_FOLDERS
from layoutloop.params.data import (
    CanvasParams,
    Dinov2,
    FileSource,
    LimitsParams,
    Pinned,
    SourcesParams,
    SyntheticParams,
)
from layoutloop.params.diffusion import DiffusionEvaluationParams, DiffusionParams
from layoutloop.params.evaluator import EvaluatorParams, JudgesParams, TeachersParams
from layoutloop.params.generator import GeneratorParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.section import read_params
from layoutloop.params.training import StartParams
from layoutloop.rubric.table import criteria
from layoutloop.store import paths
from layoutloop.store.atomic import read_json, replacing_folder, write_json
from layoutloop.store.graph import is_ours, stages_in
from layoutloop.store.manifest import require_known_workspace, write_gate
from layoutloop.store.safeguards import require_apart_from_outputs
from layoutloop.tasks.preflight import check_from_stage
from layoutloop.tasks.stage import Stage, all_sections, require_upgraded
from layoutloop.tasks.terms import may_be_sent

_ALIKE = 0.85
# Of sources, synthetic and judges.
_MARKS_OF_AN_ENTRY = ({"format", "path"}, {"kind", "count"}, {"url", "sees_pictures"})


def check_params(path: Path = paths.PARAMS) -> None:
    require_known_workspace(path.parent)
    _require_no_slip(path)
    for section in all_sections().values():
        section.load(path)
    sources, synthetic = SourcesParams.load(path).sources, SyntheticParams.load(path).synthetic
    if not sources and not synthetic:
        raise UserError(f"{path}: there is no data; add an entry to sources or to synthetic")
    if shared := sorted(sources.keys() & synthetic.keys()):
        raise UserError(f"{path}: '{shared[0]}' is in both sources and synthetic; rename or remove one of them")
    for chosen in (DiffusionParams.load(path), DiffusionEvaluationParams.load(path)):
        if strange := sorted(set(chosen.sources) - sources.keys() - synthetic.keys()):
            raise UserError(f"{path}: {chosen.key}.sources names '{strange[0]}', which is no source; correct it")
    for key, given in _paths_read(path).items():
        require_apart_from_outputs(path.parent, given, f"{path}: {key}")
    for name, source in sources.items():
        check_source(name, source)
    _check_start(path, sources.keys())
    teachers = TeachersParams.load(path)
    may_be_sent([teachers.vision, teachers.text, *JudgesParams.load(path).judges.values()], path)
    criteria(rubric := RubricParams.load(path))
    if strange := sorted(rubric.domains.keys() - LimitsParams.load(path).elements.keys()):
        raise UserError(f"{path}: rubric.domains names '{strange[0]}', which is not in limits.elements; correct it")
    CanvasParams.load(path).verify()
    if (
        not (encoder := Path(EvaluatorParams.load(path).encoder.dinov2)).is_absolute()
        and (path.parent / encoder).is_dir()
    ):
        raise UserError(
            f"{path}: evaluator.encoder: the model's folder is used from anywhere, so give its absolute path"
        )
    _element_limits(path)


def _check_start(path: Path, sources: Iterable[str]) -> None:
    start, folder = StartParams.load(path), start_folder(path)
    if folder and not any((folder / model.name / paths.MANIFEST).is_file() for model in MODEL_FOLDERS):
        raise UserError(
            f"{path}: start_from.models: {start.models} holds no model; give `starter`, or a folder like data/models"
        )
    if start.models == STARTER and (own := sorted(set(sources) & set(start.known_sources))):
        raise UserError(
            f"{path}: start_from.known_sources names your source '{own[0]}', which the starter models never saw; "
            "remove it there"
        )


def _require_no_slip(path: Path) -> None:
    """A section of the team's own is welcome. One of ours, misspelt or badly indented, would be ignored in silence."""
    sections, content = all_sections(), read_params(path)
    # A key that slipped out of its section is reported as missing there, unless it may be left out.
    optional = {name for name, field in FileSource.model_fields.items() if not field.is_required()}
    graph = path.with_name(paths.GRAPH.name)
    theirs = repr([entry.get("params") for name, entry in stages_in(graph).items() if not is_ours(name, entry)])
    theirs += " ".join(re.findall(r"\$\{.*?\}", graph.read_text(encoding="utf-8"))) if graph.exists() else ""
    for key in (str(key) for key in content if key not in sections):
        keys = set(value) if isinstance(value := content.get(key), dict) else set()
        is_entry = any(marks <= keys for marks in _MARKS_OF_AN_ENTRY)
        is_slip = key in optional or is_entry or get_close_matches(key.lower(), sections, cutoff=_ALIKE)
        if is_slip and not re.search(rf"['{{]\s*{re.escape(key)}\b", theirs):
            raise UserError(
                f"{path}: {key}: unknown key; correct its spelling or its indentation. If it is a section of your "
                f"own, name it in the params of your stage in {paths.GRAPH}, or rename it"
            )


def _paths_read(path: Path) -> dict[str, Path]:
    """The files and folders that params name, by their keys. A model's name on the Hub may be among them."""
    canvases, pretrained = CanvasParams.load(path), GeneratorParams.load(path).pretrained
    named: dict[str, object] = {"canvases.inpainting": canvases.inpainting, "canvases.saliency": canvases.saliency}
    found = {"generator.pretrained.model": Path(pretrained.model)} if pretrained else {}
    if isinstance(canvases.saliency, Dinov2):
        found["canvases.saliency.dinov2"] = Path(canvases.saliency.dinov2)
    if (start := StartParams.load(path).models) not in (None, STARTER):
        found["start_from.models"] = Path(str(start)).expanduser()
    found["evaluator.encoder.dinov2"] = Path(EvaluatorParams.load(path).encoder.dinov2)
    for name, source in SourcesParams.load(path).sources.items():
        named[f"sources.{name}.splits"] = source.splits
        if source.path.parent.parent != paths.HUB:
            found[f"sources.{name}.path"] = source.path
    return found | {f"{key}.path": one.path for key, one in named.items() if isinstance(one, Pinned)}


def _element_limits(path: Path) -> dict[str, dict[str, int]]:
    """For each source, the limits of the domains that it may hold."""
    limits, sources = LimitsParams.load(path), SourcesParams.load(path).sources
    usual = [domain for domain in (POSTER, DOCUMENT) if domain in limits.elements]
    domains = {name: [source.domain] if source.domain else usual for name, source in sources.items()}
    domains |= {name: [DOMAINS[entry.kind]] for name, entry in SyntheticParams.load(path).synthetic.items()}
    return {name: {domain: limits.elements_in(domain) for domain in held} for name, held in domains.items()}


def changes_later_stages(workspace: Path) -> bool:
    """Whether running this stage would give any other something new to read."""
    written = {path.stem: read_json(path) for path in (workspace / paths.ELEMENT_LIMITS).glob("[!.]*.json")}
    return written != _element_limits(workspace / paths.PARAMS)


def start_snapshot(workspace: Path) -> None:
    """DVC needs the labels' folder before the first label. An empty one must not replace a versioned one."""
    if not (workspace / paths.LABEL_POINTER).exists():
        (workspace / paths.LABEL_SNAPSHOT).mkdir(parents=True, exist_ok=True)


def run() -> None:
    require_upgraded(Path.cwd())
    check_params()
    check_from_stage(STAGE.name)  # before any output, which the next run would take for a user's file
    # A file for each source, so that the limit of a new source's domain reruns no other source.
    with replacing_folder(paths.ELEMENT_LIMITS, ours="*.json") as folder:
        for name, limits in _element_limits(paths.PARAMS).items():
            write_json(folder / f"{name}.json", limits)
    # DVC needs a source's path to exist, even if the source is on the Hub.
    write_json(paths.HUB / "about.json", "A file here stands for a data set on the Hugging Face Hub.")
    for source in SourcesParams.load().sources.values():
        if source.revision is not None:
            write_json(source.path, {})
    start_snapshot(Path())
    write_gate(paths.CHECKED)


STAGE = Stage(
    name="check",
    description="Check all of params.yaml before any output is cleared.",
    version=1,
    run=run,
    inputs=[paths.PARAMS, paths.MANIFEST],
    outputs=[paths.CHECKED, paths.ELEMENT_LIMITS, paths.HUB],
    persists=True,
)

if __name__ == "__main__":
    STAGE.main()
