"""The loss on the dev set, in a unit that does not depend on the vocabulary."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from goldilex.models.batching import collate_pairs
from goldilex.models.transformer import Transformer
from goldilex.tokenization.special_ids import UNK
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.training.sampler import BatchSampler, EncodedPairs

BATCH_TOKENS = {"cpu": 4000, "cuda": 32_000}


class DevLoss(NamedTuple):
    nats_per_piece: float
    bits_per_byte: float


class DevSet:
    """Cross-entropy without smoothing. An <unk> label adds neither loss nor bytes."""

    def __init__(
        self, pairs: EncodedPairs, target_vocabulary: Vocabulary, device: torch.device
    ) -> None:
        sampler = BatchSampler(pairs, BATCH_TOKENS[device.type])
        self.batches = [collate_pairs(*sampler.get_batch(n), device) for n in range(len(sampler))]
        self.piece_count = pairs.target_token_count - int((pairs.target.ids == UNK).sum())
        byte_lengths = target_vocabulary.get_piece_byte_lengths()
        self.byte_count = max(1, int(byte_lengths[pairs.target.ids].sum()))

    @torch.no_grad()
    def compute_loss(
        self,
        model: Transformer,
        shard: slice = slice(None),
        sum_over_ranks: Callable[[Tensor], float] = float,
    ) -> DevLoss:
        """In a distributed run, each rank evaluates its `shard` of the batches."""
        was_training = model.training
        model.eval()
        total = model.output_projection.new_zeros((), dtype=torch.float64)
        for batch in self.batches[shard]:
            total -= model.compute_log_probs(batch).masked_fill(batch.labels == UNK, 0).sum()
        model.train(was_training)
        nats = sum_over_ranks(total)
        return DevLoss(nats / self.piece_count, nats / math.log(2) / self.byte_count)
