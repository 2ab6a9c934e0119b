"""Class imbalance statistics: D, F95 and mu of Gowda & May (2020)."""

from typing import TypedDict

import numpy as np

from goldilex.tokenization.sequences import IntArray
from goldilex.tokenization.special_ids import EOS


class Imbalance(TypedDict):
    vocab: int  # Pieces in the vocabulary, used or not.
    classes: int  # Pieces that occur.
    D: float  # Distance from the uniform distribution over the classes.
    F95: int  # The count that at least 95% of the classes reach.
    mu: float  # Mean sentence length, </s> included.


def compute_imbalance(counts: IntArray) -> Imbalance:
    """Compute the statistics of `counts` ([vocabulary]), which has one </s> per sentence."""
    sorted_counts = sort_nonzero_counts(counts)
    class_count, total = len(sorted_counts), sorted_counts.sum()
    return Imbalance(
        vocab=len(counts),
        classes=class_count,
        D=round(float(np.abs(sorted_counts / total - 1 / class_count).sum() / 2), 6),
        F95=get_quantile_count(sorted_counts, 0.95),
        mu=round(float(total / counts[EOS]), 6),
    )


def sort_nonzero_counts(counts: IntArray) -> IntArray:
    """Return the counts of the classes that occur, in descending order."""
    return np.sort(counts[counts > 0])[::-1]


def get_quantile_count(sorted_counts: IntArray, share: float) -> int:
    """Return the count that `share` of the classes reach. `sorted_counts` is descending."""
    index = int(round(share * len(sorted_counts), 6))  # 0.29 * 100 is slightly below 29.
    return int(sorted_counts[min(index, len(sorted_counts) - 1)])
