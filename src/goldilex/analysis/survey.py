"""The statistics of every candidate vocabulary size."""

from itertools import pairwise

import numpy as np

from goldilex.analysis.imbalance import (
    Imbalance,
    compute_imbalance,
    get_quantile_count,
    sort_nonzero_counts,
)
from goldilex.analysis.token_counts import TokenCounts
from goldilex.config.survey import SurveyParams
from goldilex.tokenization.bpe import truncate_vocabulary
from goldilex.tokenization.sequences import IntArray
from goldilex.tokenization.special_ids import MARKS, RESERVED_IDS
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.tokenization.vocabulary import Vocabulary

STUDY_SIZES = (500, 1_000, 2_000, 4_000, 8_000, 16_000, 32_000, 48_000, 64_000)

# Round numbers about 10% apart, which include STUDY_SIZES.
_MANTISSAS = (
    10,
    11,
    12,
    13,
    14,
    16,
    18,
    20,
    22,
    25,
    28,
    32,
    36,
    40,
    44,
    48,
    50,
    56,
    64,
    72,
    80,
    90,
)
CANDIDATE_SIZES = [
    n for power in range(1, 6) for mantissa in _MANTISSAS if (n := mantissa * 10**power) >= 500
]

RENYI_ORDER = 2.5


class SizeStatistics(Imbalance):
    frequent: float  # The share of the classes that occur survey.min_count times or more.
    meets_rule: bool
    renyi: float | None
    entropy: float  # In nats, divided by the mean piece length in characters.


def survey_sizes(
    text: TokenizedText, largest: Vocabulary, params: SurveyParams
) -> list[SizeStatistics]:
    """Measure the character vocabulary, each candidate size below `largest`, and `largest`."""
    min_size = len(truncate_vocabulary(largest, "char"))
    sizes = {min_size, len(largest), *(n for n in CANDIDATE_SIZES if min_size < n < len(largest))}
    token_counts, vocabulary, rows = (
        TokenCounts.from_words(text).split_into_pieces(largest),
        largest,
        [],
    )
    for size in sorted(sizes, reverse=True):
        vocabulary = truncate_vocabulary(vocabulary, size)
        token_counts = token_counts.reduce_to_vocabulary(vocabulary)
        rows.append(_compute_statistics(token_counts, params))
    return rows[::-1]


def _compute_statistics(token_counts: TokenCounts, params: SurveyParams) -> SizeStatistics:
    counts = token_counts.compute_class_counts()
    sorted_counts = sort_nonzero_counts(counts)
    probabilities = sorted_counts / sorted_counts.sum()
    reserved_count = len(RESERVED_IDS) + len(MARKS)
    character_count = sum(map(len, token_counts.units)) - len(MARKS)
    mean_piece_length = character_count / (len(counts) - reserved_count)
    return SizeStatistics(
        **compute_imbalance(counts),
        frequent=round(float((sorted_counts >= params.min_count).mean()), 6),
        meets_rule=get_quantile_count(sorted_counts, params.min_share) >= params.min_count,
        renyi=compute_renyi_efficiency(sorted_counts),
        entropy=round(float(-(probabilities * np.log(probabilities)).sum() / mean_piece_length), 6),
    )


def compute_renyi_efficiency(sorted_counts: IntArray) -> float | None:
    """Return the Renyi entropy divided by its maximum, log(classes) (Zouhar et al., 2023)."""
    if len(sorted_counts) < 2:
        return None
    entropy = np.log(((sorted_counts / sorted_counts.sum()) ** RENYI_ORDER).sum()) / (
        1 - RENYI_ORDER
    )
    return round(float(entropy / np.log(len(sorted_counts))), 6)


class SizeSummary(SizeStatistics):
    utility: float | None  # The entropy reduction per piece added since the previous size.


def summarize_sizes(rows: list[SizeStatistics], advised_size: int) -> list[SizeSummary]:
    """Select characters, STUDY_SIZES and `advised_size`, and add VOLT's marginal utility."""
    selected_rows = [row for row in rows[1:] if row["vocab"] in (*STUDY_SIZES, advised_size)]
    listed = [SizeSummary(**rows[0], utility=None)]
    for smaller, row in pairwise([rows[0], *selected_rows]):
        utility = (smaller["entropy"] - row["entropy"]) / (row["vocab"] - smaller["vocab"])
        listed.append(SizeSummary(**row, utility=float(f"{utility:.6g}")))
    return listed
