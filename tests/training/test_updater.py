"""These run on the CPU, and also on a GPU if there is one."""

import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from goldilex.models.batching import collate_pairs
from goldilex.tokenization.sequences import Sequences
from goldilex.tokenization.special_ids import MAX_SEQUENCE_LENGTH
from goldilex.training.collator import create_packed_batch, pack_pairs
from goldilex.training.distributed import ProcessGroup
from goldilex.training.sampler import BatchSampler, EncodedPairs
from goldilex.training.update import Updater
from helpers.models import CPU, build_random_model, build_recipe

DEVICES = [CPU, *[torch.device("cuda")] * torch.cuda.is_available()]


def generate_pairs(lengths):
    rng, sides = random.Random(0), zip(*lengths, strict=True)
    return EncodedPairs(
        *(Sequences.from_lists(rng.choices(range(4, 20), k=n) for n in side) for side in sides)
    )


def create_updater(device=CPU, dtype=torch.float32, **overrides):
    params = build_recipe({f"train.{key}": value for key, value in overrides.items()}).train
    return Updater(ProcessGroup(device), build_random_model().train(), params, dtype)


def accumulate_batch(updater, batch):
    updater.accumulate_result(updater.compute_gradients(updater.model, batch))


def get_gradients(updater, *batches):
    """Return each parameter's gradient, summed over `batches` but not applied."""
    updater._apply_update = lambda _: None
    for batch in batches:
        updater.run_update(batch, 1.0)
    optimizer = updater.optimizer
    return dict(
        zip(optimizer.names, optimizer._split_buffer(optimizer.gradient.cpu()), strict=True)
    )


def assert_close_in_norm(actual, expected, tolerance):
    errors = {
        name: float((actual[name] - value).norm() / value.norm())
        for name, value in expected.items()
    }
    assert {name: error for name, error in errors.items() if not error < tolerance} == {}


@pytest.mark.parametrize("device", DEVICES, ids=str)
@pytest.mark.parametrize("device_tokens", [None, 60])
def test_every_bfloat16_gradient_matches_float32_in_a_large_batch(device, device_tokens):
    """Equal terms show an accumulation in bfloat16, which saturates after 256 of them."""
    pairs = generate_pairs([(3, 2)])
    expected = get_gradients(create_updater(), pairs)
    updater = create_updater(
        device, torch.bfloat16, batch_tokens=12_000, device_tokens=device_tokens
    )
    actual = get_gradients(updater, pairs.select_pairs([0] * 3000))
    assert_close_in_norm(actual, expected, 0.1)


@pytest.mark.parametrize("device_tokens", [None, 900])
def test_concurrent_workers_give_the_gradient_of_one_worker(monkeypatch, device_tokens):
    pairs, gradients = generate_pairs([(n % 9, n % 7) for n in range(200)]), []
    for thread_count in (1, 2):
        monkeypatch.setattr(torch, "get_num_threads", lambda count=thread_count: count)
        updater = create_updater(device_tokens=device_tokens)
        assert updater.worker_count == thread_count
        gradients.append(get_gradients(updater, pairs))
    assert_close_in_norm(*gradients, 1e-3)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=1, max_size=30))
def test_packed_rows_give_the_loss_and_gradient_of_one_sentence_per_row(lengths):
    pairs, padded, packed = generate_pairs([(2, 2), *lengths]), create_updater(), create_updater()
    accumulate_batch(padded, collate_pairs(*pairs, CPU))
    accumulate_batch(packed, create_packed_batch(torch.from_numpy(pack_pairs(pairs))))
    assert float(packed.loss_sum) == pytest.approx(float(padded.loss_sum), rel=1e-5)
    assert_close_in_norm(get_gradients(packed), get_gradients(padded), 1e-2)


def test_packing_gives_few_shapes_and_little_padding():
    rng = random.Random(0)
    lengths = [(n, n + rng.randint(-3, 3)) for n in rng.choices(range(5, 60), k=20_000)]
    sampler = BatchSampler(generate_pairs([*lengths, (MAX_SEQUENCE_LENGTH,) * 2]), 4000)
    batches = [pack_pairs(sampler.get_batch(step)) for step in range(len(sampler))]
    assert len({batch.shape for batch in batches}) < 16 < len(batches) / 10
    is_real = torch.cat([torch.from_numpy(batch[:, 2] > 0).flatten() for batch in batches])
    assert is_real.sum() == sum(len(side.ids) + len(side) for side in sampler.pairs)
    assert is_real.float().mean() > 0.8


class SynchronizationRecorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operators, self.synchronizing = [], []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.operators.append(operator)
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operator.tags}:
            self.synchronizing.append(operator)
        return operator(*args, **kwargs or {})


def test_an_update_reads_no_tensor_on_the_host():
    updater, packed = create_updater(), torch.from_numpy(pack_pairs(generate_pairs([(3, 2)] * 9)))
    with SynchronizationRecorder() as recorder:
        accumulate_batch(updater, create_packed_batch(packed))
        updater.optimizer.apply_update(torch.ones((), dtype=torch.float64))
    assert recorder.operators and recorder.synchronizing == []


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_graph_replays_give_the_updates_of_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", "ieee")
    sampler = BatchSampler(generate_pairs([(n % 70, n % 67) for n in range(300)]), 1500)
    losses = []
    for device in DEVICES:
        updater = create_updater(device, device_tokens=800)
        for step in range(3 * len(sampler)):
            updater.run_update(sampler.get_batch(step), 1 / (step + 1))
        losses.append(float(updater.loss_sum))
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)
