import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldilex.analysis.imbalance import compute_imbalance, get_quantile_count
from goldilex.analysis.token_counts import TokenCounts, count_classes
from goldilex.tokenization.bpe import learn_merges, truncate_vocabulary
from goldilex.tokenization.special_ids import EOS
from helpers.corpora import generate_toy_pairs, learn_vocabulary, tokenize_test_lines


def test_imbalance_known_values():
    lines = ["a a a b", "a a b c"]  # a 5, b 2, </s> 2, c 1; unused pieces must not count.
    counts = count_classes(tokenize_test_lines(lines), learn_vocabulary(lines))
    assert compute_imbalance(counts) == {"vocab": 23, "classes": 4, "D": 0.25, "F95": 1, "mu": 5}


def test_f95_is_neither_minimum_nor_nearest_rank():
    assert compute_imbalance(np.arange(1, 41))["F95"] == 2


@pytest.mark.parametrize(("share", "expected"), [(0.01, 99), (0.29, 71), (1, 1)])
def test_quantile_count_known_values(share, expected):
    assert get_quantile_count(np.arange(100, 0, -1), share) == expected


def test_uniform_counts_have_zero_imbalance():
    assert compute_imbalance(np.array([0, 0, 0, 7, 7, 7]))["D"] == 0


@pytest.mark.parametrize("size", ["char", 50, 1000])
def test_counts_from_word_types_match_encoded_text(size):
    lines = [german for _, german in generate_toy_pairs(200)]
    lines += [" ".join(lines[:15]), " ".join(lines)]  # Truncated at some sizes, and at all.
    text, vocabulary = tokenize_test_lines(lines), learn_vocabulary(lines, size)
    expected = np.bincount(vocabulary.encode(text).ids, minlength=len(vocabulary))
    expected[EOS] = len(lines)
    assert count_classes(text, vocabulary).tolist() == expected.tolist()


@given(st.lists(st.text("ab▁ .", min_size=1, max_size=700).filter(str.strip), min_size=1))
@settings(max_examples=40)
def test_counts_from_larger_vocabulary_match_counts_from_words(lines):
    text = tokenize_test_lines(lines)
    token_counts = TokenCounts.from_words(text).split_into_pieces(
        largest := learn_merges(text, 200)
    )
    for size in (200, 40, 17, 16, "char"):
        token_counts = token_counts.reduce_to_vocabulary(
            vocabulary := truncate_vocabulary(largest, size)
        )
        assert (
            token_counts.compute_class_counts().tolist() == count_classes(text, vocabulary).tolist()
        )
