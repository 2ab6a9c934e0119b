"""Piecewise interpolation between points, which is constant outside them."""

import math
from collections.abc import Mapping

import numpy as np


def interpolate_log_linear(x: float, points: Mapping[int, float]) -> float:
    """Linear in log(x). The keys of `points` must ascend."""
    return float(np.interp(math.log(x), np.log(list(points)), list(points.values())))


def interpolate_log_log(x: float, points: Mapping[int, float]) -> float:
    """A power law between each two `points`."""
    return math.exp(interpolate_log_linear(x, {key: math.log(y) for key, y in points.items()}))
