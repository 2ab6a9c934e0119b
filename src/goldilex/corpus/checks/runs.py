"""Locating the part of a file where the evidence for a fault accumulates."""

import numpy as np


def find_best_run(scores: np.ndarray) -> slice:
    """Return the contiguous run with the highest sum, including any leading zeros."""
    totals = np.concatenate([[0], np.cumsum(scores, dtype=np.float64)])
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    return slice(int(totals[: stop + 1].argmin()), stop)


def sum_suffixes(scores: np.ndarray) -> np.ndarray:
    return np.cumsum(scores[::-1])[::-1]
