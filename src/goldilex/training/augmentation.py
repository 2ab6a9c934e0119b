"""Regularization through the data: joined pairs, BPE dropout and the reverse direction."""

import numpy as np

from goldilex.tokenization.bpe_dropout import BpeDropout
from goldilex.tokenization.sequences import IntArray, Sequences
from goldilex.tokenization.special_ids import MARKS, MAX_SEQUENCE_LENGTH
from goldilex.tokenization.vocabulary import Vocabulary
from goldilex.training.recipe import Recipe
from goldilex.training.sampler import EncodedPairs

BPE_DROPOUT_END = 0.8  # The last updates see the encoding that inference uses.


class BatchAugmenter:
    """Each choice applies to a whole batch, which keeps its lengths uniform."""

    def __init__(self, recipe: Recipe, *vocabularies: Vocabulary) -> None:
        self.settings, self.bpe_dropout = recipe.train, recipe.bpe_dropout
        self.first_mark_ids = [vocabulary.get_piece_id(MARKS[0]) for vocabulary in vocabularies]
        self.splitters = list(map(BpeDropout, vocabularies)) if recipe.bpe_dropout else []

    def augment_batch(
        self, batch: EncodedPairs, step: int, total_steps: int
    ) -> tuple[EncodedPairs, bool]:
        """Return the batch of update `step`, and whether its sides are swapped."""
        random = np.random.default_rng([self.settings.seed, step, 1])
        is_joined = random.random() < self.settings.join_pairs
        if is_joined and 2 * batch.lengths.max() <= MAX_SEQUENCE_LENGTH:
            batch = EncodedPairs(*map(join_sequences, batch, self.first_mark_ids, strict=True))
        if self.splitters and step < BPE_DROPOUT_END * total_steps:
            sides = [
                splitter.drop_merges(side, self.bpe_dropout, random)
                for splitter, side in zip(self.splitters, batch, strict=True)
            ]
            if EncodedPairs(*sides).lengths.max() <= MAX_SEQUENCE_LENGTH:
                batch = EncodedPairs(*sides)
        is_reversed = step % 2 == 1 and step < self.settings.reverse_pairs * total_steps
        return EncodedPairs(*batch[::-1]) if is_reversed else batch, is_reversed


def join_sequences(sequences: Sequences, first_mark_id: int) -> Sequences:
    """Concatenate sequences 0 and 1, 2 and 3, and so on, with consecutively numbered marks."""
    rows = np.repeat(np.arange(len(sequences)), sequences.lengths)
    numbers: IntArray = sequences.ids - first_mark_id
    is_mark = (numbers >= 0) & (numbers < len(MARKS))
    shifts = np.roll(np.bincount(rows[is_mark], minlength=len(sequences)), 1)[rows] * (rows % 2)
    ids = np.where(is_mark, first_mark_id + (numbers + shifts) % len(MARKS), sequences.ids)
    return Sequences(ids, np.append(sequences.offsets[:-1:2], len(ids)))
