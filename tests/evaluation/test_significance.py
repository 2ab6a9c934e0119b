"""The significance test, on known values and in simulated sweeps."""

import numpy as np
import pytest

from goldilex.evaluation.significance import (
    BootstrapScores,
    Ranking,
    average_scores,
    compute_range_p_value,
)

SWEEP_COUNT, RESAMPLE_COUNT = 400, 100
REPEAT_COUNTS = {2: 3, 5: 4}  # By the number of systems: the defaults of diff and of sweep.
# Standard deviations in BLEU, of: a seed's effect on all sentences; a seed's effect on the sampled
# sentences; a system's effect on the sampled sentences. On Multi30k, the first two total 0.25.
MULTI30K, INTERMEDIATE, UNSTABLE = (0.15, 0.2, 0.2), (0.5, 0.05, 0.25), (2.0, 0.4, 0.3)


def simulate_sweep(rng, true_scores, deviations, seed_count=1):
    """Train each system, and repeat the leader as a sweep does. Index 0 is the actual dev set."""
    seed_deviation, interaction_deviation, system_deviation = deviations

    def sample_error(deviation):
        errors = rng.normal(0, deviation, 1 + RESAMPLE_COUNT)
        errors[1:] += errors[0]
        return errors

    def train_system(index):
        scores = systems[index] + rng.normal(0, seed_deviation)
        scores += sample_error(interaction_deviation)
        return BootstrapScores(scores[0], scores[1:])

    systems = [score + sample_error(system_deviation) for score in true_scores]
    runs = [[train_system(index) for _ in range(seed_count)] for index in range(len(systems))]
    if seed_count == 1:
        leader = (ranking := Ranking(runs)).leader
        repeats = range(ranking.count_missing_repeats(REPEAT_COUNTS[len(systems)]))
        runs[leader] += [train_system(leader) for _ in repeats]
    return Ranking(runs)


def measure_rate(condition, *arguments, sweep_count=SWEEP_COUNT):
    rng = np.random.default_rng(1)
    return np.mean([condition(simulate_sweep(rng, *arguments)) for _ in range(sweep_count)])


@pytest.mark.parametrize("deviations", [MULTI30K, INTERMEDIATE, UNSTABLE])
@pytest.mark.parametrize("system_count", [2, 5])
def test_equal_systems_rarely_have_a_loser(system_count, deviations):
    assert measure_rate(lambda r: bool(r.worse), [30] * system_count, deviations) <= 0.05


@pytest.mark.parametrize("true_scores", [[28, 30], [28, 28, 28, 28, 30], [28, 30, 30, 30, 30]])
def test_gap_of_two_bleu_is_found(true_scores):
    assert measure_rate(lambda r: 0 in r.worse, true_scores, MULTI30K) >= 0.8


def test_required_seed_count_finds_the_gap_between_unstable_systems():
    rng = np.random.default_rng(1)
    rankings = [simulate_sweep(rng, [28, 30], UNSTABLE) for _ in range(50)]
    counts = [r.required_seed_count or np.inf for r in rankings if r.best is None]
    seed_count = int(np.median(counts))
    assert measure_rate(lambda r: r.best == 1, [28, 30], UNSTABLE, seed_count, sweep_count=50) > 0.6


@pytest.mark.parametrize(
    ("critical_range", "system_count", "degrees_of_freedom"),
    [(17.97, 2, 1), (4.501, 2, 3), (7.502, 5, 3), (4.654, 5, 10), (4.474, 10, np.inf)],
)
def test_p_values_match_the_studentized_range_table(
    critical_range, system_count, degrees_of_freedom
):
    p = compute_range_p_value(critical_range / 2**0.5, system_count, degrees_of_freedom)
    assert p == pytest.approx(0.05, abs=0.002)


def build_runs(*scores):
    return [BootstrapScores(score, [score - 1, score, score + 1]) for score in scores]


def test_gap_within_the_seed_variance_is_inconclusive():
    ranking = Ranking([build_runs(30, 32, 31), build_runs(30, 29, 28), build_runs(20, 21, 22)])
    assert (ranking.leader, ranking.best, ranking.worse) == (0, None, [2])
    assert ranking.format_inconclusive_reason().startswith("About 6 seeds")


def test_no_verdict_without_repeats_or_for_undertrained_systems():
    assert Ranking([build_runs(30), build_runs(10)]).worse == []
    systems = [build_runs(2, 2), build_runs(0, 0)]
    assert Ranking(systems).best == 0
    ranking = Ranking(systems, min_score=3)
    assert (ranking.best, ranking.worse, ranking.count_missing_repeats(9)) == (None, [], 0)


def test_runs_are_averaged_per_resample():
    runs = [BootstrapScores(1, [0, 2, 4]), BootstrapScores(3, [2, 2, 8])]
    assert average_scores(runs) == (2, [1, 2, 6])


if __name__ == "__main__":  # The table in docs/sweep.md.
    for deviations in (MULTI30K, INTERMEDIATE, UNSTABLE):
        cases = [(lambda r: bool(r.worse), [30] * count) for count in (2, 5)]
        cases += [(lambda r: 0 in r.worse, [28] + [30] * count) for count in (1, 4)]
        rates = (measure_rate(*case, deviations, sweep_count=2000) for case in cases)
        print(deviations, *(f"{rate:.1%}" for rate in rates))
