"""A key-value cache that appends in place."""

from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer

SPARE_TOKENS = 128


class _PreallocatedCacheLayer(DynamicLayer):
    """A cache layer with buffers that have `SPARE_TOKENS` of extra capacity.

    `DynamicLayer` copies all keys and values for every new token, which takes 40% of the generation time on a CPU.
    Tensors have the shape (batch, heads, tokens, head dimension).
    """

    keys: torch.Tensor
    values: torch.Tensor
    _key_buffer: torch.Tensor
    _value_buffer: torch.Tensor

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """Append `keys` and `values`, and return views of all the cached ones."""
        start = self.get_seq_length()
        end = start + keys.shape[-2]
        if not self.is_initialized:
            self.lazy_initialization(keys, values)
        if not start or end > self._key_buffer.shape[-2] or len(keys) != len(self._key_buffer):
            self._key_buffer = _allocate_buffer(keys, end + SPARE_TOKENS)
            self._value_buffer = _allocate_buffer(values, end + SPARE_TOKENS)
            if start:
                # A cached prefix with a batch size of 1 is broadcast to every row.
                self._key_buffer[:, :, :start] = self.keys
                self._value_buffer[:, :, :start] = self.values
        self._key_buffer[:, :, start:end] = keys
        self._value_buffer[:, :, start:end] = values
        self.keys = self._key_buffer[:, :, :end]
        self.values = self._value_buffer[:, :, :end]
        return self.keys, self.values


def create_preallocated_cache() -> Cache:
    """Create an empty cache. A prefix that is computed for one row is copied to all rows of the next batch."""
    return Cache(layer_class_to_replicate=_PreallocatedCacheLayer)


def _allocate_buffer(states: torch.Tensor, token_capacity: int) -> torch.Tensor:
    """Allocate an uninitialized tensor like `states`, with `token_capacity` positions."""
    batch_size, head_count, _, head_dimension = states.shape
    return states.new_empty(batch_size, head_count, token_capacity, head_dimension)
