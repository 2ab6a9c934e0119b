"""Confidence intervals, and the one significance test that sweep, diff and compare share.

The difference between two systems varies with the sample of sentences, which a paired bootstrap
estimates, and with the training seed, which repeated runs estimate. Tukey's studentized range test
of that difference limits the chance of any false result among all pairs of systems.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from math import inf, sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

SIGNIFICANCE_LEVEL = 0.05  # A difference with a lower p-value is reported as significant.
POWER = 0.8  # The chance of a significant result that `required_seed_count` plans for.
MAX_SEED_COUNT = 50


class BootstrapScores(NamedTuple):
    """A corpus score and its bootstrap resamples. Every system uses the same resampled lines."""

    score: float
    resamples: list[float]

    @property
    def interval(self) -> float:
        """Half the width of the 95% interval."""
        ordered, tail_count = sorted(self.resamples), len(self.resamples) // 40
        return (ordered[-1 - tail_count] - ordered[tail_count]) / 2


def average_scores(runs: Sequence[BootstrapScores]) -> BootstrapScores:
    resamples = np.mean([run.resamples for run in runs], axis=0)
    return BootstrapScores(fmean(run.score for run in runs), resamples.tolist())


class Ranking:
    """Each system, given as one score for each seed, tested against the one with the best mean."""

    def __init__(self, systems: Sequence[Sequence[BootstrapScores]], min_score: float = 0) -> None:
        """If no mean exceeds `min_score`, the systems are undertrained and none is worse."""
        self.means = [average_scores(runs) for runs in systems]
        self.seed_counts = [len(runs) for runs in systems]
        self.leader = int(np.argmax([mean.score for mean in self.means]))
        self.is_undertrained = self.means[self.leader].score <= min_score
        self.degrees_of_freedom = sum(self.seed_counts) - len(systems)
        pairs = [
            (run, mean) for runs, mean in zip(systems, self.means, strict=True) for run in runs
        ]
        divisor = self.degrees_of_freedom or inf
        self.seed_variance = sum((run.score - mean.score) ** 2 for run, mean in pairs) / divisor
        # The part of the seed variance that comes from seeds differing on individual sentences.
        # The bootstrap contains it too, and estimates it far more precisely than a few seeds do.
        self._interaction = sum(_compute_paired_variance(*pair) for pair in pairs) / divisor

    @property
    def has_verdict(self) -> bool:
        return self.degrees_of_freedom > 0 and not self.is_undertrained

    @cached_property
    def p_values(self) -> list[float]:
        """Without repeated runs, these account only for the sampling of sentences."""
        return [self._compute_p_value(index) for index in range(len(self.means))]

    @property
    def worse(self) -> list[int]:
        """The indices of the systems that are significantly worse than the leader."""
        indices = range(len(self.means)) if self.has_verdict else ()
        return [index for index in indices if self.p_values[index] < SIGNIFICANCE_LEVEL]

    @property
    def best(self) -> int | None:
        """The leader's index if every other system is worse, or None if that is inconclusive."""
        return self.leader if 0 < len(self.worse) == len(self.means) - 1 else None

    @cached_property
    def required_seed_count(self) -> int | None:
        """The seeds for each system that would confirm the present gaps, up to MAX_SEED_COUNT."""
        rivals = set(range(len(self.means))) - {self.leader, *self.worse}
        if not (self.has_verdict and rivals):
            return None
        counts = range(min(self.seed_counts) + 1, MAX_SEED_COUNT + 1)
        return next(
            (
                count
                for count in counts
                if all(self._compute_p_value(index, count) < SIGNIFICANCE_LEVEL for index in rivals)
            ),
            None,
        )

    def count_missing_repeats(self, repeat_count: int) -> int:
        """Return how many more seeds the leader needs for `repeat_count` degrees of freedom."""
        is_testable = len(self.means) > 1 and not self.is_undertrained
        return max(0, repeat_count - self.degrees_of_freedom) if is_testable else 0

    def format_inconclusive_reason(self) -> str:
        if self.is_undertrained:
            return "The models are undertrained, so their order says nothing about trained ones."
        if not self.has_verdict:
            return "No run was repeated, so the variance between seeds is unknown."
        if count := self.required_seed_count:
            return f"About {count} seeds for each (--seeds) would settle it, if the gap is real."
        return (
            f"Settling so small a gap would take over {MAX_SEED_COUNT} seeds for each, "
            "or more dev sentences."
        )

    def _compute_p_value(self, index: int, planned_seed_count: int | None = None) -> float:
        """With `planned_seed_count`, return a bound that p would meet with probability POWER."""
        leader, other = self.means[self.leader], self.means[index]
        weight = 1 / self.seed_counts[self.leader] + 1 / self.seed_counts[index]
        sentence_part = max(0, _compute_paired_variance(leader, other) - self._interaction * weight)
        seed_degrees, margin = self.degrees_of_freedom, 0.0
        if planned_seed_count:
            weight, margin = 2 / planned_seed_count, NormalDist().inv_cdf(POWER)
            seed_degrees = len(self.means) * (planned_seed_count - 1)
        seed_part = max(self.seed_variance, self._interaction) * weight
        gap, variance = leader.score - other.score, sentence_part + seed_part
        if not (gap and variance):
            return float(not gap)
        # Satterthwaite's approximation squares this ratio, and then exceeds the significance level
        # in simulations, because it trusts a seed variance more when that is underestimated.
        degrees = seed_degrees * variance / seed_part if seed_part else inf
        return compute_range_p_value(gap / sqrt(variance) - margin, len(self.means), degrees)


def compute_range_p_value(t: float, system_count: int, degrees_of_freedom: float) -> float:
    """Return the chance that the largest t statistic between any two equal systems exceeds `t`."""
    degrees = min(degrees_of_freedom, 1e6)
    # Integrate over the logarithm of the ratio of the estimated standard error to the true one.
    log_scales = np.linspace(-10, 4, 500) / sqrt(degrees)
    density = np.exp(degrees * (log_scales - np.expm1(2 * log_scales) / 2))  # The chi distribution.
    ranges = _sample_normal_ranges(system_count)
    tails = 1 - np.searchsorted(ranges, t * sqrt(2) * np.exp(log_scales)) / len(ranges)
    return float(np.average(tails, weights=density))


@cache
def _sample_normal_ranges(count: int) -> np.ndarray:
    """Return a sorted sample of the range of `count` standard normal values."""
    return np.sort(np.ptp(np.random.default_rng(0).standard_normal((count, 200_000)), axis=0))


def _compute_paired_variance(first: BootstrapScores, second: BootstrapScores) -> float:
    return float(np.var(np.subtract(first.resamples, second.resamples)))
