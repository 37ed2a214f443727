"""Copies a model set into one folder that needs no workspace, and that `ModelSet` opens like one."""

import logging
import shutil
from contextlib import nullcontext
from importlib.metadata import version
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

from layoutloop.errors import UserError
from layoutloop.export.faces import faces_in
from layoutloop.house import House
from layoutloop.layout.records import is_font_file
from layoutloop.layout.text_files import open_text
from layoutloop.model_sets import ModelSet
from layoutloop.models import LAYOUT_MODELS, MODELS, Model
from layoutloop.params.data import CanvasParams, Pinned
from layoutloop.params.design import DesignParams
from layoutloop.params.diffusion import SamplerParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.training import RuntimeParams, StartParams
from layoutloop.rubric.stored import load_rubric
from layoutloop.store import paths
from layoutloop.store.graph import is_workspace, only_run_in
from layoutloop.store.safeguards import require_outside_outputs

log = logging.getLogger(__name__)

_MODELS, _FONTS, _SALIENCY = Path("models"), Path("fonts"), Path("saliency")
# What a designer reads, besides the sections that `_settings` rewrites. The others may name people and servers.
_COPIED_SECTIONS = (RuntimeParams, SamplerParams)

_README = """# Layout models, exported by layoutloop {release}

    layoutloop generate --workspace FOLDER --background shoe.jpg --text "Spring sale" --out out/
    layoutloop serve --workspace FOLDER

In Python, `layoutloop.Designer.load(FOLDER)` opens it. Use the same release of layoutloop.

Each model's folder has its card, which says what it learned from. `params.yaml` has the settings.

{models}

## Not in this folder

{outside}
"""


def export_models(workspace: Path, out: Path) -> list[str]:
    """Returns the names of the models. Nothing is replaced: `out` must be new or empty."""
    require_outside_outputs(out, "--out")
    with only_run_in(workspace) if is_workspace(workspace) else nullcontext():
        models = ModelSet.at(workspace)
        present = _present(models)
        try:
            out.mkdir(parents=True, exist_ok=True)
            if any(not paths.is_litter(Path(path.name)) for path in out.iterdir()):
                raise UserError(f"--out: {out} is not empty; name a new folder, since an export replaces nothing")
            with TemporaryDirectory(".partial", dir=out) as scratch:
                _write(models, present, Path(scratch))
                # The params come last, so that an unfinished folder cannot be loaded.
                for path in sorted(Path(scratch).iterdir(), key=lambda path: path.name == paths.PARAMS.name):
                    path.rename(out / path.name)
        except OSError as error:
            raise UserError(f"cannot export to {out}: {error}; choose another folder") from error
    return [model.folder.name for model in present]


def _present(models: ModelSet) -> list[Model]:
    """A model that was trained but not pulled is an error. One that was never trained is left out."""
    present = [model for model in MODELS if models.has(model.folder)]
    for folder in (paths.EVALUATOR, *(model.folder for model in present)):
        models.manifest(folder)
    present = [model for model in present if not (model.switch and "skipped" in models.manifest(model.folder))]
    if not any(model in present for model in LAYOUT_MODELS.values()):
        raise UserError(f"{models.workspace} has no layout model yet; make one with `layoutloop run`")
    return present


def _write(models: ModelSet, present: list[Model], out: Path) -> None:
    settings = _settings(models, out)
    for model in present:
        _copy_folder(source := models.folder(model.folder), out / _MODELS / model.folder.name)
        if not (source / paths.CARD).is_file():
            log.warning("warning: %s has no card; a whole `layoutloop run` writes it", model.folder.name)
    if models.recommendation:
        shutil.copyfile(models.recommendation, out / _MODELS / paths.RECOMMENDED.name)
    YAML().dump(settings, out / paths.PARAMS)
    listed = [f"- `{_MODELS / model.folder.name}`: {model.purpose}" for model in present]
    if house := House.at(models.workspace):
        _copy_brand(house, models.workspace, out)
        listed.append(f"- `{paths.BRAND}` and `{paths.KIT.parent}`: your past ads, with their pictures, and your kit.")
    outside = [f"- {line}" for line in _outside(settings, out)] or ["Nothing."]
    readme = _README.format(release=version("layoutloop"), models="\n".join(listed), outside="\n".join(outside))
    (out / paths.CARD).write_text(readme, encoding="utf-8")


def _copy_brand(house: House, workspace: Path, out: Path) -> None:
    """A font or a picture that the kit names is copied into its folder."""
    for folder in (paths.BRAND, paths.KIT.parent):
        _copy_folder(workspace / folder, out / folder)
    own, copy, numbers = workspace / paths.KIT.parent, out / paths.KIT.parent, count(1)
    outside = {file.resolve() for file in house.files if not file.resolve().is_relative_to(own.resolve())}

    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: moved(inner) for key, inner in value.items()}
        if not isinstance(value, str) or (file := (own / Path(value).expanduser()).resolve()) not in outside:
            return value
        if is_font_file(value):
            return _copy_font(value, own, copy, next(numbers))
        return shutil.copyfile(file, copy / f"exported-{next(numbers)}-{file.name}").name

    if (workspace / paths.KIT).exists():
        with open_text(workspace / paths.KIT) as file:
            content = YAML(typ="base").load(file.read())
        if (whole := moved(content)) != content:
            YAML().dump(whole, out / paths.KIT)


def _settings(models: ModelSet, out: Path) -> dict[str, Any]:
    """Copies the files that they name. What the rubric has learned becomes part of its params."""
    workspace, params = models.workspace, models.params
    design, canvases = DesignParams.load(params), CanvasParams.load(params).seen_from(workspace)
    fonts = [_copy_font(name, workspace, out, number) for number, name in enumerate(design.fonts, 1)]
    rubric = load_rubric(workspace, params)
    sections = (
        StartParams(models=str(_MODELS), known_sources=[]),
        *(section.load(params) for section in _COPIED_SECTIONS),
        design.model_copy(update={"fonts": fonts}),
        canvases.model_copy(update={"saliency": _copy_saliency_model(canvases, out), "inpainting": "telea"}),
        rubric.model_copy(update={"learn": False}),
    )
    # In a fault's change, a key that is left out differs from one that is null.
    return {one.key: one.model_dump(mode="json", exclude_unset=one.key == RubricParams.key) for one in sections}


def _copy_font(name: str, workspace: Path, out: Path, number: int) -> str:
    """A file goes with the other faces of its family, among which is its bold one. A family's name stays."""
    if not is_font_file(name):
        return name
    path, folder = workspace / Path(name).expanduser(), _FONTS / str(number)
    if not (faces := faces_in(path)):
        raise UserError(f"cannot read the font {path}; correct its path in params.yaml: design.fonts")
    (out / folder).mkdir(parents=True)
    for other in path.parent.iterdir():
        if is_font_file(other.name) and any(face.typeface == faces[0].typeface for face in faces_in(other)):
            shutil.copyfile(other, out / folder / other.name)
    return str(folder / path.name)


def _copy_saliency_model(canvases: CanvasParams, out: Path) -> Any:
    """A name on the Hub stays a name."""
    model = canvases.saliency
    if isinstance(model, Pinned):
        (out / _SALIENCY).mkdir()
        shutil.copyfile(model.path, out / _SALIENCY / model.path.name)
        return model.model_copy(update={"path": _SALIENCY / model.path.name})
    if Path(model.dinov2).is_dir():
        _copy_folder(Path(model.dinov2), out / _SALIENCY)
        return model.model_copy(update={"dinov2": str(_SALIENCY)})
    return model


def _copy_folder(source: Path, target: Path) -> None:
    """As plain, writable files, although a card is a link, and DVC's files may be read-only links into its cache."""
    for path in source.rglob("*"):
        if path.is_file() and not paths.is_litter(name := path.relative_to(source)):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target / name)


def _outside(settings: dict[str, Any], out: Path) -> list[str]:
    lines = []
    if families := [name for name in settings[DesignParams.key]["fonts"] if not is_font_file(name)]:
        lines.append(f"Installed fonts: {', '.join(families)}. Posters differ on a machine that has other fonts.")
    if not (out / _SALIENCY).exists():
        name = settings[CanvasParams.key]["saliency"]["dinov2"]
        lines.append(f"The saliency model {name}, which is downloaded for the first photograph.")
    return lines
