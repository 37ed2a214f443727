"""A key-value cache that grows without copying."""

from typing import Any

from torch import Tensor
from transformers.cache_utils import Cache, DynamicLayer


class _RoomyLayer(DynamicLayer):
    """DynamicLayer copies its whole content for every token, and StaticLayer attends to all its empty room."""

    def __init__(self, room: int) -> None:
        super().__init__()
        self.room = room

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(keys, values)
            self.stores = [new.new_empty(*new.shape[:2], self.room, new.shape[3]) for new in (keys, values)]
        start = self.get_seq_length()
        end = start + keys.shape[2]
        self.stores[0][:, :, start:end], self.stores[1][:, :, start:end] = keys, values
        self.keys, self.values = self.stores[0][:, :, :end], self.stores[1][:, :, :end]
        return self.keys, self.values


def roomy_cache(model: Any, tokens: int) -> Cache:
    return Cache([_RoomyLayer(tokens) for _ in range(model.config.get_text_config().num_hidden_layers)])
