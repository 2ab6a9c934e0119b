from types import SimpleNamespace

import pytest
import torch

from goldilex.experiments import slots
from goldilex.experiments.slots import allocate_slots, count_cpu_jobs, plan_slots
from helpers.params import build_params


def test_slots_divide_resources_equally(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [count_cpu_jobs(runs, 2, 10**11) for runs in (1, 2, 4, 5)] == [1, 2, 2, 3]
    assert count_cpu_jobs(5, 16, 5 * 10**9) == 2
    assert allocate_slots(2, 9, ["3", "5"]) == [
        {"OMP_NUM_THREADS": "4", "CUDA_VISIBLE_DEVICES": gpu} for gpu in "35"
    ]


def list_planned_gpus(monkeypatch, gpu_gigabytes, overrides, pair_count=30_000, is_available=True):
    properties = [SimpleNamespace(total_memory=size * 10**9) for size in gpu_gigabytes]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: is_available)
    monkeypatch.setattr(torch.cuda, "device_count", properties.__len__)
    if is_available:
        monkeypatch.setattr(torch.cuda, "get_device_properties", properties.__getitem__)
    monkeypatch.setattr(slots, "cpu_count", lambda: 16)
    monkeypatch.setattr(slots.psutil, "virtual_memory", lambda: SimpleNamespace(available=10**11))
    planned = plan_slots([*[build_params({})] * 4, build_params(overrides)], None, pair_count)
    return [slot["CUDA_VISIBLE_DEVICES"] for slot in planned]


@pytest.mark.parametrize(
    ("gpu_gigabytes", "overrides", "expected"),
    [
        ([80], {}, ["0"] * 5),
        ([24], {}, ["0"] * 2),
        ([8], {}, ["0"]),
        ([80, 24], {}, ["0", "1", "0", "1"]),
        ([80, 80], {"model.width": 512}, ["0", "1"]),
        ([80, 80], {"train.batch_tokens": 100_000}, ["0", "1"]),
        ([80, 80], {"train.devices": 2}, ["0,1"]),
    ],
)
def test_a_gpu_is_shared_only_if_every_run_is_small(
    monkeypatch, gpu_gigabytes, overrides, expected
):
    assert list_planned_gpus(monkeypatch, gpu_gigabytes, overrides) == expected


def test_runs_on_a_large_corpus_do_not_share_a_gpu(monkeypatch):
    assert list_planned_gpus(monkeypatch, [80], {}, pair_count=4_500_000) == ["0"]


def test_planning_does_not_initialize_an_unusable_driver(monkeypatch):
    assert list_planned_gpus(monkeypatch, [80], {}, is_available=False) == ["0"]
