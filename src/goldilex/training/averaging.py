"""Averaging the weights of several checkpoints."""

from collections.abc import Iterable, Mapping

from torch import Tensor


def average_weights(checkpoints: Iterable[Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Return the mean of each weight, summed in float64. Integers come from the last checkpoint."""
    sums: dict[str, Tensor] = {}
    checkpoint_count = 0
    for weights in checkpoints:
        checkpoint_count += 1
        for name, weight in weights.items():
            sums[name] = sums.get(name, 0) + weight.double()
    return {
        name: (sums[name] / checkpoint_count).to(weight.dtype)
        if weight.is_floating_point()
        else weight
        for name, weight in weights.items()
    }
