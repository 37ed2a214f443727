"""From noise to slots. The picture and the relations are encoded before the loop, not in it."""

from collections.abc import Callable, Sequence

import torch
from jaxtyping import Float, Int
from torch import Tensor

from layoutloop.diffusion.network import SlotBatch
from layoutloop.diffusion.noise import ddim_step, extrapolate, timesteps_at
from layoutloop.params.diffusion import SamplerParams

Denoiser = Callable[[SlotBatch, Int[Tensor, "batch"]], SlotBatch]
Noise = Float[Tensor, "steps batch slots channels"]

# After a long step the estimate is still off, which takes the place of some of the noise.
_NOISE_OF_LONG_STEPS = 0.85


def paper_sampler(sampler: SamplerParams) -> SamplerParams:
    """UniLayDiff B.3: deterministic DDIM, in 100 even steps."""
    return sampler.model_copy(
        update={"steps": 100, "order": 1, "low_noise_bias": 1.0, "eta": 0.0, "temperature": 1.0, "steering": 0.0}
    )


def schedule(sampler: SamplerParams) -> list[int]:
    return timesteps_at(torch.linspace(1, 0, sampler.steps), sampler.low_noise_bias).unique_consecutive().tolist()


def sample_distilled(denoise: Denoiser, noise: Noise, sampler: SamplerParams, timesteps: Sequence[int]) -> SlotBatch:
    """A distilled model has timesteps of its own, and one way to step between them."""
    noise = torch.cat([noise[:1], _NOISE_OF_LONG_STEPS * noise[1:]])
    return sample(denoise, noise, sampler.model_copy(update={"order": 2, "eta": 1.0}), timesteps)


def sample(denoise: Denoiser, noise: Noise, sampler: SamplerParams, timesteps: Sequence[int] = ()) -> SlotBatch:
    """Starts from the first of `noise`, and takes each step's fresh noise from the others."""
    timesteps, noise = timesteps or schedule(sampler), sampler.temperature * noise
    slots, estimates = noise[0], list[SlotBatch]()
    for step, now in enumerate(timesteps):
        # Clamped, since an error at the first steps is multiplied many times over.
        clean = denoise(slots, torch.full((len(slots),), now, device=slots.device)).clamp(-1, 1)
        estimates.append(clean)
        if step + 1 < len(timesteps):
            if sampler.order == 2 and step:
                clean = extrapolate(clean, estimates[-2], *timesteps[step - 1 : step + 2])
            slots = ddim_step(slots, clean, now, timesteps[step + 1], sampler.eta, noise[step + 1])
    return estimates[-1]
