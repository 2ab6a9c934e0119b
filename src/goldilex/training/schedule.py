"""The learning rate schedule."""

import math

from goldilex.config.train import TrainSettings

DECAY_FRACTION = 0.6  # Of a trapezoid's updates.


def get_rate_factor(params: TrainSettings, step: int, total_steps: int) -> float:
    """Return the fraction of the peak learning rate for update `step`, which counts from 1."""
    if params.schedule == "inverse_sqrt":
        return min(step / params.warmup_steps, math.sqrt(params.warmup_steps / step))
    # A short run shortens its warm-up, so that it still reaches the peak.
    warmup_steps = min(params.warmup_steps, (1 - DECAY_FRACTION) * total_steps)
    return min(step / warmup_steps, 1.0, (total_steps + 1 - step) / (DECAY_FRACTION * total_steps))
