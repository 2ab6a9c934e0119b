"""An embedding whose gradient is accumulated in float32."""

from typing import Any

import torch
from torch import Tensor, nn


class Embedding(nn.Embedding):
    def forward(self, input: Tensor) -> Tensor:
        if self.weight.dtype != torch.bfloat16:
            return super().forward(input)
        return _Bfloat16Lookup.apply(self.weight, input)


class _Bfloat16Lookup(torch.autograd.Function):
    """torch accumulates this gradient in bfloat16, where a sum of ones saturates at 256."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, token_ids: Tensor) -> Tensor:
        ctx.save_for_backward(token_ids)
        ctx.vocabulary_size = len(weight)
        return nn.functional.embedding(token_ids, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        summed = torch.ops.aten.embedding_dense_backward(
            gradient.float(), *ctx.saved_tensors, ctx.vocabulary_size, -1, False
        )
        return summed.bfloat16(), None
