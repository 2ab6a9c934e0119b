"""Scaled dot-product attention."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

MIN_VECTORIZED_KEY_COUNT = 32  # A softmax over fewer keys underfills the CPU's vector registers.


def compute_attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, dropout: nn.Dropout
) -> Tensor:
    """Return `dropout(softmax(queries @ keys.mT / sqrt(head width) + mask)) @ values`.

    The inputs and the result are [rows, heads, length, head width].
    """
    if not queries.is_cpu:
        probability = dropout.p if dropout.training else 0.0
        return scaled_dot_product_attention(queries, keys, values, mask, probability)
    # At sentence lengths, plain matrix products are faster than the CPU's fused kernel.
    scores = torch.add(mask, queries @ keys.mT, alpha=queries.size(3) ** -0.5)
    return dropout(_apply_softmax(scores)) @ values


def _apply_softmax(scores: Tensor) -> Tensor:
    if scores.size(3) >= MIN_VECTORIZED_KEY_COUNT:
        return scores.softmax(3)
    return scores.movedim(3, 0).softmax(0).movedim(0, 3).contiguous()
