"""Batches with few distinct shapes, so that one CUDA graph per shape can replay every update.

Several sentences share each row, and block-diagonal attention masks keep them apart. The pairs,
the loss and the gradient are those of the same batch with one sentence per row.
"""

import numpy as np
from torch import Tensor

from goldilex.models.batching import Batch, TokenBatch, append_eos, create_batch
from goldilex.models.layout import GridLayout
from goldilex.tokenization.sequences import IntArray
from goldilex.tokenization.special_ids import PAD
from goldilex.training.sampler import EncodedPairs

# The last fits MAX_SEQUENCE_LENGTH and </s>.
ROW_LENGTHS = (128, 256, 576)
MIN_SENTENCES_PER_ROW = 4  # With fewer, the unused end of a row is a large part of it.
ROW_COUNT_BITS = 4  # Rounding up to this many significant bits adds at most an eighth.


def pack_pairs(pairs: EncodedPairs) -> IntArray:
    """Return [2 sides, 3, rows, length]: token ids, positions and segment ids."""
    lengths = np.stack([side.lengths + 1 for side in pairs])  # [2, pairs]
    preferred_length = MIN_SENTENCES_PER_ROW * lengths.max()
    row_length = next((n for n in ROW_LENGTHS if n >= preferred_length), ROW_LENGTHS[-1])
    starts = _assign_cells(lengths, row_length)
    row_count = int(starts[0, -1]) // row_length + 1
    row_count += -row_count % 2 ** max(0, row_count.bit_length() - ROW_COUNT_BITS)

    packed = np.zeros((2, 3, row_count * row_length), np.int64)
    packed[:, 0] = PAD
    for output, side, side_lengths, side_starts in zip(packed, pairs, lengths, starts, strict=True):
        segments = np.repeat(np.arange(len(side)), side_lengths)
        positions = np.arange(len(segments)) - (side_lengths.cumsum() - side_lengths)[segments]
        output[:, side_starts[segments] + positions] = append_eos(side), positions, segments + 1
    return packed.reshape(2, 3, row_count, row_length)


def _assign_cells(lengths: IntArray, row_length: int) -> IntArray:
    """Next-fit bin packing, with both sides of a pair in the same row. Return [2, pairs] starts."""
    starts, source_start, target_start, row_end = [], 0, 0, row_length
    for source_length, target_length in lengths.T.tolist():
        if source_start + source_length > row_end or target_start + target_length > row_end:
            source_start = target_start = row_end
            row_end += row_length
        starts.append((source_start, target_start))
        source_start += source_length
        target_start += target_length
    return np.array(starts).T


def create_packed_batch(packed: Tensor) -> Batch:
    """View the result of `pack_pairs`, on any device, as the model's input."""
    source, target = (
        TokenBatch(ids.flatten(), positions.flatten(), segments, segments, GridLayout(len(ids)))
        for ids, positions, segments in packed
    )
    return create_batch(source, target)
