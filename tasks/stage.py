"""A stage's declaration: what dvc.yaml says of it, and what happens around its own work."""

import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, Literal

from layoutloop.errors import UserError, exit_on_user_error
from layoutloop.params.section import Section, read_params
from layoutloop.params.training import RuntimeParams
from layoutloop.processes import collect_rarely
from layoutloop.report.outdated import note_outdated_models
from layoutloop.store import paths
from layoutloop.store.finished import discard_recorded_trainings
from layoutloop.store.graph import COMMAND, Entry, our_stages, require_workspace
from layoutloop.store.manifest import stage_versions
from layoutloop.tasks.code_digests import code_digest, note_code
from layoutloop.tasks.outputs import make_way

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime

log = logging.getLogger("layoutloop")

DEVICE_PREFIX = "its model runs on "
# Of `runtime` and `distributed`, only these decide a model's results. The others say where and how fast it runs.
MODEL_RUNTIME = ("runtime.seed", "runtime.precision")
# Of `diffusion_sampler`, these decide what is sampled from noise.
SAMPLER = tuple(
    f"diffusion_sampler.{key}" for key in ("steps", "order", "low_noise_bias", "eta", "temperature", "steering")
)

_EARLIER = "{} was set up by an earlier layoutloop; run `layoutloop init .` in it"


@dataclass(frozen=True, kw_only=True)
class Stage:
    """It reruns when one of its `inputs`, one of its `params` or its `version` changes.

    Raise the version whenever the same inputs and params would give other outputs, and say in `changes` what the new
    version does differently. If it `keeps_earlier_outputs`, an upgrade does not rerun it for that. `name` is that of
    its module, which declares it as `STAGE`.

    With `each`, it runs for every entry of that section of params.yaml, whose name `${key}` and `run` then get.
    `resources` asks `layoutloop run` for a GPU for its `model`, one for each `distributed` process, or all cores for a
    `pool`. A stage clears its outputs before it runs, unless it `persists`; but then an earlier run's are never
    restored from DVC's cache either, so that suits only quick stages.
    """

    name: str
    description: str
    version: int
    changes: Mapping[int, str] = field(default_factory=dict)
    keeps_earlier_outputs: bool = False
    run: Callable[..., Any]
    inputs: Sequence[Path | str] = ()
    params: Sequence[str] = ()
    outputs: Sequence[Path] = ()
    metrics: Sequence[Path] = ()
    each: str | None = None
    resources: Literal["model", "distributed", "pool"] | None = None
    persists: bool = False

    @property
    def version_key(self) -> str:
        return f"stages.{self.name}"

    def entry(self) -> Entry:
        def written(outputs: Sequence[Path]) -> list[Any]:
            return [{str(path): {"persist": True}} for path in outputs]  # see outputs.py

        entry = {
            "desc": self.description,
            "meta": self.resources and {"runs": self.resources},
            "cmd": COMMAND + self.name + (" ${key}" if self.each else ""),
            "deps": list(map(str, self.inputs)),
            "params": [*self.params, {str(paths.MANIFEST): [self.version_key]}],
            "outs": written(self.outputs),
            "metrics": written(self.metrics),
        }
        entry = {key: value for key, value in entry.items() if value}
        return {"foreach": f"${{{self.each}}}", "do": entry} if self.each else entry

    def param_keys(self, key: str = "") -> list[str]:
        return [name.replace("${key}", key) for name in self.params]

    def output_paths(self, key: str = "") -> list[Path]:
        return [Path(str(path).replace("${key}", key)) for path in (*self.outputs, *self.metrics)]

    def settings(self, key: str = "") -> str:
        """Its version and its params, as the workspace has them now."""
        values = values_at(read_params(paths.PARAMS), self.param_keys(key))
        return json.dumps([stage_versions(Path()).get(self.name), values], default=str, sort_keys=True)

    def main(self) -> None:
        log_progress()
        collect_rarely()
        with exit_on_user_error():
            require_versions(Path.cwd(), [self])
            is_restored = make_way(self, *sys.argv[1:])
            note_outdated_models(Path())
            if not is_restored:
                self.execute(*sys.argv[1:])

    def execute(self, *key: str) -> None:
        if int(os.environ.get("RANK", "0")) > 0:  # of several processes, the first alone keeps the workspace's records
            self.run(*key)
            return
        discard_recorded_trainings(Path())
        settings, code = self.settings(*key), code_digest()
        if self.resources == "model":
            from layoutloop.training.runtime import Runtime

            say_device(Runtime.start(RuntimeParams.load()))
        elif self.resources != "distributed":  # which says so once it is launched
            log.info("it runs on the CPU")
        self.run(*key)
        name = "@".join([self.name, *key])
        # DVC reads them only now, and would record the new ones for what the old ones made.
        if self.settings(*key) != settings:
            raise UserError(f"the params or the version of {name} changed while it ran; run it again")
        note_code(name, self.output_paths(*key), code)


def values_at(content: Mapping[str, Any], keys: Iterable[str], missing: Any = None) -> dict[str, Any]:
    """By their dotted keys."""

    def within(part: Any, name: str) -> Any:
        return part.get(name, missing) if isinstance(part, Mapping) else missing

    return {key: reduce(within, key.split("."), content) for key in keys}


def say_device(runtime: "Runtime") -> None:
    import torch

    if runtime.rank > 0:
        return
    if runtime.device.type == "cuda":
        device = f"the GPU {torch.cuda.get_device_name(runtime.device)}"
    else:
        device = f"the CPU, with {torch.get_num_threads()} thread{'s' if torch.get_num_threads() > 1 else ''}"
    others = f", in each of {runtime.processes} processes" if runtime.processes > 1 else ""
    log.info("%s%s, in %s%s", DEVICE_PREFIX, device, "bf16" if runtime.bf16 else "fp32", others)


def log_progress() -> None:
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if os.environ.get("LAYOUTLOOP_LOG") == "debug" else logging.INFO)
    log.propagate = False


def _modules_of(package: str) -> list[Any]:
    return [import_module(f"{package}.{found.name}") for found in iter_modules(import_module(package).__path__)]


@cache
def all_stages() -> dict[str, Stage]:
    """Finding them imports every stage's module, which therefore imports torch and the like only when it runs."""
    return {module.STAGE.name: module.STAGE for module in _modules_of("layoutloop.tasks") if hasattr(module, "STAGE")}


@cache
def all_sections() -> dict[str, type[Section]]:
    """Of params.yaml. A section's model stands in `layoutloop.params`, or in the module of its only stage."""
    modules = (*_modules_of("layoutloop.params"), *_modules_of("layoutloop.tasks"))
    classes = (value for module in modules for value in vars(module).values() if isinstance(value, type))
    return {kind.key: kind for kind in classes if issubclass(kind, Section) and hasattr(kind, "key")}


def require_versions(workspace: Path, stages: Iterable[Stage]) -> None:
    """Otherwise DVC would record one version's outputs under another's number."""
    require_workspace(workspace)
    written = stage_versions(workspace)
    for stage in stages:
        if written.get(stage.name, 0) > stage.version:
            raise UserError(f"{workspace} was set up by a later layoutloop than this one; upgrade it")
        if written.get(stage.name) != stage.version:
            raise UserError(_EARLIER.format(workspace))


def has_unversioned_lock(workspace: Path) -> bool:
    """Release 0.1.0 wrote its dvc.lock. That can outlast its other files, where git brought newer ones."""
    locked = our_stages(workspace / paths.LOCK).values()
    return any(str(paths.MANIFEST) not in entry.get("params", {}) for entry in locked)


def require_upgraded(workspace: Path) -> None:
    """Before a run, which would otherwise retrain every model."""
    require_versions(workspace, all_stages().values())
    if has_unversioned_lock(workspace):
        raise UserError(_EARLIER.format(workspace))
