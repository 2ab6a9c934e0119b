"""Detecting a shifted target side from the correlation of lengths along the file."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from goldilex.corpus.checks.runs import find_best_run, sum_suffixes
from goldilex.corpus.pairs import Pair

MAX_OFFSET = 50
OFFSETS = np.arange(-MAX_OFFSET, MAX_OFFSET + 1)
CANDIDATE_OFFSET_COUNT = 5
WINDOW_PAIR_COUNT = 64  # Features are centered in such windows, since a file may be sorted.
MIN_Z_SCORE = 5.5
MIN_SHARE = 0.02  # Published corpora have short misaligned passages.
QUESTION_MARKS = ("?", "？", "؟")


class Shift(NamedTuple):
    start: int
    offset: int  # The translation of source i is target i + offset.


def extract_features(pairs: Sequence[Pair]) -> np.ndarray:
    """Return [sides, features, pairs]: the counts of characters and spaces, and a question flag."""
    counts = [
        [
            np.fromiter(values, np.float32, len(texts))
            for values in (
                map(len, texts),
                map(str.count, texts, repeat(" ")),
                map(str.endswith, texts, repeat(QUESTION_MARKS)),
            )
        ]
        for texts in zip(*pairs, strict=True)
    ]
    return np.log1p(counts).astype(np.float16)


def find_shift(features: np.ndarray) -> Shift | None:
    """Return the first run in which sources correlate with other targets, and not their own."""
    if (pair_count := features.shape[-1]) < MAX_OFFSET:
        return None
    src, tgt = map(_standardize, features)  # [features, pairs]
    padded = np.pad(tgt, ((0, 0), (MAX_OFFSET, MAX_OFFSET)))

    def get_targets(offset: int) -> np.ndarray:
        return padded[:, MAX_OFFSET + offset :][:, :pair_count]

    def correlate(run: slice) -> np.ndarray:
        return np.array(
            [np.vecdot(src[:, run], get_targets(d)[:, run]).sum() for d in OFFSETS.tolist()]
        )

    candidates = OFFSETS[correlate(slice(None)).argsort()[-CANDIDATE_OFFSET_COUNT:]]
    shifts = []
    for offset in {-1, 1, *candidates.tolist()} - {0}:
        evidence = np.einsum("fp,fp->p", src, get_targets(offset) - tgt)
        run = find_best_run(evidence)
        is_significant = evidence[run].sum() > MIN_Z_SCORE * np.linalg.norm(evidence[run])
        if is_significant and run.stop - run.start >= MIN_SHARE * pair_count:
            # Sorted text has one broad peak, and text from templates has many sharp ones.
            peaks = -np.diff(correlate(run), 2, prepend=0, append=0)
            if peaks[MAX_OFFSET + offset] > 2 * np.delete(peaks, MAX_OFFSET + offset)[1:-1].max():
                shifts.append(Shift(_find_start(src, tgt, get_targets(offset), run), offset))
    return min(shifts, default=None)


def _find_start(src: np.ndarray, tgt: np.ndarray, shifted: np.ndarray, run: slice) -> int:
    """Differences vary less than products from pair to pair, so they locate the start better."""
    start = max(0, run.start - WINDOW_PAIR_COUNT)
    window = slice(start, min(run.stop, run.start + WINDOW_PAIR_COUNT))
    evidence = (
        abs(src[:, window] - tgt[:, window]) - abs(src[:, window] - shifted[:, window])
    ).sum(0)
    return start + int(sum_suffixes(evidence).argmax())


def _standardize(features: np.ndarray) -> np.ndarray:
    values = features.astype(np.float32)
    starts = np.arange(0, values.shape[1], WINDOW_PAIR_COUNT)
    sizes = np.diff(starts, append=values.shape[1])
    for row in values:
        row -= np.repeat(np.add.reduceat(row, starts) / sizes.astype(np.float32), sizes)
        row /= row.std() + 1e-3
    return np.clip(values, -3, 3, out=values)
