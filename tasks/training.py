"""A stage that trains: its checkpoint, its curves, and the model's folder with the record of its training."""

import logging
import os
import platform
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from layoutloop.errors import UserError
from layoutloop.params.data import LicencesParams
from layoutloop.params.section import read_params
from layoutloop.params.training import CurveParams, DistributedParams
from layoutloop.report.outdated import note_outdated_models
from layoutloop.store import paths
from layoutloop.store.atomic import replacing_folder, write_json
from layoutloop.store.cards import link_cards
from layoutloop.store.digests import digest_of
from layoutloop.store.finished import FINISHED, discard, discard_recorded_trainings
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.tasks.code_digests import code_digest
from layoutloop.tasks.launching import launch
from layoutloop.tasks.stage import MODEL_RUNTIME, Stage, values_at
from layoutloop.tasks.starting import learned_from

if TYPE_CHECKING:
    from layoutloop.training.runtime import Runtime

log = logging.getLogger("layoutloop.training")

# Writes a trained model into a folder, with any further entries for its manifest. Only the first process calls it.
Save = Callable[..., None]

NO_LAYOUTS: Save = partial(write_manifest, skipped="the diffusion model has no training layouts")

_LIBRARIES = ("torch", "transformers", "trl", "peft", "accelerate", "numpy", "pillow")


def skipped(cause: str, cure: str) -> Save:
    log.info("no model is trained, since %s", cause)
    return partial(write_manifest, skipped=cause, cure=cure)


@dataclass(frozen=True, kw_only=True)
class TrainingStage(Stage):
    """`run` takes the runtime, and returns what saves the model into the folder `model`.

    The model's record has its params, and the `upstream_params` that made its inputs. `skips` is asked before torch is
    imported. If there is nothing to train, it returns what writes the reason into that folder.
    """

    run: Callable[["Runtime"], Save]
    model: Path
    upstream_params: Sequence[str] = ()
    skips: Callable[[], Save | None] = lambda: None
    resources: Literal["distributed"] = "distributed"

    def __post_init__(self) -> None:
        object.__setattr__(self, "params", (*MODEL_RUNTIME, "curves", *self.params))
        object.__setattr__(self, "outputs", (self.model, self.curve, *self.outputs))

    @property
    def curve(self) -> Path:
        return paths.CURVES / self.name

    def fingerprint(self) -> str:
        """Names all that decides its result, so that work kept outside DVC is never taken up after a change."""
        return digest_of(map(Path, self.inputs), self.settings())

    def execute(self, *_: str) -> None:
        if (save := self.skips()) is None:
            launch(self.name, self._execute)
            return
        write_json(self.curve / "metrics.json", {})
        with replacing_folder(self.model) as folder:
            save(folder, training=self._record())
        link_cards(Path(), [self.model])
        note_outdated_models(Path())

    def _execute(self, runtime: "Runtime") -> None:
        fingerprint = self.fingerprint()
        finished = paths.CHECKPOINTS / self.name / f"{fingerprint}{FINISHED}"
        if runtime.rank == 0:
            discard_recorded_trainings(Path())
        runtime.wait_for_all()
        is_finished = finished.is_dir()
        runtime.wait_for_all()  # every process has looked before the first takes it away
        if not is_finished:
            self._train(runtime, fingerprint, finished)
        elif runtime.rank == 0:
            log.info("taking the training that was finished in %s", finished)
        if runtime.rank > 0:
            return
        if not self._still_has(fingerprint):  # DVC would record the new settings for what the old ones made
            raise UserError(
                f"the params, the data or the version of {self.name} changed while it trained. Its model is kept in "
                f"{finished}: undo the change, and the next run takes it from there. Otherwise the next run trains anew"
            )
        for name, output in (("curve", self.curve), ("model", self.model)):
            with replacing_folder(output) as folder:
                # New files, which follow the umask: safetensors makes its own readable by their owner alone.
                shutil.copytree(finished / name, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        link_cards(Path(), [self.model])  # DVC skips the last stage if the model comes out the same
        note_outdated_models(Path())
        if "DVC_STAGE" not in os.environ:  # otherwise it stays until DVC has recorded it, which may yet fail
            discard(finished)

    def _still_has(self, fingerprint: str) -> bool:
        try:
            return self.fingerprint() == fingerprint
        except UserError:  # params.yaml may be half edited
            return False

    def _train(self, runtime: "Runtime", fingerprint: str, finished: Path) -> None:
        """Leaves the model and its curve in `finished`, where nothing that DVC does can reach them."""
        from dvclive import Live

        from layoutloop.training.checkpoints import Checkpoint

        seconds = DistributedParams.load().checkpoint_seconds
        checkpoint = Checkpoint(finished.with_name(f"{fingerprint}.pt"), seconds, code_digest())
        examples = paths.EXAMPLES / self.name / digest_of([], fingerprint + checkpoint.code)
        runtime = replace(runtime, checkpoint=checkpoint, examples=examples, curves=CurveParams.load())
        if runtime.rank > 0:
            self.run(runtime)
            return
        for outdated in set(examples.parent.glob("*")) - {examples}:
            shutil.rmtree(outdated)
        for other in sorted(finished.parent.glob("*")):
            if other.stem != fingerprint and other.suffix != ".partial":
                log.warning("warning: %s is of other params, data or another version, and is set aside", other)
        ran_on = {"device": runtime.device.type, "processes": runtime.processes, "bf16": runtime.bf16}
        record, live = self._record(ran_on=ran_on), Live(str(self.curve), save_dvc_exp=False, dvcyaml=None)

        def record_point(step: int, point: dict[str, float]) -> None:
            live.step = step
            for name, value in point.items():
                live.log_metric(name, value)
            live.sync()

        record_throughput = self._throughput_recorder(is_resumed=checkpoint.path.exists())
        save = self.run(replace(runtime, record_point=record_point, record_throughput=record_throughput))
        live.end()
        with replacing_folder(finished) as folder:
            (folder / "model").mkdir()
            save(folder / "model", training=record)
            write_json(
                folder / "model" / paths.TRAINED_ON, learned_from(list(map(Path, self.inputs)), folder / "model")
            )
            shutil.copytree(self.curve, folder / "curve")
        checkpoint.path.unlink(missing_ok=True)
        shutil.rmtree(examples.parent, ignore_errors=True)

    def _throughput_recorder(self, *, is_resumed: bool) -> Callable[[int, float], None]:
        """Outside the stage's outputs, whose bytes must not depend on the clock."""
        path = paths.THROUGHPUT / f"{self.name}.tsv"
        if not is_resumed or not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("step\texamples_per_second\n", encoding="utf-8")

        def record(step: int, rate: float) -> None:
            with path.open("a", encoding="utf-8") as file:
                file.write(f"{step}\t{rate:.4g}\n")

        return record

    def _record(self, **entries: Any) -> dict[str, Any]:
        """Made at the start, since params.yaml and the installed packages may change during a long training."""
        parents = [Path(path) for path in self.inputs if Path(path).parent == self.model.parent]
        return {
            "stage": self.name,
            "version": self.version,
            "layoutloop": version("layoutloop"),
            "code": code_digest(),
            "libraries": {"python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}},
            **entries,
            "params": values_at(read_params(paths.PARAMS), [*self.params, *self.upstream_params]),
            "licences": LicencesParams.load().licences,
            "parents": {parent.name: read_manifest(parent).get("training") for parent in parents},
        }
