"""`goldilex sweep`: train a grid of configurations, one DVC experiment each, and compare them."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill
from typing import Any

from tabulate import tabulate

from goldilex.config.editing import apply_overrides, flatten_params, read_sections, write_yaml
from goldilex.config.loading import PARAMS_PATH
from goldilex.config.train import NO_MODEL
from goldilex.corpus.inputs import list_input_paths
from goldilex.experiments.checkout import Checkout
from goldilex.experiments.grid import SEED, Grid, Size
from goldilex.experiments.jobs import kill_children_on_exit
from goldilex.experiments.override_syntax import format_experiment_command
from goldilex.experiments.stored import copy_experiment_files
from goldilex.experiments.sweep import ExperimentRunner, Sweep
from goldilex.experiments.sweep_directory import (
    LOG_DIRECTORY,
    read_sweeps,
    save_sweep,
    select_sweep_name,
)
from goldilex.project.checks import PATH_PARAMS
from goldilex.project.workspace import Workspace
from goldilex.reporting.comparison import Comparison, format_values
from goldilex.reporting.provenance import Provenance
from goldilex.utils.errors import GoldilexError
from goldilex.utils.git import run_git

MODEL_PATH = "data/model"


def run(lists_sweeps: bool, take: str | None, **options: Any) -> None:
    workspace = Workspace()
    if (lists_sweeps or take) and (options["sizes"] or options["set_param"]):
        raise GoldilexError("--list and --take train nothing, so they take no SIZE or -S")
    if lists_sweeps:
        _print_sweeps()
    elif take:
        _take_experiment(workspace, take)
    else:
        _run_sweep(workspace, **options)


def _run_sweep(
    workspace: Workspace,
    sizes: list[Size],
    set_param: list[str],
    seeds: list[int],
    pairs: list[int | str],
    metric: str,
    repeats: int,
    extends_grid: bool,
    name: str | None,
    jobs: int | None,
) -> None:
    if jobs is not None and jobs < 1:
        raise GoldilexError(f"--jobs must be 1 or more, not {jobs}")
    if repeats < 0:
        raise GoldilexError(f"--repeats must be 0 or more, not {repeats}")
    grid = Grid.parse_arguments(document := read_sections(), sizes, set_param, seeds, pairs)
    params = flatten_params(document)
    inputs = {
        key: (grid.axes | grid.corpus_axes).get(key) or [(params | grid.constants)[key]]
        for key in PATH_PARAMS
    }
    with workspace.lock_temporary_directory("sweep") as directory, kill_children_on_exit():
        name, commit = select_sweep_name(name), _describe_commit(workspace)
        snapshot = Checkout.from_work_tree(workspace, directory / "snapshot")
        for value in (value for values in inputs.values() for value in values):
            for path in list_input_paths(Path(value)):
                if path.exists() and path != NO_MODEL:  # Otherwise DVC or Git provides it.
                    snapshot.copy_input(path)
        runner = ExperimentRunner(snapshot, document, grid, metric, jobs, LOG_DIRECTORY)
        comparisons = (sweep := Sweep(grid, runner, metric)).run(repeats, extends_grid)

    for comparison in comparisons:
        seed = {SEED: grid.seeds[0]} if grid.seeds[0] != params[SEED] else {}
        _print_comparison(comparison, grid.constants | seed)
    experiments, failed = [r.name for r in sweep.runs.values() if r], sweep.list_failed_labels()
    corpus = ", ".join(inputs["corpus.path"])
    provenance = Provenance(corpus, name, commit, grid.constants, experiments)
    output_directory = save_sweep(comparisons, provenance, failed)
    if comparisons:
        print(f"\nThe report is {output_directory}/index.html, with its tables and figures.")
    if failed:
        raise GoldilexError(f"these runs failed: {', '.join(failed)}")


def _describe_commit(workspace: Workspace) -> str:
    has_edits = run_git(workspace.directory, "diff-index", "--name-only", "-G.", "HEAD")
    return workspace.resolve_commit("HEAD") + "-dirty" * bool(has_edits)


def _print_comparison(comparison: Comparison, overrides: dict[str, Any]) -> None:
    print(f"\n{comparison.title}\n")
    print(tabulate(comparison.format_table(), "keys", stralign="right", disable_numparse=True))
    print("", fill(comparison.format_caption(), 100), "", *comparison.format_conclusion(), sep="\n")
    overrides = overrides | comparison.corpus_values | comparison.leader.values
    role = "leader" if comparison.ranking.best is None else "winner"
    # Not `dvc exp apply`, which would discard later edits to the corpus and to other files.
    print(f"To use the {role}: {format_experiment_command(overrides)}")


def _print_sweeps() -> None:
    sweeps = list(read_sweeps())
    for name, results in sweeps:
        settings = [results["corpus"], results["commit"][:7], format_values(results["overrides"])]
        print(f"{name} ({', '.join(filter(None, settings))})\n  {results['conclusion']}")
        for row in (row for c in results["comparisons"] for row in c["runs"]):
            print(f"  {row['dev_score']:6.2f}  {row['experiment']}")
    if not sweeps:
        print("This project has no sweep.")


def _take_experiment(workspace: Workspace, name: str) -> None:
    """Replace the values in params.yaml, and the model, with those of the experiment `name`."""
    old_values = flatten_params(document := read_sections())
    Path(MODEL_PATH).parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=Path(MODEL_PATH).parent) as directory:
        copy_experiment_files(workspace, name, [str(PARAMS_PATH), MODEL_PATH], Path(directory))
        values = flatten_params(read_sections(Path(directory, PARAMS_PATH)))
        changes = {k: v for k, v in values.items() if k not in old_values or old_values[k] != v}
        write_yaml(PARAMS_PATH, apply_overrides(document, changes))
        if Path(MODEL_PATH).exists():
            shutil.move(MODEL_PATH, Path(directory, "previous"))
        shutil.move(Path(directory, MODEL_PATH), MODEL_PATH)
    for key, value in changes.items():
        print(f"{format_values({key: value})} replaces {format_values({key: old_values.get(key)})}")
    print(f"The model is in {MODEL_PATH}. `dvc repro` updates the metrics and the report.")
