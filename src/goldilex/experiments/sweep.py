"""A sweep: one DVC experiment for each point of a grid, and further ones that its results need."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from goldilex.analysis.advice import Advice, format_size_limit
from goldilex.config.editing import apply_overrides
from goldilex.config.params import validate_params
from goldilex.evaluation.metrics import compute_score
from goldilex.experiments.checkout import Checkout
from goldilex.experiments.grid import (
    Grid,
    GridPoint,
    Size,
    Values,
    deduplicate_sizes,
    format_label,
    get_default_sizes,
    list_combinations,
    select_extension,
)
from goldilex.experiments.jobs import Job, run_job, run_jobs
from goldilex.experiments.results import RunResult
from goldilex.experiments.slots import Slot, plan_slots
from goldilex.reporting.comparison import VOCAB, Comparison, Run, Trial
from goldilex.reporting.record import RunRecord
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import read_json

logger = logging.getLogger(__name__)

MAX_EXTENSION_COUNT = 3


class Sweep:
    """Decides which runs to make. `ExperimentRunner` makes them."""

    def __init__(self, grid: Grid, runner: ExperimentRunner, metric: str) -> None:
        self.grid, self.runner, self.metric = grid, runner, metric
        self.runs: dict[GridPoint, Run | None] = {}  # None for a run that failed.
        self._sizes: dict[Values, list[Size]] = {}  # By corpus values.

    def run(self, repeat_count: int, extends_grid: bool) -> list[Comparison]:
        """Return one comparison for each corpus that has a finished run, the smallest first."""
        for corpus_values in list_combinations(self.grid.corpus_axes):
            self._sizes[corpus_values] = self._select_sizes(corpus_values)
        max_size_counts = {
            key: len(sizes) + MAX_EXTENSION_COUNT * extends_grid
            for key, sizes in self._sizes.items()
        }
        while points := [
            point
            for key in self._sizes
            for point in self._plan_runs(key, repeat_count, max_size_counts[key])
        ]:
            self.runs |= dict.fromkeys(points)  # The order must not depend on which ends first.
            self.runs |= self.runner.run_experiments(points)
        comparisons = filter(None, map(self._compare_runs, self._sizes))
        return sorted(comparisons, key=lambda comparison: comparison.pair_count)

    def list_failed_labels(self) -> list[str]:
        return sorted(self.grid.format_label(p) for p, run in self.runs.items() if run is None)

    def _select_sizes(self, corpus_values: Values) -> list[Size]:
        advice = self.runner.run_shared_stages(corpus_values)
        if (sizes := self.grid.axes.get(VOCAB)) is None:
            return []
        logger.info("The advice: %s", advice["reason"])
        if any(isinstance(size, int) and size > advice["largest"] for size in sizes):
            logger.info("%s That size is trained once.", format_size_limit(advice))
        return deduplicate_sizes(sizes or get_default_sizes(advice), advice)

    def _plan_runs(self, key: Values, repeat_count: int, max_size_count: int) -> list[GridPoint]:
        """Complete the grid; then extend it past a leading edge; then repeat the leader."""
        sizes = self._sizes[key]
        if pending := [p for p in self.grid.list_points(key, sizes) if p not in self.runs]:
            return pending
        comparison = self._compare_runs(key)
        if comparison is None or comparison.ranking.is_undertrained:
            return []
        leader = comparison.leader
        rival_scores = [trial.dev.score for trial in comparison.trials if trial is not leader]
        if (
            0 < len(sizes) < max_size_count
            and leader.dev.score > max(rival_scores, default=leader.dev.score)
            and (size := select_extension(sizes, leader.values[VOCAB], comparison.advice))
        ):
            logger.info("The leader is at the edge of the grid, so %d pieces are added.", size)
            sizes.append(size)
            return self._plan_runs(key, repeat_count, max_size_count)
        missing_count = comparison.ranking.count_missing_repeats(repeat_count)
        if len(self.grid.seeds) > 1 or not missing_count:
            return []
        logger.info("Repeating %s, to measure the variance between seeds.", leader.description)
        seeds = count(self.grid.seeds[0])
        repeats = (GridPoint(key, tuple(leader.values.items()), seed) for seed in seeds)
        return list(islice((point for point in repeats if point not in self.runs), missing_count))

    def _compare_runs(self, key: Values) -> Comparison | None:
        """A configuration that failed with any seed is excluded."""
        runs = defaultdict(list)
        for point, run in self.runs.items():
            if point.corpus_values == key:
                runs[point.values].append(run)
        trials = [Trial(dict(k), [*filter(None, runs[k])]) for k in runs if None not in runs[k]]
        return Comparison(trials, self.metric, dict(key)) if trials else None


class ExperimentRunner:
    def __init__(
        self,
        snapshot: Checkout,
        document: Any,
        grid: Grid,
        metric: str,
        job_count: int | None,
        log_directory: Path,
    ) -> None:
        """Every run starts from `snapshot`, with `document` as its params.yaml."""
        self.snapshot, self.grid, self.metric = snapshot, grid, metric
        self.job_count, self.log_directory = job_count, log_directory
        size = {VOCAB: "auto"} if VOCAB in grid.axes else {}
        self.document = apply_overrides(document, grid.constants | size)
        self._slots: list[Slot] = []
        self._max_pair_count = 0

    def run_shared_stages(self, corpus_values: Values) -> Advice:
        """Run the stages up to `survey` once. Each run restores them from the run cache."""
        name = f"prepare-{format_label(corpus_values)}"
        logger.info("Preparing the corpus; the log is %s.log", self.log_directory / name)
        job = run_job(self._create_job(name, dict(corpus_values), "repro", "survey"))
        if error := job.get_error():
            raise GoldilexError(error)
        advice = read_json(job.checkout.directory / "data/generated/survey/advice.json")
        pair_count = read_json(job.checkout.directory / "metrics/clean.json")["kept"]
        self._max_pair_count = max(self._max_pair_count, pair_count)
        job.checkout.remove()
        return advice

    def run_experiments(self, points: list[GridPoint]) -> Iterator[tuple[GridPoint, Run]]:
        """Yield the runs that succeed."""
        if not self._slots:  # Planned once, so that later runs get the same number of threads.
            self._slots = self._plan_slots(points)
        points_by_label = {self.grid.format_label(point): point for point in points}
        counts = len(points), min(len(points), len(self._slots))
        logger.info("Runs: %d, %d at a time. Logs are in %s", *counts, self.log_directory)
        jobs = (
            self._create_job(label, point.get_overrides(), "exp", "run")
            for label, point in points_by_label.items()
        )
        for index, job in enumerate(run_jobs(jobs, self._slots), 1):
            prefix, point = f"[{index}/{len(points)}] {job.name}", points_by_label[job.name]
            if error := job.get_error():
                logger.info("%s: failed: %s", prefix, error)
            else:
                run = self._load_run(job, point.seed)
                is_cached = not job.has_run_stage("train")
                note = " (skipped: restored from the run cache)" * is_cached
                logger.info("%s: %.1f on dev%s", prefix, run.dev.score, note)
                yield point, run
            job.checkout.remove()

    def _plan_slots(self, points: list[GridPoint]) -> list[Slot]:
        documents = (apply_overrides(self.document, point.get_overrides()) for point in points)
        return plan_slots([*map(validate_params, documents)], self.job_count, self._max_pair_count)

    def _create_job(self, name: str, overrides: dict[str, Any], *dvc_arguments: str) -> Job:
        checkout = self.snapshot.copy_to(self.snapshot.root.with_name(name))
        checkout.write_params(apply_overrides(self.document, overrides))
        return Job(name, checkout, list(dvc_arguments), self.log_directory / f"{name}.log")

    def _load_run(self, job: Job, seed: int) -> Run:
        record = RunRecord.load(job.checkout.directory / "data/report/run.json")
        splits = RunResult.load(job.checkout.directory).splits
        dev, test = splits["dev"], splits["test"]
        return Run(
            name=job.checkout.publish_experiment(job.name),
            seed=seed,
            record=record,
            dev=dev.resample_score(self.metric, record.tgt),
            test=compute_score(self.metric, test.translations, test.references, record.tgt),
            dev_copy=compute_score(self.metric, dev.sources, dev.references, record.tgt),
            test_copy=compute_score(self.metric, test.sources, test.references, record.tgt),
        )
