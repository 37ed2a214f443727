"""Our samplers against the reference way, at the paper's size; then repair, and the metrics.

python benchmarks/diffusion.py [--device cuda] [--batches 1 16] [--workspace DIR]

It needs only the library. At the paper's size the weights are random, which changes no timing.
"""

import argparse
import time
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ruamel.yaml import YAML

from layoutloop.datasets.synthetic.posters import draw_poster
from layoutloop.diffusion.briefs import brief_for, roughened, shuffled
from layoutloop.diffusion.codec import SlotCodec, encode_canvases
from layoutloop.diffusion.model import LayoutDiffusion
from layoutloop.diffusion.sampling import paper_sampler, sample
from layoutloop.layout.records import Brief, Layout
from layoutloop.metrics.content import Ground
from layoutloop.metrics.protocols import PROTOCOLS, figures
from layoutloop.params.diffusion import Network, SamplerParams
from layoutloop.params.training import RuntimeParams
from layoutloop.repair.solver import try_repair
from layoutloop.scaffold.presets import preset_params
from layoutloop.store import paths
from layoutloop.training.runtime import Runtime


def preset(name: str) -> Any:
    return YAML(typ="safe").load(preset_params(name))


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@torch.no_grad()
def reference_way(model: LayoutDiffusion, briefs: list[Brief], sampler: SamplerParams) -> list[Layout]:
    """As LayoutDiT samples: 100 steps in fp32, each of which runs the image encoder again."""
    device, network = model.runtime.device, model.network
    values, given, _ = (
        torch.stack(part).to(device) for part in zip(*map(model.codec.constraints, briefs), strict=True)
    )
    inputs = [part.to(device) for part in encode_canvases([brief.canvas for brief in briefs], model.picture_size)]

    def denoise(noisy: torch.Tensor, timesteps: torch.Tensor) -> torch.Tensor:
        return network(noisy, timesteps, network.image_encoder(*inputs), values, given)

    slots = sample(denoise, torch.randn(sampler.steps, *values.shape, device=device), sampler)
    return list(map(model.codec.decode, briefs, slots.cpu()))


def time_sampling(posters: list[Layout], batches: list[int], runtime: Runtime) -> None:
    codec = SlotCodec(["poster"], ["embellishment", "logo", "text", "underlay"], slots=16)
    model = LayoutDiffusion(Network(**preset("paper")["diffusion"]["network"]), codec, runtime)
    default = SamplerParams(**preset("cpu")["diffusion_sampler"] | {"compile": True})
    distilled = copy(model)
    distilled.timesteps = [640, 240, 85, 20]
    models = {f"{default.steps} steps": model, f"distilled, {len(distilled.timesteps)} steps": distilled}
    print(f"{sum(one.numel() for one in model.network.parameters()) / 1e6:.1f} million parameters")
    for size in batches:
        briefs = [Brief(canvas=poster.canvas) for poster in posters[:size]]
        on_gpu = runtime.device.type == "cuda"
        for _ in range(3 if on_gpu else size == batches[0]):  # compiling, and capturing the graph
            for one in models.values():
                one.generate(briefs, default, seed=0)
            reference_way(model, briefs, paper_sampler(default).model_copy(update={"steps": 2}))
        theirs = seconds(partial(reference_way, model, briefs, paper_sampler(default)))
        for name, one in models.items():
            ours = seconds(partial(one.generate, briefs, default, seed=0))
            each = f"{1000 * ours / size:.1f} against {1000 * theirs / size:.0f} ms a layout"
            print(f"batch {size}, {name}: {theirs / ours:.1f} times as fast, {each}")


def time_repair(posters: list[Layout], workspace: Path | None, runtime: Runtime) -> None:
    """Of a workspace's raw samples; without one, of the real layouts shaken twice."""
    rng = np.random.default_rng(0)
    for share in (0.1, 0.5, 1.0):
        briefs = [brief_for(poster, "relation", rng, share) for poster in posters]
        if workspace is None:
            raw = [roughened(roughened(poster, rng), rng) for poster in posters]
        else:
            model = LayoutDiffusion.load(workspace / paths.DIFFUSION_LORA, runtime)
            raw = model.generate(briefs, SamplerParams.load(workspace / paths.PARAMS), seed=0)
        times = [1000 * seconds(partial(try_repair, *case)) for case in zip(briefs, raw, strict=True)]
        middle, high = np.quantile(times, (0.5, 0.95))
        print(f"repair with {share:.0%} of the relations: median {middle:.1f} ms, 95% under {high:.0f} ms")


def time_metrics(posters: list[Layout]) -> None:
    ralf = PROTOCOLS["ralf"]
    grounds = [Ground.of(poster.canvas, ralf.size) for poster in posters]
    started = time.process_time()
    figures([ralf(poster, grounds.pop()) for poster in reversed(posters)])
    taken = time.process_time() - started
    print(f"metrics: {len(posters)} layouts on distinct decoded canvases in {taken:.2f} CPU-seconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--batches", type=int, nargs="*", help="by default 1 and 16, and on a GPU 512 too")
    parser.add_argument("--workspace", type=Path, help="whose diffusion model's samples to repair")
    parser.add_argument("--threads", type=int, default=1)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("there is no GPU")
    device, precision = ("auto", "auto") if options.device == "cuda" else ("cpu", "fp32")
    runtime = Runtime.start(RuntimeParams(seed=0, threads=options.threads, device=device, precision=precision))
    print(torch.cuda.get_device_name() if options.device == "cuda" else f"CPU, {options.threads} threads")
    posters = [shuffled(draw_poster(rng), rng) for _ in range(1000)]
    time_metrics(posters)
    time_repair(posters[:300], options.workspace, runtime)
    batches = [1, 16, *[512] * (options.device == "cuda")] if options.batches is None else options.batches
    time_sampling(posters, batches, runtime)


if __name__ == "__main__":
    main()
