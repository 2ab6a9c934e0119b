"""Minimum Bayes risk decoding by chrF.

Each candidate is compared with the mean n-gram counts of the samples, and not with each sample,
which takes linear time (reference aggregation; Vamvas and Sennrich, 2024).
"""

from collections import Counter

from goldilex.inference.pair_scoring import Translation

CHARACTER_ORDER, BETA = 6, 2  # As in chrF.


def rank_by_expected_chrf(candidates: list[Translation], samples: list[str]) -> list[Translation]:
    references = [_count_ngrams(samples, order) for order in range(1, CHARACTER_ORDER + 1)]

    def compute_utility(candidate: Translation) -> float:
        precision = recall = 0.0
        for order, reference in enumerate(references, 1):
            counts = _count_ngrams([candidate.text], order)
            matches = sum(min(n * len(samples), reference[ngram]) for ngram, n in counts.items())
            precision += matches / max(1, counts.total() * len(samples))
            recall += matches / max(1, reference.total())
        return precision * recall / (BETA**2 * precision + recall or 1)

    return sorted(candidates, key=compute_utility, reverse=True)


def _count_ngrams(texts: list[str], order: int) -> Counter[str]:
    texts = [text.replace(" ", "") for text in texts]
    return Counter(text[n : n + order] for text in texts for n in range(len(text) - order + 1))
