"""The diffusion model as a whole: its network, its files and DDIM sampling."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model, save_model

from layoutloop.diffusion.codec import SlotCodec, encode_canvases
from layoutloop.diffusion.network import DualPathDiT, SlotBatch
from layoutloop.diffusion.noise import ddim_step, timesteps_at
from layoutloop.errors import UserError
from layoutloop.layout.records import Brief, Layout
from layoutloop.params.diffusion import Network, SamplerParams
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.training.runtime import Runtime

_BATCH_SIZE = 128
_WEIGHTS = "model.safetensors"


class LayoutDiffusion:
    def __init__(self, config: Network, codec: SlotCodec, runtime: Runtime) -> None:
        self.config, self.codec, self.runtime = config, codec, runtime
        self.network = DualPathDiT(config, codec.classes, codec.slots).to(runtime.device)
        self.picture_size = (config.picture_width, config.picture_height)

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "LayoutDiffusion":
        manifest = read_manifest(folder)
        if "skipped" in manifest:
            raise UserError(f"{folder} holds no model, since {manifest['skipped']}; add a source of posters")
        model = cls(Network(**manifest["network"]), SlotCodec(**manifest["codec"]), runtime)
        load_model(model.network, folder / _WEIGHTS)
        return model

    def save(self, folder: Path, **entries: Any) -> None:
        save_model(self.network, str(folder / _WEIGHTS))
        write_manifest(folder, network=self.config.model_dump(), codec=asdict(self.codec), **entries)

    def generate(self, briefs: Sequence[Brief], sampler: SamplerParams, seed: int) -> list[Layout]:
        """One raw sample for each brief. The task follows from what the brief locks."""
        rng = torch.Generator().manual_seed(seed)
        layouts: list[Layout] = []
        for start in range(0, len(briefs), _BATCH_SIZE):
            batch = briefs[start : start + _BATCH_SIZE]
            layouts += map(self.codec.decode, batch, self._denoise(batch, sampler, rng).cpu())
        return layouts

    @torch.no_grad()
    def _denoise(self, briefs: Sequence[Brief], sampler: SamplerParams, rng: torch.Generator) -> SlotBatch:
        device = self.runtime.device
        values, given = (
            torch.stack(part).to(device) for part in zip(*map(self.codec.constraints, briefs), strict=True)
        )
        pictures, summaries = encode_canvases([brief.canvas for brief in briefs], self.picture_size)

        def noise() -> SlotBatch:
            return sampler.temperature * torch.randn(values.shape, generator=rng).to(device)

        with self.runtime.autocast():
            canvas = self.network.image_encoder(pictures.to(device), summaries.to(device))
        timesteps = timesteps_at(torch.linspace(1, 0, sampler.steps), sampler.low_noise_bias).unique_consecutive()
        rows = timesteps[:, None].expand(-1, len(briefs)).to(device)
        slots = noise()
        for now, then in zip(rows, [*rows[1:], None], strict=True):
            with self.runtime.autocast():
                clean = self.network(slots, now, canvas, values, given).clamp(-1, 1)
            slots = clean if then is None else ddim_step(slots, clean, now, then, sampler.eta, noise())
        return slots
