"""Synthetic pairs that teach a model to copy marks, even if its corpus has no protected spans.

Words that translate each other, by their Dice coefficient, are replaced with a mark or enclosed in
two, as a placeholder or a pair of tags would be.
"""

import math
import random
from collections.abc import Iterable, Iterator

import numpy as np
import regex
from numpy.typing import NDArray

from goldilex.preprocessing.training_text import Pair
from goldilex.tokenization.special_ids import MARK_PATTERN, MARKS
from goldilex.tokenization.tokenized_text import TokenizedText
from goldilex.utils.text import count_words

MAX_PAIR_COUNT = 20_000
EPOCH_FRACTION = 0.05  # The synthetic pairs of an epoch, over its real pairs.
MAX_WORD_COUNT = 40  # Alignment is quadratic in the sentence length.
MAX_CELL_COUNT = 3_000_000  # Pairs of a source and a target word, over all sentences.
MIN_DICE = 0.25
MEAN_EXTRA_LINK_COUNT = 1.5
TAG_PROBABILITY = 0.4  # Of enclosing a word, as opposed to replacing it.
EDGE_PROBABILITY = 0.1  # Of a mark before the sentence, after it, and around it, each.

# A run of Chinese characters counts as a word.
WORD_PATTERN = regex.compile(r"\p{Han}{1,4}|(?:(?!\p{Han})[\p{L}\p{M}]){2,}")

type Interval = tuple[int, int]


def create_marked_pairs(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Yield variants of the preprocessed pairs that have no marks of their own."""
    pairs = [pair for pair in pairs if not MARK_PATTERN.search(pair[0])]
    cell_count = sum(math.prod(min(count_words(s), MAX_WORD_COUNT) for s in pair) for pair in pairs)
    pairs = pairs[:: 1 + cell_count // MAX_CELL_COUNT]
    generator = random.Random(0)
    for pair, links in zip(pairs, _align_words(pairs), strict=True):
        link_count = 1 + int(generator.expovariate(1 / MEAN_EXTRA_LINK_COUNT))
        # Rare words come first, since placeholders stand for names and not for articles.
        links.sort(key=lambda link: link[0] * generator.random() ** 2)
        yield _insert_marks(pair, [link[1:] for link in links[:link_count]], generator)


def compute_marked_weight(marked_count: int, pair_count: int) -> float:
    """No synthetic pair occurs twice in an epoch: a large corpus needs no such repetition."""
    return min(1.0, EPOCH_FRACTION * pair_count / max(1, marked_count))


def _align_words(pairs: list[Pair]) -> Iterator[list[tuple[int, Interval, Interval]]]:
    """Yield each pair's mutually best links, as the source word's frequency and both intervals."""
    if not pairs:
        return
    words = [
        [list(WORD_PATTERN.finditer(pair[side]))[:MAX_WORD_COUNT] for pair in pairs]
        for side in (0, 1)
    ]
    source, target = (
        TokenizedText.from_words([word[0].lower() for word in line] for line in side)
        for side in words
    )
    sentences = [
        (np.array(source_ids, np.int64), np.array(target_ids, np.int64))
        for source_ids, target_ids in zip(source.sentences, target.sentences, strict=True)
    ]
    keys = [np.add.outer(s * len(target.types), t) for s, t in sentences]  # [source, target]
    _, inverse, counts = np.unique(
        np.concatenate(keys, axis=None), return_inverse=True, return_counts=True
    )
    joint_counts = np.split(counts[inverse], np.cumsum([key.size for key in keys]))
    for index, (s, t) in enumerate(sentences):
        totals = np.add.outer(source.counts[s], target.counts[t])
        yield [
            (source.counts[s[i]], words[0][index][i].span(), words[1][index][j].span())
            for i, j in _find_mutual_maxima(2 * joint_counts[index].reshape(totals.shape) / totals)
        ]


def _find_mutual_maxima(scores: NDArray[np.float64]) -> list[tuple[int, int]]:
    if not scores.size:
        return []
    best_rows = scores.argmax(0).tolist()
    return [
        (row, column)
        for row, column in enumerate(scores.argmax(1).tolist())
        if best_rows[column] == row and scores[row, column] >= MIN_DICE
    ]


def _insert_marks(
    pair: Pair, links: list[tuple[Interval, Interval]], generator: random.Random
) -> Pair:
    marks, templates = iter(MARKS), []
    for _ in links[: (len(MARKS) - 2) // 2]:
        is_enclosed = generator.random() < TAG_PROBABILITY
        templates.append(f"{next(marks)} {{}}{next(marks)}" if is_enclosed else next(marks))
    first, second = next(marks), next(marks)
    frame = generator.choices(
        ["{}", f"{first} {{}}", f"{{}} {first}", f"{first} {{}}{second}"],
        [bool(links) * (1 - 3 * EDGE_PROBABILITY), *[EDGE_PROBABILITY] * 3],
    )[0]
    texts = []
    for side, text in enumerate(pair):
        edits = zip((link[side] for link in links), templates, strict=False)
        for (start, end), template in sorted(edits, reverse=True):
            text = text[:start] + template.format(text[start:end]) + text[end:]
        texts.append(frame.format(text))
    renumbering = dict(zip(map(ord, MARK_PATTERN.findall(texts[0])), MARKS, strict=False))
    return texts[0].translate(renumbering), texts[1].translate(renumbering)
