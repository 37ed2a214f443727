"""The noise schedule, for training and sampling alike, and the sampler's step."""

import math
from functools import cache
from itertools import pairwise

import torch
from jaxtyping import Float, Int
from torch import Tensor

TIMESTEPS = 1000

_COSINE_OFFSET = 0.008
_LARGEST_BETA = 0.999

Level = Float[Tensor, "batch 1 1"]


@cache
def alpha_bars() -> Float[Tensor, "timesteps"]:
    """The cosine schedule of Nichol and Dhariwal 2021, Eq. 17. Trained weights depend on its rounding."""
    angles = ((step / TIMESTEPS + _COSINE_OFFSET) / (1 + _COSINE_OFFSET) * math.pi / 2 for step in range(TIMESTEPS + 1))
    curve = [math.cos(angle) ** 2 for angle in angles]
    betas = torch.tensor([1 - after / before for before, after in pairwise(curve)], dtype=torch.float32)
    return (1 - betas.clamp(max=_LARGEST_BETA)).cumprod(dim=0)


def levels(timesteps: Int[Tensor, "batch"], schedule: Tensor | None = None) -> tuple[Level, Level]:
    """The factors of the clean layout and of the noise in x_t. `schedule` is `alpha_bars()` on their device."""
    alpha_bar = (alpha_bars() if schedule is None else schedule)[timesteps, None, None]
    return alpha_bar.sqrt(), (1 - alpha_bar).sqrt()


def timesteps_at(shares: Tensor, low_noise_bias: float) -> Int[Tensor, "batch"]:
    """Maps 0..1 to timesteps. A bias above 1 crowds them at low noise, where neighbouring boxes part."""
    return ((TIMESTEPS - 1) * shares**low_noise_bias).round().long()


def timestep_of(deviation: float) -> int:
    """Where the noise has that deviation, in shares of the canvas. A slot's geometry spans two units."""
    return int((((1 - alpha_bars()) / alpha_bars()).sqrt() - 2 * deviation).abs().argmin())


def _levels_at(timestep: int) -> tuple[float, float]:
    alpha_bar = float(alpha_bars()[timestep])
    return alpha_bar**0.5, (1 - alpha_bar) ** 0.5


def ddim_step(noisy: Tensor, clean: Tensor, now: int, then: int, eta: float, fresh_noise: Tensor) -> Tensor:
    """Song et al. 2021, Eq. 12. The timesteps may be unevenly spaced."""
    (signal, noise), (next_signal, next_noise) = _levels_at(now), _levels_at(then)
    fresh = eta * next_noise / noise * (1 - (signal / next_signal) ** 2) ** 0.5
    kept = max(next_noise**2 - fresh**2, 0) ** 0.5
    return next_signal * clean + kept / noise * (noisy - signal * clean) + fresh * fresh_noise


def extrapolate(clean: Tensor, earlier_clean: Tensor, earlier: int, now: int, then: int) -> Tensor:
    """DPM-Solver++(2M), Lu et al. 2022: the estimate halfway through the step, which makes DDIM second-order."""
    first, second, third = torch.logit(alpha_bars()[[earlier, now, then]].double()).tolist()
    return clean + (third - second) / (2 * (second - first)) * (clean - earlier_clean)
