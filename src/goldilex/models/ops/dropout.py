"""Dropout with fast mask generation on the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor, nn

_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


@contextmanager
def seed_dropout(seed: int) -> Iterator[None]:
    """Derive this thread's CPU masks from `seed`, in place of torch's global generator."""
    token = _generator.set(torch.Generator().manual_seed(seed))
    try:
        yield
    finally:
        _generator.reset(token)


class Dropout(nn.Dropout):
    """Standard dropout, with an independent random sample for every element.

    On the CPU, torch generates one number at a time, which costs as much as the matrix products.
    Here one 64-bit sample serves four elements, which rounds `p` to a multiple of 2^-16.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not self._uses_numpy_mask(input):
            return super().forward(input)
        return input * self._sample_mask(input) * (1 / (1 - self.p))

    def add_residual(self, residual: Tensor, input: Tensor) -> Tensor:
        """Return `residual + self(input)`, in one pass on the CPU."""
        if not self._uses_numpy_mask(input):
            return residual + super().forward(input)
        return torch.addcmul(residual, input, self._sample_mask(input), value=1 / (1 - self.p))

    def _uses_numpy_mask(self, input: Tensor) -> bool:
        return self.training and self.p > 0 and input.is_cpu

    def _sample_mask(self, input: Tensor) -> Tensor:
        # Seeded from torch, so that a checkpoint needs only torch's random state.
        generator = np.random.SFC64(int(torch.randint(2**62, (), generator=_generator.get())))
        samples = generator.random_raw(-(-input.numel() // 4)).view(np.uint16)[: input.numel()]
        mask = torch.from_numpy((samples >= int(self.p * 2**16)).view(np.uint8))
        return mask.to(input.dtype).view(input.shape)
