"""Target tokens per second, at one shape and batch size."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import torch

from benchmarks.peers import eole, marian, own, sockeye
from benchmarks.peers.common import (
    FASTEST_PRECISION,
    VOCAB,
    EncodedCorpus,
    Workspace,
    build_params,
    run_command,
)
from benchmarks.peers.timing import compare_candidates
from goldilex.config.model import ModelParams
from goldilex.models.device import PRECISIONS
from goldilex.models.ops.linear import apply_linear

WINDOW_SECONDS = 10
OVERRIDES = {"train.batch_tokens": 2000, "train.device_tokens": None, "train.max_steps": 10_000}

type Progress = Iterator[tuple[float, float]]  # The time, and the target tokens until then.


def measure_training(workspace: Workspace, preset: str, includes_compilation: bool) -> None:
    pieces = EncodedCorpus.learn(workspace.raw_directory, workspace.create_directory())
    precisions, candidates = dict.fromkeys([FASTEST_PRECISION, "fp32"]), {}

    def watch_peer(peer, params, **options) -> Progress:
        return peer.watch_progress(pieces, params, workspace.create_directory(), **options)

    for precision in precisions:
        overrides = OVERRIDES | {"train.precision": precision}
        project = own.create_project(workspace, preset, overrides)
        run_command("dvc", "repro", "bpe", cwd=project)
        candidates[f"Goldilex {precision}"] = partial(
            _measure_rate, partial(own.watch_progress, project)
        )
        params, peers = build_params(preset, overrides), {"Eole": eole}
        if precision == "fp32":
            peers |= {"Sockeye": sockeye, "Marian": marian}
        for name, peer in peers.items():
            candidates[f"{name} {precision}"] = partial(
                _measure_rate, partial(watch_peer, peer, params)
            )
        if includes_compilation and precision == FASTEST_PRECISION:
            watch = partial(watch_peer, eole, params, torch_compile=True)
            candidates[f"Eole {precision}, compiled"] = partial(_measure_rate, watch)

    title = f"Training, {preset} shape: target tokens/s"
    rates = compare_candidates(title, candidates, workspace.repeat_count)
    token_flops = _count_flops_per_token(build_params(preset, {}).model)
    for precision in precisions:
        peak = _measure_peak_flops(PRECISIONS[precision])
        fraction = rates[f"Goldilex {precision}"] * token_flops / peak
        print(f"  {precision}: {fraction:.0%} of the {peak / 1e9:.0f} GFLOP/s of large products")


def _measure_rate(watch_progress: Callable[[], Progress]) -> float:
    """The window starts at the first report, after start-up and any compilation."""
    with closing(watch_progress()) as points:
        start, before = next(points)
        end, after = next(point for point in points if point[0] > start + WINDOW_SECONDS)
    return (after - before) / (end - start)


def _count_flops_per_token(shape: ModelParams) -> int:
    """Six for each weight that a source and a target token meet; attention's own are left out."""
    attention, feed_forward = 4 * shape.width**2, 2 * shape.width * shape.feed_forward
    encoder = shape.encoder_layers * (attention + feed_forward)
    decoder = shape.decoder_layers * (2 * attention + feed_forward)
    return 6 * (encoder + decoder + VOCAB * shape.width)


@torch.no_grad()
def _measure_peak_flops(dtype: torch.dtype, size: int = 2048) -> float:
    x, times = torch.randn(size, size).to(dtype), []
    for _ in range(20):
        start = time.perf_counter()
        apply_linear(x, x)
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)
