"""Layer normalization whose parameter gradients are accumulated in float32."""

import torch
from torch import Tensor, nn


class LayerNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and input.dtype == torch.bfloat16):
            return super().forward(input)
        # The fused CPU kernel sums the gradients of weight and bias in bfloat16.
        normalized = nn.functional.layer_norm(input, self.normalized_shape, eps=self.eps)
        return torch.addcmul(self.bias, normalized, self.weight)
