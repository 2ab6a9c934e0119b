"""The model's input. The host computes every index, so the model has no data-dependent shape."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from goldilex.models.layout import Layout, PackedLayout
from goldilex.models.ops.linear import HAS_AVX512_ONEDNN
from goldilex.tokenization.sequences import IntArray, Sequences
from goldilex.tokenization.special_ids import BOS, EOS, PAD

# oneDNN compiles a kernel for each distinct matrix size.
TOKEN_COUNT_MULTIPLE = 64 if HAS_AVX512_ONEDNN else 4


class TokenBatch(NamedTuple):
    """One side of a batch. Attention arranges its tokens in a [rows, length] grid.

    A segment id numbers a sentence within its row, and is 0 for padding.
    """

    token_ids: Tensor  # [tokens]
    positions: Tensor  # [tokens], within each sentence
    key_segments: Tensor  # [rows, length]
    query_segments: Tensor  # [rows, length], or [rows, 1] if each row has one sentence
    layout: Layout

    @property
    def length(self) -> int:
        return self.key_segments.size(1)


class Batch(NamedTuple):
    source: TokenBatch
    decoder_input: TokenBatch
    labels: Tensor  # [target tokens]


def create_batch(source: TokenBatch, target: TokenBatch) -> Batch:
    """Shift `target` right by one position for teacher forcing."""
    shifted_ids = target.token_ids.roll(1).masked_fill_(target.positions == 0, BOS)
    return Batch(source, target._replace(token_ids=shifted_ids), target.token_ids)


def collate_pairs(sources: Sequences, targets: Sequences, device: torch.device) -> Batch:
    return create_batch(collate_sequences(sources, device), collate_sequences(targets, device))


def collate_sequences(sequences: Sequences, device: torch.device) -> TokenBatch:
    """Concatenate the sequences, each with </s>, and add at least one padding token.

    Each sequence gets its own row of the attention grid.
    """
    lengths = sequences.lengths + 1
    is_real = np.arange(lengths.max()) < lengths[:, None]  # [rows, length]
    token_count = int(lengths.sum())
    padding = 0, TOKEN_COUNT_MULTIPLE - token_count % TOKEN_COUNT_MULTIPLE
    token_ids, cell_indices, token_indices, segments = (
        torch.from_numpy(array).to(device, torch.int64)
        for array in (
            np.pad(append_eos(sequences), padding, constant_values=PAD),
            np.pad(np.flatnonzero(is_real), padding),
            np.where(is_real, is_real.cumsum().reshape(is_real.shape) - 1, token_count),
            is_real,
        )
    )
    layout = PackedLayout(cell_indices, token_indices, token_count)
    return TokenBatch(token_ids, cell_indices % is_real.shape[1], segments, segments[:, :1], layout)


def append_eos(sequences: Sequences) -> IntArray:
    """Return the concatenated ids, with </s> after each sequence."""
    return np.insert(sequences.ids, sequences.offsets[1:], EOS)
