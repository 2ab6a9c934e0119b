"""Pre-tokenized text as word type ids, so that later steps process each type only once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Self

import numpy as np

from goldilex.tokenization.sequences import IntArray, Sequences
from goldilex.utils.files import read_lines
from goldilex.utils.text import count_words


@dataclass(frozen=True)
class TokenizedText:
    types: list[str]  # Each distinct word, with its leading space if it has one.
    sentences: Sequences  # Indices into `types`.

    @classmethod
    def from_words(cls, sentences: Iterable[list[str]]) -> Self:
        type_ids: dict[str, int] = defaultdict(count().__next__)
        get_type_id = type_ids.__getitem__
        sequences = Sequences.from_lists([*map(get_type_id, words)] for words in sentences)
        return cls(list(type_ids), sequences)

    @classmethod
    def load(cls, stem: Path) -> Self:
        return cls(list(read_lines(cls.get_types_path(stem))), Sequences.load(stem))

    @staticmethod
    def get_types_path(stem: Path) -> Path:
        return Path(f"{stem}.types.txt")

    def count_type_words(self) -> IntArray:
        """Return [types]. A clause of Chinese or Thai is one type, but several words."""
        return np.array([count_words(word.strip()) for word in self.types], np.int32)

    def count_sentence_words(self) -> IntArray:
        """Return [sentences]."""
        type_counts = self.count_type_words()
        sums = (
            np.diff(np.append(0, type_counts[block.ids].cumsum())[block.offsets])
            for block in self.sentences.iterate_blocks()
        )
        return np.concatenate([np.zeros(0, np.int64), *sums])

    @cached_property
    def counts(self) -> IntArray:
        """The frequency of each type."""
        return self.sentences.count_ids(len(self.types))
