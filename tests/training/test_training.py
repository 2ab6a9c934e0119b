import math

import pytest
import torch

from goldilex.models.transformer import Transformer
from goldilex.training.averaging import average_weights
from goldilex.training.checkpoints import Checkpoints
from goldilex.training.dev_loss import DevSet
from goldilex.utils.errors import GoldilexError
from helpers.models import CPU, build_recipe
from helpers.params import TINY
from helpers.training import PAIRS, SIDES, VOCABULARIES, mock_dev_losses, run_training

SHAPE = build_recipe(TINY).shape


def test_epochs_set_the_length_and_padding_is_not_counted(tmp_path):
    summary, *_ = run_training(tmp_path, epochs=3)
    assert summary["target_tokens"] == 3 * (len(PAIRS.target.ids) + 200)


@pytest.mark.parametrize(("steps", "expected"), [(1, [1]), (20, [10, 20]), (23, [10, 20, 23])])
def test_validation_counts_updates_across_epochs_and_follows_the_last_one(
    tmp_path, steps, expected
):
    summary, curve, _ = run_training(tmp_path, epochs=1, max_steps=steps, validate_every=10)
    assert (
        [point.step for point in curve]
        == Checkpoints.from_directory(tmp_path).last_steps
        == expected
    )
    assert summary["steps"] == steps


def test_the_rate_changes_with_every_update(tmp_path):
    schedule = {"schedule": "inverse_sqrt", "learning_rate": 0.1, "warmup_steps": 4}
    _, curve, rates = run_training(tmp_path, max_steps=4, validate_every=2, **schedule)
    assert rates == pytest.approx([0.025, 0.05, 0.075, 0.1])
    assert [point.learning_rate for point in curve] == rates[1::2]


@pytest.mark.parametrize(
    ("preset", "precision"), [("default", "fp32"), ("default", "bf16"), ("paper", "fp32")]
)
def test_the_loss_falls(tmp_path, preset, precision):
    changes = {"max_steps": 40, "validate_every": 10, "learning_rate": 0.01}
    summary, curve, _ = run_training(tmp_path, preset, precision=precision, **changes)
    assert curve[-1].dev_loss < 0.8 * curve[0].dev_loss
    assert (summary["precision"], summary["threads"]) == (precision, torch.get_num_threads())


def test_patience_stops_the_run_and_the_best_and_last_checkpoints_stay(tmp_path, monkeypatch):
    mock_dev_losses(monkeypatch, 9, 3, 4, 1, 2, 1, 5)
    summary, *_ = run_training(
        tmp_path, max_steps=50, validate_every=2, patience=3, keep_checkpoints=2
    )
    assert (summary["steps"], summary["best_step"], summary["stopped_early"]) == (12, 6, True)
    assert {path.stem for path in tmp_path.glob("step*")} == {"step-6", "step-10", "step-12"}


def test_a_second_run_ignores_earlier_checkpoints(tmp_path):
    run_training(tmp_path, max_steps=4, validate_every=2)
    run_training(tmp_path, max_steps=1)
    assert Checkpoints.from_directory(tmp_path).last_steps == [1]


def test_a_dev_loss_that_is_not_finite_fails(tmp_path, monkeypatch):
    mock_dev_losses(monkeypatch, 9, 1, math.nan)
    with pytest.raises(GoldilexError, match="dev loss is not finite at update 2"):
        run_training(tmp_path, max_steps=5, validate_every=1, patience=1)


def test_a_diverging_run_fails(tmp_path):
    with pytest.raises(GoldilexError, match=r"not finite.*train\.learning_rate"):
        run_training(tmp_path, learning_rate=1e30)


def test_a_run_that_diverges_with_a_finite_loss_fails(tmp_path):
    with pytest.raises(GoldilexError, match=r"untrained.*lower train\.learning_rate"):
        run_training(tmp_path, learning_rate=2)
    assert not (tmp_path / "index.json").exists()


def test_a_run_that_learns_nothing_fails(tmp_path):
    with pytest.raises(GoldilexError, match="no better than an untrained model"):
        run_training(tmp_path, max_steps=2, learning_rate=1e-30, muon_learning_rate=1e-30)


def test_overfitting_is_not_reported_as_divergence(tmp_path, monkeypatch):
    mock_dev_losses(monkeypatch, 9, 3, 10)
    assert run_training(tmp_path, max_steps=2, validate_every=1)[0]["best_step"] == 1


def test_running_out_of_memory_names_what_to_lower(tmp_path, monkeypatch):
    with pytest.raises(GoldilexError, match=r"out of memory; lower .* the sizes under model"):
        run_training(tmp_path, width=2**44)
    monkeypatch.setattr(Transformer, "forward", lambda *_: torch.empty(2**50))
    with pytest.raises(GoldilexError, match=r"out of memory; lower train\.device_tokens"):
        run_training(tmp_path)


def test_a_uniform_model_has_the_known_dev_loss():
    model = Transformer(SHAPE, 82, 82)
    torch.nn.init.zeros_(model.output_projection)
    loss = DevSet(PAIRS, VOCABULARIES[1], CPU).compute_loss(model)
    pieces, text = len(PAIRS.target.ids) + 200, "".join(f"{line}\n" for line in SIDES[1])
    assert loss.nats_per_piece == pytest.approx(math.log(82))
    assert loss.bits_per_byte == pytest.approx(pieces * math.log2(82) / len(text.encode()))


def test_averaging_tied_half_precision_and_integer_weights():
    def create_checkpoint(value):
        tied = dict.fromkeys("abc", torch.tensor(value))
        return {**tied, "half": torch.tensor(40000.0).half(), "count": torch.tensor(7)}

    torch.testing.assert_close(
        average_weights([create_checkpoint(1.0), create_checkpoint(3.0)]), create_checkpoint(2.0)
    )
