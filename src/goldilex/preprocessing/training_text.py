"""Preprocessing a whole training set, in parallel."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched

from goldilex.preprocessing.preprocessor import Preprocessor
from goldilex.utils.parallel import map_in_processes

BLOCK_PAIR_COUNT = 20_000
# One pair in this many keeps its digits, for clients that run an export without the preprocessor.
DIGIT_PAIR_INTERVAL = 4

type Pair = tuple[str, str]


def encode_training_pairs(preprocessor: Preprocessor, pairs: Iterable[Pair]) -> Iterator[Pair]:
    blocks = batched(pairs, BLOCK_PAIR_COUNT, strict=False)
    for _, encoded in map_in_processes(partial(_encode_block, preprocessor), blocks):
        yield from encoded


def _encode_block(preprocessor: Preprocessor, pairs: Iterable[Pair]) -> list[Pair]:
    return [
        preprocessor.encode_pair(*pair, mask_numbers=index % DIGIT_PAIR_INTERVAL > 0)
        for index, pair in enumerate(pairs, 1)
    ]
