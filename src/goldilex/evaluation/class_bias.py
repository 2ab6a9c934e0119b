"""Class bias: precision and recall against training frequency (Gowda & May 2020, section 5)."""

from collections import Counter
from collections.abc import Iterable
from statistics import StatisticsError, correlation, fmean
from typing import NamedTuple

from goldilex.tokenization.sequences import IntArray


class ClassScore(NamedTuple):
    rank: int  # By training count, from 1, among the scored classes.
    precision: float | None  # None for a class that is never predicted.
    recall: float | None  # None for a class that occurs in no reference.


def score_classes(
    hypotheses: Iterable[list[int]], references: Iterable[list[int]], train_counts: IntArray
) -> list[ClassScore]:
    """Compute precision and recall per sentence and average them, as the study's code does."""
    precisions: dict[int, list[float]] = {}
    recalls: dict[int, list[float]] = {}
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        predicted, expected = Counter(hypothesis), Counter(reference)
        for ratios, counts in ((precisions, predicted), (recalls, expected)):
            for piece, count in counts.items():
                ratios.setdefault(piece, []).append(min(predicted[piece], expected[piece]) / count)

    scored_pieces = recalls.keys() | {piece for piece in precisions if train_counts[piece]}
    ranking = sorted(scored_pieces, key=lambda piece: (-train_counts[piece], piece))
    return [
        ClassScore(rank, _compute_mean(precisions.get(piece)), _compute_mean(recalls.get(piece)))
        for rank, piece in enumerate(ranking, 1)
    ]


def summarize_class_bias(classes: list[ClassScore]) -> dict[str, float | None]:
    """Compute Pearson's rho against rank, both as published and over defined values only."""
    precisions = {rank: precision for rank, precision, _ in classes}
    recalls = {rank: recall for rank, _, recall in classes}
    return {
        "classes": len(classes),
        "never_predicted": list(precisions.values()).count(None),
        "rho_precision": _correlate_with_rank(precisions, default=1),
        "rho_precision_defined": _correlate_with_rank(precisions),
        "rho_recall": _correlate_with_rank(recalls, default=0),
        "rho_recall_defined": _correlate_with_rank(recalls),
    }


def average_by_rank_band(
    classes: list[ClassScore], band_count: int = 20
) -> list[dict[str, float | None]]:
    """Average the defined values within equal-width bands of rank."""
    band_width = -(-len(classes) // band_count) or 1
    return [
        {
            "rank": _compute_mean([score.rank for score in band]),
            "precision": _compute_mean(
                [score.precision for score in band if score.precision is not None]
            ),
            "recall": _compute_mean([score.recall for score in band if score.recall is not None]),
        }
        for band in (
            classes[start : start + band_width] for start in range(0, len(classes), band_width)
        )
    ]


def _compute_mean(values: list[float] | None) -> float | None:
    return round(fmean(values), 6) if values else None


def _correlate_with_rank(
    by_rank: dict[int, float | None], default: float | None = None
) -> float | None:
    filled = {rank: default if value is None else value for rank, value in by_rank.items()}
    defined = {rank: value for rank, value in filled.items() if value is not None}
    try:
        return round(correlation([*defined], [*defined.values()]), 4)
    except StatisticsError:  # Fewer than two classes, or constant values.
        return None
