import pytest
import torch

from goldilex.models.transformer import create_rotary_embedding, create_sinusoids
from goldilex.tokenization.special_ids import BOS, EOS, PAD
from helpers.models import build_random_model, collate_lists

SOURCES, TARGETS = [[5, 6, 7, 8], [9], []], [[4, 5, 6], [7], [9, 9, 4]]
BATCH = collate_lists(SOURCES, TARGETS)


@pytest.fixture(params=[True, False], ids=["rotary", "sinusoidal"])
def model(request):
    with torch.no_grad():
        yield build_random_model(rotary=request.param)


def test_the_decoder_input_is_the_target_shifted_right():
    batch = collate_lists([[4], [4]], [[10], [11, 12]])
    assert batch.labels.tolist()[:6] == [10, EOS, 11, 12, EOS, PAD]
    assert batch.decoder_input.token_ids.tolist()[:5] == [BOS, 10, BOS, 11, 12]


def test_incremental_decoding_equals_teacher_forcing(model):
    state = model.start_decoding(BATCH.source)
    inputs = torch.tensor([[BOS, 4, 5, 6], [BOS, 7, PAD, PAD], [BOS, 9, 9, 4]])
    steps = [model.decode_step(column, state) for column in inputs.T]
    torch.testing.assert_close(torch.stack(steps, 1)[inputs != PAD], model(BATCH)[:10])


def test_batching_does_not_change_log_probs_even_for_an_empty_source(model):
    expected = [
        model.compute_log_probs(collate_lists([source], [target]))[: len(target) + 1]
        for source, target in zip(SOURCES, TARGETS, strict=True)
    ]
    actual = model.compute_log_probs(BATCH)
    torch.testing.assert_close(actual[:10], torch.cat(expected))
    assert not actual[10:].any()


@pytest.mark.parametrize("copy_count", [1, 32])  # 32 copies are an exact multiple of 64 tokens.
def test_gradients_through_packing_equal_finite_differences(copy_count):
    model = build_random_model().double()
    batch, weights = (
        collate_lists(SOURCES * copy_count, TARGETS * copy_count),
        [*model.parameters()],
    )

    def compute_loss():
        labels = batch.labels[batch.labels != PAD]
        return model(batch)[: len(labels)].mul(model.output_projection[labels]).sin().sum()

    directions = [torch.randn_like(weight) for weight in weights]
    gradients = torch.autograd.grad(compute_loss(), weights)
    slope = sum((g * d).sum() for g, d in zip(gradients, directions, strict=True))
    with torch.no_grad():
        initial_loss = compute_loss()
        for weight, direction in zip(weights, directions, strict=True):
            weight += 1e-9 * direction
        assert float(compute_loss() - initial_loss) / 1e-9 == pytest.approx(float(slope), rel=1e-4)


def test_the_output_depends_on_the_source_order(model):
    swapped = collate_lists([[6, 5, 7, 8]], TARGETS[:1])
    assert not torch.allclose(model(swapped)[:4], model(BATCH)[:4], atol=1e-4)


def test_the_output_projection_is_tied(model):
    assert model.output_projection is model.target_embedding.weight


def test_large_positions_stay_distinct_in_bfloat16():
    states, positions = torch.zeros(5, 16, dtype=torch.bfloat16), range(255, 260)
    assert len(create_sinusoids(positions, states).float().unique(dim=0)) == 5
    assert len(create_rotary_embedding(positions, 16, states).sin.float().unique(dim=0)) == 5


def test_rotary_scores_depend_only_on_distance():
    x = torch.randn(1, 4, 16, generator=torch.Generator().manual_seed(0))
    near, far = (
        create_rotary_embedding(range(n, n + 4), 16, x).rotate_channels(x) for n in (0, 100)
    )
    torch.testing.assert_close(near @ near.mT, far @ far.mT, atol=1e-3, rtol=0)
    assert not torch.allclose(near @ near.mT, x @ x.mT, atol=0.1)
