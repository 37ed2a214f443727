"""The noise schedule, for training and sampling alike, and the DDIM step."""

from functools import cache

from diffusers import DDIMScheduler
from jaxtyping import Float, Int
from torch import Tensor

TIMESTEPS = 1000

Level = Float[Tensor, "batch 1 1"]


@cache
def alpha_bars() -> Float[Tensor, "timesteps"]:
    return DDIMScheduler(TIMESTEPS, beta_schedule="squaredcos_cap_v2").alphas_cumprod


def levels(timesteps: Int[Tensor, "batch"]) -> tuple[Level, Level]:
    """The factors of the clean layout and of the noise in x_t."""
    alpha_bar = alpha_bars().to(timesteps.device)[timesteps, None, None]
    return alpha_bar.sqrt(), (1 - alpha_bar).sqrt()


def timesteps_at(shares: Tensor, low_noise_bias: float) -> Int[Tensor, "batch"]:
    """Maps 0..1 to timesteps. A bias above 1 crowds them at low noise, where neighbouring boxes part."""
    return ((TIMESTEPS - 1) * shares**low_noise_bias).round().long()


def ddim_step(noisy: Tensor, clean: Tensor, now: Tensor, then: Tensor, eta: float, fresh_noise: Tensor) -> Tensor:
    """Song et al. 2021, Eq. 12. diffusers' own step takes evenly spaced timesteps only."""
    (signal, noise), (next_signal, next_noise) = levels(now), levels(then)
    fresh = eta * next_noise / noise * (1 - (signal / next_signal) ** 2).sqrt()
    kept = (next_noise**2 - fresh**2).clamp(min=0).sqrt()
    return next_signal * clean + kept * (noisy - signal * clean) / noise + fresh * fresh_noise
