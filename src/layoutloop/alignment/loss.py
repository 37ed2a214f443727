import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import logsigmoid

Pairs = Float[Tensor, "pairs"]


def dmpo_loss(log_ratio_gap: Pairs, delta: Pairs, beta: float, margin: float | str = "dynamic") -> Pairs:
    """Uni-Layout Eq. 7. `delta` is the gap between the evaluator's probabilities; `beta` does not scale the margin."""
    return -logsigmoid(beta * log_ratio_gap - (2 * torch.sinh(delta) if isinstance(margin, str) else margin))
