"""Interleaved timing, so that variations in machine load affect all candidates equally."""

import time
from collections.abc import Callable
from statistics import median

REPEAT_COUNT = 3


def compare_candidates(
    title: str, candidates: dict[str, Callable[[], float]], repeat_count: int = REPEAT_COUNT
) -> dict[str, float]:
    """Print each candidate's median and range, and the ratio of its median to the first one's."""
    measurements: dict[str, list[float]] = {name: [] for name in candidates}
    for _ in range(repeat_count):
        for name, measure in candidates.items():
            measurements[name].append(measure())
    medians = {name: median(values) for name, values in measurements.items()}
    print(f"\n{title}")
    for name, values in measurements.items():
        ratio = medians[name] / next(iter(medians.values()))
        spread = f"{min(values):,.2f} to {max(values):,.2f}"
        print(f"  {name:28} {medians[name]:10,.2f}  ({spread})  {ratio:.2f}", flush=True)
    return medians


def create_timer(function: Callable[..., object], *arguments: object) -> Callable[[], float]:
    def measure_seconds() -> float:
        start = time.perf_counter()
        function(*arguments)
        return time.perf_counter() - start

    return measure_seconds
