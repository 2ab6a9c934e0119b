"""Selecting the device and the precision, and configuring torch for them."""

import ctypes
import logging
import os
import platform
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from goldilex.utils.errors import GoldilexError

logger = logging.getLogger(__name__)

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16}


def select_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu` or `cuda`. `auto` is CUDA if this torch can run on the GPU."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not (problem := _find_cuda_problem()):
        return torch.device("cuda")
    if name == "cuda":
        raise GoldilexError(f"{problem}; set train.device or --device to cpu")
    logger.warning("Using the CPU: %s.", problem)
    return torch.device("cpu")


def _find_cuda_problem() -> str | None:
    if not torch.cuda.is_available():
        return f"torch {torch.__version__} finds no CUDA device"
    with warnings.catch_warnings(action="ignore"):  # torch's own warning runs to twenty lines.
        major, minor = torch.cuda.get_device_capability()
    # On an older GPU, `is_available` is true and the first kernel launch fails.
    architectures = re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if 10 * major + minor < (minimum := min(map(int, architectures), default=0)):
        return (
            f"the GPU has compute capability {major}.{minor}, and torch {torch.__version__} "
            f"requires at least {minimum / 10}"
        )
    return None


def select_precision(name: str, device: torch.device) -> str:
    """Resolve `auto` to bf16 only on hardware that supports it: emulation is slower than fp32."""
    if name != "auto":
        return name
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"


def configure_runtime() -> None:
    """Tune the process for batches of varying shapes. Call this before the first operator."""
    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN builds a plan for each new shape.
    torch.set_flush_denormal(True)  # Softmax produces denormals, which are slow on the CPU.
    # By default oneDNN caches kernels for 1,024 shapes, twice, which takes a gigabyte.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "512")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "512")
    # By default glibc unmaps freed tensors, and the next allocation page-faults.
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**30)
        libc.mallopt(mmap_threshold, 2**25)
        libc.mallopt(arena_max, 1)  # Threads reuse the memory that other threads have freed.


@contextmanager
def convert_memory_errors(advice: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # The CPU allocator has no exception class of its own.
        if isinstance(error, torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error):
            raise GoldilexError(f"out of memory; {advice}") from None
        raise
