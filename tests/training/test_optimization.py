import pytest
import torch

from goldilex.training.muon import orthogonalize_matrices
from goldilex.training.optimizer import MixedPrecisionOptimizer
from goldilex.training.schedule import get_rate_factor
from helpers.models import build_random_model
from helpers.params import build_params


@pytest.mark.parametrize(
    ("preset", "scale", "width", "warmup"), [("tutorial", 1, 128, 4000), ("paper", 2, 512, 16000)]
)
@pytest.mark.parametrize("step", [1, 100, 4000, 16000, 200_000])
def test_presets_follow_their_published_schedule(preset, scale, width, warmup, step):
    train = build_params(preset=preset).train
    expected = scale * width**-0.5 * min(step**-0.5, step * warmup**-1.5)
    assert train.learning_rate * get_rate_factor(train, step, 1000) == pytest.approx(
        expected, rel=1e-8
    )


@pytest.mark.parametrize("steps", [1, 2, 10, 1000])
def test_a_trapezoid_of_any_length_approaches_its_peak_and_stays_positive(steps):
    params = build_params().train
    factors = [get_rate_factor(params, step, steps) for step in range(1, steps + 1)]
    assert min(factors) > 0
    assert 0.9 < max(factors) <= 1
    assert factors[-1] < 2 / steps


@pytest.mark.parametrize("shape", [(3, 16, 64), (3, 64, 16), (3, 16, 24), (3, 24, 16)])
def test_muon_keeps_singular_vectors_and_equalizes_singular_values(shape):
    torch.manual_seed(0)
    u, _, v = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = orthogonalize_matrices(u * torch.logspace(0, -1.3, 16) @ v)
    torch.testing.assert_close(
        u.mT @ result @ v.mT, torch.eye(16).expand(3, -1, -1), atol=0.35, rtol=0
    )


@pytest.mark.parametrize("shape", [(3, 16, 64), (3, 64, 16)])
def test_iterating_on_the_gram_matrix_gives_the_result_of_the_standard_iteration(shape):
    torch.manual_seed(0)
    u, _, v = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    x = u * torch.logspace(0, -4, 16) @ v
    expected = orthogonalize_matrices(x.double()).float()  # Only float32 uses the Gram matrix.
    torch.testing.assert_close(orthogonalize_matrices(x), expected, atol=1e-3, rtol=0)


def test_updates_too_small_for_bfloat16_accumulate():
    model = build_random_model()
    train = build_params({"train.optimizer": "adam", "train.learning_rate": 1e-3}).train
    optimizer = MixedPrecisionOptimizer(model, train, torch.bfloat16)
    for _ in range(50):
        optimizer.gradient.fill_(-1)
        optimizer.apply_update(torch.ones(()))
    gain = model.decoder_norm.weight  # It starts at 1, where bfloat16 moves in steps of 1/128.
    assert gain.dtype == torch.bfloat16
    assert gain[0].item() == pytest.approx(1.05, abs=1 / 128)
