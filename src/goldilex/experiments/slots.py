"""Dividing the machine's cores and GPUs equally among concurrent runs."""

import os
from collections.abc import Sequence
from math import ceil

import psutil
from joblib import cpu_count

from goldilex.config.params import Params

Slot = dict[str, str]  # The environment variables that restrict a run to its resources.

# A wider model saturates every core by itself, and can use much of the memory.
MAX_CONCURRENT_MODEL_WIDTH = 288
MEMORY_BYTES_PER_RUN = 2 * 10**9
GPU_MEMORY_BYTES_PER_RUN = 10 * 10**9
# A larger batch, or the model that `auto` selects for more pairs, may need more memory than that.
MAX_SHARED_BATCH_TOKENS, MAX_SHARED_PAIR_COUNT = 5000, 250_000


def plan_slots(runs: Sequence[Params], job_count: int | None, pair_count: int) -> list[Slot]:
    """Return one slot for each concurrent job. Every one of `runs` fits in each slot."""
    if any(params.train.launcher for params in runs):  # The launcher assigns the resources.
        return [{}] * (job_count or 1)
    device_count = max(params.train.devices for params in runs)
    is_cpu_only = all(params.train.device == "cpu" for params in runs)
    gpu_groups = [] if is_cpu_only else _list_gpu_groups(device_count)
    core_count = max(1, cpu_count() // device_count)  # Within the affinity and a container's quota.
    if job_count is None:
        job_count = len(gpu_groups) or 1
        if all(_can_share_device(params, pair_count, bool(gpu_groups)) for params in runs):
            memory_bytes = psutil.virtual_memory().available // device_count
            capacity = len(gpu_groups) * _count_runs_per_gpu() if gpu_groups else len(runs)
            cpu_job_count = count_cpu_jobs(len(runs), core_count, memory_bytes)
            job_count = max(job_count, min(cpu_job_count, capacity))
    return allocate_slots(min(job_count, len(runs)), core_count, gpu_groups)


def _can_share_device(params: Params, pair_count: int, is_gpu: bool) -> bool:
    width, batch_tokens = params.model.width, params.train.batch_tokens
    if width != "auto" and width > MAX_CONCURRENT_MODEL_WIDTH:
        return False
    is_batch_small = batch_tokens == "auto" or batch_tokens <= MAX_SHARED_BATCH_TOKENS
    fits_gpu = is_batch_small and pair_count <= MAX_SHARED_PAIR_COUNT and params.train.devices == 1
    return fits_gpu or not is_gpu  # On a CPU, `auto` limits both the width and the micro-batch.


def count_cpu_jobs(run_count: int, core_count: int, memory_bytes: int) -> int:
    """One run for each core is fastest. An extra job avoids a last round with idle cores."""
    round_count = max(1, run_count // core_count)
    job_count = ceil(run_count / round_count) if core_count > 1 else 1
    return max(1, min(job_count, memory_bytes // MEMORY_BYTES_PER_RUN))


def allocate_slots(job_count: int, core_count: int, gpu_groups: list[str]) -> list[Slot]:
    thread_count = os.environ.get("OMP_NUM_THREADS") or str(max(1, core_count // job_count))
    return [
        {"OMP_NUM_THREADS": thread_count}
        | ({"CUDA_VISIBLE_DEVICES": gpu_groups[index % len(gpu_groups)]} if gpu_groups else {})
        for index in range(job_count)
    ]


def _list_gpu_groups(group_size: int) -> list[str]:
    """Return disjoint values for CUDA_VISIBLE_DEVICES, with `group_size` GPUs in each."""
    import torch  # It takes seconds, so the command's input is validated first.

    gpu_count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpu_count))))
    names = visible.split(",")[:gpu_count]
    starts = range(0, gpu_count - group_size + 1, group_size)
    return [",".join(names[start : start + group_size]) for start in starts]


def _count_runs_per_gpu() -> int:
    """Return how many small runs fit on one GPU. They mostly wait for start-up and scoring."""
    import torch

    if not torch.cuda.is_available():  # device_count() needs no usable driver.
        return 1
    indices = range(torch.cuda.device_count())
    memory_bytes = min(torch.cuda.get_device_properties(index).total_memory for index in indices)
    return memory_bytes // GPU_MEMORY_BYTES_PER_RUN
