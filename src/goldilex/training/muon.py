"""Muon (Jordan et al., 2024): Nesterov momentum, orthogonalized by Newton-Schulz iterations."""

from functools import reduce

import torch
from torch import Tensor

MOMENTUM = 0.95

# Coefficients of a*s + b*s^3 + c*s^5. Each is the minimax fit to 1 on the output range of the
# previous one. Together they map singular values s in [0.01, 1] to within 0.3 of 1.
NEWTON_SCHULZ = ((7.942, -22.287, 15.824), (3.588, -2.584, 0.489), (2.660, -1.913, 0.419))


def apply_muon_update(
    weights: Tensor,
    gradient: Tensor,
    momentum: Tensor,
    learning_rate: Tensor,
    weight_decay: float,
    dtype: torch.dtype,
) -> None:
    """Update `weights` and `momentum`, [matrices, rows, columns], in place.

    Unlike torch.optim.Muon, this batches matrices of one shape, and iterates in any `dtype`.
    """
    direction = gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM).to(dtype)
    step_size = learning_rate * max(1, weights.size(1) / weights.size(2)) ** 0.5
    weights.mul_(1 - learning_rate * weight_decay)
    weights.addcmul_(orthogonalize_matrices(direction), -step_size)


def orthogonalize_matrices(x: Tensor) -> Tensor:
    """Bring the singular values of each matrix of `x`, [matrices, rows, columns], near 1."""
    is_tall = x.size(1) > x.size(2)
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    # A Gram matrix squares the condition number, which is too much for bfloat16 and TF32.
    if x.is_cpu and x.dtype == torch.float32 and max(x.shape[1:]) >= 2 * min(x.shape[1:]):
        return x @ _compose_iterations(x.mT @ x) if is_tall else _compose_iterations(x @ x.mT) @ x
    for a, b, c in NEWTON_SCHULZ:
        gram = x.mT @ x if is_tall else x @ x.mT  # The smaller Gram matrix.
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, x, factor, beta=a) if is_tall else torch.baddbmm(x, factor, x, beta=a)
    return x


def _compose_iterations(gram: Tensor) -> Tensor:
    """Return the product of all iterations' factors, which needs no product with the oblong x.

    An iteration multiplies x by a polynomial of its Gram matrix, and so the Gram matrix by the
    square of that polynomial.
    """
    factors: list[Tensor] = []
    for a, b, c in NEWTON_SCHULZ:
        if factors:
            gram = factors[-1] @ gram @ factors[-1]
        factors.append(torch.baddbmm(gram, gram, gram, beta=b, alpha=c))
        factors[-1].diagonal(dim1=1, dim2=2).add_(a)
    return reduce(torch.matmul, factors)
