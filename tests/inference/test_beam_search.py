import itertools
import random

import pytest
import torch

from goldilex.inference.backends.protocol import compute_length_penalty
from goldilex.inference.beam_search import _select_top_tokens, run_beam_search
from goldilex.inference.scorers import TransformerScorer
from goldilex.models.model_directory import ModelDirectory
from goldilex.models.serialization import load_model
from goldilex.tokenization.sequences import Sequences
from goldilex.tokenization.special_ids import EOS
from helpers.models import FORMAT_1, build_random_model, collate_lists


def generate_sources(seed, vocab):
    rng = random.Random(seed)
    return [rng.choices(range(4, vocab), k=rng.randint(1, 12)) for _ in range(40)]


@pytest.fixture(scope="module")
def model():
    """On random sources a trained model is uncertain, and its hypotheses end at all lengths."""
    return load_model(ModelDirectory.load(FORMAT_1))


@torch.inference_mode()
def find_best_ids(model, rows, beam, alpha=0.6, max_length=None, is_pruned=False):
    max_lengths = torch.tensor([max_length or len(row) + 10 for row in rows])
    scorer = TransformerScorer(model, Sequences.from_lists(rows))
    beams = run_beam_search(scorer, max_lengths, beam, alpha, is_pruned)
    return [ranked[0].ids for ranked in beams]


@torch.no_grad()
def compute_log_probs(model, source, target):
    """Return [len(target) + 1, vocabulary], without the cache and without batching."""
    states = model(collate_lists([source], [target]))
    return (states[: len(target) + 1] @ model.output_projection.T).log_softmax(-1)


def decode_greedily(model, source):
    target = []
    while len(target) < len(source) + 10:
        first = EOS if target else EOS + 1
        piece = first + int(compute_log_probs(model, source, target)[-1, first:].argmax())
        if piece == EOS:
            break
        target.append(piece)
    return target


@pytest.mark.parametrize("seed", range(4))
def test_a_beam_of_one_is_greedy_search(model, seed):
    rows = generate_sources(seed, 60)
    expected = [decode_greedily(model, row) for row in rows]
    assert find_best_ids(model, rows, 1) == expected
    assert find_best_ids(model, rows, 1, is_pruned=True) == expected


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_a_translation_does_not_depend_on_its_batch(model, seed, is_pruned):
    rows = generate_sources(seed, 60)
    batched = find_best_ids(model, rows, 4, is_pruned=is_pruned)
    assert batched == [find_best_ids(model, [row], 4, is_pruned=is_pruned)[0] for row in rows]
    assert batched != find_best_ids(model, rows, 1)
    assert len({len(ids) for ids in batched}) > 2
    assert all(ids and min(ids) > EOS for ids in batched)


@pytest.mark.parametrize("alpha", [0, 0.6, 8])
@pytest.mark.parametrize("seed", range(3))
def test_a_beam_wide_enough_finds_the_global_optimum(seed, alpha):
    model, rows = build_random_model(seed, 7), generate_sources(seed, 7)[:3]
    candidates = [list(ids) for n in (1, 2, 3) for ids in itertools.product((4, 5, 6), repeat=n)]

    def search_exhaustively(source):
        def compute_score(ids):
            total = compute_log_probs(model, source, ids)[range(len(ids) + 1), [*ids, EOS]].sum()
            return total / ((5 + len(ids) + 1) / 6) ** alpha

        return max(candidates, key=compute_score)

    assert find_best_ids(model, rows, 100, alpha, max_length=3) == [
        search_exhaustively(row) for row in rows
    ]


@pytest.mark.parametrize("is_pruned", [False, True])
@torch.inference_mode()
def test_each_hypothesis_has_its_teacher_forced_log_probability(model, is_pruned):
    rows = generate_sources(0, 60)[:20]
    scorer = TransformerScorer(model, Sequences.from_lists(rows))
    beams = run_beam_search(scorer, torch.full([len(rows)], 15), 4, 0.6, is_pruned)
    for row, beam in zip(rows, beams, strict=True):
        for ids, log_prob in beam:
            expected = compute_log_probs(model, row, ids)[range(len(ids) + 1), [*ids, EOS]].sum()
            assert log_prob == pytest.approx(float(expected), abs=1e-3)


class TableScorer:
    """Predicts from a table by prefix, ends any other prefix, and records the prefixes."""

    def __init__(self, table):
        self.table, self.prefixes = table, set()

    def predict_next_tokens(self, prefixes):
        probabilities = torch.zeros(len(prefixes), 10)
        for row, prefix in zip(probabilities, map(tuple, prefixes[:, 1:].tolist()), strict=True):
            self.prefixes.add(prefix)
            for token_id, probability in self.table.get(prefix, {EOS: 1}).items():
                row[token_id] = probability
        return probabilities

    def select_hypotheses(self, parents):
        pass


def test_pruning_skips_improbable_hypotheses_and_those_that_end_like_a_better_one():
    table = {(): {4: 0.55, 5: 0.4, 6: 0.05}, (4,): {7: 1}, (5,): {7: 1}}
    table |= {(4, 7): {8: 1}, (5, 7): {8: 1}}
    full, pruned = TableScorer(table), TableScorer(table)
    for scorer in (full, pruned):
        [beam] = run_beam_search(scorer, torch.tensor([9]), 4, 0, is_pruned=scorer is pruned)
        assert beam[0].ids == [4, 7, 8]
    assert full.prefixes - pruned.prefixes == {(6,), (5, 7, 8)}


@pytest.mark.parametrize("vocabulary_size", [6, 63, 64, 65, 1000, 1024])
@pytest.mark.parametrize("count", [1, 4, 16, 17])
def test_the_grouped_selection_equals_a_plain_top_k(vocabulary_size, count):
    probabilities = torch.rand(50, vocabulary_size, generator=torch.Generator().manual_seed(0))
    values, ids = _select_top_tokens(probabilities, count)
    assert not probabilities[:, : EOS + 1].any()
    assert values.equal(probabilities.topk(min(count, vocabulary_size)).values)
    assert values.equal(probabilities.gather(1, ids))


def test_the_length_penalty_has_known_values():
    assert (compute_length_penalty(1, 0.6), compute_length_penalty(7, 0.6)) == (1, 2**0.6)
