"""Checks that BLEU and chrF hide: damaged spans and numbers, and a score below copying."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from goldilex.preprocessing.normalization import remove_invisibles
from goldilex.preprocessing.spans import SpanKind, find_spans


def compute_intact_shares(sources: Sequence[str], hypotheses: Sequence[str]) -> dict[str, float]:
    """Return the percentage of intact lines, among those whose source has spans, or numbers."""
    outcomes: dict[str, list[bool]] = {"spans_intact": [], "numbers_intact": []}
    for source, hypothesis in zip(sources, hypotheses, strict=True):
        expected_spans, expected_numbers = _count_spans(source)
        if expected_spans or expected_numbers:
            spans, numbers = _count_spans(hypothesis)
            if expected_spans:
                outcomes["spans_intact"].append(
                    all(spans[k] == n for k, n in expected_spans.items())
                )
            if expected_numbers:  # A translation may write further numbers in digits.
                outcomes["numbers_intact"].append(expected_numbers <= numbers)
    return {name: 100 * fmean(values or [True]) for name, values in outcomes.items()}


def _count_spans(text: str) -> tuple[Counter[str], Counter[str]]:
    """Count the keys of the spans other than numbers, and of the numbers."""
    counts: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for span in find_spans(remove_invisibles(text)):
        counts[span.kind == SpanKind.NUMBER][span.key] += 1
    return counts


def format_copy_warnings(dev_scores: Mapping[str, Any]) -> list[str]:
    """Return one sentence if the model scores below a copy of the source, and none otherwise."""
    comparisons = [
        f"{name} {dev_scores[key]:.1f} against {dev_scores[f'{key}_copy']:.1f}"
        for key, name in {"bleu": "BLEU", "chrf": "chrF"}.items()
        if dev_scores[key] < dev_scores[f"{key}_copy"]
    ]
    return [
        f"This model is worse than copying the source (dev {', '.join(comparisons)}). "
        "Check the corpus, add more text, or raise train.epochs."
    ] * bool(comparisons)
