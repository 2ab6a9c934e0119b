import pytest
import torch

from goldilex.models.device import select_device
from goldilex.utils.errors import GoldilexError


def simulate_gpu(monkeypatch, capability):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: capability is not None)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "compute_120"])


@pytest.mark.parametrize(
    ("capability", "expected"), [(None, "no CUDA device"), ((7, 0), "7.0.*at least 7.5")]
)
def test_an_unusable_gpu_is_rejected_or_skipped(monkeypatch, capability, expected):
    simulate_gpu(monkeypatch, capability)
    with pytest.raises(GoldilexError, match=f"{expected}; set train.device"):
        select_device("cuda")
    assert select_device("auto").type == "cpu"


def test_a_supported_gpu_is_used_unless_the_cpu_is_requested(monkeypatch):
    simulate_gpu(monkeypatch, (7, 5))
    assert [select_device(name).type for name in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]
