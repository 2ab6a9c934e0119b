"""Label-smoothed cross-entropy, fused with the output projection.

Derivation. A token with state h has logits z = W h and probabilities p = softmax(z). Its target
distribution gives u = smoothing / (V - 2) to every class but padding, and a further
g = 1 - smoothing - u to its label y. With s = u * (the sum of those classes' rows of W):

    loss = logsumexp(z) - g z_y - s.h,    where logsumexp(z) = z_y - log p_y
    d loss / d h = W^T (p - g onehot(y)) - s
    d loss / d W = (p - g onehot(y)) h^T - u h^T,    the last term in every row but padding's

The terms in u need one sum over W and one over the states, not a pass over the logits. The
gradients need only p, so `forward` computes them chunk by chunk, and stores no logits.
"""

import math
from typing import Any

import torch
from torch import Tensor

from goldilex.models.ops.linear import apply_linear, compute_weight_gradient, get_logit_chunk_size
from goldilex.tokenization.special_ids import PAD


def compute_loss_sum(
    states: Tensor, projection: Tensor, labels: Tensor, smoothing: float
) -> Tensor:
    """Return the loss in nats, summed over the labels that are not padding.

    `states` is [tokens, width], `projection` is [vocabulary, width], and `labels` is [tokens].
    """
    # A zero state adds nothing to the gradient of the projection.
    states = states * (labels != PAD)[:, None]
    return _FusedCrossEntropy.apply(states, projection, labels, smoothing)


class _FusedCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, states: Tensor, projection: Tensor, labels: Tensor, smoothing: float
    ) -> Tensor:
        uniform_mass = smoothing / (len(projection) - 2)  # u
        label_mass = 1 - smoothing - uniform_mass  # g
        projection_sum = uniform_mass * projection[PAD + 1 :].sum(0, dtype=torch.float32)  # s
        state_sum = states.sum(0, dtype=torch.float32)
        loss = -(state_sum @ projection_sum)
        state_gradient = torch.empty_like(states)
        projection_gradient = (-uniform_mass * state_sum).repeat(len(projection), 1)
        projection_gradient[PAD].zero_()

        # Equal sizes, because a short last chunk costs a full pass over the projection.
        count = math.ceil(len(states) / get_logit_chunk_size(states))
        chunks = (tensor.chunk(count) for tensor in (states, labels[:, None], state_gradient))
        for chunk, chunk_labels, chunk_gradient in zip(*chunks, strict=True):
            logits = apply_linear(chunk, projection)  # [chunk, vocabulary]
            label_logits = logits.gather(1, chunk_labels)
            probs = torch.softmax(logits, -1, out=logits) if logits.is_cpu else logits.softmax(-1)
            label_probs = probs.gather(1, chunk_labels)
            log_probs = label_probs.float().clamp(min=1e-35).log()
            token_losses = (1 - label_mass) * label_logits.float() - log_probs
            loss += (token_losses * (chunk_labels != PAD)).sum()

            logit_gradient = probs.scatter_(1, chunk_labels, label_probs - label_mass)
            torch.sub(
                apply_linear(logit_gradient, projection.T), projection_sum, out=chunk_gradient
            )
            projection_gradient += compute_weight_gradient(logit_gradient, chunk)
        ctx.save_for_backward(state_gradient, projection_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, None, None]:
        state_gradient, projection_gradient = ctx.saved_tensors
        return state_gradient * scale, projection_gradient * scale, None, None
