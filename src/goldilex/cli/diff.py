"""`goldilex diff BASE [HEAD]`: a Markdown report of what a change did to the model."""

import logging
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from goldilex.corpus.inputs import list_input_paths
from goldilex.evaluation.metrics import METRIC_NAMES
from goldilex.evaluation.translations import MIN_SHARED_LINE_COUNT
from goldilex.experiments.checkout import Checkout
from goldilex.experiments.jobs import kill_children_on_exit
from goldilex.experiments.revisions import Revision, compare_revisions
from goldilex.experiments.stored import find_experiment
from goldilex.experiments.unrecorded_inputs import list_recording_commands
from goldilex.project.checks import PATH_PARAMS
from goldilex.project.workspace import Workspace
from goldilex.reporting.markdown import Diff, compute_change, render_diff
from goldilex.utils.errors import GoldilexError
from goldilex.utils.files import replace_atomically
from goldilex.utils.git import run_git

logger = logging.getLogger(__name__)

LOG_DIRECTORY = Path("data/diff")
DEFAULT_PRESET = "ci"


def run(
    base: str,
    head: str,
    preset: str | None,
    as_committed: bool,
    seeds: list[int],
    metric: str,
    fail_below: float | None,
    output: Path | None,
) -> None:
    if output is not None and output.is_dir():
        raise GoldilexError(f"--output must be a file, and {output} is a directory")
    if any(seed < 0 for seed in seeds):
        raise GoldilexError(f"--seeds must be 0 or more, not {min(seeds)}")
    workspace = Workspace()
    names = {"base": base, "head": head}
    experiments = {name: find_experiment(workspace, name) for name in names.values()}
    commits = {k: experiments[name] or workspace.resolve_commit(name) for k, name in names.items()}
    if not (preset or as_committed or any(experiments.values())):
        preset = DEFAULT_PRESET
    diff = _compare_commits(workspace, commits, preset, list(dict.fromkeys(seeds)), metric)
    settings = f"with the `{preset}` preset for unchanged parameters" if preset else "as committed"
    method = (
        f"From {commits['base'][:7]} to {commits['head'][:7]}, on one machine, {settings}. "
        f"Compared by Goldilex {version('goldilex')}."
    )
    markdown = render_diff(diff, method)
    if output is None:
        print(markdown, end="")
    else:
        with replace_atomically(output) as temporary:
            temporary.write_text(markdown, encoding="utf-8")
    if fail_below is not None:
        require_no_regression(diff, abs(fail_below))


def _compare_commits(
    workspace: Workspace, commits: dict[str, str], preset: str | None, seeds: list[int], metric: str
) -> Diff:
    is_current = commits["head"] == workspace.resolve_commit("HEAD")
    if is_current and run_git(workspace.directory, "diff-index", "--name-only", "-G.", "HEAD"):
        logger.warning("Uncommitted changes are not included.")
    with workspace.lock_temporary_directory("diff") as directory, kill_children_on_exit():
        base, head = (
            Revision(name, Checkout.from_commit(workspace, commit, directory / name), LOG_DIRECTORY)
            for name, commit in commits.items()
        )
        commands = {}
        if is_current and head.has_pipeline:
            values = head.read_params()
            input_paths = [Path(str(values[name])) for name in PATH_PARAMS if name in values]
            input_paths = [p for path in input_paths for p in list_input_paths(path)]
            commands = list_recording_commands(workspace, input_paths)
        for path, command in commands.items():
            logger.warning("An edit to %s is not recorded. To include it, run: %s", path, command)
        diff = compare_revisions(base, head, preset, seeds, metric)
        return replace(diff, unrecorded_inputs=commands)


def require_no_regression(diff: Diff, tolerance: float) -> None:
    if not diff.splits:
        logger.warning("--fail-below has no effect, since the base has no pipeline.")
        return
    if not (deciding := diff.get_deciding_split()):
        raise GoldilexError(
            f"--fail-below cannot rule out a regression: the revisions share fewer than "
            f"{MIN_SHARED_LINE_COUNT} lines of dev, and of test"
        )
    name, split = deciding
    ranking = split.rankings[diff.metric]
    if ranking.worse and (loss := -compute_change(ranking)) > tolerance:
        metric_name = METRIC_NAMES[diff.metric]
        raise GoldilexError(f"{name} {metric_name} fell by {loss:.2f}, which is significant")
    if ranking.is_undertrained and split.has_changed:
        logger.warning("--fail-below has no effect, since both models are undertrained.")
