"""Takes every path that uses a GPU, at a small size and on synthetic layouts. Without one it takes them on the CPU."""

import math
import subprocess
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import torch
from ruamel.yaml import YAML
from transformers import set_seed

from layoutloop.alignment.diffusion import align_diffusion
from layoutloop.alignment.generator import align
from layoutloop.datasets.synthetic.source import synthesise
from layoutloop.diffusion.briefs import brief_for, shuffled
from layoutloop.diffusion.distillation import distil
from layoutloop.diffusion.finetuning import fine_tune
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.training import train_diffusion
from layoutloop.errors import UserError
from layoutloop.evaluator.model import LayoutEvaluator
from layoutloop.evaluator.training import new_evaluator, train_evaluator
from layoutloop.fid.training import train_fid
from layoutloop.generator.decoding import LayoutGenerator
from layoutloop.generator.training import new_generator, train_generator
from layoutloop.layout.records import Layout
from layoutloop.layout.samples import Label
from layoutloop.params import diffusion, generator
from layoutloop.params.data import LimitsParams, SyntheticSource
from layoutloop.params.evaluator import EvaluatorParams
from layoutloop.params.labels import RubricParams
from layoutloop.params.section import Section
from layoutloop.params.training import DistributedParams, RuntimeParams
from layoutloop.processes import end_with_parent
from layoutloop.scaffold.presets import preset_params
from layoutloop.tasks.launching import torchrun
from layoutloop.training.checkpoints import Checkpoint
from layoutloop.training.runtime import Runtime
from layoutloop.vlm.model import LayoutVLM

Params = TypeVar("Params", bound=Section)
# How many things a check did, and what they were.
Done = tuple[int, str]

_STEPS, _BATCH_SIZE = 12, 8
# bf16 keeps three digits.
_TOLERANCE = 0.05


def _params(
    kind: type[Params], preset: str = "demo", steps: int = _STEPS, size: int = _BATCH_SIZE, **changes: Any
) -> Params:
    content = YAML(typ="safe").load(preset_params(preset))[kind.key] | changes
    if "train" in content:
        content["train"] |= {"steps": steps, "batch_size": size}
    return kind.from_content(content)


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise UserError(fault)


def _weights(module: torch.nn.Module) -> torch.Tensor:
    return torch.cat([one.detach().float().flatten().cpu() for one in module.parameters()])


def _edges(layouts: Sequence[Layout]) -> np.ndarray:
    return np.vstack([layout.edges for layout in layouts])


def _total(module: torch.nn.Module) -> float:
    return math.fsum(one.detach().cpu().sum(dtype=torch.float64).item() for one in module.parameters())


def _require_changed(before: float, module: torch.nn.Module) -> None:
    _require(np.isfinite(after := _total(module)) and after != before, "its weights did not change, or are not finite")


@contextmanager
def _changing(module: torch.nn.Module) -> Iterator[None]:
    before = _total(module)
    yield
    _require_changed(before, module)


class _PrefersTheTop:
    def score(self, layouts: Sequence[Layout]) -> Any:
        return np.array([1 - layout.edges[:, 1].clip(0, 1).mean() for layout in layouts])


class Checks:
    """In order. Each saves what it trains in the current folder, and later ones load it from there."""

    def __init__(self, runtime: Runtime, backbone: str | None = None) -> None:
        self.runtime, self.backbone = runtime, backbone
        self.on_cpu = Runtime(runtime.seed, torch.device("cpu"), bf16=False)
        kinds = {"posters": 24, "products": 4, "documents": 4}
        sources = (SyntheticSource(kind=kind, count=count, seed=0) for kind, count in kinds.items())
        self.layouts = [sample.layout for source in sources for sample in synthesise(source.kind, source)]
        self.posters = self.layouts[: kinds["posters"]]

    def all(self) -> dict[str, Callable[[], Done]]:
        return {
            "generator": self.generator,
            "decoding": self.decoding,
            "evaluator": self.evaluator,
            "align": self.align,
            "diffusion": self.diffusion,
            "diffusion_lora": self.diffusion_lora,
            "sampling": self.sampling,
            "compiling": self.compiling,
            "align_diffusion": self.align_diffusion,
            "distil_diffusion": self.distil_diffusion,
            "fid": self.fid,
            "resuming": self.resuming,
            "small-vlm": self.small_vlm,
        } | (
            {}
            if self.runtime.device.type == "cuda" and torch.cuda.device_count() < 2
            else {"ddp and fsdp": self.sharing}
        )

    def _trained_generator(self, runtime: Runtime, params: generator.GeneratorParams, seed: int = 0) -> LayoutGenerator:
        set_seed(seed)
        model = new_generator(self.layouts, params, _params(LimitsParams), runtime)
        with _changing(model.vlm.model):
            train_generator(model, self.layouts, params)
        return model

    def generator(self) -> Done:
        """With accumulation, loader workers and recomputed activations."""
        losses: list[float] = []
        runtime = replace(self.runtime, accumulation=2, loader_workers=2, recompute=True)
        runtime = replace(runtime, record_point=lambda _, point: losses.append(point["loss"]))
        model = self._trained_generator(runtime, _params(generator.GeneratorParams))
        if runtime.rank == 0:
            _require(losses[-1] < losses[0], f"its loss went from {losses[0]:.2f} to {losses[-1]:.2f}")
            model.save(Path("generator"))
        return _STEPS * _BATCH_SIZE, "examples"

    def decoding(self) -> Done:
        briefs = [layout.brief() for layout in self.layouts]
        drawn = LayoutGenerator.load(Path("generator"), self.runtime).generate(briefs, 1.0, seed=0)
        _require([one.labels for one in drawn] == [one.labels for one in briefs], "it placed other elements")
        return len(drawn), "layouts"

    def _train_evaluator(self, params: EvaluatorParams) -> LayoutEvaluator:
        verdict: Any = {"label_source": "rules", "batch": "", "faults": (), "answers": ()}
        verdict |= {"temperature": None, "rendering": None}
        labels = [
            Label(str(row), "", "synthetic", "train", one, sample_id=str(row), qualified=row % 2 == 0, **verdict)
            for row, one in enumerate(self.layouts)
        ]
        model = new_evaluator(LayoutVLM.load(Path("generator"), self.runtime, to_train=True), [], [])
        with _changing(model.network):
            train_evaluator(model, labels, {one.id: "Verdict: Pass." for one in labels[::2]}, params.train)
        model.save(Path("evaluator"))
        return model

    def evaluator(self) -> Done:
        self._train_evaluator(_params(EvaluatorParams))
        here, there = (
            LayoutEvaluator.load(Path("evaluator"), one).score(self.layouts) for one in (self.runtime, self.on_cpu)
        )
        _require(np.allclose(here, there, atol=_TOLERANCE), "its scores differ from those on a CPU in fp32")
        return _STEPS * _BATCH_SIZE, "examples"

    def align(self, steps: int = 4, size: int = _BATCH_SIZE) -> Done:
        model = LayoutGenerator.load(Path("generator"), self.runtime)
        params = _params(generator.AlignmentParams, "demo", steps, size, tie=0, least_area=0, briefs_per_round=2 * size)
        layouts = sorted(self.layouts, key=lambda one: len(one.elements))[: 2 * size]
        align(model, LayoutEvaluator.load(Path("evaluator"), self.runtime), _params(RubricParams), layouts, params)
        _require_changed(_total(LayoutVLM.load(Path("generator"), self.on_cpu).model), model.vlm.model)
        return steps * size, "pairs"

    def diffusion(self) -> Done:
        """The paper's network, and then ours."""
        ours = _params(diffusion.DiffusionParams)
        papers = ours.model_copy(
            update={"network": ours.network.model_copy(update={"additions": []}), "target": "epsilon"}
        )
        for params in (papers, ours):
            model = train_diffusion(self.posters, params, self.runtime)
            _require(model.network.final.weight.any(), "its output layer is still 0")
        self._save(model)
        return 2 * _STEPS * _BATCH_SIZE, "examples"

    def _save(self, model: LayoutDiffusion) -> None:
        Path("diffusion").mkdir(exist_ok=True)
        model.save(Path("diffusion"))

    def diffusion_lora(self) -> Done:
        model = LayoutDiffusion.load(Path("diffusion"), self.runtime)
        with _changing(model.network.mask_branch):
            fine_tune(model, self.posters, _params(diffusion.DiffusionParams), _params(diffusion.LoraParams))
        self._save(model)
        return _STEPS * _BATCH_SIZE, "examples"

    @cached_property
    def _with_relations(self) -> list[Any]:
        rng = np.random.default_rng(0)
        return [brief_for(shuffled(poster, rng), "relation", rng) for poster in self.posters]

    def _sampled(self, model: LayoutDiffusion, count: int, **changes: Any) -> np.ndarray:
        """Without steering, whose choices would make much of a rounding error."""
        sampler = _params(diffusion.SamplerParams, steering=0, **changes)
        return _edges(model.generate(self._with_relations[:count], sampler, seed=0))

    def sampling(self) -> Done:
        model, count = LayoutDiffusion.load(Path("diffusion"), self.runtime), len(self.posters)
        briefs = [*self._with_relations, *(poster.brief(with_elements=False) for poster in self.posters)]
        _require(
            np.isfinite(_edges(model.generate(briefs, _params(diffusion.SamplerParams), 0))).all(),
            "a box is not finite",
        )
        gaps = self._sampled(model, count) - self._sampled(LayoutDiffusion.load(Path("diffusion"), self.on_cpu), count)
        _require(np.abs(gaps).mean() < _TOLERANCE, "its layouts differ from those on a CPU in fp32")
        return 3 * count, "layouts"

    def compiling(self) -> Done:
        """A CPU has no CUDA graphs, so it only traces the network. The second batch size is past Dynamo's limit."""
        model, counts = LayoutDiffusion.load(Path("diffusion"), self.runtime), (_BATCH_SIZE, 1)
        plain = [self._sampled(model, count) for count in counts]
        if self.runtime.device.type == "cpu":
            model.network.compile(backend="eager")
        for count, expected in zip(counts, plain, strict=True):
            with torch._dynamo.config.patch(recompile_limit=1):
                gaps = self._sampled(model, count, compile=True) - expected
            _require(np.abs(gaps).mean() < _TOLERANCE, "its layouts differ from the uncompiled network's")
        return 2 * sum(counts), "layouts"

    def align_diffusion(self) -> Done:
        model = LayoutDiffusion.load(Path("diffusion"), self.runtime)
        params = _params(diffusion.DiffusionAlignmentParams, steps=4, briefs_per_round=4, tie=0)
        others: Any = map(_params, (diffusion.DiffusionParams, diffusion.LoraParams, diffusion.SamplerParams))
        with _changing(model.network):
            align_diffusion(model, _PrefersTheTop(), _params(RubricParams), self.posters, params, *others)
        return 4 * _BATCH_SIZE, "pairs"

    def distil_diffusion(self) -> Done:
        model, sampler = LayoutDiffusion.load(Path("diffusion"), self.runtime), _params(diffusion.SamplerParams)
        params = _params(diffusion.DistillationParams, steps=4, briefs=_BATCH_SIZE, timesteps=[640, 240, 85, 20])
        with _changing(model.network):
            distil(model, self.posters, params, sampler)
        _require(np.isfinite(self._sampled(model, _BATCH_SIZE)).all(), "a box is not finite")
        return 4 * _BATCH_SIZE, "examples"

    def fid(self) -> Done:
        features = train_fid(self.posters, _params(diffusion.FidParams), self.runtime).features(self.posters)
        _require(np.isfinite(features).all() and features.std(axis=0).any(), "it gives all layouts one feature")
        return _STEPS * _BATCH_SIZE, "examples"

    def resuming(self) -> Done:
        """The first training's last checkpoint is of the step before its end. A GPU's sums do not repeat exactly."""
        params, runtime = _params(generator.GeneratorParams, steps=4), self.runtime
        runtime = replace(runtime, checkpoint=Checkpoint(Path("checkpoint.pt"), 0))
        unbroken = _weights(self._trained_generator(runtime, params).vlm.model)
        _require(Path("checkpoint.pt").exists(), "it wrote no checkpoint")
        resumed = _weights(self._trained_generator(runtime, params, seed=1).vlm.model)  # from other first weights
        _require(
            (unbroken - resumed).abs().mean() <= 1e-5 * (runtime.device.type == "cuda"), "it ends at other weights"
        )
        return 5 * _BATCH_SIZE, "examples"

    def small_vlm(self) -> Done:
        """That preset's pretrained backbone, through its three trainings. A CPU gets the least of each."""
        on_gpu = self.runtime.device.type == "cuda"
        steps, size = (_STEPS, _BATCH_SIZE) if on_gpu else (1, 1)
        params = _params(generator.GeneratorParams, "small-vlm", steps, size)
        assert params.pretrained
        pretrained = params.pretrained.model_dump()
        pretrained["model"] = self.backbone or pretrained["model"]
        checks = copy(self)
        if not on_gpu:
            side = {"longest_edge": 64}
            pretrained["processor"] |= {"max_image_size": side, "size": side, "image_seq_len": 1}
            pretrained["picture_size"] = 64
            checks.layouts = sorted(self.posters, key=lambda one: len(one.elements))[:2]
        params = params.model_copy(update={"pretrained": generator.Pretrained(**pretrained)})
        Path("small-vlm").mkdir()
        with chdir("small-vlm"):
            checks._trained_generator(self.runtime, params).save(Path("generator"))
            checks._train_evaluator(_params(EvaluatorParams, "small-vlm", steps, size))
            checks.align(min(steps, 2), size)
        return (2 * steps + min(steps, 2)) * size, "examples"

    def sharing(self) -> Done:
        command = torchrun(__name__, _params(DistributedParams, processes=2), threads=1)
        done = subprocess.run(command, capture_output=True, text=True)
        _require(done.returncode == 0, done.stderr[-3000:])
        return 2 * _STEPS * _BATCH_SIZE, "examples"


def run_checks(backbone: str | None = None) -> bool:
    """Prints a line for each, and returns whether all passed."""
    runtime = Runtime.start(_params(RuntimeParams))
    name = torch.cuda.get_device_name() if runtime.device.type == "cuda" else "the CPU, since torch finds no GPU"
    print(f"On {name}, in {'bf16' if runtime.bf16 else 'fp32'}. The rates include each check's set-up.")
    failures = 0
    with TemporaryDirectory() as folder, chdir(folder):
        for name, check in Checks(runtime, backbone).all().items():
            started = time.perf_counter()
            try:
                count, unit = check()
            except Exception as error:
                failures += 1
                print(f"FAIL  {name:16} {error}", flush=True)
                if not isinstance(error, UserError):
                    traceback.print_exc()
            else:
                seconds = time.perf_counter() - started
                print(f"pass  {name:16} {count / seconds:8.2f} {unit} a second, in {seconds:.0f} s", flush=True)
    return not failures


if __name__ == "__main__":
    end_with_parent()
    shared = Runtime.start(_params(RuntimeParams))
    for is_sharded in (False, True):
        Checks(replace(shared, sharded=is_sharded)).generator()
    torch.distributed.destroy_process_group()
