"""`goldilex check`: resolve or report what would stop `dvc repro`, without running a stage."""

from pathlib import Path

from goldilex.corpus.inputs import list_input_paths
from goldilex.project.checks import check_project, find_dvc_files
from goldilex.project.discovery import require_project
from goldilex.project.lock_file import repair_lock_file
from goldilex.project.workspace import run_dvc
from goldilex.utils.errors import GoldilexError


def run() -> None:
    directory = require_project()
    repair_lock_file(directory)
    params = check_project()
    for path in (*list_input_paths(Path(params.corpus.path)), Path(params.train.init_from)):
        # A new clone has only the .dvc files of its inputs.
        if missing := [str(f) for f in find_dvc_files(path) if not f.with_suffix("").exists()]:
            print(f"Pulling {path} with DVC.", flush=True)
            try:
                run_dvc(directory, "pull", "--", *missing)
            except GoldilexError as error:
                raise GoldilexError(
                    f"{path} is missing; copy it there, or run `dvc push` in a clone that has it "
                    f"({error})"
                ) from None
