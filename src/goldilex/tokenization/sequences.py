"""A ragged array: many sequences of ids, stored in one flat array."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.lib.format import write_array_header_1_0
from numpy.typing import NDArray

IntArray = NDArray[np.integer[Any]]

BLOCK_SEQUENCE_COUNT = 50_000


@dataclass(frozen=True)
class Sequences:
    ids: IntArray  # [all tokens]
    offsets: IntArray  # [sequences + 1]: the start of each, then the end of the last

    @classmethod
    def from_lists(cls, lists: Iterable[list[int]]) -> Self:
        ids, offsets = array("i"), array("q", [0])
        for sequence in lists:
            ids.fromlist(sequence)
            offsets.append(len(ids))
        return cls(np.asarray(ids), np.asarray(offsets))

    @classmethod
    def load(cls, stem: Path) -> Self:
        return cls(*(np.load(f"{stem}.{part}.npy", mmap_mode="r") for part in ("ids", "offsets")))

    @staticmethod
    def write(stem: Path, parts: Iterable[Sequences]) -> None:
        """Save the concatenation of `parts`, holding only one part in memory."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        offsets: list[IntArray] = [np.zeros(1, np.int64)]
        header = {"descr": np.dtype(np.int32).str, "fortran_order": False, "shape": (0,)}
        with Path(f"{stem}.ids.npy").open("wb") as file:
            write_array_header_1_0(file, header)  # NumPy pads it, so any shape fits later.
            for part in filter(len, parts):
                file.write(part.ids.astype(np.int32).data)
                offsets.append(part.offsets[1:] + offsets[-1][-1])
            file.seek(0)
            write_array_header_1_0(file, header | {"shape": (int(offsets[-1][-1]),)})
        np.save(f"{stem}.offsets.npy", np.concatenate(offsets))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> IntArray:
        return np.diff(self.offsets)

    def __iter__(self) -> Iterator[list[int]]:
        for block in self.iterate_blocks():
            ids = block.ids.tolist()
            yield from (ids[start:end] for start, end in pairwise(block.offsets.tolist()))

    def iterate_blocks(self) -> Iterator[Sequences]:
        """Yield BLOCK_SEQUENCE_COUNT sequences at a time, to bound NumPy's temporary arrays."""
        for start in range(0, len(self), BLOCK_SEQUENCE_COUNT):
            offsets = np.asarray(self.offsets[start : start + BLOCK_SEQUENCE_COUNT + 1])
            yield Sequences(np.asarray(self.ids[offsets[0] : offsets[-1]]), offsets - offsets[0])

    def count_ids(self, size: int) -> IntArray:
        """Return the frequency of each id, with shape [size]."""
        counts = (np.bincount(block.ids, minlength=size) for block in self.iterate_blocks())
        return sum(counts, np.zeros(size, np.int64))

    def take(self, rows: IntArray, max_length: int | None = None) -> Sequences:
        """Return the sequences at indices `rows`, each truncated to `max_length`."""
        lengths = self.lengths[rows]
        if max_length is not None:
            lengths = np.minimum(lengths, max_length)
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        shifts = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return Sequences(self.ids[shifts + np.arange(len(shifts))], offsets)

    def expand(self, table: Sequences) -> Sequences:
        """Replace each id with that row of `table`, for example each word with its pieces."""
        expanded = table.take(self.ids)
        return Sequences(expanded.ids, expanded.offsets[self.offsets])

    @classmethod
    def concatenate(cls, parts: Iterable[Sequences]) -> Self:
        ids, offsets = array("i"), array("q", [0])  # Growing in place avoids a second copy.
        for part in parts:
            offsets.frombytes((part.offsets[1:] + len(ids)).astype(np.int64).tobytes())
            ids.frombytes(part.ids.astype(np.intc).tobytes())
        return cls(np.asarray(ids), np.asarray(offsets))


def find_batch_boundaries(lengths: IntArray, max_tokens: int) -> list[int]:
    """Return indices that split ascending `lengths` into batches of at most `max_tokens` tokens.

    Padding is counted. A row that is longer than `max_tokens` forms a batch by itself.
    """
    starts = [0]
    while starts[-1] < len(lengths):
        candidates = lengths[starts[-1] :][: max_tokens // lengths[starts[-1]]]
        row_count = np.count_nonzero(candidates * np.arange(1, len(candidates) + 1) <= max_tokens)
        starts.append(starts[-1] + max(1, int(row_count)))
    return starts[1:-1]
