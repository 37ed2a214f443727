"""The diffusion model as a whole: its network, its files, and briefs in and layouts out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor

from layoutloop.batching import Seed, batches_of, generators, padded
from layoutloop.diffusion.codec import SlotCodec, encode_canvases
from layoutloop.diffusion.counting import with_drawn_count
from layoutloop.diffusion.guidance import steered
from layoutloop.diffusion.network import DualPathDiT, EncodedCanvas, SlotBatch, is_given_empty
from layoutloop.diffusion.noise import levels, timestep_of
from layoutloop.diffusion.sampling import Denoiser, sample, sample_distilled
from layoutloop.diffusion.traits import TRAITS, traits_of
from layoutloop.errors import UserError
from layoutloop.layout.conventions import PLAIN, Conventions
from layoutloop.layout.records import PHOTO, Brief, Layout
from layoutloop.params.design import DesignParams
from layoutloop.params.diffusion import Network, SamplerParams
from layoutloop.store.manifest import read_manifest, write_manifest
from layoutloop.training.runtime import Runtime

_BATCH_SIZES = {"cpu": 96, "cuda": 512}
_WEIGHTS = "model.safetensors"
_NO_POSTERS = "add a source of posters"
# Those of a model whose manifest names none. Stored models depend on this list, so it never changes.
_USUAL_ADDITIONS = [
    "messages",
    "saliency_samples",
    "fourier_features",
    "given_values",
    "block_sums",
    "class_term",
    "velocity",
    "faint_colour",
    "aspect_ratio",
]


class _Conditions(NamedTuple):
    """A row for each brief. The last four are its `EncodedCanvas`."""

    values: SlotBatch
    given: Tensor
    relations: Tensor
    apart: Tensor
    tokens: Tensor
    condition: Tensor
    saliency: Tensor
    traits: Any


class LayoutDiffusion:
    def __init__(self, config: Network, codec: SlotCodec, runtime: Runtime) -> None:
        self.config, self.codec, self.runtime = config, codec, runtime
        self.network = DualPathDiT(config, codec.classes, codec.slots).to(runtime.device)
        self.picture_size = (config.picture_width, config.picture_height)
        self.layering: Mapping[str, Conventions] = {}  # by domain
        self.timesteps: Sequence[int] = ()  # those that it is distilled to, if it is

    @classmethod
    def load(cls, folder: Path, runtime: Runtime) -> "LayoutDiffusion":
        manifest = read_manifest(folder)
        if "skipped" in manifest:
            raise UserError(
                f"{folder} holds no model, since {manifest['skipped']}; {manifest.get('cure', _NO_POSTERS)}"
            )
        model = cls(
            Network(**{"additions": _USUAL_ADDITIONS} | manifest["network"]), SlotCodec(**manifest["codec"]), runtime
        )
        if manifest["relations"]:
            model.network.add_relation_injection()
        model.layering = {name: Conventions(**one) for name, one in manifest.get("layering", {}).items()}
        model.timesteps = manifest.get("timesteps", ())
        load_model(model.network, folder / _WEIGHTS)
        return model

    def save(self, folder: Path, **entries: Any) -> None:
        save_model(self.network, str(folder / _WEIGHTS))
        relations = self.network.relation_injection is not None
        if self.layering:
            entries["layering"] = {name: one.model_dump(exclude_defaults=True) for name, one in self.layering.items()}
        if self.timesteps:
            entries["timesteps"] = list(self.timesteps)
        network = self.config.model_dump(exclude={"additions"} if self.config.additions == _USUAL_ADDITIONS else None)
        write_manifest(folder, network=network, codec=asdict(self.codec), relations=relations, **entries)

    @staticmethod
    def domains_in(manifest: dict[str, Any]) -> Sequence[str]:
        return [] if "skipped" in manifest else manifest["codec"]["domains"]

    @staticmethod
    def sampling_in(params: Path, *, for_design: bool) -> SamplerParams:
        sampler = SamplerParams.load(params)
        if not for_design:
            return sampler
        design = DesignParams.load(params)
        own = {"steps": design.steps or sampler.steps, "temperature": design.temperature * sampler.temperature}
        return sampler.model_copy(update=own | {"compile": False})  # compiling takes longer than a poster

    @property
    def picture_side(self) -> int:
        return max(self.picture_size)

    @property
    def has_traits(self) -> bool:
        return "element_traits" in self.config.additions

    @property
    def places_photos(self) -> bool:
        return self.has_traits and PHOTO in self.codec.labels

    def traits(self, brief: Brief, order: list[int] | None = None) -> torch.Tensor:
        """A row for each slot. `order` gives the element in each, and by default is the brief's own."""
        traits = torch.zeros(self.codec.slots, TRAITS * self.has_traits)
        if self.has_traits:
            traits[: len(brief.elements)] = torch.from_numpy(traits_of(brief)[slice(None) if order is None else order])
        return traits

    def objection(self, brief: Brief) -> str | None:
        return self.codec.objection(brief)

    def generate(self, briefs: Sequence[Brief], sampler: SamplerParams, seed: Seed) -> list[Layout]:
        """One raw sample for each brief, under whatever mix of constraints it has. Each has noise of its own."""
        rngs = generators(seed, len(briefs))
        shape = (len(self.timesteps) or sampler.steps, self.codec.slots, self.codec.classes + 4)

        def start(row: int) -> tuple[Tensor, float]:
            return torch.from_numpy(rngs[row].standard_normal(shape, dtype=np.float32)), rngs[row].random()

        def draw(denoise: Denoiser, noise: Tensor) -> SlotBatch:
            if self.timesteps:
                return sample_distilled(denoise, noise.transpose(0, 1), sampler, self.timesteps)
            return sample(denoise, noise.transpose(0, 1), sampler)

        return self._in_batches(briefs, sampler, start, draw)

    def refine(self, briefs: Sequence[Brief], rough: Sequence[Layout], sampler: SamplerParams) -> list[Layout]:
        """Takes each rough layout for x_t at `refinement_noise`. Its brief lists its elements in the same order."""
        timestep = torch.tensor([timestep_of(sampler.refinement_noise)])

        def start(row: int) -> tuple[Tensor, float]:
            return levels(timestep)[0][0] * self.codec.encode(rough[row], self.codec.slot_order(briefs[row])), 0.0

        def estimate(denoise: Denoiser, noisy: SlotBatch) -> SlotBatch:
            return denoise(noisy, timestep.expand(len(noisy)).to(noisy.device))

        return self._in_batches(briefs, sampler, start, estimate)

    def _conditions(self, briefs: Sequence[Brief], lots: Sequence[float]) -> _Conditions:
        """`lots` draw the open ones' numbers of elements. Briefs that share a canvas share its encoding."""
        device, kept_apart = self.runtime.device, self.kept_apart
        values, given, matrix = (
            torch.stack(part).to(device) for part in zip(*map(self.codec.constraints, briefs), strict=True)
        )
        distinct = {id(brief.canvas): brief.canvas for brief in briefs}
        inputs = encode_canvases(list(distinct.values()), self.picture_size)
        encoded = self.network.image_encoder(*(part[padded(range(len(distinct)))].to(device) for part in inputs))
        rows = {key: row for row, key in enumerate(distinct)}
        own = [rows[id(brief.canvas)] for brief in briefs]
        traits = torch.stack([self.traits(brief, self.codec.slot_order(brief)) for brief in briefs]).to(device)
        canvas = EncodedCanvas(encoded.tokens[own], encoded.condition[own], encoded.saliency[own], traits)
        values, given = with_drawn_count(self.network, canvas, values, given, values.new_tensor(lots))
        # What lies on what in a guide's design does so on purpose.
        apart = torch.stack([kept_apart[one.domain] & (not one.canvas.guide) for one in briefs]).to(device)
        return _Conditions(values, given, matrix, apart, *canvas)

    def _denoiser(self, conditions: _Conditions, sampler: SamplerParams) -> Denoiser:
        """The estimate of the clean slots."""
        (values, given, matrix, apart), canvas = conditions[:4], EncodedCanvas(*conditions[4:])
        injection = self.network.relation_injection
        relations = injection(matrix) if injection is not None and matrix.any() else None
        network = self._compiled if sampler.compile and self.runtime.device.type == "cuda" else self.network

        def denoise(noisy: SlotBatch, timesteps: Tensor) -> SlotBatch:
            with self.runtime.sampling_precision():
                return torch.where(given, values, network(noisy, timesteps, canvas, values, given, relations))

        def steer(noisy: SlotBatch, timesteps: Tensor) -> SlotBatch:
            estimate, is_related = denoise(noisy, timesteps), relations is not None
            return steered(estimate, timesteps, given, matrix, apart, sampler.steering, has_relations=is_related)

        return steer if sampler.steering else denoise

    @property
    def container_classes(self) -> list[int]:
        """As slots number them."""
        known = [self.layering.get(domain, PLAIN) for domain in self.codec.domains]
        labels = enumerate(self.codec.labels, start=1)
        return [number for number, label in labels if any(one.role_of(label) == "container" for one in known)]

    @property
    def kept_apart(self) -> dict[str, torch.Tensor]:
        """For each domain, the pairs of classes whose boxes may not lie on each other."""
        one_of_each = Brief(canvas={"width": 1, "height": 1}, elements=[{"label": one} for one in self.codec.labels])
        tables = {}
        for domain in self.codec.domains:
            conventions = self.layering.get(domain, PLAIN)
            layered = conventions.may_hold(one_of_each) | conventions.may_overlap(self.codec.labels)
            tables[domain] = torch.from_numpy(np.pad(~(layered | layered.T), (1, 0)))
        return tables

    @cached_property
    def _compiled(self) -> Any:
        """A step is hundreds of small kernels, which a CUDA graph launches as one.

        Without `fullgraph`, a shape past Dynamo's limit of recompilations runs uncompiled, and does not raise.
        """
        return torch.compile(self.network, mode="reduce-overhead")

    @torch.no_grad()
    def _in_batches(
        self,
        briefs: Sequence[Brief],
        sampler: SamplerParams,
        start: Callable[[int], tuple[Tensor, float]],
        solve: Callable[[Denoiser, Tensor], SlotBatch],
    ) -> list[Layout]:
        """`start` gives a row's input to `solve`, and its lot.

        On a CPU, rows go together only if they have the same shape, so that a result is the same in any company.
        """
        layouts, device = dict[int, Layout](), self.runtime.device
        size, on_cpu = _BATCH_SIZES[device.type], device.type == "cpu"
        shapes = [on_cpu and (one.is_open or len(one.elements), one.is_open, bool(one.relations)) for one in briefs]
        for rows in batches_of(shapes, size):
            inputs, lots = zip(*map(start, rows), strict=True)
            with self.runtime.sampling_precision():
                conditions = self._conditions([briefs[row] for row in rows], lots)
            counts = is_given_empty(conditions.values, conditions.given).sum(dim=1) * on_cpu
            for places in batches_of(counts.tolist(), size):
                denoise = self._denoiser(_Conditions(*(part[padded(places)] for part in conditions)), sampler)
                solved = solve(denoise, torch.stack([inputs[place] for place in padded(places)]).to(device)).cpu()
                for place, slots in zip(places, solved, strict=False):
                    layouts[rows[place]] = self.codec.decode(briefs[rows[place]], slots)
        return [layouts[row] for row in range(len(briefs))]
