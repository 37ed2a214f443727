"""Where the models are: in a workspace, in the set that it starts from, in an export, or among the starter models."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from layoutloop.errors import UserError
from layoutloop.models import DEFAULT_MODELS, DIFFUSION_MODELS, LAYOUT_MODELS, MODEL_FOLDERS, MODELS
from layoutloop.params.diffusion import SamplerParams
from layoutloop.params.section import read_params
from layoutloop.params.training import StartParams
from layoutloop.store import paths
from layoutloop.store.atomic import read_json
from layoutloop.store.graph import is_workspace, our_stages
from layoutloop.store.manifest import read_manifest

STARTER = "starter"
STARTER_MODELS = Path(__file__).with_name(STARTER)
TEMPLATE = Path(__file__).parent / "scaffold/template/params.yaml"


def start_folder(params: Path) -> Path | None:
    """The one that `start_from.models` names."""
    if (name := StartParams.load(params).models) is None:
        return None
    return STARTER_MODELS if name == STARTER else params.parent / Path(name).expanduser()


def _has_own_models_or_params(folder: Path) -> bool:
    """Another project may have a params.yaml too."""
    with suppress(UserError):
        if SamplerParams.key in read_params(folder / paths.PARAMS):
            return True
    return is_workspace(folder) or (folder / paths.EVALUATOR / paths.MANIFEST).exists()


@dataclass(frozen=True)
class ModelSet:
    """`start` supplies each model that the workspace has not trained yet. An exported folder has only those.

    It keeps its answers, so that a loaded designer works on while a run replaces the models' folders.
    """

    workspace: Path
    params: Path
    start: Path | None
    _manifests: dict[Path, dict[str, Any]] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def at(cls, folder: Path) -> "ModelSet":
        """Only the current folder may be no workspace: any other was named, and may be mistyped."""
        params, here = folder / paths.PARAMS, folder.resolve()
        if here != Path.cwd() or _has_own_models_or_params(folder):
            return cls(folder, params, start_folder(params))
        if around := next(filter(is_workspace, here.parents), None):
            raise UserError(f"this folder lies inside the workspace {around}; name that one with --workspace")
        return cls(folder, TEMPLATE, STARTER_MODELS)

    def folder(self, model: Path) -> Path:
        for one in LAYOUT_MODELS.values():
            if one.folder == model and one.switch and not self.has(model):
                cure = f"to train it, set {one.switch} in a workspace's params.yaml, and run `layoutloop run`"
                raise UserError(f"there is no model {one.option} here; {cure}")
        return self._place(model)

    def _place(self, model: Path) -> Path:
        """An earlier aligned model never overrules the workspace's own unaligned one."""
        line = filter(None, (model, *(one.aligned_from for one in MODELS if one.folder == model)))
        if self.start is None or any(
            (self.workspace / one / paths.MANIFEST).exists() or self._was_trained(one) for one in line
        ):
            return self.workspace / model
        return self.start / model.name

    def manifest(self, model: Path) -> dict[str, Any]:
        if model not in self._manifests:
            self._manifests[model] = read_manifest(self.folder(model))
        return self._manifests[model]

    @cached_property
    def recommendation(self) -> Path | None:
        """The file in which a run has named its best models. Until this one has models, it is the earlier run's."""
        own = self.workspace / paths.RECOMMENDED
        if not own.exists() and self._was_trained(paths.RECOMMENDED) and (self.workspace / paths.EVALUATOR).exists():
            raise UserError(f"{own} is missing; fetch it with `dvc pull recommend`, or make it with `layoutloop run`")
        found = own if own.exists() else self._place(paths.GENERATOR).with_name(own.name)
        return found if found.exists() else None

    @cached_property
    def _recommended(self) -> dict[str, str]:
        return read_json(self.recommendation) if self.recommendation else {}

    def default_for(self, domain: str, *, has_relations: bool = False) -> str:
        """The one that the run recommends, or else the first of the default models that knows the domain.

        Only a diffusion model reads relations. If none knows the domain, the last then says what it lacks.
        """
        *preferred, last = DEFAULT_MODELS
        if (best := self._recommended.get(domain)) and (best in DIFFUSION_MODELS or not has_relations):
            preferred.insert(0, best)
        for name in preferred:
            model = LAYOUT_MODELS[name]
            if model.switch and not self.has(model.folder):
                continue
            if domain in model.kind.domains_in(self.manifest(model.folder)):
                return name
        return last

    def has(self, model: Path) -> bool:
        """Even if it has yet to be pulled."""
        return model in self._held

    @cached_property
    def _held(self) -> set[Path]:
        return {one for one in MODEL_FOLDERS if (self._place(one) / paths.MANIFEST).exists() or self._was_trained(one)}

    def _was_trained(self, model: Path) -> bool:
        """A clone that has not pulled its own model must not get another in silence."""
        return str(model) in self._recorded

    @cached_property
    def _recorded(self) -> set[str]:
        return {
            out["path"] for entry in our_stages(self.workspace / paths.LOCK).values() for out in entry.get("outs", ())
        }
