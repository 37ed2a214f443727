"""Gives a trained diffusion model further classes, slots and inputs, and keeps all that it learned."""

import torch
from torch import Tensor

from layoutloop.diffusion.codec import SlotCodec
from layoutloop.diffusion.model import LayoutDiffusion

_NOISE = 0.1
# In log-odds: the model seldom chooses a new class until it has been trained on it.
_RARITY = 4.0


def grown(earlier: LayoutDiffusion, wanted: SlotCodec, *, with_traits: bool = False) -> LayoutDiffusion:
    """A new class starts near the mean of the known ones, and a new slot near the last."""
    old = earlier.codec
    codec = SlotCodec(
        sorted({*old.domains, *wanted.domains}), sorted({*old.labels, *wanted.labels}), max(old.slots, wanted.slots)
    )

    def near(row: Tensor) -> Tensor:
        return row + _NOISE * row.square().mean().sqrt() * torch.randn_like(row)

    def widened(rows: Tensor, new: Tensor | None = None) -> Tensor:
        """The first rows stand for the classes, from the empty one on. Any others stay at the end."""
        known = dict(zip(old.labels, rows[1 : old.classes], strict=True))
        mean = rows[1 : old.classes].mean(dim=0)
        labelled = [known.get(label, near(mean) if new is None else new) for label in codec.labels]
        return torch.stack([rows[0], *labelled, *rows[old.classes :]])

    weights = earlier.network.state_dict()
    values, flags = weights["mask_entries.weight"].T.chunk(2)
    bias, slots = weights["final.bias"], weights["slot"]
    weights |= {
        "layout_class.weight": widened(weights["layout_class.weight"].T).T,
        # A slot's class flags are all set together, so a new one must add nothing to their sum.
        "mask_entries.weight": torch.cat([widened(values), widened(flags, torch.zeros_like(flags[0]))]).T,
        "final.weight": widened(weights["final.weight"]),
        "final.bias": widened(bias, bias[1 : old.classes].mean() - _RARITY),
        "slot": torch.stack([*slots, *(near(slots[-1]) for _ in range(old.slots, codec.slots))]),
    }
    more = ["element_traits"] if with_traits and not earlier.has_traits else []
    config = earlier.config.model_copy(update={"additions": [*earlier.config.additions, *more]})
    model = LayoutDiffusion(config, codec, earlier.runtime)
    if earlier.network.relation_injection is not None:
        model.network.add_relation_injection()
    model.network.load_state_dict(model.network.state_dict() | weights)
    return model
