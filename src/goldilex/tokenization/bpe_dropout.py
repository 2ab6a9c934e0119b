"""BPE dropout (Provilkov et al., 2020) on text that is already encoded.

Each boundary between two characters is the site of one merge, which is dropped with a given
probability. A piece that spans a dropped merge falls back to the two pieces that it was merged
from, recursively. Unlike in the original, no other merge takes the place of a dropped one, so whole
batches are processed at once, and no word is encoded again.
"""

import numpy as np

from goldilex.tokenization.sequences import Sequences
from goldilex.tokenization.special_ids import RESERVED_IDS
from goldilex.tokenization.vocabulary import Vocabulary


class BpeDropout:
    def __init__(self, vocabulary: Vocabulary) -> None:
        pieces = vocabulary.get_pieces()
        # A merge's rank is its id, and a single character precedes every merge.
        ranks = {piece: index * (len(piece) > 1) for index, piece in enumerate(pieces)}
        self.lengths = np.ones(len(pieces), np.int64)  # In characters.
        self.parts = np.zeros((len(pieces), 2), np.int32)
        for index, piece in list(enumerate(pieces))[len(RESERVED_IDS) :]:
            splits = [(piece[:n], piece[n:]) for n in range(1, len(piece))]
            if splits := [split for split in splits if split[0] in ranks and split[1] in ranks]:
                earliest = min(splits, key=lambda split: max(ranks[split[0]], ranks[split[1]]))
                self.parts[index] = list(map(vocabulary.get_piece_id, earliest))
                self.lengths[index] = len(piece)

    def drop_merges(
        self, sequences: Sequences, probability: float, random: np.random.Generator
    ) -> Sequences:
        ids, offsets = sequences.ids, sequences.offsets
        # Entry n counts the dropped merges up to the one before character n.
        dropped_counts = (random.random(self.lengths[ids].sum()) < probability).cumsum()
        while True:
            ends = self.lengths[ids].cumsum()
            is_split = dropped_counts[ends - 1] > dropped_counts[ends - self.lengths[ids]]
            if not is_split.any():
                return Sequences(ids, offsets)
            starts = np.concatenate([[0], (1 + is_split).cumsum()])
            parts, ids = self.parts[ids[is_split]], np.repeat(ids, 1 + is_split)
            ids[starts[:-1][is_split, None] + [0, 1]] = parts
            offsets = starts[offsets]
