"""The encoded corpus that a run trains on, as the bpe stage stores it."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from goldilex.tokenization.sequences import IntArray
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.training.sampler import EncodedPairs, PairSource
from goldilex.utils.files import read_json

SOURCES_FILE_NAME, WORD_COUNTS_FILE_NAME = "sources.json", "word_counts.npy"


class TrainingData(NamedTuple):
    train: EncodedPairs
    dev: EncodedPairs
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    sources: list[PairSource]
    word_counts: IntArray  # [pairs]: the longer side and </s>. No vocabulary affects these.

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls(
            EncodedPairs.load(directory, "train"),
            EncodedPairs.load(directory, "dev"),
            Vocabulary.load(directory / "src.model"),
            Vocabulary.load(directory / "tgt.model"),
            [PairSource(*values) for values in read_json(directory / SOURCES_FILE_NAME)],
            np.load(directory / WORD_COUNTS_FILE_NAME),
        )

    @property
    def is_joint(self) -> bool:
        return self.source_vocabulary.model == self.target_vocabulary.model

    def sum_over_epoch(self, values: IntArray) -> int:
        """Sum `values`, [pairs], each times the weight of its pair's source."""
        pair_counts, weights = zip(*self.sources, strict=True)
        return round(float(np.repeat(weights, pair_counts) @ values))
