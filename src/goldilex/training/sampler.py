"""Selecting the sentence pairs of each update."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from goldilex.tokenization.sequences import IntArray, Sequences, find_batch_boundaries


class EncodedPairs(NamedTuple):
    source: Sequences
    target: Sequences

    @classmethod
    def load(cls, directory: Path, split: str) -> Self:
        return cls(*(Sequences.load(directory / f"{split}.{side}") for side in ("src", "tgt")))

    def select_pairs(self, indices: IntArray) -> EncodedPairs:
        return EncodedPairs(self.source.take(indices), self.target.take(indices))

    @property
    def lengths(self) -> IntArray:
        """The pieces of each pair's longer side, including </s>."""
        return np.maximum(self.source.lengths, self.target.lengths) + 1

    @property
    def target_token_count(self) -> int:
        """Including one </s> per pair."""
        return len(self.target.ids) + len(self.target)


class PairSource(NamedTuple):
    """A run of consecutive pairs. An epoch contains each of them `weight` times on average."""

    pair_count: int
    weight: float = 1.0


class BatchSampler:
    """Length-bucketed batches. Batch `n` depends only on `seed` and `n`, so resuming is exact.

    A batch holds at most `max_tokens` of `lengths`, which default to each pair's longer side.
    """

    def __init__(
        self,
        pairs: EncodedPairs,
        max_tokens: int,
        seed: int = 0,
        sources: Sequence[PairSource] = (),
        lengths: IntArray | None = None,
    ) -> None:
        self.pairs, self.max_tokens, self.seed = pairs, max_tokens, seed
        self.sources = sources or [PairSource(len(pairs.source))]
        self.lengths = pairs.lengths if lengths is None else lengths
        self._epoch, self._first_step, self._batches = 0, 0, self._sample_epoch(0)
        self._first_epoch_batch_count = len(self._batches)

    def __len__(self) -> int:
        """The number of batches per epoch. With fractional weights it varies slightly."""
        return self._first_epoch_batch_count

    def get_batch(self, step: int) -> EncodedPairs:
        """`step` counts from 0, across epochs."""
        if step < self._first_step:
            self._epoch, self._first_step, self._batches = 0, 0, self._sample_epoch(0)
        while step >= self._first_step + len(self._batches):
            self._epoch, self._first_step = self._epoch + 1, self._first_step + len(self._batches)
            self._batches = self._sample_epoch(self._epoch)
        return self.pairs.select_pairs(self._batches[step - self._first_step])

    def _sample_epoch(self, epoch: int) -> list[IntArray]:
        random, parts, start = np.random.default_rng([self.seed, epoch]), [], 0
        for pair_count, weight in self.sources:
            # Cycling through a permutation repeats all pairs equally often, to within one.
            sample_size = math.ceil(weight * pair_count)
            parts.append(start + np.resize(random.permutation(pair_count), sample_size))
            start += pair_count
        indices = random.permutation(np.concatenate(parts))
        indices = indices[np.argsort(self.lengths[indices], kind="stable")]
        batches = np.split(indices, find_batch_boundaries(self.lengths[indices], self.max_tokens))
        return [batches[index] for index in random.permutation(len(batches))]


def split_batch(
    batch: EncodedPairs, rank: int, world_size: int, accumulation_steps: int
) -> list[EncodedPairs]:
    """Return the micro-batches of `rank`. A small batch may leave a rank with none.

    They have nearly equal token counts, and group similar lengths to reduce attention's padding.
    """
    indices, part_count = np.argsort(batch.lengths, kind="stable"), world_size * accumulation_steps
    lengths = batch.lengths[indices]
    midpoints = lengths.cumsum() - lengths / 2
    boundaries = np.searchsorted(midpoints, np.arange(1, part_count) * lengths.sum() / part_count)
    parts = np.split(indices, boundaries)[rank::world_size]
    return [batch.select_pairs(part) for part in parts if len(part)]
