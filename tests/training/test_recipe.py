from itertools import pairwise

import pytest

from goldilex.training.recipe import EpochSize, resolve_recipe
from helpers.models import build_recipe, request_recipe

WORD_COUNTS = [round(2000 * 1.1**power) for power in range(120)]


@pytest.mark.parametrize(
    ("word_count", "device_type", "shape", "epochs", "batch_words"),
    [
        (10_000, "cpu", (3, 2, 192, 512, 4), 100, 1000),
        (400_000, "cuda", (3, 2, 192, 512, 4), 6, 1000),
        (100_000_000, "cpu", (4, 2, 288, 768, 6), 3, 9100),
        (100_000_000, "cuda", (6, 3, 576, 1536, 12), 3, 9100),
    ],
)
def test_known_recipes(word_count, device_type, shape, epochs, batch_words):
    recipe = build_recipe(word_count=word_count, device_type=device_type)
    assert tuple(dict(recipe.shape).values())[:5] == shape
    assert (recipe.train.epochs, recipe.train.batch_tokens) == (epochs, batch_words)


def test_a_slightly_larger_corpus_gets_a_similar_recipe():
    recipes = [build_recipe(word_count=count, device_type="cuda") for count in WORD_COUNTS]
    for smaller, larger in pairwise(recipes):
        assert 1 <= smaller.train.epochs / larger.train.epochs <= 4 / 3
        assert 1 <= larger.shape.width / smaller.shape.width <= 1.25
        assert 0 <= smaller.train.dropout - larger.train.dropout < 0.03


def test_the_vocabulary_does_not_affect_the_recipe():
    sizes = (EpochSize(50_000, piece_count) for piece_count in (60_000, 300_000))
    first, second = (resolve_recipe(request_recipe(), size, "cpu") for size in sizes)
    assert first == second


def test_explicit_values_win_and_the_others_adapt():
    overrides = {"train.max_steps": 80, "train.batch_tokens": 1500, "model.heads": 5}
    recipe = build_recipe(overrides, word_count=40_000)
    assert (recipe.train.max_steps, recipe.train.batch_unit) == (80, "pieces")
    assert (recipe.train.dropout, recipe.bpe_dropout) == (0, 0)  # The run makes two epochs.
    assert (recipe.shape.heads, recipe.shape.width) == (5, 160)
    assert "model.width=160" in (listed := recipe.list_resolved_values(request_recipe(overrides)))
    assert "model.heads=5" not in listed


@pytest.mark.parametrize("preset", ["paper", "tutorial"])
def test_the_published_presets_do_not_depend_on_the_corpus(preset):
    small, large = (build_recipe(preset=preset, word_count=n) for n in (10**4, 10**8))
    assert (small.shape, small.bpe_dropout) == (large.shape, 0)
    assert dict(small.train) | {"epochs": 1} == dict(large.train) | {"epochs": 1}


def test_fine_tuning_keeps_the_shape_under_any_preset_and_lowers_the_rates():
    shape = build_recipe({"model.width": 96}).shape
    assert build_recipe(preset="ci", initial_shape=shape).shape == shape
    short, long = (build_recipe(word_count=n, initial_shape=shape) for n in (10_000, 40_000))
    assert (short.train.epochs, short.train.learning_rate) == (3, 0.0008)
    assert long.train.learning_rate == 0.0004
    repeated = build_recipe({"train.epochs": 40}, initial_shape=shape)
    assert repeated.train.reverse_pairs == 0
