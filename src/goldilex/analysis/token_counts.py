"""Counting the classes of a text under any vocabulary, without encoding the text."""

from bisect import bisect
from dataclasses import dataclass
from typing import Self

import numpy as np

from goldilex.tokenization.sequences import IntArray, Sequences
from goldilex.tokenization.special_ids import EOS, MAX_SEQUENCE_LENGTH, RESERVED_IDS
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary


@dataclass(frozen=True)
class TokenCounts:
    """The frequency of each unit of a text. Units are words, or the pieces of a vocabulary."""

    units: list[str]
    counts: IntArray  # [units]
    sentence_count: int
    long_sentences: Sequences  # Unit ids of sentences that may exceed MAX_SEQUENCE_LENGTH.

    @classmethod
    def from_words(cls, text: TokenizedText) -> Self:
        word_lengths = np.array([len(word) for word in text.types], dtype=np.int32)

        def select_long_sentences(block: Sequences) -> Sequences:
            character_counts = np.add.reduceat(word_lengths[block.ids], block.offsets[:-1])
            return block.take(np.flatnonzero(character_counts > MAX_SEQUENCE_LENGTH))

        long_sentences = Sequences.concatenate(
            map(select_long_sentences, text.sentences.iterate_blocks())
        )
        return cls(text.types, text.counts, len(text.sentences), long_sentences)

    def split_into_pieces(self, vocabulary: Vocabulary) -> TokenCounts:
        return self._expand_units(vocabulary.get_piece_texts(), vocabulary.encode_words(self.units))

    def reduce_to_vocabulary(self, smaller: Vocabulary) -> TokenCounts:
        """Convert piece counts to those of `smaller`, a truncation of the same vocabulary.

        Merges apply in order, so only the removed pieces have to be encoded again.
        """
        units = self.units
        merges_end = bisect(units, False, len(RESERVED_IDS), key=lambda piece: len(piece) == 1)
        kept_end = merges_end - (len(units) - len(smaller))
        merges = Sequences(np.arange(kept_end), np.arange(kept_end + 1))
        characters = Sequences(
            np.arange(kept_end, len(smaller)), np.arange(len(units) - merges_end + 1)
        )
        expansions = Sequences.concatenate(
            [merges, smaller.encode_words(units[kept_end:merges_end]), characters]
        )
        return self._expand_units(units[:kept_end] + units[merges_end:], expansions)

    def _expand_units(self, units: list[str], expansions: Sequences) -> TokenCounts:
        weights = np.repeat(self.counts, expansions.lengths)
        counts = np.bincount(expansions.ids, weights, minlength=len(units)).astype(np.int64)
        long_blocks = (block.expand(expansions) for block in self.long_sentences.iterate_blocks())
        return TokenCounts(units, counts, self.sentence_count, Sequences.concatenate(long_blocks))

    def compute_class_counts(self) -> IntArray:
        """Return the counts ([pieces]) as in training: sentences are truncated and end in </s>."""
        counts, size = self.counts.copy(), len(self.units)
        for block in self.long_sentences.iterate_blocks():
            overlong = block.take(np.flatnonzero(block.lengths > MAX_SEQUENCE_LENGTH))
            truncated = overlong.take(np.arange(len(overlong)), MAX_SEQUENCE_LENGTH)
            counts -= overlong.count_ids(size) - truncated.count_ids(size)
        counts[EOS] = self.sentence_count
        return counts


def count_classes(text: TokenizedText, vocabulary: Vocabulary) -> IntArray:
    return TokenCounts.from_words(text).split_into_pieces(vocabulary).compute_class_counts()
