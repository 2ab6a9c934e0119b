import pytest
import torch

from goldilex.models.ops import linear
from goldilex.models.ops.cross_entropy import compute_loss_sum
from goldilex.models.ops.dropout import Dropout
from goldilex.tokenization.special_ids import PAD


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
@pytest.mark.parametrize(("input_size", "output_size"), [(64, 96), (96, 64)])
def test_the_onednn_linear_layer_equals_the_standard_one(monkeypatch, input_size, output_size):
    monkeypatch.setattr(linear, "HAS_AVX512_ONEDNN", True)
    torch.manual_seed(0)
    shapes = (512, input_size), (output_size, input_size), (output_size,)
    tensors = [torch.randn(shape).div(8).requires_grad_() for shape in shapes]
    actual, expected = linear.apply_linear(*tensors), torch.nn.functional.linear(*tensors)
    assert "Onednn" in actual.grad_fn.name()
    torch.testing.assert_close(actual, expected)
    gradients = (torch.autograd.grad(output.sin().sum(), tensors) for output in (actual, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("token_count", [18, 1350])  # One chunk of logits, and three.
def test_the_fused_loss_and_its_gradients_equal_the_definition(smoothing, token_count):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((token_count, 8), (12, 8))]
    states, projection = inputs
    labels = torch.randint(1, 12, (token_count,))
    labels[::4] = PAD
    distributions = torch.full((token_count, 12), smoothing / 10)
    distributions.scatter_(1, labels[:, None], 1 - smoothing)[:, PAD] = 0
    expected = -(distributions * (states @ projection.T).log_softmax(-1))[labels != PAD].sum()

    losses = compute_loss_sum(states, projection, labels, smoothing), expected
    torch.testing.assert_close(*losses)
    gradients = (torch.autograd.grad(loss, inputs) for loss in losses)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_dropout_has_the_expected_rate_and_independent_masks():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.3), torch.ones(999, 333)
    first, second = dropout(ones), dropout.add_residual(ones, ones) - 1
    assert first.unique().tolist() == pytest.approx(second.unique().tolist())
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.7])
    assert (first == 0).float().mean() == pytest.approx(0.3, abs=0.003)
    for left, right in ((first, second), (first[:, 1:], first[:, :-1])):
        assert (left + right == 0).float().mean() == pytest.approx(0.09, abs=0.003)
    assert dropout.eval()(ones) is ones
