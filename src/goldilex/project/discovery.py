"""Recognizing a project. Commands use the one in the working directory."""

from pathlib import Path

from goldilex.utils.errors import GoldilexError


def is_project(directory: Path = Path()) -> bool:
    """Other DVC projects have a dvc.yaml and a params.yaml too, so this looks for our stages."""
    pipeline = directory / "dvc.yaml"
    return pipeline.is_file() and b"python -m stages.train" in pipeline.read_bytes()


def require_project() -> Path:
    if not is_project():
        raise GoldilexError(
            f"{Path.cwd()} is not a Goldilex project; run this command in the directory that "
            "contains the project's dvc.yaml, or create a project with `goldilex init`"
        )
    return Path.cwd()
