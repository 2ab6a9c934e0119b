"""Where two systems differ: by sentence length, by word frequency, and in single sentences."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from sacrebleu.metrics.chrf import CHRF

from goldilex.evaluation.metrics import compute_score, create_word_splitter
from goldilex.evaluation.translations import TranslatedSplit
from goldilex.utils.text import count_words, has_text, normalize_text

LENGTH_BOUNDS = (0, 6, 11, 21, 41)  # The inclusive lower bound of each bucket.
FREQUENCY_BOUNDS = (0, 1, 5, 20, 100, 1000)


class Bucket(NamedTuple):
    label: str
    size: int  # The number of lines, or of words in the references.
    scores: list[float]  # One for each system.


class ChangedLine(NamedTuple):
    number: int  # From 1.
    source: str
    reference: str
    translations: list[str]
    scores: list[float]  # The sentence-level chrF of each translation.


def score_by_length(systems: Sequence[TranslatedSplit], metric: str, lang: str) -> list[Bucket]:
    """Group the lines by the number of words in their first reference."""
    indices = defaultdict(list)
    for index, line in enumerate(systems[0].references[0]):
        indices[bisect_right(LENGTH_BOUNDS, count_words(normalize_text(line)))].append(index)
    buckets = []
    for bucket, selected in sorted(indices.items()):
        subsets = (system.select_lines(selected) for system in systems)
        scores = [compute_score(metric, s.translations, s.references, lang) for s in subsets]
        buckets.append(Bucket(_format_range(LENGTH_BOUNDS, bucket), len(selected), scores))
    return buckets


def score_by_frequency(
    systems: Sequence[TranslatedSplit], training_lines: Iterable[str], lang: str
) -> list[Bucket]:
    """Return the F1 of words by their training count. Words are classes that all systems share."""
    split_words = create_word_splitter(lang)
    frequencies: Counter[str] = Counter()
    # Tokenizing each distinct chunk once is many times faster than tokenizing each line.
    for chunk, count in Counter(c for line in training_lines for c in line.split()).items():
        for word in split_words(chunk):
            frequencies[word] += count

    def count_by_bucket(lines: Iterable[Counter[str]]) -> Counter[int]:
        words = (word for line in lines for word in line.elements())
        return Counter(bisect_right(FREQUENCY_BOUNDS, frequencies[word]) for word in words)

    expected = [
        reduce(or_, (Counter(split_words(line)) for line in row))
        for row in zip(*systems[0].references, strict=True)
    ]
    sizes, scores = count_by_bucket(expected), defaultdict(list)
    for system in systems:
        predicted = [Counter(split_words(line)) for line in system.translations]
        matches = count_by_bucket(p & e for p, e in zip(predicted, expected, strict=True))
        totals = count_by_bucket(predicted) + sizes
        for bucket in sizes:
            scores[bucket].append(200 * matches[bucket] / totals[bucket])
    return [Bucket(_format_range(FREQUENCY_BOUNDS, b), sizes[b], scores[b]) for b in sorted(sizes)]


def select_changed_lines(
    first: TranslatedSplit, second: TranslatedSplit, count: int
) -> list[ChangedLine]:
    """Return the `count` lines whose sentence-level chrF differs most."""
    chrf, lines = CHRF(), []
    columns = first.sources, first.translations, second.translations, *first.references
    for number, (source, one, other, *references) in enumerate(zip(*columns, strict=True), 1):
        if one != other:
            scores = [chrf.sentence_score(text, references).score for text in (one, other)]
            reference = next(filter(has_text, references), "")
            lines.append(ChangedLine(number, source, reference, [one, other], scores))
    return sorted(lines, key=lambda line: -abs(line.scores[0] - line.scores[1]))[:count]


def _format_range(bounds: Sequence[int], end_index: int) -> str:
    low = bounds[end_index - 1]
    if end_index == len(bounds):
        return f"{low:,} or more"
    high = bounds[end_index] - 1
    return f"{low} to {high}" if high > low else str(low)
