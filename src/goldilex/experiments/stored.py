"""Reading the files of a finished DVC experiment, from Git and from DVC's cache or remote."""

from pathlib import Path

from goldilex.project.workspace import Workspace
from goldilex.utils.errors import GoldilexError
from goldilex.utils.git import run_git


def find_experiment(workspace: Workspace, name: str) -> str | None:
    """Return the commit of the experiment `name`, or None if there is none."""
    options = ["--format=%(objectname) %(refname:lstrip=4)", "refs/exps/??/*/*"]
    lines = run_git(workspace.directory, "for-each-ref", *options).splitlines()
    commits = {commit for commit, found in map(str.split, lines) if found == name}
    if len(commits) > 1:
        raise GoldilexError(f"several experiments are named {name}; `dvc exp rename` renames one")
    return next(iter(commits), None)


def copy_experiment_files(workspace: Workspace, name: str, paths: list[str], root: Path) -> None:
    """Copy the files or directories `paths` of the experiment `name` into `root`."""
    from dvc.api import DVCFileSystem  # The import takes a second, and few commands need it.
    from dvc.exceptions import DvcException
    from dvc_data.index.index import DataIndexDirError

    if (commit := find_experiment(workspace, name)) is None:
        raise GoldilexError(f"there is no experiment {name}; `dvc exp list --all` lists them")
    files = DVCFileSystem(str(workspace.directory), rev=commit)
    try:
        for path in paths:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            files.get(path, str(root / path), recursive=True)
    except DvcException, DataIndexDirError, OSError:
        raise GoldilexError(
            f"{path} of the experiment {name} is in neither DVC's cache nor its remote"
        ) from None
    finally:
        files.close()
