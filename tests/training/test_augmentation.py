import numpy as np
import pytest
import torch

from goldilex.tokenization.bpe_dropout import BpeDropout
from goldilex.tokenization.sequences import Sequences
from goldilex.training.augmentation import BatchAugmenter, join_sequences
from helpers.corpora import learn_vocabulary, tokenize_test_lines
from helpers.models import build_random_model, build_recipe, collate_lists
from helpers.params import TINY
from helpers.training import PAIRS, VOCABULARIES


def test_joining_renumbers_the_marks_of_each_second_sequence():
    sequences = Sequences.from_lists([[5, 20, 21], [21, 6, 20], [20], [7], [20]])
    assert list(join_sequences(sequences, 20)) == [[5, 20, 21, 23, 6, 22], [20, 7], [20]]


@pytest.mark.parametrize("probability", [0, 0.1, 1])
def test_bpe_dropout_keeps_the_text_and_drops_each_merge_with_its_probability(probability):
    lines = ["Katze"] * 2000
    vocabulary = learn_vocabulary(lines)
    encoded = vocabulary.encode(tokenize_test_lines(lines))
    dropped = BpeDropout(vocabulary).drop_merges(encoded, probability, np.random.default_rng(0))
    assert {vocabulary.decode(ids) for ids in dropped} == {" Katze"}
    assert (dropped.lengths == 1).mean() == pytest.approx((1 - probability) ** 5, abs=0.03)
    assert (dropped.lengths == 6).all() == (probability == 1)


def test_the_last_updates_are_forward_and_in_the_canonical_encoding():
    recipe = build_recipe(TINY | {"bpe.dropout": 0.5, "train.reverse_pairs": 0.5})
    batches = [BatchAugmenter(recipe, *VOCABULARIES).augment_batch(PAIRS, n, 10) for n in range(10)]
    assert [step for step, (_, is_reversed) in enumerate(batches) if is_reversed] == [1, 3]
    is_unchanged = [list(batch.target) == list(PAIRS.target) for batch, _ in batches]
    assert is_unchanged == [False] * 8 + [True] * 2
    assert VOCABULARIES[0].decode(next(iter(batches[1][0].target))).startswith(" The ")


def test_the_reverse_direction_swaps_the_embeddings_of_a_view_only():
    model, swapped, batch = build_random_model(), build_random_model(), collate_lists([[5]], [[6]])
    expected = model(batch)
    swapped.source_embedding, swapped.target_embedding = (
        model.target_embedding,
        model.source_embedding,
    )
    assert torch.equal(model.reverse_direction()(batch), swapped(batch))
    assert torch.equal(model(batch), expected) and not torch.equal(swapped(batch), expected)
