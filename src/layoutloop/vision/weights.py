"""The weights of a model that transformers saved, for a forward pass without that library."""

from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import conv2d, layer_norm, linear


class Weights(dict[str, Tensor]):
    """Each method applies the layer of that name."""

    @classmethod
    def load(cls, file: Path, prefix: str = "") -> "Weights":
        """In fp32. The names lose the prefix."""
        return cls({name.removeprefix(prefix): one.float() for name, one in load_file(file).items()})

    def linear(self, tokens: Tensor, name: str) -> Tensor:
        return linear(tokens, *self._of(name))

    def layer_norm(self, tokens: Tensor, name: str, epsilon: float) -> Tensor:
        return layer_norm(tokens, tokens.shape[-1:], *self._of(name), epsilon)

    def embed_patches(self, pixels: Tensor, name: str, patch_size: int) -> Tensor:
        return conv2d(pixels, *self._of(name), stride=patch_size)

    def _of(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self[f"{name}.weight"], self.get(f"{name}.bias")
