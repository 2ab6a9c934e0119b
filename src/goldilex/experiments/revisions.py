"""Running two revisions through DVC in turn, and comparing their parameters and metrics."""

import logging
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

from goldilex.config.editing import apply_overrides, flatten_params, read_sections
from goldilex.config.loading import PARAMS_PATH
from goldilex.corpus.inputs import list_input_paths, match_local_paths
from goldilex.experiments.checkout import Checkout
from goldilex.experiments.installation import install_revision
from goldilex.experiments.jobs import Job, run_job
from goldilex.experiments.preset_overrides import find_preserved_params
from goldilex.experiments.results import (
    SPLITS,
    RunResult,
    compare_split,
    sample_changed_translations,
)
from goldilex.project.checks import PATH_PARAMS, find_dvc_files
from goldilex.reporting.markdown import Diff
from goldilex.utils.errors import GoldilexError

logger = logging.getLogger(__name__)

REPEAT_COUNT = 3  # Two systems need fewer repeats than a sweep does for the same power.


class Revision:
    def __init__(self, name: str, checkout: Checkout, log_directory: Path) -> None:
        self.name, self.checkout, self.log_directory = name, checkout, log_directory
        self.directory = checkout.directory

    @property
    def has_pipeline(self) -> bool:
        return (self.directory / "dvc.yaml").is_file()

    def read_params(self) -> dict[str, Any]:
        try:
            return flatten_params(read_sections(self.directory / PARAMS_PATH))
        except OSError, GoldilexError:
            raise GoldilexError(f"the {self.name} has no valid params.yaml") from None

    def apply_preset(self, name: str, preserved_names: set[str]) -> None:
        """Use the revision's own `preset` command, since defaults differ between releases."""
        preserved = {k: value for k, value in self.read_params().items() if k in preserved_names}
        self._override_params({})  # It replaces a symbolic link, which that command would follow.
        result = subprocess.run(
            ["python", "-P", "-m", "goldilex", "preset", "--", name],
            cwd=self.directory,
            env=self.checkout.get_environment() | self._variables,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            cause = result.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
            raise GoldilexError(f"the {self.name} failed: {cause}")
        self._override_params(preserved)

    def prepare_inputs(self) -> None:
        # The committed results may be stale, or from another machine.
        (self.directory / "dvc.lock").unlink(missing_ok=True)
        for name, value in self.read_params().items():
            if name in PATH_PARAMS:
                self._provide_input(name, Path(str(value)))

    def run(self, seed: int | None) -> RunResult:
        """Run the pipeline with `seed`, or with the revision's own if that is None."""
        log_name = self.name
        if seed is not None:
            self._override_params({"train.seed": seed})
            log_name += f"-seed-{seed}"
        logger.info("Running the %s; the log is %s.log", self.name, self.log_directory / log_name)
        job = self._run_dvc(log_name, "repro")
        if error := job.get_error():
            raise GoldilexError(f"the {self.name} failed: {error}")
        if not job.has_run_stage("train"):
            logger.info("DVC restored that model from its run cache.")
        return RunResult.load(self.directory)

    @cached_property
    def _variables(self) -> dict[str, str]:
        try:
            return install_revision(self.directory, self.checkout.root / ".installation")
        except GoldilexError as error:
            raise GoldilexError(f"the {self.name} failed: {error}") from None

    def _override_params(self, overrides: dict[str, Any]) -> None:
        document = read_sections(self.directory / PARAMS_PATH)
        self.checkout.write_params(apply_overrides(document, overrides))

    def _provide_input(self, name: str, path: Path) -> None:
        """Use the revision's version if Git or DVC tracks the input, or else the work tree's."""
        target = (self.directory / path).resolve()
        project = self.checkout.workspace.directory
        if target.is_relative_to(project) and not target.is_relative_to(self.checkout.root):
            # An absolute path or link would make both revisions read the work tree's version.
            path = target.relative_to(project)
            target = self.directory / path
            self._override_params({name: str(path)})
        self._provide_path(path)
        for source in list_input_paths(path, self.directory)[1:]:
            # A pattern that matches nothing in the revision is expanded in the work tree.
            for match in match_local_paths(str(source), project):
                self._provide_path(match)

    def _provide_path(self, path: Path) -> None:
        target = (self.directory / path).resolve()
        if target.is_relative_to(self.directory) and (dvc_files := find_dvc_files(target)):
            targets = list(map(str, dvc_files))
            if self._run_dvc("inputs", "checkout", *targets).get_error() and (
                error := self._run_dvc("inputs", "pull", *targets).get_error()
            ):
                raise GoldilexError(f"DVC cannot restore {path} for the {self.name}: {error}")
        elif path.exists() and (path.is_absolute() or not target.exists()):
            self.checkout.copy_input(path)

    def _run_dvc(self, log_name: str, *arguments: str) -> Job:
        log_path = self.log_directory / f"{log_name}.log"
        return run_job(Job(log_name, self.checkout, list(arguments), log_path), self._variables)


def compare_revisions(
    base: Revision, head: Revision, preset: str | None, seeds: list[int], metric: str
) -> Diff:
    if not head.has_pipeline:
        raise GoldilexError("the head has no pipeline")
    revisions = [revision for revision in (base, head) if revision.has_pipeline]
    preserved_names = find_preserved_params(revisions[0].read_params(), head.read_params())
    for revision in revisions:
        if preset:
            revision.apply_preset(preset, preserved_names)
        revision.prepare_inputs()
    old, new = revisions[0].read_params(), head.read_params()
    changes = {k: (old.get(k), new.get(k)) for k in old | new if old.get(k) != new.get(k)}
    # In turn, so that the head restores its unchanged stages from the run cache.
    runs = [[revision.run(seed) for seed in [*seeds] or (None,)] for revision in revisions]
    if not base.has_pipeline:
        return Diff({}, ({}, runs[0][0].metrics), {}, [], metric)

    def build_diff() -> Diff:
        base_runs, head_runs = runs
        splits = {split: compare_split(base_runs, head_runs, split, metric) for split in SPLITS}
        samples = sample_changed_translations(base_runs[0], head_runs[0])
        return Diff(changes, (base_runs[0].metrics, head_runs[0].metrics), splits, samples, metric)

    diff = build_diff()
    if len(seeds) > 1 or not (deciding := diff.get_deciding_split()) or not deciding[1].has_changed:
        return diff
    ranking = deciding[1].rankings[metric]
    leader = revisions[ranking.leader]
    first_seed = leader.read_params()["train.seed"]
    for offset in range(ranking.count_missing_repeats(REPEAT_COUNT)):
        logger.info("Repeating the %s, to measure the variance between seeds.", leader.name)
        runs[ranking.leader].append(leader.run(first_seed + 1 + offset))
    return build_diff()
