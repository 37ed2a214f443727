"""The MM-DiT block: streams with weights of their own that meet in one attention (UniLayDiff Eq. 3 and 4)."""

from collections.abc import Sequence

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import layer_norm, scaled_dot_product_attention, silu

Tokens = Float[Tensor, "batch tokens width"]
Condition = Float[Tensor, "batch width"]


def attend(projected: Float[Tensor, "batch tokens 3*width"], heads: int, bias: Tensor | None = None) -> Tokens:
    """Eq. 3, and with a `bias` Eq. 5."""
    query, key, value = rearrange(projected, "b n (three h d) -> three b h n d", three=3, h=heads)
    # On a CPU the fused kernel trains the slower, but only its rounding is the same at every place in a batch.
    if projected.is_cuda or not torch.is_grad_enabled():
        mixed = scaled_dot_product_attention(query, key, value, None if bias is None else bias.to(query.dtype))
    else:
        logits = query @ key.mT * query.shape[-1] ** -0.5
        mixed = (logits if bias is None else logits + bias).softmax(dim=-1) @ value
    return rearrange(mixed, "b h n d -> b n (h d)")


def feed_forward(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, hidden), nn.SiLU(), nn.Linear(hidden, width))


def modulated(tokens: Tokens, shift: Tensor, scale: Tensor) -> Tokens:
    return torch.addcmul(shift, layer_norm(tokens, tokens.shape[-1:]).to(shift.dtype), 1 + scale)


class Modulation(nn.Linear):
    """adaLN-Zero: shifts, scales and gates from the conditioning vector, all zero at the start."""

    def __init__(self, condition_width: int, width: int, parts: int) -> None:
        super().__init__(condition_width, parts * width)
        self.parts = parts
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def split(self, condition: Condition) -> tuple[Tensor, ...]:
        return self(silu(condition))[:, None].chunk(self.parts, dim=-1)


class Stream(nn.Module):
    """One modality's half of a block. A context that nothing reads afterwards is not `updated`."""

    def __init__(self, width: int, condition_width: int, attention_width: int, hidden: int, updated: bool) -> None:
        super().__init__()
        self.modulation = Modulation(condition_width, width, 6 if updated else 2)
        self.qkv = nn.Linear(width, 3 * attention_width)
        self.updated = updated
        if updated:
            self.out = nn.Linear(attention_width, width)
            self.feed_forward = feed_forward(width, hidden)

    def update(self, tokens: Tokens, attended: Tokens, modulation: tuple[Tensor, ...]) -> Tokens:
        if not self.updated:
            return tokens
        attention_gate, shift, scale, gate = modulation[2:]
        tokens = tokens + attention_gate * self.out(attended)
        return tokens + gate * self.feed_forward(modulated(tokens, shift, scale))


def joint_attention(
    streams: Sequence[Stream],
    modalities: Sequence[Tokens],
    condition: Condition,
    heads: int,
    bias: Tensor | None = None,
) -> list[Tokens]:
    """Eq. 4: each modality is projected by its own stream, and all their tokens attend to one another."""
    modulations = [one.modulation.split(condition) for one in streams]
    parts = list(zip(streams, modalities, modulations, strict=True))
    projected = torch.cat([one.qkv(modulated(tokens, *own[:2])) for one, tokens, own in parts], dim=1)
    attended = attend(projected, heads, bias).split([tokens.shape[1] for tokens in modalities], dim=1)
    return [one.update(tokens, heard, own) for (one, tokens, own), heard in zip(parts, attended, strict=True)]


class JointBlock(nn.Module):
    def __init__(self, layout: Stream, context: Stream, heads: int) -> None:
        super().__init__()
        self.layout, self.context, self.heads = layout, context, heads

    def forward(
        self, layout: Tokens, context: Tokens, condition: Condition, bias: Tensor | None = None
    ) -> list[Tokens]:
        return joint_attention((self.layout, self.context), (layout, context), condition, self.heads, bias)


class EncoderBlock(nn.Module):
    """A block of the ViT."""

    def __init__(self, width: int, attention_width: int, hidden: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * attention_width))
        self.out = nn.Linear(attention_width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), *feed_forward(width, hidden))

    def forward(self, tokens: Tokens) -> Tokens:
        tokens = tokens + self.out(attend(self.qkv(tokens), self.heads))
        return tokens + self.feed_forward(tokens)
