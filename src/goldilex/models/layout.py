"""Reshaping between the layers' [tokens, width] and attention's [rows, heads, length, head width].

Packing. Only attention mixes tokens; every other sublayer treats each token alone, and so can skip
padding. `PackedLayout` keeps the real tokens in a flat list, gathers them into the padded grid
before attention, and gathers the result back. On real tokens the two gathers are inverse
permutations, so the gradient of each is the other one, and no scatter-add is needed. Padding cells
all read one padding token. Their true gradient is zero, because their keys are masked and their
outputs are discarded.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class GridLayout:
    """The tokens already form `row_count` rows of equal length: beams, or packed sentences."""

    row_count: int

    def split_heads(self, x: Tensor, part_count: int, head_count: int) -> tuple[Tensor, ...]:
        """Split `x`, [tokens, part_count * width], into `part_count` grids."""
        grid = x.view(self.row_count, len(x) // self.row_count, part_count, head_count, -1)
        if x.is_cpu:
            return grid.permute(2, 0, 3, 1, 4).contiguous().unbind()
        return tuple(part.transpose(1, 2) for part in grid.unbind(2))  # CUDA kernels take strides.

    def merge_heads(self, x: Tensor) -> Tensor:
        return x.transpose(1, 2).reshape(-1, x.size(1) * x.size(3))


@dataclass(frozen=True)
class PackedLayout:
    """The first `token_count` tokens are real, and each row of the grid is one sentence."""

    cell_indices: Tensor  # [tokens]: each token's index in the flattened grid
    token_indices: Tensor  # [rows, length]: each cell's token; `token_count` for padding
    token_count: int
    _cache: dict[tuple[int, int], tuple[Tensor, Tensor]] = field(default_factory=dict)

    def split_heads(self, x: Tensor, part_count: int, head_count: int) -> tuple[Tensor, ...]:
        """Split `x`, [tokens, part_count * width], into `part_count` grids."""
        to_grid, to_tokens = self._get_gather_indices(part_count, head_count)
        real_count = self.token_count * part_count * head_count
        grid = _Gather.apply(x.view(len(to_tokens), -1), to_grid, to_tokens, real_count)
        row_count, length = self.token_indices.shape
        return grid.view(part_count, row_count, head_count, length, -1).unbind()

    def merge_heads(self, x: Tensor) -> Tensor:
        to_grid, to_tokens = self._get_gather_indices(1, x.size(1))
        tokens = _Gather.apply(x.reshape(len(to_grid), -1), to_tokens, to_grid, len(to_grid))
        return tokens.view(len(self.cell_indices), -1)

    def _get_gather_indices(self, part_count: int, head_count: int) -> tuple[Tensor, Tensor]:
        """Return the source index of each head vector, into the grid and out of it."""
        if (key := (part_count, head_count)) not in self._cache:
            cells, (row_count, length) = self.cell_indices, self.token_indices.shape
            vectors = torch.arange(part_count * head_count, device=cells.device).view(key)
            # [parts, rows, heads, length]
            to_grid = self.token_indices[:, None] * vectors.numel() + vectors[:, None, :, None]
            starts = cells // length * head_count * length + cells % length
            strides = vectors // head_count * row_count * head_count + vectors % head_count
            to_tokens = starts[:, None] + strides.flatten() * length  # [tokens, parts * heads]
            self._cache[key] = to_grid.flatten(), to_tokens.flatten()
        return self._cache[key]


type Layout = GridLayout | PackedLayout


class _Gather(torch.autograd.Function):
    """`index_select`, for indices that are a permutation of the first `real_count` rows."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, indices: Tensor, inverse_indices: Tensor, real_count: int
    ) -> Tensor:
        ctx.inverse_indices, ctx.real_count = inverse_indices, real_count
        return x.index_select(0, indices)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        gradient = gradient.index_select(0, ctx.inverse_indices)
        gradient[ctx.real_count :] = 0
        return gradient, None, None, None
