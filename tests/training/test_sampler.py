import random
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from goldilex.tokenization.sequences import Sequences
from goldilex.training.sampler import BatchSampler, EncodedPairs, PairSource, split_batch


def create_numbered_pairs(lengths):
    """Every token of a pair is the pair's index."""
    sides = zip(*lengths, strict=True)
    return EncodedPairs(
        *(Sequences.from_lists([i] * n for i, n in enumerate(side)) for side in sides)
    )


def get_pair_indices(sequences):
    return [ids[0] for ids in sequences]


def get_epoch(sampler, epoch):
    return [sampler.get_batch(epoch * len(sampler) + index) for index in range(len(sampler))]


def get_order(sampler, epoch):
    return [get_pair_indices(batch.source) for batch in get_epoch(sampler, epoch)]


def get_padded_size(sequences):
    return len(sequences) * (sequences.lengths.max() + 1)


@given(st.lists(st.tuples(*[st.integers(1, 30)] * 2), min_size=1), st.integers(1, 200))
def test_each_epoch_has_every_pair_once_within_max_tokens(lengths, max_tokens):
    sampler = BatchSampler(create_numbered_pairs(lengths), max_tokens)
    for epoch in (0, 1):
        indices = []
        for source, target in get_epoch(sampler, epoch):
            assert max(map(get_padded_size, (source, target))) <= max_tokens or len(source) == 1
            assert get_pair_indices(source) == get_pair_indices(target)
            indices += get_pair_indices(source)
        assert sorted(indices) == list(range(len(lengths)))


def test_the_order_changes_each_epoch_and_is_determined_by_the_seed():
    pairs = create_numbered_pairs([(3, 3)] * 100)
    first, repeated, other = (BatchSampler(pairs, 40, seed) for seed in (1, 1, 2))
    assert sorted(get_order(first, 0)) != sorted(get_order(first, 1))
    assert get_order(first, 1) == get_order(repeated, 1) != get_order(other, 1)


def test_padding_is_under_ten_percent():
    rng = random.Random(0)
    lengths = [(n, n + rng.randint(-3, 3)) for n in rng.choices(range(5, 40), k=5000)]
    sides = [
        side
        for batch in get_epoch(BatchSampler(create_numbered_pairs(lengths), 1000), 0)
        for side in batch
    ]
    assert sum(len(side.ids) + len(side) for side in sides) > 0.9 * sum(map(get_padded_size, sides))


@given(st.integers(1, 30), st.integers(1, 4), st.integers(1, 4))
def test_micro_batches_partition_the_batch(pair_count, world_size, accumulation_steps):
    batch = create_numbered_pairs([(1, 1)] * pair_count)
    by_rank = [
        split_batch(batch, rank, world_size, accumulation_steps) for rank in range(world_size)
    ]
    parts = [get_pair_indices(pairs.source) for micro_batches in by_rank for pairs in micro_batches]
    assert sorted(index for part in parts for index in part) == list(range(pair_count))
    assert len(parts) == min(pair_count, world_size * accumulation_steps)
    assert max(map(len, parts)) - min(map(len, parts)) <= 1


def test_micro_batches_group_similar_lengths_and_have_equal_token_counts():
    batch = create_numbered_pairs([(7, 1), (1, 1), (1, 1), (1, 1), (1, 1)] * 2)
    lengths = [pairs.lengths.tolist() for pairs in split_batch(batch, 0, 1, 2)]
    assert lengths == [[2] * 8, [8] * 2]


def test_each_epoch_follows_the_weights_of_the_sources():
    pairs = create_numbered_pairs([(n % 7 + 1, 1) for n in range(40)])
    sources = [PairSource(10, 2.0), PairSource(10), PairSource(20, 0.25)]
    sampler, resumed = (BatchSampler(pairs, 1, sources=sources) for _ in range(2))
    epochs = [Counter(batch[0] for batch in get_order(sampler, epoch)) for epoch in range(20)]
    for counts in epochs:
        assert [counts[index] for index in range(20)] == [2] * 10 + [1] * 10
        assert sorted(counts[index] for index in range(20, 40)) == [0] * 15 + [1] * 5
    assert len(set().union(*epochs)) == 40
    assert get_order(resumed, 7) == get_order(sampler, 7)


def test_batches_by_word_count_do_not_depend_on_the_vocabulary():
    word_counts = np.arange(50) % 9 + 2
    coarse, fine = (create_numbered_pairs([(1 + n * k % 11, 1) for n in range(50)]) for k in (1, 5))
    first, second = (BatchSampler(pairs, 30, lengths=word_counts) for pairs in (coarse, fine))
    assert get_order(first, 1) == get_order(second, 1)
