"""The keys and values that incremental decoding keeps between steps."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag


class KeyValues(NamedTuple):
    keys: Tensor  # [rows, heads, length, head width]
    values: Tensor


class KVCache:
    """One attention sublayer's keys and values, in append-only tables of head vectors.

    A hypothesis holds only the indices of the vectors that it attends to, so extending, duplicating
    or discarding one copies no keys or values.
    """

    def __init__(self, initial: KeyValues) -> None:
        self.tables = [tensor.flatten(0, 2) for tensor in initial]  # [capacity, head width] each
        self.vector_count = len(self.tables[0])
        indices = torch.arange(self.vector_count, device=initial.keys.device)
        self.indices = indices.view(initial.keys.shape[:3])  # [hypotheses, heads, length]

    def append_step(self, step: KeyValues) -> KVCache:
        """Append one position to each hypothesis. The tables grow geometrically."""
        start, end = self.vector_count, self.vector_count + step.keys.shape[:3].numel()
        for index, (table, tensor) in enumerate(zip(self.tables, step, strict=True)):
            if end > len(table):
                self.tables[index] = table.new_empty(2 * end, table.size(1))
                self.tables[index][:start] = table[:start]
            self.tables[index][start:end] = tensor.flatten(0, 2)
        indices = torch.arange(start, end, device=self.indices.device).view(step.keys.shape[:3])
        self.indices, self.vector_count = torch.cat([self.indices, indices], 2), end
        return self

    def compute_attention(self, queries: Tensor, mask: Tensor) -> Tensor:
        """`queries` and the result are [hypotheses, heads, 1, head width]."""
        keys, values = self.tables
        # With one query per row, these are faster than a batch of small matrix products.
        products = embedding(self.indices, keys).mul_(queries).sum(3)[:, :, None]
        weights = torch.add(mask, products, alpha=queries.size(3) ** -0.5).softmax(3)
        return embedding_bag(
            self.indices.flatten(0, 1), values, mode="sum", per_sample_weights=weights.flatten(0, 2)
        ).view(queries.shape)

    def select_hypotheses(self, parents: Tensor) -> None:
        self.indices = self.indices.index_select(0, parents)


@dataclass
class DecoderState:
    """Each hypothesis is one row, whichever sentence it belongs to."""

    self_attention_caches: list[KVCache]  # One for each decoder layer.
    cross_attention_caches: list[KVCache]
    encoder_mask: Tensor  # [hypotheses, 1, 1, source length]
    position: int = 0

    @classmethod
    def create(cls, encoder_key_values: list[KeyValues], encoder_mask: Tensor) -> DecoderState:
        """Return the state of one empty hypothesis for each sentence."""
        empty = KeyValues(*(tensor[:, :, :0] for tensor in encoder_key_values[0]))
        caches = [KVCache(empty) for _ in encoder_key_values]
        return cls(caches, list(map(KVCache, encoder_key_values)), encoder_mask)

    def select_hypotheses(self, parents: Tensor) -> None:
        """`parents` is [new hypotheses]: the hypothesis that each one extends."""
        self.encoder_mask = self.encoder_mask.index_select(0, parents)
        for cache in self.self_attention_caches + self.cross_attention_caches:
            cache.select_hypotheses(parents)
