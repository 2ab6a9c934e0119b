"""Matrix products, dispatched to the faster of torch's two CPU libraries."""

from typing import Any

import torch
from torch import Tensor, nn

# torch sends float32 products to MKL, which does not use AVX-512 on AMD processors. oneDNN does,
# and is over twice as fast there.
HAS_AVX512_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
MIN_MULTIPLICATION_COUNT = 2_000_000  # Below this, oneDNN's call overhead dominates.


def apply_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `x @ weight.T + bias`, for a matrix `x`."""
    if not _can_use_onednn(x) or len(x) * weight.numel() < MIN_MULTIPLICATION_COUNT:
        return nn.functional.linear(x, weight, bias)
    if torch.is_grad_enabled():
        return _OnednnLinear.apply(x, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def compute_weight_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    """Return `gradient.T @ x`. oneDNN copies its first operand, so that is the smaller one."""
    if _can_use_onednn(x) and x.size(1) < gradient.size(1):
        return apply_linear(x.T, gradient.T).T
    return apply_linear(gradient.T, x.T)


def get_logit_chunk_size(states: Tensor) -> int:
    """Return the number of tokens to project at once. On the CPU, the logits stay in cache."""
    return 768 if states.is_cpu else 8192


def _can_use_onednn(x: Tensor) -> bool:
    return HAS_AVX512_ONEDNN and x.is_cpu and x.dtype == torch.float32


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return apply_linear(input, self.weight, self.bias)


class _OnednnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return apply_linear(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        bias_gradient = gradient.sum(0) if ctx.needs_input_grad[2] else None
        return apply_linear(gradient, weight.T), compute_weight_gradient(gradient, x), bias_gradient
